"""A server's tool, as the model and the executor know it."""

import re
from collections.abc import Callable, Mapping, Sequence
from hashlib import sha256

import msgspec

from actors.tools.arguments import OpenArguments
from actors.tools.base import Output, Tool, ToolContext, refuse_new_masks
from actors.tools.mcp.connection import McpConnection
from events.content import ToolSpec
from events.mcp import ServerTool
from events.tools import Plan

NAME_LIMIT_CHARACTERS = 64


def name_tools(specs_by_server: Mapping[str, Sequence[ToolSpec]]) -> tuple[ServerTool, ...]:
    """Gives each tool a name that every provider accepts and no other tool has."""
    tools: dict[str, ServerTool] = {}
    for server, specs in specs_by_server.items():
        for spec in specs:
            name = re.sub(r"[^A-Za-z0-9_-]", "_", f"mcp__{server}__{spec.name}")
            if len(name) > NAME_LIMIT_CHARACTERS or name in tools:
                ending = "_" + sha256(f"{server}\0{spec.name}".encode()).hexdigest()[:8]
                name = name[: NAME_LIMIT_CHARACTERS - len(ending)] + ending
            tools[name] = ServerTool(server, spec.name, msgspec.structs.replace(spec, name=name))
    return tuple(tools.values())


class McpTool(Tool[OpenArguments]):
    """Never read-only: `readOnlyHint` is only the server's word."""

    name = "mcp"
    arguments = OpenArguments

    def __init__(self, listed: ServerTool, connect: Callable[[str], McpConnection]) -> None:
        self._listed, self._connect = listed, connect

    async def inspect(self, arguments: OpenArguments, context: ToolContext) -> Plan:
        refuse_new_masks("", arguments.json)
        subject = f"{self._listed.tool} on {self._listed.server}"
        detail = context.secrets.mask(msgspec.json.format(arguments.json))
        return Plan("outside", subject, inside=False, detail=detail)

    async def run(self, arguments: OpenArguments, plan: Plan, context: ToolContext) -> Output:
        connection = self._connect(self._listed.server)
        return await connection.call(self._listed.tool, arguments.json, context.progress)

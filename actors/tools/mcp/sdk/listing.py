"""Lists what a server offers. One faulty entry or list never costs the others."""

from collections.abc import Awaitable, Callable
from typing import Any

import msgspec
from mcp import Client, types
from mcp.shared.exceptions import ConnectionClosedError, MCPError
from pydantic import ValidationError

from actors.tools.mcp.offers import Argument, Offers, ServerPrompt
from events.content import ToolSpec, repair
from events.text import one_line
from store.errors import TroupeError

_PAGE_LIMIT = 100
_OTHER_PAGE_LIMIT = 10
"""Resources are listed only to be completed, and one that is not listed can still be read."""
_TEXT_LIMIT_CHARACTERS = 4000


class Lister:
    def __init__(self) -> None:
        self._problems: list[str] = []

    async def mend_tools(self, message: Any, call_next: Any) -> Any:
        """A middleware: the SDK would refuse a whole page for one tool that breaks the protocol."""
        result = await call_next(message)
        if message.method != "tools/list" or not isinstance(result.get("tools"), list):
            return result
        return result | {"tools": list(filter(None, map(self._mended, result["tools"])))}

    def _mended(self, tool: object) -> dict[str, object] | None:
        fields = tool if isinstance(tool, dict) else {}
        name, schema = fields.get("name"), fields.get("inputSchema") or {}
        if not isinstance(name, str) or not name:
            self._problems.append("A tool without a name was left out.")
        elif not isinstance(schema, dict) or "object" not in str(schema.get("type") or "object"):
            self._problems.append(f"The tool {name} was left out: its arguments are no object.")
        else:
            schema = {key: value for key, value in schema.items() if value is not None}
            schema = {"type": "object", "properties": {}} | schema | {"type": "object"}
            if isinstance(schema["properties"], dict) and _is_names(schema.get("required", [])):
                description = fields.get("description") or fields.get("title") or ""
                return {"name": name, "inputSchema": schema, "description": str(description)}
            self._problems.append(f"The tool {name} was left out: its schema is malformed.")
        return None

    async def list_offers(self, client: Client) -> Offers:
        self._problems = []
        able = client.server_capabilities
        tools = await _pages(client.list_tools, "tools", _PAGE_LIMIT) if able.tools else []
        prompts = await self._try(client.list_prompts, "prompts") if able.prompts else []
        uris = []
        if able.resources:
            uris += [str(each.uri) for each in await self._try(client.list_resources, "resources")]
            templates = await self._try(client.list_resource_templates, "resource_templates")
            uris += [each.uri_template for each in templates]
        specs = {tool.name: _spec_of(tool) for tool in tools}
        return Offers(
            tuple(specs[name] for name in sorted(specs)),  # The server's order may vary.
            tuple(map(_prompt_of, prompts)),
            tuple(map(repair, uris)),
            repair((client.instructions or "").strip()[:_TEXT_LIMIT_CHARACTERS]),
            tuple(map(repair, self._problems)),
        )

    async def _try(self, fetch: Callable[..., Awaitable[Any]], field: str) -> list[Any]:
        try:
            return await _pages(fetch, field, _OTHER_PAGE_LIMIT)
        except ConnectionClosedError:
            raise
        except (MCPError, ValidationError) as error:
            if getattr(error, "code", 0) != types.METHOD_NOT_FOUND:
                why = one_line(str(error), 200)
                self._problems.append(f"Its {field.replace('_', ' ')} could not be listed: {why}")
            return []


async def _pages(fetch: Callable[..., Awaitable[Any]], field: str, limit: int) -> list[Any]:
    entries, cursor = [], None
    for _ in range(limit):
        page = await fetch(cursor=cursor)
        entries += getattr(page, field)
        if not (cursor := page.next_cursor):
            return entries
    if field == "tools":
        raise TroupeError(f"its list of tools is over the limit of {limit} pages")
    return entries


def _is_names(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(each, str) for each in value)


def _spec_of(tool: types.Tool) -> ToolSpec:
    description = (tool.description or "")[:_TEXT_LIMIT_CHARACTERS]
    schema = {"type": "object", "properties": {}} | tool.input_schema  # Providers need both.
    return ToolSpec(repair(tool.name), msgspec.json.encode(schema).decode(), repair(description))


def _prompt_of(prompt: types.Prompt) -> ServerPrompt:
    arguments = (
        Argument(repair(each.name), bool(each.required)) for each in prompt.arguments or ()
    )
    about = one_line(repair(prompt.description or prompt.title or ""), 80)
    return ServerPrompt(repair(prompt.name), about, tuple(arguments))

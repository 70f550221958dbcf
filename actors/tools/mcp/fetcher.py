"""Fetches the prompts and resources that the user names, and stores them in the session."""

from collections.abc import Callable, Collection
from difflib import get_close_matches

import trio
from msgspec.structs import replace

from actors.base import Host, Views
from actors.tools.base import Output, ToolError
from actors.tools.mcp.connection import McpConnection
from actors.tools.mcp.offers import Resource, ServerPrompt, command_of
from actors.world.capture import head_and_tail
from events.commands import CommandIssued
from events.content import TEXT_LIMIT_BYTES, Content, Part, Source, TextPart, repair
from events.mcp import ResourceRead, ResourceWanted, ServerPromptFetched
from events.model import ProgressMade
from events.runtime.bus import Port, Sender
from events.units import format_bytes
from store.errors import TroupeError, explain

PROMPT_TIMEOUT_S = 120
"""No watchdog sees a command, and an unattended run must not wait for ever."""
_SHOWN_BYTES = 4000


def find_prompt(
    connections: Collection[McpConnection], command: str
) -> tuple[str, ServerPrompt] | None:
    return _prompts(connections).get(command)


def no_such_prompt(connections: Collection[McpConnection], command: CommandIssued) -> str:
    for each in connections:
        if not each.has_started and command.name.startswith(command_of(each.name, "")):
            return f"The MCP server {each.name} did not start: {each.problem}"
    close = get_close_matches(command.name, _prompts(connections), n=1)
    advice = f"Did you mean /{close[0]}?" if close else "/mcp lists them."
    return f"No MCP server has the prompt /{command.name}. {advice}"


def _prompts(connections: Collection[McpConnection]) -> dict[str, tuple[str, ServerPrompt]]:
    return {
        command_of(each.name, prompt.name): (each.name, prompt)
        for each in connections
        for prompt in each.offers.prompts
    }


class Fetcher:
    def __init__(
        self, port: Port, host: Host, views: Views, connect: Callable[[str], McpConnection]
    ) -> None:
        self._port, self._host, self._views, self._connect = port, host, views, connect
        self._blobs = host.session.blobs

    async def run_prompt(self, command: CommandIssued, server: str, prompt: ServerPrompt) -> None:
        def stored(output: Output) -> ServerPromptFetched:
            if not (text := self._checked(output.text).strip()):
                raise TroupeError(f"The MCP server {server} gave an empty prompt.")
            source = Source("MCP prompt", f"/{command.name}")
            pictures = (each.stored(self._blobs, source) for each in output.images)
            parts: tuple[Part, ...] = TextPart(source, self._blobs.put_text(text)), *pictures
            return ServerPromptFetched(command.command, head_and_tail(text, _SHOWN_BYTES), parts)

        self._port.flash(ProgressMade(f"Getting the prompt from {server}"))
        try:
            values = prompt.values(server, command.arguments)
            with trio.fail_after(PROMPT_TIMEOUT_S):
                output = await self._connect(server).get_prompt(prompt.name, values)
            self._port.post(await trio.to_thread.run_sync(stored, output))
        except trio.TooSlowError:
            why = f"The MCP server {server} did not answer within {PROMPT_TIMEOUT_S} s."
            self._port.post(command.fail(why))
        except (ToolError, TroupeError, OSError) as error:
            self._port.post(command.fail(repair(explain(error))))
        finally:
            self._port.flash(ProgressMade())

    async def read_resource(self, wanted: ResourceWanted, sender: Sender) -> None:
        read = ResourceRead(wanted.expansion, wanted.server, wanted.uri)

        def stored(resource: Resource) -> ResourceRead:
            if resource.media_type:
                content = Content(
                    blob=self._blobs.put(resource.data), size_bytes=len(resource.data)
                )
                return replace(read, content=content, media_type=resource.media_type)
            text = self._checked(resource.text)
            ends_line = not text or text.endswith("\n")
            return replace(read, content=self._blobs.put_text(text), ends_line=ends_line)

        try:
            resource = await self._connect(wanted.server).read_resource(wanted.uri)
            read = await trio.to_thread.run_sync(stored, resource)
        except (ToolError, TroupeError, OSError) as error:
            read = replace(read, problem=repair(explain(error)))
        await sender.publish(read)

    def _checked(self, text: str) -> str:
        """The text as it may be stored and sent."""
        if len(text.encode()) > TEXT_LIMIT_BYTES:
            raise TroupeError(f"The text is over the limit of {format_bytes(TEXT_LIMIT_BYTES)}.")
        return self._host.secrets(self._views.settings).mask(text)

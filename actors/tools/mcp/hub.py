"""Runs the configured servers, and reports their tools while a listing is open.

A listing closes when every server has started or failed, or when a request has waited long
enough. Once a request has carried them, the model's tools change only at the user's word, so the
provider's cache holds.
"""

import math
from functools import partial
from typing import Any

import trio
from msgspec.structs import replace

from actors.base import Host, Views
from actors.tools.base import Tool, ToolError
from actors.tools.mcp.connection import McpConnection
from actors.tools.mcp.fetcher import Fetcher, find_prompt, no_such_prompt
from actors.tools.mcp.offers import command_of
from actors.tools.mcp.status import (
    UPDATE_ADVICE,
    completions,
    describe_change,
    status_lines,
    tools_found,
)
from actors.tools.mcp.tool import McpTool
from actors.world.tasks import Tasks
from events.base import Event, Transient
from events.commands import CommandFinished, CommandIssued
from events.mcp import (
    ListingAwaited,
    ListingClosed,
    ListingOpened,
    ResourceWanted,
    ServerToolsListed,
)
from events.model import ProgressMade
from events.requests import AskWithdrawn
from events.runtime.bus import Port
from events.session import ActorFailed, NoticeRaised, SessionOpened
from events.turns import TurnFinished
from store.config.mcp_servers import ServerConfig

WAIT_S = 10
_TOLD_PROBLEMS = 3
_NO_SERVERS = "No MCP server is in use. Add one with `troupe mcp add`, or /trust a repository's."


class Hub:
    def __init__(
        self, port: Port, host: Host, tasks: Tasks, views: Views, tools: dict[str, Tool[Any]]
    ) -> None:
        """`tools` tells the executor the servers' tools. It is kept in step with the listing."""
        self._port, self._host, self._tasks = port, host, tasks
        self._views, self._view, self._tools = views, views.tools, tools
        self._connections: dict[str, McpConnection] = {}
        self._number = 0
        """The number of the listing that these connections were started for."""
        self._reload: CommandIssued | None = None
        self._told: set[str] = set()
        """The notices given since the tool list last changed, so that none is repeated."""
        self._fetcher = Fetcher(port, host, views, self._connect)

    async def hear(self, event: Event | Transient) -> None:
        match event:
            case SessionOpened() | ActorFailed(failed="tool_runner", stage="run"):
                self._install_tools()
                await self._start_all(self._view.listing)
            case ListingOpened(reload=True):
                await self._start_all(event.listing)
            case ServerToolsListed():
                self._told.clear()
                self._install_tools()
            case ListingAwaited():
                self._tasks.start(("mcp", event.ask), self._close_listing_in_time)
            case AskWithdrawn():
                self._tasks.cancel(("mcp", event.ask))
            case CommandIssued(name="mcp", arguments="reload"):
                self._reload = event
            case CommandIssued(name="mcp", arguments="" | "update"):
                self._tasks.start(("mcp", event.command), partial(self._answer, event, WAIT_S))
            case CommandIssued() if self._views.is_server_prompt(event.name):
                self._tasks.start(("mcp", event.command), partial(self._run_prompt, event))
            case CommandFinished():
                self._tasks.cancel(("mcp", event.command))
            case ResourceWanted():
                sender = self._port.of(self._port.agent)
                read = partial(self._fetcher.read_resource, event, sender)
                self._tasks.start(("mcp resource", self._port.agent), read)
            case TurnFinished():
                self._tasks.cancel(("mcp resource", self._port.agent))

    def _install_tools(self) -> None:
        self._tools.clear()
        for listed in self._view.listed.tools:
            self._tools[listed.spec.name] = McpTool(listed, self._connect)

    async def _start_all(self, number: int) -> None:
        self._tasks.cancel(("mcp", "watch"))
        configs = await trio.to_thread.run_sync(self._host.mcp_servers)
        earlier, self._connections, self._number = self._connections, {}, number
        for connection in earlier.values():
            connection.close()
        for name, config in configs.items():
            self._start(name, config, earlier.get(name))
        self._offer_completions()
        self._tasks.start(("mcp", "watch"), self._watch_start)
        if command := self._reload:
            self._reload = None
            self._tasks.start(("mcp", command.command), partial(self._answer, command, math.inf))

    def _start(self, name: str, config: ServerConfig, earlier: McpConnection | None) -> None:
        host = replace(self._host, environment=self._host.without_keys_in_use(self._views))
        self._connections[name] = connection = McpConnection(
            name, config, host, self._views.settings.secrets, self._note_offers
        )

        async def run() -> None:
            if earlier:  # It may hold a lock or a port.
                await earlier.ended.wait()
            await connection.run()

        self._tasks.start(connection, run)

    def _connect(self, server: str) -> McpConnection:
        if (connection := self._connections.get(server)) is None:
            raise ToolError(f"The MCP server {server} is no longer configured or trusted.")
        if connection.ended.is_set():
            self._start(server, connection.config, None)
        return self._connections[server]

    async def _watch_start(self) -> None:
        async def watch(connection: McpConnection) -> None:
            await connection.settled.wait()
            if not connection.has_started:
                text = f"The MCP server {connection.name} did not start: {connection.problem}"
                self._port.post(NoticeRaised(text, "warning"))
            if problems := " ".join(connection.offers.problems[:_TOLD_PROBLEMS]):
                self._port.post(
                    NoticeRaised(f"MCP server {connection.name}: {problems}", "warning")
                )

        async with trio.open_nursery() as nursery:
            for connection in self._connections.values():
                nursery.start_soon(watch, connection)
        self._close_listing()

    def _note_offers(self, connection: McpConnection) -> None:
        self._offer_completions()
        if self._view.is_listing or self._connections.get(connection.name) is not connection:
            return
        if not self._view.was_sent:  # No cache can be lost yet.
            self._adopt()
        elif change := describe_change(connection, self._view.listed):
            text = f"The MCP server {connection.name} changed its tools: {change}. {UPDATE_ADVICE}"
            if text not in self._told:
                self._told.add(text)
                self._port.post(NoticeRaised(text))

    def _offer_completions(self) -> None:
        for offered in completions(self._connections.values()):
            self._port.flash(offered)

    async def _run_prompt(self, command: CommandIssued) -> None:
        while not (found := find_prompt(self._connections.values(), command.name)):
            if not (starting := self._starting()):
                self._port.post(command.fail(no_such_prompt(self._connections.values(), command)))
                return
            # The server that has it may be ready long before the others.
            named = [
                each for each in starting if command.name.startswith(command_of(each.name, ""))
            ]
            await self._wait_for(named or starting, math.inf)
        await self._fetcher.run_prompt(command, *found)

    def _starting(self) -> list[McpConnection]:
        return [each for each in self._connections.values() if not each.settled.is_set()]

    async def _wait_for(self, starting: list[McpConnection], timeout_s: float) -> None:
        if starting:
            names = ", ".join(each.name for each in starting)
            self._port.flash(ProgressMade(f"Starting MCP servers: {names}"))
            try:
                with trio.move_on_after(timeout_s):
                    for connection in starting:
                        await connection.settled.wait()
            finally:
                self._port.flash(ProgressMade())

    async def _close_listing_in_time(self) -> None:
        await self._wait_for(self._starting(), WAIT_S)
        if names := ", ".join(each.name for each in self._starting()):
            text = f"Going on without the tools of MCP servers that are still starting: {names}."
            self._port.post(NoticeRaised(text, "warning"))
        self._close_listing()

    def _adopt(self) -> None:
        """Offers the model what the servers have now."""
        found = tools_found(self._connections.values())
        if found != self._view.listed:
            self._port.post(found)

    def _close_listing(self) -> None:
        if self._view.is_listing and self._view.listing == self._number:
            self._adopt()
            self._port.post(ListingClosed(self._number))

    async def _answer(self, command: CommandIssued, timeout_s: float) -> None:
        await self._wait_for(self._starting(), timeout_s)
        if not self._starting():
            self._close_listing()
        if command.arguments == "update":
            self._adopt()
        lines = status_lines(self._connections.values(), self._view.listed)
        self._port.post(command.finish("\n".join(lines) or _NO_SERVERS))

"""The tools that the model is offered: troupe's own, and those that MCP servers list."""

from collections.abc import Iterable

from events.content import ToolSpec
from events.mcp import ListingClosed, ListingOpened, ServerInstructions, ServerToolsListed
from events.requests import RequestPrepared
from events.runtime.routing import Listener, applies
from events.tools import ToolsOffered


class ToolList(Listener):
    name = "tool_list"

    def __init__(self) -> None:
        self.offered = ToolsOffered(())
        self.listed = ServerToolsListed()
        self.listing = 0
        """The number of the latest listing of the servers' tools."""
        self.is_listing = False
        self.was_sent = False
        """Whether a provider may have cached the servers' tools."""

    @property
    def specs(self) -> tuple[ToolSpec, ...]:
        return (*self.offered.tools, *(tool.spec for tool in self.listed.tools))

    def instructions_for(self, specs: Iterable[ToolSpec]) -> list[ServerInstructions]:
        """Those of the servers that have any of these tools."""
        names = {spec.name for spec in specs}
        servers = {tool.server for tool in self.listed.tools if tool.spec.name in names}
        return [each for each in self.listed.instructions if each.server in servers]

    @applies
    def _update(
        self, event: ToolsOffered | ListingOpened | ServerToolsListed | ListingClosed
    ) -> None:
        match event:
            case ToolsOffered():
                self.offered = event
            case ListingOpened():
                self.listing, self.is_listing = event.listing, True
            case ServerToolsListed():
                self.listed, self.was_sent = event, False
            case ListingClosed(listing=self.listing):
                self.is_listing = False

    @applies
    def _note_request(self, request: RequestPrepared) -> None:
        self.was_sent |= request.purpose == "turn"

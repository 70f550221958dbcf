"""The tools of MCP servers. A server's configuration holds secrets, so no event carries it."""

from dataclasses import dataclass

from events.base import Event, Value
from events.content import ToolSpec
from events.requests import RequestPrepared


class ServerTool(Value, frozen=True):
    server: str
    tool: str
    """As the server knows it. The model knows it by the name in `spec`."""
    spec: ToolSpec


class ListingOpened(Event, frozen=True):
    """The tool list may change, so requests that would carry it wait."""

    listing: int
    reload: bool = False
    """Servers that already run are started anew."""


class ListingAwaited(Event, frozen=True):
    ask: str


class ServerToolsListed(Event, frozen=True):
    """The whole list, logged only when it differs from the last."""

    servers: tuple[str, ...] = ()
    tools: tuple[ServerTool, ...] = ()


class ListingClosed(Event, frozen=True):
    listing: int


@dataclass
class Listing:
    """The fold of the servers' tools that the model is offered."""

    number: int = 0
    is_open: bool = False
    was_sent: bool = False
    """Whether a provider may have cached the list."""
    listed: ServerToolsListed = ServerToolsListed()  # noqa: RUF009  # It is frozen.

    def apply(self, event: Event) -> None:
        match event:
            case ListingOpened():
                self.number, self.is_open = event.listing, True
            case ServerToolsListed():
                self.listed, self.was_sent = event, False
            case ListingClosed() if event.listing == self.number:
                self.is_open = False
            case RequestPrepared(purpose="turn"):
                self.was_sent = True

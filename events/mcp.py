"""The tools of MCP servers. A server's configuration holds secrets, so no event carries it."""

from events.base import Event, SessionEvent, Value
from events.content import ToolSpec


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


class ListingClosed(SessionEvent, frozen=True):
    listing: int

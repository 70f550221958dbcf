"""What MCP servers offer. A server's configuration holds secrets, so no event carries it."""

from events.base import Event, SessionEvent, Value
from events.content import Content, Part, ToolSpec

PROMPT_PREFIX = "mcp__"
"""A slash command that starts with this runs a server's prompt."""


class ServerTool(Value, frozen=True):
    server: str
    tool: str
    """As the server knows it. The model knows it by the name in `spec`."""
    spec: ToolSpec


class ServerInstructions(Value, frozen=True):
    server: str
    text: str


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
    instructions: tuple[ServerInstructions, ...] = ()


class ListingClosed(SessionEvent, frozen=True):
    listing: int


class ServerPromptFetched(Event, frozen=True):
    command: int
    text: str
    parts: tuple[Part, ...]


class ResourceWanted(Event, frozen=True):
    """A prompt refers to a server's resource."""

    expansion: int
    server: str
    uri: str


class ResourceRead(Event, frozen=True):
    expansion: int
    server: str
    uri: str
    content: Content | None = None
    media_type: str = ""
    """Empty for text."""
    ends_line: bool = False
    problem: str = ""
    """Why there is no content."""

"""What an editor sends. Fields that troupe has no use for are ignored."""

from msgspec import Struct


class _Wire(Struct, frozen=True, rename="camel"):
    pass


class Initialize(_Wire, frozen=True):
    protocol_version: int


class Named(_Wire, frozen=True):
    name: str
    value: str


class McpServer(_Wire, frozen=True):
    name: str
    type: str = "stdio"
    command: str = ""
    args: tuple[str, ...] = ()
    env: tuple[Named, ...] = ()
    url: str = ""
    headers: tuple[Named, ...] = ()


class NewSession(_Wire, frozen=True):
    cwd: str
    mcp_servers: tuple[McpServer, ...] = ()


class ReopenSession(NewSession, frozen=True, kw_only=True):
    session_id: str


class ListSessions(_Wire, frozen=True):
    cwd: str | None = None
    cursor: str | None = None


class OfSession(_Wire, frozen=True):
    session_id: str


class SetMode(OfSession, frozen=True):
    mode_id: str


class Text(_Wire, frozen=True, tag="text"):
    text: str


class Image(_Wire, frozen=True, tag="image"):
    data: bytes
    mime_type: str


class Audio(_Wire, frozen=True, tag="audio"):
    data: bytes
    mime_type: str


class ResourceLink(_Wire, frozen=True, tag="resource_link"):
    uri: str


class Resource(_Wire, frozen=True):
    uri: str
    text: str | None = None
    blob: bytes = b""
    mime_type: str | None = None


class EmbeddedResource(_Wire, frozen=True, tag="resource"):
    resource: Resource


Block = Text | Image | Audio | ResourceLink | EmbeddedResource


class Prompt(OfSession, frozen=True):
    prompt: tuple[Block, ...]


class PermissionOutcome(_Wire, frozen=True):
    outcome: str
    option_id: str = ""


class PermissionAnswer(_Wire, frozen=True):
    outcome: PermissionOutcome

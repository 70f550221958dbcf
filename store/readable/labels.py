"""Says in words where each part of a request came from."""

from collections.abc import Mapping

from msgspec import Struct, field

from events.content import Source

_KINDS = {"typed": "typed text", "filler": "filler for an empty message"}


class Origins(Struct, frozen=True):
    """Where the harness's entries came from when a request was prepared."""

    overrides: Mapping[str, str] = field(default_factory=dict)
    """The path of each entry that is not built in."""
    servers: Mapping[str, str] = field(default_factory=dict)
    """The MCP server of each tool's entry."""

    def label(self, source: Source | None) -> str:
        if source is None:
            return "protocol"
        kind = _KINDS.get(source.kind, source.kind)
        words = f"{kind} {source.name}".rstrip()
        if source.kind in ("typed", "rewrite") and source.name:
            words = f"{kind} in template {source.name}"
        elif source.kind == "hook":
            words = source.name
        elif source.kind == "harness" and source.name in self.overrides:
            words += f", from {self.overrides[source.name]}"
        elif source.kind == "harness" and source.name in self.servers:
            words = f"MCP server {self.servers[source.name]}"
        return f"{words}, turn {source.turn}" if source.turn else words

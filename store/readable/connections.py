"""What commands, references and MCP prompts reached or were refused, as the log has it."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal
from urllib.parse import urlsplit

from events.base import Record
from events.mcp import PROMPT_PREFIX, ResourceWanted, ServerPromptFetched
from events.references import ReferencesRead
from events.sandbox import ConnectionClosed, ConnectionJudged, ConnectionWanted


@dataclass
class AuditedConnection:
    wanted: ConnectionWanted
    time: float
    judged: ConnectionJudged | None = None
    closed: ConnectionClosed | None = None

    @property
    def outcome(self) -> str:
        """The bytes of an `unfinished` one are unknown: it is open, or was when troupe ended."""
        if not self.judged:
            return "unanswered"
        if self.judged.is_refused:
            return "refused"
        if not self.closed:
            return "unfinished"
        return "failed" if self.closed.error else "ok"

    @property
    def traffic(self) -> tuple[int, int] | None:
        """The bytes sent and received, if they are known."""
        if self.closed:
            return self.closed.sent_bytes, self.closed.received_bytes
        return None if self.outcome == "unfinished" else (0, 0)


def note_connection(connections: dict[str, AuditedConnection], record: Record) -> None:
    match event := record.event:
        case ConnectionWanted():
            connections[event.connection] = AuditedConnection(event, record.time)
        case ConnectionJudged() if event.connection in connections:
            connections[event.connection].judged = event
        case ConnectionClosed() if event.connection in connections:
            connections[event.connection].closed = event


def by_target(connections: Iterable[AuditedConnection]) -> dict[str, list[AuditedConnection]]:
    groups: dict[str, list[AuditedConnection]] = {}
    for each in connections:
        groups.setdefault(each.wanted.target, []).append(each)
    return groups


def fetched_from(
    event: ReferencesRead | ResourceWanted | ServerPromptFetched,
) -> list[tuple[Literal["web", "mcp"], str]]:
    """Each host or MCP server from which the user's own reference or prompt was fetched."""
    if isinstance(event, ResourceWanted):
        return [("mcp", event.server)]
    places: dict[tuple[Literal["web", "mcp"], str], None] = {}
    for source in (part.source for part in event.parts):
        if source.kind == "url":
            places["web", host_of(source.name)] = None
        elif source.kind == "MCP prompt":
            places["mcp", server_in(source.name.removeprefix("/"))] = None
    return list(places)


def server_in(name: str) -> str:
    """The server in the name of an MCP tool or prompt, such as `mcp__tracker__find`."""
    return name.removeprefix(PROMPT_PREFIX).partition("__")[0]


def host_of(url: str) -> str:
    try:
        return urlsplit(url).hostname or ""
    except ValueError:
        return ""

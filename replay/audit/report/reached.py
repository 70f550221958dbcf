"""Destinations other than models: what web tools, MCP servers and sandboxed commands reached."""

from collections.abc import Hashable
from typing import Literal

import msgspec

from events.base import Event, Record
from events.mcp import PROMPT_PREFIX, ResourceWanted, ServerPromptFetched, ServerToolsListed
from events.references import ReferencesRead
from events.sandbox import ConnectionClosed, ConnectionJudged, ConnectionWanted
from events.tools import ApprovalNeeded, CallInspected, Plan, StepJudged, ToolStarted
from replay.audit.corpus import Claims
from replay.audit.period import Period
from store.readable.connections import AuditedConnection, fetched_from, note_connection, server_in

Way = Literal["web", "mcp", "command"]
REACHING: frozenset[type[Event]] = frozenset(
    (
        *(CallInspected, ToolStarted, ApprovalNeeded, StepJudged, ReferencesRead),
        *(ServerToolsListed, ResourceWanted, ServerPromptFetched),
        *(ConnectionWanted, ConnectionJudged, ConnectionClosed),
    )
)


class Contact(msgspec.Struct):
    way: Way
    destination: str
    """A host, or an MCP server's name. A server's address is never logged."""
    count: int = 0
    """Calls that were started, or connections that were allowed."""
    refused: int = 0
    """Connections and redirects that were not allowed."""
    sent_bytes: int = 0
    received_bytes: int = 0
    unmeasured: int = 0
    """How many of `count` have no known size. Only a command's closed connection has one."""


class Reached(msgspec.Struct):
    contacts: dict[tuple[Way, str], Contact] = {}
    unconfined_commands: int = 0
    """The model's commands that ran outside a sandbox, so that nothing saw what they reached."""

    def contact(self, way: Way, destination: str) -> Contact:
        return self.contacts.setdefault((way, destination), Contact(way, destination))

    def in_order(self) -> list[Contact]:
        return [self.contacts[key] for key in sorted(self.contacts)]


class Reaching:
    """Adds one session to `reached`. Give it the records of `REACHING`, and then finish."""

    def __init__(self, reached: Reached, period: Period, claims: Claims) -> None:
        self._reached, self._period, self._claims = reached, period, claims
        self._plans: dict[tuple[int, str], Plan] = {}
        self._servers: dict[str, str] = {}
        self._connections: dict[str, AuditedConnection] = {}

    def apply(self, record: Record) -> None:
        match event := record.event:
            case CallInspected() | ApprovalNeeded():
                self._plans[record.agent, event.call] = event.plan
            case ToolStarted() if plan := self._plans.pop((record.agent, event.call), None):
                self._note_call(record, event.tool, plan)
            case StepJudged() if plan := self._plans.pop((record.agent, event.call), None):
                if plan.host:
                    self._note(record, "web", plan.host, is_refused=event.is_refused)
            case ServerToolsListed():
                self._servers.update((tool.spec.name, tool.server) for tool in event.tools)
            case ReferencesRead() | ResourceWanted() | ServerPromptFetched():
                for way, name in fetched_from(event):
                    self._note(record, way, name)
            case ConnectionWanted() | ConnectionJudged() | ConnectionClosed():
                note_connection(self._connections, record)

    def finish(self) -> None:
        for each in self._connections.values():
            if not self._counts(each.time, each.wanted.connection):
                continue
            contact = self._reached.contact("command", each.wanted.target)
            if each.outcome in ("refused", "unanswered"):
                contact.refused += 1
                continue
            sent_bytes, received_bytes = each.traffic or (0, 0)
            contact.count += 1
            contact.sent_bytes += sent_bytes
            contact.received_bytes += received_bytes
            contact.unmeasured += each.traffic is None

    def _note_call(self, record: Record, tool: str, plan: Plan) -> None:
        if plan.access == "command" and not plan.confinement:
            self._reached.unconfined_commands += self._counts(record.time, record.seq)
        elif plan.access == "outside" and tool.startswith(PROMPT_PREFIX):
            self._note(record, "mcp", self._servers.get(tool) or server_in(tool))
        elif plan.access == "outside":
            self._note(record, "web", plan.host or f"unknown ({tool})")

    def _note(self, record: Record, way: Way, name: str, *, is_refused: bool = False) -> None:
        if self._counts(record.time, (record.seq, name)):
            contact = self._reached.contact(way, name)
            contact.refused += is_refused
            contact.count += not is_refused
            contact.unmeasured += not is_refused

    def _counts(self, time: float, key: Hashable) -> bool:
        return self._period.holds(time) and self._claims.is_first("reached", time, key)

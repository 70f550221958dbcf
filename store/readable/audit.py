"""Every request of a session, joined from stored pieces and never by today's request builder."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from hashlib import sha256
from typing import NamedTuple

from msgspec.structs import replace

from events.base import Record
from events.content import Content, Source, native_of
from events.harness import HarnessLoaded
from events.mcp import ServerToolsListed
from events.requests import (
    AskWithdrawn,
    ChunkReceived,
    ReplyCompleted,
    RequestFailed,
    RequestPrepared,
    RequestSent,
    Usage,
)
from events.tools import ToolReturned
from events.units import counted, format_bytes
from store.errors import TroupeError
from store.log import LogDamaged
from store.pieces import Joiner, PieceStore
from store.readable.causes import CAUSES
from store.readable.connections import AuditedConnection, note_connection
from store.readable.hooks import HookAudit
from store.readable.labels import Origins
from store.readable.parts import RequestPart, request_parts
from store.readable.summaries import left_out_of_summary
from store.sessions import Session

_OF_REQUESTS = {RequestPrepared, RequestSent, ReplyCompleted}


@dataclass
class AuditedRequest:
    prepared: RequestPrepared
    record: Record
    """The record that holds `prepared`."""
    origins: Origins
    turn: int
    """As the user counts turns. A sub-agent's request belongs to the main agent's latest."""
    sent: RequestSent | None = None
    usage: Usage | None = None
    ending: str = ""
    arrived: bool = False
    """Whether anything came back from the server."""

    @property
    def series(self) -> tuple[int, str]:
        """The agent and the purpose. A request usually extends the last one of its series."""
        return self.record.agent, self.prepared.purpose

    @property
    def purpose_label(self) -> str:
        agent, purpose = self.series
        return f"{purpose} (agent {agent})" if agent else purpose

    @property
    def cost_usd(self) -> float | None:
        return self.usage.cost_usd(self.prepared.model.prices) if self.usage else None

    @property
    def outcome(self) -> str:
        return self.ending or ("unfinished" if self.sent else "not sent")


class LabelledRequest(NamedTuple):
    request: AuditedRequest
    parts: list[RequestPart]
    left_out: tuple[str, ...]


class Audit:
    """A session's requests, and what the log says about their sources and their outcomes."""

    def __init__(self, session: Session, *, with_pieces: bool = True) -> None:
        self._with_pieces = with_pieces
        self.requests: dict[int, AuditedRequest] = {}
        self.connections: dict[str, AuditedConnection] = {}
        self.hooks = HookAudit()
        self.pieces = PieceStore(lays_out=False)
        self.causes: list[Record] = []
        """The records that can make a request differ from the one before it."""
        self.read_blob = session.blobs.get
        self._joiner = Joiner(self.read_blob)
        self._latest_of_ask: dict[str, AuditedRequest] = {}
        self._origins = Origins()
        self._main_turn = 0
        self._whole_bytes: dict[str, int] = {}
        """The original size of each truncated tool result, by the blob or text that was sent."""
        self._first_signed: dict[tuple[int, str], int] = {}
        """For each agent and purpose, the first request whose reply was signed."""
        self._calls: Counter[tuple[int, int]] = Counter()
        """How many tools each agent called in each turn."""

    @classmethod
    def of(cls, session: Session) -> "Audit":
        audit = cls(session)
        for record in session.reader().records():
            try:
                audit.apply(record)
            except TroupeError as error:
                raise LogDamaged(session.log, record.seq, f"is bad: {error}") from None
        return audit

    def apply(self, record: Record) -> AuditedRequest | None:
        """Take in a record, and return the request that it began, sent or ended, if any."""
        event, request = record.event, None
        if isinstance(event, ChunkReceived):  # Most records are chunks, so they are tried first.
            if event.request in self.requests:
                self.requests[event.request].arrived = True
            return None
        if type(event) in CAUSES:
            self.causes.append(record)
        if type(event) not in _OF_REQUESTS:
            note_connection(self.connections, record)
            self.hooks.apply(record)
        match event:
            case RequestPrepared():
                if self._with_pieces:
                    self.pieces.add(event, record.agent)
                if not record.agent:
                    self._main_turn = max(self._main_turn, event.turn)
                turn = self._main_turn if record.agent else event.turn
                request = AuditedRequest(event, record, self._origins, turn)
                self.requests[event.request] = self._latest_of_ask[event.ask] = request
            case RequestSent() | ReplyCompleted() | RequestFailed():
                if not (request := self.requests.get(event.request)):
                    raise TroupeError(f"request {event.request} was never prepared")
                self._note_outcome(request, event)
            case AskWithdrawn() if (request := self._latest_of_ask.get(event.ask)) and request.sent:
                request.ending = request.ending or "cut short"
            case ToolReturned(full=Content() as full):
                self._whole_bytes[event.content.blob or event.content.text] = full.size_bytes
            case HarnessLoaded():
                paths = {**self._origins.overrides, **{e.name: e.path for e in event.entries}}
                kept = {name: p for name, p in paths.items() if p and name not in event.removed}
                self._origins = replace(self._origins, overrides=kept)
            case ServerToolsListed():
                servers = {f"tool-{tool.spec.name}": tool.server for tool in event.tools}
                self._origins = replace(self._origins, servers=servers)
        return request

    def _note_outcome(
        self, request: AuditedRequest, event: RequestSent | ReplyCompleted | RequestFailed
    ) -> None:
        match event:
            case RequestSent():
                request.sent = event
            case RequestFailed(failure=failure):
                request.ending = f"failed: {failure.status or failure.kind}"
                request.arrived |= bool(failure.status)
            case ReplyCompleted():
                request.usage, request.arrived = event.usage, True
                request.ending = "ok" if event.finish == "stop" else event.finish
                if request.prepared.purpose == "turn":
                    self._calls[request.record.agent, request.prepared.turn] += len(event.calls)
                if any(map(native_of, event.parts)):
                    first = self._first_signed.get(request.series, event.request)
                    self._first_signed[request.series] = min(first, event.request)

    def request(self, number: int) -> AuditedRequest:
        if number not in self.requests:
            known = f"1 to {len(self.requests)}" if self.requests else "none"
            raise TroupeError(f"There is no request {number}. This session's requests: {known}.")
        return self.requests[number]

    def body(self, number: int) -> bytes:
        """Join a request's exact bytes, and check them against the hash that was recorded."""
        sent = self.request(number).sent
        body = self._joiner.join(self.pieces.pieces_of(number))
        if sent and sha256(body).hexdigest() != sent.sha256:
            raise TroupeError(
                f"the pieces of request {number} do not match the hash of what was sent"
            )
        return body

    def parts(self, number: int) -> list[RequestPart]:
        return request_parts(self.pieces.pieces_of(number), self.read_blob)

    def labelled(self, number: int) -> LabelledRequest:
        self.body(number)  # Raises unless what will be shown is what was sent.
        request, parts = self.requests[number], self.parts(number)
        left_out = (*self.left_out(request), *self.shortened(parts, request.origins))
        return LabelledRequest(request, parts, left_out)

    def left_out(self, request: AuditedRequest) -> Iterator[str]:
        """Describe what the request omits entirely."""
        prepared = request.prepared
        for each in prepared.left_out:
            yield f"{counted(each.messages, 'message')}: {each.reason}"
        if prepared.purpose in ("compaction", "fold"):
            pieces = self.pieces.pieces_of(prepared.request)
            yield from left_out_of_summary(pieces, request.record.agent, self._calls)
        if self._first_signed.get(request.series, prepared.signed_from) < prepared.signed_from:
            yield (
                f"signed reasoning from before request {prepared.signed_from}: "
                "what preceded it has changed, so its signatures no longer hold"
            )

    def shortened(self, parts: Sequence[RequestPart], origins: Origins) -> Iterator[str]:
        """Describe what was cut from these parts, which need not be a whole request."""
        if any(part.source == Source("harness", "summaries-note") for part in parts):
            yield "the full text of the harness sections: summaries stand for it (/efficiency)"
        for part in parts:
            if part.source == Source("harness", "attachment-left-out"):
                yield f"an attachment of message {part.message}: the model did not accept it"
            elif part.kind == "result" and (whole := self._whole_bytes.get(part.blob or part.text)):
                sizes = f"{format_bytes(whole)} to {format_bytes(len(part.text.encode()))}"
                label = origins.label(part.source)
                yield f"part of message {part.message} ({label}): cut from {sizes}"

"""Every request of a session, joined from stored pieces and never by today's request builder."""

from dataclasses import dataclass
from hashlib import sha256

from events.base import Record
from events.harness import HarnessLoaded, InstructionsLoaded, SkillsListed
from events.history import ChatCleared, MessageDropped, SummaryAdopted, SummaryUndone
from events.mcp import ServerToolsListed
from events.memory import MemoryIndexed
from events.model import ModelSelected
from events.requests import (
    AskWithdrawn,
    ChunkReceived,
    ReplyCompleted,
    RequestFailed,
    RequestPrepared,
    RequestSent,
    Usage,
)
from events.rewind import ChatRewindUndone, ChatRewound
from events.settings import SettingChanged, SettingsLoaded
from events.tools import ToolsOffered
from store.errors import TroupeError
from store.log import LogDamaged
from store.pieces import Joiner
from store.readable.labels import LabelledRequest, Labeller, no_such_request
from store.sessions import Session

_SEQUELS = (RequestSent, ReplyCompleted, RequestFailed)
_RESHAPING = (
    *(HarnessLoaded, InstructionsLoaded, SkillsListed, MemoryIndexed),
    *(ToolsOffered, ServerToolsListed, ModelSelected, SettingChanged, SettingsLoaded),
    *(SummaryAdopted, SummaryUndone, MessageDropped, ChatCleared, ChatRewound, ChatRewindUndone),
)


@dataclass
class Request:
    prepared: RequestPrepared
    seq: int
    time: float
    sent: RequestSent | None = None
    usage: Usage | None = None
    ending: str = ""
    arrived: bool = False
    """Whether anything came back from the server."""

    @property
    def cost_usd(self) -> float | None:
        return self.usage.cost_usd(self.prepared.model.prices) if self.usage else None

    @property
    def outcome(self) -> str:
        return self.ending or ("unfinished" if self.sent else "not sent")


class Audit:
    """A fold of the log."""

    def __init__(self, session: Session) -> None:
        self.requests: dict[int, Request] = {}
        self.labeller = Labeller()
        self.pieces = self.labeller.pieces
        self.reshapings: list[Record] = []
        """The events that can change what a later request repeats."""
        self.read_blob = session.blobs.get
        self._joiner = Joiner(self.read_blob)
        self._latest_of_ask: dict[str, Request] = {}

    @classmethod
    def of(cls, session: Session) -> "Audit":
        audit = cls(session)
        for record in session.reader().records():
            try:
                audit.apply(record)
            except TroupeError as error:
                raise LogDamaged(session.log, record.seq, f"is bad: {error}") from None
        return audit

    def apply(self, record: Record) -> None:
        event = record.event
        if isinstance(event, ChunkReceived):  # Most of a log, so it takes the short way.
            if event.request in self.requests:
                self.requests[event.request].arrived = True
            return
        if isinstance(event, _SEQUELS) and event.request not in self.requests:
            raise TroupeError(f"request {event.request} was never prepared")
        self.labeller.apply(event)
        match event:
            case RequestPrepared():
                request = Request(event, record.seq, record.time)
                self.requests[event.request] = self._latest_of_ask[event.ask] = request
            case RequestSent():
                self.requests[event.request].sent = event
            case ReplyCompleted():
                request = self.requests[event.request]
                request.usage, request.arrived = event.usage, True
                request.ending = "ok" if event.finish == "stop" else event.finish
            case RequestFailed():
                request, failure = self.requests[event.request], event.failure
                request.ending = f"failed: {failure.status or failure.kind}"
                request.arrived |= bool(failure.status)
            case AskWithdrawn() if (latest := self._latest_of_ask.get(event.ask)) and latest.sent:
                latest.ending = latest.ending or "cut short"
            case _ if isinstance(event, _RESHAPING):
                self.reshapings.append(record)

    def request(self, number: int) -> Request:
        if number not in self.requests:
            raise no_such_request(number, len(self.requests))
        return self.requests[number]

    def labelled(self, number: int) -> LabelledRequest:
        self.body(number)  # What is shown must be what was sent.
        return self.labeller.labelled(number, self.read_blob)

    def body(self, number: int) -> bytes:
        """Join a request's exact bytes, and check them against the hash that was recorded."""
        sent = self.request(number).sent
        body = self._joiner.join(self.pieces.pieces_of(number))
        if sent and sha256(body).hexdigest() != sent.sha256:
            raise TroupeError(
                f"the pieces of request {number} do not match the hash of what was sent"
            )
        return body

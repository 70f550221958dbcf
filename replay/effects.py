"""What `replay --check` holds a later release to: a session's effects, and not its wording."""

from collections.abc import Sequence
from itertools import zip_longest

from events.agents import PlanningChanged
from events.base import Event, Record
from events.hooks import HooksWanted
from events.permissions import RuleRemoved, RulesAdded
from events.questions import QuestionAsked
from events.requests import RequestPrepared, RetryScheduled
from events.rewind import RewindStarted
from events.sandbox import ConnectionJudged
from events.session import SessionClosed, TimerCancelled, TimerFired, TimerSet
from events.settings import SettingChanged
from events.stalls import BudgetChanged, StallTimeoutRaised
from events.tools import StepJudged, ToolFinished, ToolStarted, ToolStopWanted
from events.turns import TurnFinished
from store.errors import TroupeError
from store.pieces import PieceStore, piece_bytes

EFFECT_FIELDS: dict[type[Event], tuple[str, ...]] = {
    RequestPrepared: ("request", "url"),
    RetryScheduled: ("ask", "delay_s"),
    ToolStarted: ("call", "tool"),
    ToolStopWanted: ("call", "outcome"),
    ToolFinished: ("call", "outcome"),
    StepJudged: ("call", "is_refused"),
    ConnectionJudged: ("connection", "is_refused"),
    HooksWanted: ("moment", "hooks", "call"),
    QuestionAsked: ("question",),
    SettingChanged: ("name", "value", "persist"),
    RulesAdded: ("rules", "for_session"),
    RuleRemoved: ("rule",),
    PlanningChanged: ("is_on",),
    BudgetChanged: ("rounds",),
    StallTimeoutRaised: ("call", "timeout_s"),
    RewindStarted: ("turn", "chat", "files"),
    TurnFinished: ("turn", "outcome"),
    SessionClosed: ("reason", "status"),
}
"""The decisions that are effects, each with the fields that count. A request's bytes count too."""

Difference = tuple[Record | None, Record | None]


def first_difference(recorded: Sequence[Record], replayed: Sequence[Record]) -> Difference | None:
    return next((pair for pair in zip_longest(recorded, replayed) if pair[0] != pair[1]), None)


class Effects:
    """Compares the batches of one session, in order."""

    def __init__(self) -> None:
        self._recorded, self._replayed = PieceStore(), PieceStore()
        self._unread: list[RequestPrepared] = []
        """The requests so far, while both sides agree on every one. Pieces are not needed yet."""
        self._requests_agree = True
        self._unlike_timers: dict[str, Difference] = {}
        """The timers that the two sides set differently. That matters only if one fires."""

    def compare(self, recorded: list[Record], replayed: list[Record]) -> Difference | None:
        if type(fired := recorded[0].event) is TimerFired and fired.timer in self._unlike_timers:
            return self._unlike_timers[fired.timer]
        if self._requests_agree and not self._unlike_timers and recorded == replayed:
            self._unread += [r.event for r in recorded if type(r.event) is RequestPrepared]
            return None
        for old, new in zip_longest(_effects(recorded), _effects(replayed)):
            if not (old and new and _summary(old) == _summary(new)):
                return old, new
            match old.event, new.event:
                case RequestPrepared() as before, RequestPrepared() as after:
                    if not self._same_bytes(before, after):
                        return old, new
        self._note_timers(_timers(recorded), _timers(replayed))
        return None

    def _note_timers(self, recorded: dict[str, Record], replayed: dict[str, Record]) -> None:
        for timer in recorded | replayed:
            old, new = recorded.get(timer), replayed.get(timer)
            self._unlike_timers.pop(timer, None)
            if not (old and new and old.event == new.event):
                self._unlike_timers[timer] = old, new

    def _same_bytes(self, old: RequestPrepared, new: RequestPrepared) -> bool:
        """The same bytes may be cut into other pieces, or be labelled with other sources."""
        if self._requests_agree and old == new:
            self._unread.append(old)
            return True
        unread, self._unread, self._requests_agree = self._unread, [], False
        bodies = []
        for store, request in ((self._recorded, old), (self._replayed, new)):
            try:
                for each in (*unread, request):
                    store.add(each)
            except TroupeError:  # A forged request has no bytes to compare.
                return False
            # A blob is named by its hash, so the name can stand for its content.
            bodies.append(
                b"".join(piece_bytes(p, str.encode) for p in store.pieces_of(request.request))
            )
        return bodies[0] == bodies[1]


def _effects(batch: Sequence[Record]) -> list[Record]:
    return [record for record in batch[1:] if type(record.event) in EFFECT_FIELDS]


def _timers(batch: Sequence[Record]) -> dict[str, Record]:
    return {r.event.timer: r for r in batch if isinstance(r.event, TimerSet | TimerCancelled)}


def _summary(record: Record) -> tuple[object, ...]:
    kind = type(record.event)
    return kind, record.agent, *(getattr(record.event, name) for name in EFFECT_FIELDS[kind])

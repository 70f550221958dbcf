"""Runs one turn or command at a time, and closes the session when none is left."""

from collections.abc import Iterator

from actors.base import Actor
from actors.turns.turn import Surroundings, Turn
from events.base import Event
from events.commands import NEED_THE_MODEL, CommandFinished, CommandIssued
from events.history import TurnsImported
from events.model import ModelSelected, ModelStatus, ModelUnavailable
from events.session import ActorFailed, ExitReason, ExitRequested, SessionClosed, SessionOpened
from events.settings import apply_setting
from events.tools import ToolsOffered
from events.turns import (
    CancelRequested,
    LineSubmitted,
    LineWithdrawn,
    SessionIdled,
    TurnFinished,
    TurnOutcome,
    TurnStarted,
)

_STATUS: dict[ExitReason, int] = {
    "interrupted": 130,
    "terminated": 143,
    "hung up": 129,
    "failure": 1,
}
_CUT_SHORT = {"cancelled": "Cancelled.", "crashed": "A crash cut this command off."}


class Turns(Actor):
    name = "turns"
    hears_chunks = True

    def __init__(self) -> None:
        self._around = Surroundings()
        self._status = ModelStatus()
        self._turns = 0
        self._turn: Turn | None = None
        self._commands: set[int] = set()
        self._idle = False
        self._exit: ExitReason | None = None
        self._closed = False
        self._any_failed = False

    def apply(self, event: Event) -> None:
        around = self._around
        around.lines.apply(event, self.seq)
        around.harness.apply(event)
        self._status.apply(event)
        around.listing.apply(event)
        around.settings = apply_setting(around.settings, event)
        if self._turn:
            self._turn.apply(event)
        match event:
            case LineSubmitted():
                self._idle = False
            case CommandIssued():
                self._commands.add(event.command)
            case CommandFinished():
                self._commands.discard(event.command)
                self._any_failed |= event.failed
            case TurnStarted():
                self._turns, self._turn = event.turn, Turn(event.turn, self.now, around)
            case TurnsImported():
                self._turns = len(event.turns)
            case ToolsOffered():
                around.offered = event
            case TurnFinished():
                self._turn = None
                self._any_failed |= event.outcome == "failed"
            case SessionIdled():
                self._idle = True
            case ExitRequested():
                self._exit = self._exit or event.reason
            case SessionClosed():
                self._closed = True
            case SessionOpened():
                around.interactive = event.interactive
                self._idle = self._closed = self._any_failed = False
                self._exit = None

    def decide(self, event: Event) -> Iterator[Event]:
        lines = self._around.lines
        match event:
            case LineSubmitted() if self.seq in lines.waiting and (self._turn or self._commands):
                yield lines.while_busy(self.seq, in_turn=self._turn is not None)
            case LineSubmitted() | TurnFinished() | CommandFinished() | LineWithdrawn():
                yield from self._next()
            case ModelSelected() | ModelUnavailable() if not self._turn:
                yield from self._next()
            case CommandIssued(name="queue"):
                yield from lines.answer_queue(event)
            case SessionOpened():
                yield from self._stop("crashed", is_final=True)
            case CancelRequested() | ExitRequested():
                yield from self._stop("cancelled", is_final=self._exit == "failure")
            case ActorFailed():
                reason = f"troupe's {event.failed} actor failed"
                yield from self._stop("failed", reason, is_final=event.failed == "tool_runner")
            case _ if self._turn:
                yield from self._turn.decide(event, self.now)

    def _next(self) -> Iterator[Event]:
        lines = self._around.lines
        if self._turn or self._commands or self._closed:
            return
        if self._exit:
            is_script = self._exit == "end of input" or not self._around.interactive
            failed = self._any_failed and is_script
            yield SessionClosed(self._exit, _STATUS.get(self._exit, int(failed)))
        elif lines.waiting:
            start = lines.start(next(iter(lines.waiting)), self._turns + 1)
            needs_model = isinstance(start, CommandIssued) and start.name in NEED_THE_MODEL
            if not (needs_model and self._status.finding):
                yield start
        elif not self._idle:
            yield SessionIdled()

    def _stop(self, outcome: TurnOutcome, reason: str = "", *, is_final: bool) -> Iterator[Event]:
        """Stop all that runs, and hand back all that waits."""
        lines = self._around.lines
        yield from lines.withdraw(to_draft=True)
        for command in sorted(self._commands):
            yield CommandFinished(command, reason or _CUT_SHORT[outcome], failed=bool(reason))
        if self._turn:
            yield from self._turn.stop(outcome, reason, self.now, is_final=is_final)
        elif not lines.waiting:
            yield from self._next()

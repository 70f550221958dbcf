"""Runs an agent's turns and commands one at a time, and closes the session when none is left."""

from actors.base import Actor
from actors.turns.lines import Lines
from actors.turns.turn import LatestTurn
from events.commands import NEED_THE_MODEL, CommandFinished, CommandIssued
from events.content import Source, text_part
from events.hooks import HooksFinished, HooksWanted
from events.model import SearchOutcome
from events.runtime.routing import Decisions, applies, decides
from events.session import (
    ActorFailed,
    AgentFinished,
    AgentStarted,
    ExitReason,
    ExitRequested,
    SessionClosed,
    SessionOpened,
)
from events.turns import (
    CancelRequested,
    LineSubmitted,
    LineWithdrawn,
    SessionIdled,
    TurnFinished,
    TurnOutcome,
)

_STATUS: dict[ExitReason, int] = {
    "interrupted": 130,
    "terminated": 143,
    "hung up": 129,
    "failure": 1,
}
_MayFree = (
    TurnFinished | CommandFinished | LineWithdrawn | AgentFinished | SearchOutcome | HooksFinished
)
"""After one of these, the next line may be able to start."""
_CUT_SHORT = {"cancelled": "Cancelled.", "crashed": "A crash cut this command off."}


class Turns(Actor):
    name = "turns"
    serves = "each agent"

    def __init__(self) -> None:
        self._lines = Lines()
        self._turn = LatestTurn(self._lines)
        self._commands: set[int] = set()
        self._idle = False
        self._closed = False
        self._any_failed = False
        self._ran_end_hooks = False

    @property
    def _is_busy(self) -> bool:
        return self._turn.is_open or bool(self._commands)

    @applies
    def _track_work(self, event: CommandIssued | CommandFinished | TurnFinished) -> None:
        match event:
            case CommandIssued():
                self._commands.add(event.command)
            case CommandFinished():
                self._commands.discard(event.command)
                self._any_failed |= event.failed
            case TurnFinished():
                self._any_failed |= event.outcome == "failed"

    @applies
    def _track_session(
        self, event: SessionOpened | LineSubmitted | AgentStarted | SessionIdled | SessionClosed
    ) -> None:
        self._idle = isinstance(event, SessionIdled)
        if isinstance(event, SessionOpened):
            self._closed = self._any_failed = False
        self._closed |= isinstance(event, SessionClosed)

    @applies
    def _track_end_hooks(self, event: SessionOpened | HooksWanted) -> None:
        if isinstance(event, SessionOpened) or event.moment == "SessionEnd":
            self._ran_end_hooks = isinstance(event, HooksWanted)

    @decides
    def _give_prompt(self, started: AgentStarted) -> Decisions:
        if self.record.agent == self.views.agent:
            # A model wrote it, so an @ name in it must not read a file without a question.
            parts = (text_part(started.prompt, Source("task")),)
            yield LineSubmitted(started.prompt, follows_command=True, parts=parts)

    @decides
    def _take_line(self, _: LineSubmitted) -> Decisions:
        if self.seq in self._lines.waiting and self._is_busy:
            yield self._lines.while_busy(self.seq, in_turn=self._turn.is_open)
        else:
            yield from self._start_next(None)

    @decides
    def _start_next(self, _: _MayFree | None) -> Decisions:
        lines, session = self._lines, self.views.session
        if self._is_busy or self._closed:
            return
        if lines.waiting and not session.exit:
            start = lines.start(next(iter(lines.waiting)), self._turn.number + 1)
            needs_model = isinstance(start, CommandIssued) and start.name in NEED_THE_MODEL
            if not (needs_model and self._status.finding):
                yield start
        elif lines.waiting:  # They came after the exit was asked for.
            yield from lines.withdraw(to_draft=True)
        elif self.views.agent:
            yield from lines.withdraw(to_draft=False)  # It started as the session began to close.
            yield AgentFinished()
        elif session.sub_agents or self.views.hooks.is_running("SessionEnd"):
            pass  # The last of them to finish leads here again.
        elif session.exit and (wanted := self._hooks_at_end(session.exit)):
            yield wanted
        elif session.exit:
            is_script = session.exit == "end of input" or not session.opened.interactive
            failed = self._any_failed and is_script
            yield SessionClosed(session.exit, _STATUS.get(session.exit, int(failed)))
        elif not self._idle:
            yield SessionIdled()

    def _hooks_at_end(self, reason: ExitReason) -> HooksWanted | None:
        if self._ran_end_hooks or (reason == "failure" and not self.views.session.is_at_limit):
            return None
        common = "prompt_input_exit" if reason == "asked" else "other"
        return self.views.hooks.wanted_at("SessionEnd", common)

    @decides
    def _stop(
        self, event: CancelRequested | ExitRequested | ActorFailed | SessionOpened
    ) -> Decisions:
        """Stops all that runs, and hands back all that waits."""
        outcome: TurnOutcome = "crashed" if isinstance(event, SessionOpened) else "cancelled"
        session = self.views.session
        is_broken = session.exit == "failure" and not session.is_at_limit
        reason, is_final = "", outcome == "crashed" or is_broken
        if isinstance(event, ActorFailed):
            outcome, reason = "failed", f"troupe's {event.failed} actor failed"
            is_final = event.failed == "tool_runner"
        yield from self._lines.withdraw(to_draft=True)
        for command in sorted(self._commands):
            yield CommandFinished(command, reason or _CUT_SHORT[outcome], failed=bool(reason))
        if self._turn.is_open:
            yield from self._turn.stop(outcome, reason, self.now, is_final=is_final)
        elif not self._lines.waiting:
            yield from self._start_next(None)

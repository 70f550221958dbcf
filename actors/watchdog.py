"""Watches running work for silence. It has no task: its timers are events, so a stall replays.

Output does not touch the timer. When one fires, the silence is measured, and the timer is set
again for the next threshold. So a command that keeps printing costs one timer in two minutes.
"""

from msgspec import Struct

from actors.base import Actor
from events.base import Event
from events.questions import (
    Choice,
    QuestionAnswered,
    QuestionAsked,
    QuestionEvent,
    QuestionWithdrawn,
)
from events.runtime.routing import Decisions, applies, decides
from events.session import AgentStarted, SessionOpened, TimerCancelled, TimerFired, TimerSet
from events.settings import UNATTENDED_INCREASES, SettingChanged
from events.stalls import SilenceNoticed, StallTimeoutRaised, WorkFinished, WorkStarted
from events.tools import ToolActive, ToolFinished, ToolStarted, ToolStopWanted
from events.units import format_duration

WARNING_S = 120.0
_SLACK_S = 0.01
_EXCUSE_S = 1.5
_Started = ToolStarted | WorkStarted
_Ended = ToolStopWanted | ToolFinished | WorkFinished
_CHOICES = (Choice("i", "(i)ncrease"), Choice("k", "(k)ill"))


class _Watch(Struct):
    call: str
    name: str
    quiet_since: float
    extra_s: float = 0
    increases: int = 0
    warned: bool = False
    is_excused: bool = False

    @property
    def id(self) -> str:
        """The id of its timer and of its question."""
        return _watch_id(self.call)


def _watch_id(call: str) -> str:
    return f"stall-{call}"


class Watchdog(Actor):
    name = "watchdog"
    serves = "each agent"

    def __init__(self) -> None:
        self._watches: dict[str, _Watch] = {}
        self._timers: set[str] = set()
        self._paused_at: float | None = None

    @applies
    def _track_work(
        self, event: _Started | _Ended | ToolActive | SilenceNoticed | StallTimeoutRaised
    ) -> None:
        match event:
            case ToolStarted(tool="task") if "tool-task" in self._harness.entries:
                pass  # Its agent's own calls and requests are watched.
            case ToolStarted() | WorkStarted(can_stall=True):
                name = event.tool if isinstance(event, ToolStarted) else event.name
                self._watches[_watch_id(event.call)] = _Watch(event.call, name, self._clock())
            case ToolActive() if watch := self._watches.get(_watch_id(event.call)):
                watch.quiet_since, watch.warned = self._clock(), False
            case SilenceNoticed():
                self._watches[_watch_id(event.call)].warned = True
            case StallTimeoutRaised():
                watch = self._watches[_watch_id(event.call)]
                watch.extra_s += event.increment_s
                watch.increases += event.automatic
            case ToolStopWanted() | ToolFinished() | WorkFinished():
                self._watches.pop(_watch_id(event.call), None)

    @applies
    def _track_timers(self, event: TimerSet | TimerFired | TimerCancelled | SessionOpened) -> None:
        if isinstance(event, SessionOpened):
            self._watches, self._timers = {}, set()
        elif isinstance(event, TimerSet):
            self._timers.add(event.timer)
        else:
            self._timers.discard(event.timer)

    @applies
    def _excuse(self, fired: TimerFired) -> None:
        """After a late timer, output may be waiting unread. It gets a moment to arrive."""
        if watch := self._watches.get(fired.timer):
            watch.is_excused = fired.is_late and not watch.is_excused

    def _clock(self) -> float:
        """The time by which silence is measured. It stands still while a question waits."""
        return self.now if self._paused_at is None else self._paused_at

    @applies
    def _pause_or_resume(self, _: QuestionEvent | AgentStarted) -> None:
        if self.views.questions.waiting:
            self._paused_at = self._clock()
        elif self._paused_at is not None:
            for watch in self._watches.values():
                watch.quiet_since += self.now - self._paused_at
            self._paused_at = None

    @decides
    def _check_one(
        self, event: _Started | StallTimeoutRaised | TimerFired | ToolActive
    ) -> Decisions:
        stall = event.timer if isinstance(event, TimerFired) else _watch_id(event.call)
        if (
            isinstance(event, ToolActive)
            and self._watches
            and stall in self.views.questions.waiting
        ):
            yield QuestionWithdrawn(stall)
        elif not (isinstance(event, ToolActive) and stall in self._timers):
            yield from self._check(stall)

    @decides
    def _check_all(self, event: QuestionAnswered | QuestionWithdrawn | SettingChanged) -> Decisions:
        answer = event if isinstance(event, QuestionAnswered) else None
        if answer and answer is not self.views.questions.timely_answer:
            return
        for stall, watch in self._watches.items():
            if answer and answer.question == stall:
                yield (
                    self._raise(watch, automatic=False) if answer.key == "i" else self._kill(watch)
                )
            else:
                yield from self._check(stall)

    @decides
    def _forget(self, ended: _Ended) -> Decisions:
        stall = _watch_id(ended.call)
        if stall in self._timers:
            yield TimerCancelled(stall)
        if stall in self.views.questions.waiting:
            yield QuestionWithdrawn(stall)

    def _check(self, stall: str) -> Decisions:
        """Act on a threshold that has been reached, or wait for the next one."""
        watch = self._watches.get(stall)
        if watch is None or self.views.questions.waiting:
            return
        silence_s, timeout_s = self._silence_s(watch), self._timeout_s(watch)
        if silence_s >= WARNING_S and not watch.warned:
            yield SilenceNoticed(watch.call, watch.quiet_since)
        if timeout_s and silence_s >= timeout_s:
            verdict = self._stalled(watch)
            can_wait = watch.is_excused and not isinstance(verdict, StallTimeoutRaised)
            yield TimerSet(stall, _EXCUSE_S) if can_wait else verdict
        else:
            # Output may come at any moment, and the next warning is due that long after it.
            waits = (WARNING_S - silence_s, timeout_s - silence_s, WARNING_S)
            yield TimerSet(stall, round(min(wait for wait in waits if wait > 0) + _SLACK_S, 3))

    def _stalled(self, watch: _Watch) -> Event:
        settings = self._settings
        may_increase = self.views.session.attended or watch.increases < UNATTENDED_INCREASES
        if settings.autokill or not may_increase:
            return self._kill(watch)
        if settings.auto_stall and settings.stall_increment_s:
            return self._raise(watch, automatic=True)
        title = f"{watch.name} has given no output for {format_duration(self._silence_s(watch))}."
        return self.views.signed(QuestionAsked(watch.id, title, _CHOICES, safe="k"))

    def _raise(self, watch: _Watch, *, automatic: bool) -> StallTimeoutRaised:
        increment_s = self._settings.stall_increment_s or self._timeout_s(watch)
        # After the machine has slept, the silence may be many increments past the timeout.
        steps = (
            max(self._silence_s(watch) - self._timeout_s(watch), 0) // increment_s + 1
            if increment_s
            else 0
        )
        increment_s *= steps
        return StallTimeoutRaised(
            watch.call, self._timeout_s(watch) + increment_s, increment_s, automatic
        )

    def _kill(self, watch: _Watch) -> ToolStopWanted:
        silence = format_duration(self._silence_s(watch))
        return ToolStopWanted(
            watch.call,
            "stalled",
            self._harness.text("stall-advice", tool=watch.name, silence=silence),
        )

    def _silence_s(self, watch: _Watch) -> float:
        return round(self._clock() - watch.quiet_since + _SLACK_S, 3)

    def _timeout_s(self, watch: _Watch) -> float:
        base_s = self._settings.stall_timeout_s
        return base_s and base_s + watch.extra_s

"""What is going on now, built from the events, and the live lines that show it."""

from math import ceil

from msgspec import Struct

from actors.renderer.wording import progress_line
from actors.terminal.spinner import spinner_frame
from actors.terminal.text import Line, Segment, clip, line_width
from events.base import Event, Transient
from events.model import ProgressMade
from events.questions import QuestionAsked, track_open_questions
from events.requests import (
    WARM_UP,
    AskFailed,
    AskWithdrawn,
    CallArriving,
    ModelAsked,
    ReplyCompleted,
    RequestPrepared,
    RetryScheduled,
)
from events.session import SessionOpened
from events.stalls import SilenceNoticed, WorkFinished, WorkStarted
from events.text import one_line
from events.tools import ToolActive, ToolFinished, ToolStarted
from events.turns import TurnFinished, TurnStarted
from events.units import format_count, format_duration

SPINNER_INTERVAL_S = 0.1
_DETAIL_COLUMNS = 400
_BACKGROUND_HINT_AFTER_S = 30


class _Monitor(Struct):
    name: str
    started: float
    detail: str
    quiet_since: float | None = None


class Activity:
    def __init__(self) -> None:
        self.questions: dict[str, QuestionAsked] = {}
        self._monitors: dict[str, _Monitor] = {}
        self._asks: dict[str, ModelAsked] = {}
        self._turn_started: float | None = None
        self._asked_at = 0.0
        self._request = 0
        self._arriving = CallArriving(0, 0)
        self._retry_at: float | None = None
        self._progress = ProgressMade()

    @property
    def is_moving(self) -> bool:
        """Whether its lines change with the time alone."""
        return bool(
            self._turn_started is not None or self._asks or self._monitors or self._progress.label
        )

    def apply(self, event: Event | Transient, now: float) -> None:
        match event:
            case TurnStarted():
                self._turn_started = now
            case TurnFinished():
                self._turn_started = None
            case ModelAsked() if event.purpose != WARM_UP:
                self._asks[event.ask], self._asked_at = event, now
            case RetryScheduled():
                self._retry_at = now + event.delay_s
            case RequestPrepared():
                self._request, self._retry_at = event.request, None
            case CallArriving():
                self._arriving = event
            case ReplyCompleted() | AskFailed() | AskWithdrawn():
                self._asks.pop(event.ask, None)
                self._retry_at = None
            case ToolStarted():
                self._monitors[event.call] = _Monitor(event.tool, now, event.subject)
            case ToolActive() if monitor := self._monitors.get(event.call):
                monitor.detail, monitor.quiet_since = event.last_line or monitor.detail, None
            case SilenceNoticed() if monitor := self._monitors.get(event.call):
                monitor.quiet_since = event.since
            case WorkStarted():
                self._monitors[event.call] = _Monitor(event.name, now, event.subject)
            case SessionOpened():
                self._monitors.clear()
            case ToolFinished() | WorkFinished():
                self._monitors.pop(event.call, None)
            case ProgressMade():
                self._progress = event
            case Event():
                track_open_questions(self.questions, event)

    def lines(self, now: float, columns: int, *, ascii: bool) -> list[Line]:
        frame = spinner_frame(int(now / SPINNER_INTERVAL_S), ascii=ascii)
        spinner = Segment(f"{frame} ", "accent")
        lines = [
            [spinner, *self._monitor_line(monitor, now, columns)]
            for monitor in self._monitors.values()
        ]
        if self.questions:
            return lines
        if self._progress.label:
            return [*lines, [spinner, Segment(progress_line(self._progress), "muted")]]
        if self.is_moving and not lines:
            return [[spinner, Segment(f"{self._status(now)} · Esc cancels", "muted")]]
        return lines

    def _monitor_line(self, monitor: _Monitor, now: float, columns: int) -> Line:
        line = [
            Segment(one_line(monitor.name, max(columns // 2, 20)), "tool"),
            Segment(f" running ({_since(monitor.started, now)})", "muted"),
        ]
        notes = []
        if monitor.quiet_since is not None:
            notes.append(Segment(f" · no output for {_since(monitor.quiet_since, now)}", "warning"))
        if monitor.name == "bash_exec" and now - monitor.started >= _BACKGROUND_HINT_AFTER_S:
            notes.append(Segment(" · Ctrl+B: background", "muted"))
        # The detail gives way, so that a warning is never what is cut off.
        room = columns - 3 - line_width(line + notes)
        if (detail := one_line(monitor.detail, _DETAIL_COLUMNS)) and room > len(" · …"):
            line += clip([Segment(f" · {detail}", "muted")], room)
        return line + notes

    def _status(self, now: float) -> str:
        if self._retry_at is not None:
            return f"retrying in {format_duration(max(ceil(self._retry_at - now), 0))}"
        purposes = (asked.purpose for asked in self._asks.values() if asked.purpose != "turn")
        started = self._asked_at if self._turn_started is None else self._turn_started
        status = f"{next(purposes, 'working')} ({_since(started, now)})"
        if self._asks and self._arriving.chars and self._arriving.request == self._request:
            status += f" · writing a tool call, {format_count(self._arriving.chars)} characters"
        return status


def _since(started: float, now: float) -> str:
    return format_duration(max(int(now - started), 0))

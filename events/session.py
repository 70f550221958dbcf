"""A session's own life: opening, closing, notices, timers and failures."""

from typing import Literal

from events.agents import AgentKind
from events.base import Event, SessionEvent, Transient
from events.runs import Terms

FORMAT_VERSION = 1

Level = Literal["info", "warning", "error"]
ExitReason = Literal["asked", "end of input", "interrupted", "terminated", "hung up", "failure"]


class LogStarted(Event, frozen=True):
    """The first line of every log."""

    format: int
    session: str
    folder: str


class SessionOpened(SessionEvent, frozen=True):
    """A process took the session: at its start, and again at each resume."""

    folder: str
    interactive: bool
    """Whether anyone can answer a question, until an `AttendanceChanged` says otherwise."""
    resumed: bool = False
    downloads_agreed: bool = False
    logic: int = 0
    """Which decisions this process makes; see `events.logic`."""
    terms: Terms = Terms()


class AttendanceChanged(SessionEvent, frozen=True):
    """The first client that can answer questions has come, or the last one has left."""

    attended: bool


class AgentStarted(SessionEvent, frozen=True):
    """The agent that this record belongs to begins, with a conversation of its own."""

    prompt: str
    kind: AgentKind | None = None
    call: str = ""
    """The `task` call that waits for it. `/review` has none."""


class AgentFinished(SessionEvent, frozen=True):
    """The agent that this record belongs to has no work left, and hears nothing more."""


class ExitRequested(SessionEvent, frozen=True):
    reason: ExitReason


class SwitchWanted(Event, frozen=True):
    """This session is to close, and its window to open another."""

    command: int
    way: Literal["new", "resume", "fork"]
    target: str = ""
    """The name of the session to resume, or the last turn of a fork that leaves some out."""


class SessionClosed(Event, frozen=True):
    reason: ExitReason
    status: int


class NoticeRaised(Event, frozen=True):
    text: str
    level: Level = "info"


class ActorFailed(SessionEvent, frozen=True):
    """An actor or a view raised an error on the record `on`, which it is not given again."""

    failed: str
    stage: Literal["apply", "decide", "run"]
    on: int
    error: str


class TimerSet(Event, frozen=True):
    timer: str
    delay_s: float


class TimerCancelled(Event, frozen=True):
    timer: str


class TimerFired(Event, frozen=True):
    timer: str
    is_late: bool = False
    """troupe was stopped or starved meanwhile, so it may not have heard what came in time."""


class AppendFailed(Transient, frozen=True):
    """The log cannot be written, so nothing acts. An empty error says that it works again."""

    error: str

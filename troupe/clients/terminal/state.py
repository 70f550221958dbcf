"""What a keyboard knows of its session. It is built from events, so any window can have one."""

from collections import deque
from collections.abc import AsyncIterator, Iterable
from typing import Protocol

from events.base import Event, Transient
from events.commands import CommandIssued, parse_line
from events.questions import QuestionAsked, track_open_questions
from events.session import AppendFailed
from events.settings import Settings, apply_setting
from events.tools import ToolFinished, ToolStarted
from events.turns import (
    LineSubmitted,
    LineWithdrawn,
    PromptRefused,
    SessionIdled,
    TurnStarted,
)

_NEXT_MODE = {"read-only": "ask", "ask": "workspace-write"}
_REMEMBERED_LINES = 64


class KeyboardLink(Protocol):
    name: str
    """What the log calls this client. The main window's name is empty."""

    def post(self, event: Event) -> None: ...
    def retry_append(self) -> None: ...
    def __aiter__(self) -> AsyncIterator[Event | Transient]: ...
    def state_events(self) -> Iterable[Event]:
        """Events that bring a new keyboard up to date, such as the questions that wait."""


class KeyboardState:
    def __init__(self, name: str) -> None:
        """`name` is what the log calls this client."""
        self.questions: dict[str, QuestionAsked] = {}
        self.settings = Settings()
        self.is_busy = False
        self.bash_calls: set[str] = set()
        """The model's running commands, which Ctrl+B would move to the background."""
        self.has_log_failed = False
        self.unsent: list[str] = []
        """Lines that were withdrawn or refused, and have yet to go back to the draft."""
        self._name = name
        self._next_mode = dict(_NEXT_MODE)
        self._lines_of_other_windows: deque[int] = deque(maxlen=_REMEMBERED_LINES)
        """Their hashes. A withdrawn line returns to the draft only in the window that sent it."""

    @property
    def question(self) -> QuestionAsked | None:
        return next(iter(self.questions.values()), None)

    @property
    def next_mode(self) -> str:
        return self._next_mode.get(self.settings.permission, "read-only")

    def apply(self, event: Event | Transient) -> None:
        match event:
            case AppendFailed():
                self.has_log_failed = bool(event.error)
            case LineSubmitted():
                self.is_busy = True
                self._note_sender(event)
            case TurnStarted() | CommandIssued() | SessionIdled():
                self.is_busy = not isinstance(event, SessionIdled)
            case LineWithdrawn(to_draft=True) | PromptRefused():
                if hash(event.text) not in self._lines_of_other_windows:
                    self.unsent.append(event.text)
            case ToolStarted(tool="bash_exec"):
                self.bash_calls.add(event.call)
            case ToolFinished():
                self.bash_calls.discard(event.call)
            case Event():
                self.settings = apply_setting(self.settings, event)
                if self.settings.permission == "sandbox":
                    # `sandbox` runs commands unasked, so Shift+Tab offers it only once it was used.
                    self._next_mode["workspace-write"] = "sandbox"
                track_open_questions(self.questions, event)

    def _note_sender(self, line: LineSubmitted) -> None:
        key = hash(parse_line(line.text).text)
        if key in self._lines_of_other_windows:
            self._lines_of_other_windows.remove(key)
        if line.by != self._name:
            self._lines_of_other_windows.append(key)

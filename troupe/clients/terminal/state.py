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
_OTHERS_LINES = 64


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
        self.has_log_failed = False
        self.returned: list[str] = []
        """Text that was not sent after all, and has yet to go back to the draft."""
        self._name = name
        self._next_mode = dict(_NEXT_MODE)
        self._from_others: deque[int] = deque(maxlen=_OTHERS_LINES)
        """Hashes of lines from other windows. A withdrawn line goes back to its own."""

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
                if hash(event.text) not in self._from_others:
                    self.returned.append(event.text)
            case ToolStarted(tool="bash_exec"):
                self.bash_calls.add(event.call)
            case ToolFinished():
                self.bash_calls.discard(event.call)
            case Event():
                self.settings = apply_setting(self.settings, event)
                if self.settings.permission == "sandbox":
                    # One key too many never frees commands in a session that did not have them.
                    self._next_mode["workspace-write"] = "sandbox"
                track_open_questions(self.questions, event)

    def _note_sender(self, line: LineSubmitted) -> None:
        key = hash(parse_line(line.text).text)
        if key in self._from_others:
            self._from_others.remove(key)
        if line.by != self._name:
            self._from_others.append(key)

"""What passes between the keyboard and the screen."""

from events.base import Event, Transient
from events.model import ProgressMade
from events.requests import CallArriving
from events.session import AppendFailed


class DraftChanged(Transient, frozen=True):
    label: str = "you> "
    text: str = ""
    """As it is shown: a saved paste appears as its text or its reference."""
    cursor: int = 0
    pastes: tuple[tuple[int, int], ...] = ()
    """The ranges of `text` that are saved pastes."""
    hint: str = ""
    """A dim line under the draft."""
    candidates: tuple[tuple[str, str], ...] = ()
    """Completions, each with a description."""
    selected: int | None = None
    match: tuple[int, int] = (0, 0)
    """The range of `text` that a history search found."""
    pointed: str = ""
    """The key of the open question's choice that Enter would give."""


class JobsCounted(Transient, frozen=True):
    """The commands that run in the background. They end with the process, so no log holds them."""

    running: int


SERVER_PROMPTS, SERVER_RESOURCES = "/", "@"
"""As `CompletionsOffered.command`, these mark the prompts and the resources of MCP servers."""


class CompletionsOffered(Transient, frozen=True):
    """Arguments of a command that only its owner knows. An empty command means further commands."""

    command: str
    phrases: tuple[str, ...]

    def slot(self) -> str:
        return self.command


class AlertRaised(Event, frozen=True):
    text: str


FOR_WINDOWS = (AppendFailed, CallArriving, ProgressMade, JobsCounted, CompletionsOffered)
"""The transients that the session has for a window."""

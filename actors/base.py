"""What an actor is, and what its task may reach."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import ClassVar

from msgspec import Struct, field

from actors.terminal.device import Terminal
from events.base import Event, Transient
from events.runtime.bus import Port
from events.runtime.engine import Decider
from store.config.settings import Layer
from store.errors import TroupeError
from store.home import Home
from store.saved_format import Saved
from store.sessions import Session


class Launch(Struct, frozen=True):
    """What the command line asked for."""

    flags: Layer = field(default_factory=lambda: Layer("flag"))
    prompt: str | None = None
    json: bool = False
    downloads_agreed: bool = False
    saved: Saved | None = None
    """The snapshot that this new session starts from."""
    listen: bool = False


class Host(Struct, frozen=True):
    """The world outside the log. `apply` and `decide` never see it."""

    home: Home
    folder: Path
    session: Session
    environment: Mapping[str, str]
    launch: Launch
    interactive: bool = False
    """Whether a person is at a terminal, and can answer a question."""
    stdin: int = 0
    stdout: int = 1
    stderr: int = 2
    terminal: Terminal | None = None
    """Set when the session has the editor and the live screen."""

    @property
    def prompts(self) -> bool:
        """Whether the session shows its own prompt."""
        return self.interactive and self.launch.prompt is None

    @property
    def project(self) -> Path:
        return self.home.project(self.folder)


class SessionAbandoned(TroupeError):
    """Ends the process at once, when it cannot close through the log."""

    def __init__(self, message: str, status: int = 1) -> None:
        super().__init__(message)
        self.status = status


class Actor(Decider):
    """`apply` and `decide` are pure; `survey` and `run` do the I/O, and only read the state.

    The state is at the head of the log, so it may be ahead of the event that `run` has in hand.
    """

    watches: ClassVar[tuple[type[Transient], ...]] = ()

    def survey(self, host: Host) -> Iterator[Event]:
        """Observations that must be in the log before the session opens."""
        yield from ()

    async def run(self, port: Port, host: Host) -> None:
        """Do what decisions ask for, until the mailbox ends. It starts again if it fails."""

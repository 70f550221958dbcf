"""The OS sandbox in which the model's commands run."""

from typing import Literal

from events.base import Event, SessionEvent

Confinement = Literal["", "read-only", "folder", "git"]
"""What a command may write: anything, nothing, the working folder, or also git's own data."""


class SandboxProbed(SessionEvent, frozen=True):
    """Whether this process has a sandbox that was seen to stop a write and a connection."""

    kind: Literal["", "bubblewrap", "seatbelt"] = ""
    problem: str = ""
    """Why there is none, and how to get one."""


class ConnectionWanted(Event, frozen=True):
    """A confined command asked the proxy for a host. Nothing has been sent to that host.

    It comes a second time if the name, once allowed and looked up, leads to a private address.
    """

    connection: str
    job: str
    command: str
    host: str
    port: int
    private: tuple[str, ...] = ()
    """The private addresses that it would reach, as far as they are known."""

    @property
    def target(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


class ConnectionJudged(Event, frozen=True):
    connection: str
    refusal: str = ""
    """Why it may not be made. Empty if it may."""

    @property
    def is_refused(self) -> bool:
        return bool(self.refusal)


class ConnectionClosed(Event, frozen=True):
    """The end of a connection that was not refused."""

    connection: str
    address: str = ""
    """The address that accepted it, or the user's own proxy. Empty if nothing did."""
    sent_bytes: int = 0
    received_bytes: int = 0
    error: str = ""


class JobDisconnected(Event, frozen=True):
    """A command that used the proxy has ended, and so has what was allowed for it alone."""

    job: str


ConnectionEvent = ConnectionWanted | ConnectionJudged | ConnectionClosed | JobDisconnected

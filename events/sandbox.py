"""The OS sandbox in which the model's commands run."""

from typing import Literal

from events.base import SessionEvent

Confinement = Literal["", "read-only", "folder", "git"]
"""What a command may write: anything, nothing, the working folder, or also git's own data."""


class SandboxProbed(SessionEvent, frozen=True):
    """Whether this process has a sandbox that was seen to stop a write and a connection."""

    kind: Literal["", "bubblewrap", "seatbelt"] = ""
    problem: str = ""
    """Why there is none, and how to get one."""

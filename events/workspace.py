"""Checkpoints of the working folder. What they hold is private, like the backups of edits."""

from collections.abc import Iterable
from typing import Literal

from events.base import Event, SessionEvent, Value
from events.units import counted

Author = Literal["outside", "edit", "command", "shell", "private shell", "rewind"]
"""`outside` is whoever changed files between two calls. `edit` is a file tool's call, `command` is
any other call, and the shells are `!` and `!!`."""
_FILES_FOR_MODEL = 30
NOT_COUNTED = "not counting ignored, denied or large files"


class Snapshot(Value, frozen=True):
    """The folder's files at one moment."""

    tree: str
    """A git tree in the folder's own store of checkpoints."""
    manifest_blob: str
    """What git does not keep: the files' exact modes, and which files were left out."""


class FileChanged(Value, frozen=True):
    path: str
    """Relative to the working folder."""
    how: Literal["created", "modified", "deleted"]


class WorkspaceTracked(SessionEvent, frozen=True):
    """Whether this process takes checkpoints from here on. It does, unless there is a problem."""

    problem: str = ""
    broke_off: bool = False
    """Whether the problem arose while the session ran."""


class FolderLost(SessionEvent, frozen=True):
    """A call found the working folder deleted or renamed. Its turn stops after the round."""

    reason: str


class CheckpointTaken(SessionEvent, frozen=True):
    """The files differ from the last checkpoint. A look that finds no change is not logged."""

    after: Snapshot
    turn: int
    """The running turn or, between two turns, the next one."""
    before: Snapshot | None = None
    """None for the first checkpoint in a folder."""
    by: Author = "outside"
    call: str = ""
    """The call or the `!` command that made the change."""
    files: tuple[FileChanged, ...] = ()
    unlisted: int = 0
    """How many more files changed than `files` names. The snapshots have them all."""


class HeadSeen(SessionEvent, frozen=True):
    """Where the user's repository stood before a turn's first command."""

    turn: int
    head: str = ""
    """Such as `1a2b3c4d5e on main`. It is empty without a commit."""


class TurnChangedFiles(Event, frozen=True):
    """What a turn's calls and its `!` command changed, all steps taken together."""

    turn: int
    files: tuple[FileChanged, ...]
    unlisted: int = 0


def describe_files(changed: CheckpointTaken | TurnChangedFiles, limit: int) -> str:
    """Such as `5 files: a.py, b.py (created) and 3 more`."""
    count = len(changed.files) + changed.unlisted
    shown = changed.files[:limit]
    names = (file.path + ("" if file.how == "modified" else f" ({file.how})") for file in shown)
    more = f" and {count - len(shown):,} more" if count > len(shown) else ""
    return f"{counted(count, 'file')}: {', '.join(names)}{more}"


def changes_note(taken: Iterable[CheckpointTaken]) -> str:
    """Ends the result of a command. An edit's result names its file anyway."""
    changes = (each for each in taken if each.files and each.by != "edit")
    notes = "".join(f"\n[Changed {describe_files(each, _FILES_FOR_MODEL)}]" for each in changes)
    return notes and f"{notes} ({NOT_COUNTED})"

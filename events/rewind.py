"""Going back: the chat, the files that tools edited, or both."""

from events.base import Event, SessionEvent, Value


class Restoration(Value, frozen=True):
    """One file's change. The blobs are private, and an empty one means no file."""

    path: str
    before_blob: str
    after_blob: str
    mode: int = 0
    """For a file that has to be made again."""


class RewindPreviewed(Event, frozen=True):
    command: int
    files: tuple[Restoration, ...] = ()
    conflicts: tuple[str, ...] = ()


class ChatRewound(Event, frozen=True):
    """The view is again as it was before this turn."""

    turn: int


class ChatRewindUndone(Event, frozen=True):
    pass


class RewindStarted(Event, frozen=True):
    command: int
    turn: int
    chat: bool
    files: tuple[Restoration, ...] = ()
    is_undo: bool = False


class FilesRestored(Event, frozen=True):
    command: int
    restored: tuple[Restoration, ...] = ()
    conflicts: tuple[str, ...] = ()


class SessionBranched(SessionEvent, frozen=True):
    """The log so far is a copy: of a session here (a fork), or from a bundle."""

    origin: str
    turn: int = 0
    """The last turn that belongs to it; 0 is all of them."""
    is_foreign: bool = False
    """Then the copy is data only: it grants nothing, and names no endpoint or file to write."""

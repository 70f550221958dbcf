"""Going back: the chat, the files, or both."""

from msgspec.structs import replace

from events.base import Event, SessionEvent, Value


class Restoration(Value, frozen=True):
    """One file's change. The blobs are private, and a side with no blob and no oid is no file."""

    path: str
    before_blob: str
    after_blob: str
    mode: int = 0
    """For a file that has to be made again."""
    before_oid: str = ""
    """In place of a blob, an object in the folder's store of checkpoints."""
    after_oid: str = ""
    before_mode: int = 0
    """As `st_mode` has it, or 0 if it is not known."""
    after_mode: int = 0
    path_hex: str = ""
    """The path's bytes, where they are not valid UTF-8."""
    new_folders: int = 0
    """How many of the folders around it were made for it, and go with it if they are empty."""
    by_command: bool = False
    """Whether anything but a file tool changed it."""

    def inverse(self) -> "Restoration":
        return replace(
            self,
            before_blob=self.after_blob,
            after_blob=self.before_blob,
            before_oid=self.after_oid,
            after_oid=self.before_oid,
            before_mode=self.after_mode,
            after_mode=self.before_mode,
        )


class RewindPreviewed(Event, frozen=True):
    command: int
    files: tuple[Restoration, ...] = ()
    conflicts: tuple[str, ...] = ()
    outside: tuple[str, ...] = ()
    """The files that others changed meanwhile, between two calls. Those changes stay."""
    private_count: int = 0
    """How many files `!!` changed meanwhile. Their names are private, and the model is not told."""
    head_was: str = ""
    """The HEAD of the user's repository before the first command of the turns to be rewound."""
    head: str = ""
    """Its HEAD now."""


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
    session: str = ""
    """The id of the copy."""

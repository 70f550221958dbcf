"""Everything that has changed the present folder's files, in the order of the log."""

from typing import NamedTuple

from actors.base import Component
from events.rewind import (
    ChatRewindUndone,
    ChatRewound,
    FilesRestored,
    Restoration,
    RewindStarted,
    SessionBranched,
)
from events.runtime.routing import applies
from events.session import SessionOpened
from events.tools import FileBackedUp
from events.turns import TurnStarted
from events.workspace import CheckpointTaken, HeadSeen


class Rewound(NamedTuple):
    files: tuple[Restoration, ...]
    is_certain: bool
    """False while the rewind runs, and for ever if a crash cut it short."""


Entry = FileBackedUp | CheckpointTaken | HeadSeen | Rewound


class History(Component):
    def __init__(self) -> None:
        self.moved_after = 0
        """The turns up to this one ran in another folder, or on another machine."""
        self.dropped_changes: list[str] = []
        """The files changed by the turns that the latest undo took out of the chat."""
        self._chat_rewinds: list[int] = []
        """How many entries there were at each rewind of the chat that is not undone."""
        self._entries: list[tuple[int, Entry]] = []
        self._rewinds: dict[int, int] = {}
        """For each command whose rewind has not ended, its index in `_entries`."""
        self._folder = ""
        self._turn = 0

    def since(self, turn: int) -> list[Entry]:
        return [entry for number, entry in self._entries if number >= turn]

    @applies
    def _add(self, event: TurnStarted | FileBackedUp | CheckpointTaken | HeadSeen) -> None:
        if isinstance(event, FileBackedUp):
            self._entries.append((self._turn, event))
        elif not isinstance(event, TurnStarted):
            self._entries.append((event.turn, event))
        elif not self.record.agent:
            self._turn = event.turn

    @applies
    def _add_rewind(self, event: RewindStarted | FilesRestored) -> None:
        if isinstance(event, RewindStarted):
            self._rewinds[event.command] = len(self._entries)
            self._entries.append((self._turn, Rewound(event.files, is_certain=False)))
        elif (index := self._rewinds.pop(event.command, None)) is not None:
            self._entries[index] = self._entries[index][0], Rewound(event.restored, is_certain=True)

    @applies
    def _track_chat(self, event: ChatRewound | ChatRewindUndone) -> None:
        if isinstance(event, ChatRewound):
            self._chat_rewinds.append(len(self._entries))
            return
        start = self._chat_rewinds.pop() if self._chat_rewinds else len(self._entries)
        paths = []
        for _, entry in self._entries[start:]:
            if isinstance(entry, FileBackedUp):
                paths.append(entry.path)
            elif isinstance(entry, CheckpointTaken) and entry.by in ("command", "shell"):
                paths += (f"{self._folder}/{file.path}" for file in entry.files)
        self.dropped_changes = list(dict.fromkeys(paths))

    @applies
    def _forget(self, event: SessionOpened | SessionBranched) -> None:
        """After a move or from a bundle, the earlier changes are to other files than these."""
        folder = event.folder if isinstance(event, SessionOpened) else self._folder
        if folder != self._folder or (isinstance(event, SessionBranched) and event.is_foreign):
            self._folder, self._entries, self._rewinds = folder, [], {}
            self.moved_after, self._chat_rewinds = self._turn, []

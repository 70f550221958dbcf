"""The events of `memory.jsonl`, and the state built from them. Its format is a session log's."""

import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Literal

import msgspec

from events.base import Event, Record
from events.content import Content
from events.session import FORMAT_VERSION
from store.errors import TroupeError
from store.log import LogDamaged, LogReader, LogWriter

Author = Literal["model", "user", "hand edit", "fold"]


class MemoryStarted(Event, frozen=True):
    format: int


class EntrySaved(Event, frozen=True):
    key: str
    content: Content
    preview: str
    """The text's start on one line, so that a listing opens no blob."""
    note: str
    """Its file's name in `memory/`."""
    by: Author


class EntryDeleted(Event, frozen=True):
    key: str
    by: Author


class NoteSettled(Event, frozen=True):
    """The file agrees with the log. Whatever else it holds later, a person put there."""

    note: str
    sha256: str = ""
    """Empty when the file is gone."""
    size_bytes: int = 0
    modified_ns: int = 0


_DECODER: msgspec.json.Decoder[Event] = msgspec.json.Decoder(
    MemoryStarted | EntrySaved | EntryDeleted | NoteSettled
)


class MemoryLog:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._writer: LogWriter | None = None
        self._forget()

    def _forget(self) -> None:
        self.entries: dict[str, EntrySaved] = {}
        """The entries by key, the latest saved last."""
        self.owners: dict[str, EntrySaved] = {}
        """The same entries, by the file name of their note."""
        self.settled: dict[str, NoteSettled] = {}
        self.unsettled: set[str] = set()
        """Notes whose entry has changed since they were written."""
        self._reader = LogReader(self.path, _DECODER)

    @contextmanager
    def opened(self) -> Iterator[None]:
        """Catch up with other processes, and allow `append`. The caller keeps them out."""
        if not self._is_continued():
            self._forget()
        with closing(LogWriter(self.path, self._reader)) as self._writer:
            try:
                self._writer.recover(self._apply)
            except LogDamaged as error:
                advice = "Move the file away, and memory is rebuilt from its notes."
                raise TroupeError(f"{error} {advice}") from None
            if not self._reader.last_seq:
                self.append(MemoryStarted(FORMAT_VERSION))
            yield

    def append(self, *events: Event) -> None:
        assert self._writer is not None
        now, first = round(time.time(), 3), self._reader.last_seq + 1
        batch = [Record(seq, now, "memory", None, each) for seq, each in enumerate(events, first)]
        self._writer.append([batch])
        self._apply(batch)

    def _is_continued(self) -> bool:
        """Whether the file still holds what was read: it may have been removed or replaced."""
        ending = self._reader.head + b'"}\n'
        try:
            with self.path.open("rb") as file:
                file.seek(max(self._reader.offsets[-1] - len(ending), 0))
                return file.read(len(ending)) == ending
        except FileNotFoundError:
            return False

    def _apply(self, batch: Sequence[Record]) -> None:
        for record in batch:
            match event := record.event:
                case EntrySaved():
                    self.entries.pop(event.key, None)
                    self.entries[event.key] = self.owners[event.note] = event
                    self.unsettled.add(event.note)
                case EntryDeleted() if gone := self.entries.pop(event.key, None):
                    del self.owners[gone.note]
                    self.unsettled.add(gone.note)
                case NoteSettled():
                    self.unsettled.discard(event.note)
                    self.settled[event.note] = event
                    if not event.sha256:
                        del self.settled[event.note]

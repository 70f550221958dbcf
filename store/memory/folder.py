"""A folder's memory, which any number of sessions may use at once."""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from events.content import TEXT_LIMIT_BYTES, repair
from events.regex import regex
from events.text import printable
from events.units import format_bytes
from store.blobs import Blobs
from store.errors import TroupeError
from store.home import locked_folder
from store.memory.log import Author, EntryDeleted, EntrySaved, MemoryLog
from store.memory.notes import Notes

KEY_LIMIT_CHARACTERS = 200
_PASTE_ID = regex(r"paste:[0-9a-f]{8}")


def paste_id(text: str) -> str:
    """Such as `paste:3f9a1c2e`. It is the paste's key in memory."""
    return f"paste:{sha256(repair(text).encode()).hexdigest()[:8]}"


def is_paste(key: str) -> bool:
    return _PASTE_ID.fullmatch(key) is not None


def excerpt(text: str, query: str, limit_characters: int) -> str:
    """All of a short text, else the stretch around the query's first word in it."""
    if len(text) <= limit_characters:
        return text
    found = re.search("|".join(map(re.escape, query.split())), text, re.IGNORECASE)
    start = max(found.start() - limit_characters // 4, 0) if found else 0
    end = start + limit_characters
    return f"{'…' if start else ''}{text[start:end]}{'…' if end < len(text) else ''}"


class MemoryMatch(NamedTuple):
    key: str
    text: str


class Memory:
    """Every method blocks, is safe in any thread, and may raise `OSError` or `TroupeError`."""

    def __init__(self, project_dir: Path) -> None:
        self._folder = project_dir
        self._log = MemoryLog(project_dir / "memory.jsonl")
        self._blobs = Blobs(project_dir / "memory-blobs")
        self._notes = Notes(project_dir / "memory", self._log, self._blobs)

    def save_paste(self, text: str) -> str:
        key = paste_id(text)
        self._put(key, text, "user")
        return key

    def save(self, key: str, text: str, by: Author = "model") -> bool:
        """Returns whether an entry had that key already."""
        key = _tidy(key)
        if not 0 < len(key) <= KEY_LIMIT_CHARACTERS:
            raise TroupeError(f"A key has 1 to {KEY_LIMIT_CHARACTERS} characters.")
        if is_paste(key):
            raise TroupeError(f"{key} is the id of a paste. Choose another key.")
        return self._put(key, text, by)

    def delete(self, key: str, by: Author = "model") -> bool:
        """Returns whether there was such an entry."""
        with self._current() as entries:
            if entry := _find(entries, key):
                self._log.append(EntryDeleted(entry.key, by))
                self._notes.settle(entry.note)
            return entry is not None

    def get_text(self, key: str) -> str | None:
        with self._current() as entries:
            entry = _find(entries, key)
        return self._blobs.get_text(entry.content) if entry else None

    def entries(self) -> list[EntrySaved]:
        """Every entry, the latest saved first."""
        with self._current() as entries:
            return list(reversed(entries.values()))

    def keys(self) -> list[str]:
        return [entry.key for entry in self.entries()]

    def search(self, query: str, limit: int) -> list[MemoryMatch]:
        """Entries with any of the words: the exact key first, then those with the most words."""
        words = set(_caseless(query).split())
        ranked = []
        for entry in self.entries():
            key, text = _caseless(entry.key), _caseless(self._blobs.get_text(entry.content))
            if found := sum(word in key or word in text for word in words):
                in_key = sum(word in key for word in words)
                rank = (key == _caseless(_tidy(query)), found, not is_paste(key), in_key)
                ranked.append((rank, entry))
        ranked.sort(key=lambda pair: pair[0], reverse=True)
        return [
            MemoryMatch(each.key, self._blobs.get_text(each.content)) for _, each in ranked[:limit]
        ]

    def problems(self) -> list[str]:
        """A warning for each note that the latest call had to skip."""
        return list(self._notes.problems.values())

    def _put(self, key: str, text: str, by: Author) -> bool:
        text = repair(text)
        if (size_bytes := len(text.encode())) > TEXT_LIMIT_BYTES:
            limit = format_bytes(TEXT_LIMIT_BYTES)
            raise TroupeError(f"The text is {format_bytes(size_bytes)}, over the limit of {limit}.")
        with self._current(create=True) as entries:
            known = _find(entries, key)
            entry = self._notes.entry(known.key if known else key, text, by)
            if not known or known.content != entry.content:
                self._log.append(entry)
                self._notes.settle(entry.note)
            return known is not None

    @contextmanager
    def _current(self, *, create: bool = False) -> Iterator[dict[str, EntrySaved]]:
        """The entries under the lock, with other sessions' writes and hand edits taken in."""
        if not (create or self._log.path.exists() or self._notes.folder.exists()):
            yield {}
            return
        with locked_folder(self._folder), self._log.opened():
            self._notes.settle_all()
            yield self._log.entries


def _tidy(key: str) -> str:
    return unicodedata.normalize("NFC", " ".join(printable(repair(key)).split()))


def _find(entries: dict[str, EntrySaved], key: str) -> EntrySaved | None:
    return entries.get(key) or entries.get(_tidy(key))


def _caseless(text: str) -> str:
    return unicodedata.normalize("NFC", text).casefold()

"""Keeps the markdown notes and memory's log in step, in both directions.

A save appends its entry, writes the note, then appends `NoteSettled` with the note's hash. So even
after a crash between those steps, a note with the last settled hash is ours to replace, and any
other is a person's edit, which goes into the log.
"""

import os
import re
from hashlib import sha256
from pathlib import Path

from events.content import TEXT_LIMIT_BYTES, repair
from events.regex import regex
from events.text import one_line
from store.atomic import write_atomically
from store.blobs import Blobs
from store.home import make_private_folder
from store.memory.log import Author, EntrySaved, MemoryLog, NoteSettled
from store.textfile import NotText, decode

_PREVIEW_CHARACTERS = 120
_ALWAYS_READ_BYTES = 16_000
"""A longer note is read only when its size or time has changed, so that pastes cost nothing."""
_PASTE_STEM = regex(r"paste-[0-9a-f]{8}")


class Notes:
    """Every method blocks, and needs the log to be open."""

    def __init__(self, folder: Path, log: MemoryLog, blobs: Blobs) -> None:
        self.folder = folder
        self.problems: dict[str, str] = {}
        """Why a note could not be read or written. Such a file is left as it is."""
        self._log, self._blobs = log, blobs

    def entry(self, key: str, text: str, by: Author, note: str = "") -> EntrySaved:
        make_private_folder(self._blobs.folder)
        known = self._log.entries.get(key)
        note = note or (known.note if known else self._name_for(key))
        preview = one_line(text.lstrip(), _PREVIEW_CHARACTERS)
        return EntrySaved(key, self._blobs.put_text(text), preview, note, by)

    def settle_all(self) -> None:
        self.problems.clear()
        found = {path.name for path in make_private_folder(self.folder).glob("[!.]*.md")}
        for note in sorted({*found, *self._log.owners, *self._log.unsettled}):
            # The log may have come with a copied folder, so its names are checked too.
            if note == repair(note) == Path(note).name:
                self.settle(note)

    def settle(self, note: str) -> None:
        try:
            if not self._is_untouched(note):
                self._reconcile(note)
        except (OSError, NotText) as error:
            reason = getattr(error, "strerror", None) or error
            self.problems[note] = f"The note {self.folder / note} was skipped: {reason}."

    def _is_untouched(self, note: str) -> bool:
        settled, path = self._log.settled.get(note), self.folder / note
        if not settled or note in self._log.unsettled or not path.is_file():
            return False
        status = path.stat()
        if (status.st_size, status.st_mtime_ns) != (settled.size_bytes, settled.modified_ns):
            return False
        return status.st_size > _ALWAYS_READ_BYTES or _digest(path.read_bytes()) == settled.sha256

    def _reconcile(self, note: str) -> None:
        log, path = self._log, self.folder / note
        entry, settled = log.owners.get(note), log.settled.get(note)
        found, status = _read(path)
        wanted = self._blobs.get_text(entry.content).encode() if entry else None
        is_ours = found is None or (settled is not None and _digest(found) == settled.sha256)
        if found is not None and found != wanted and not is_ours:
            key = entry.key if entry else self._key_for(note)
            edited = self.entry(key, decode(found).text, "hand edit", note)
            log.append(edited, _settled(note, found, status))
        elif wanted is None:
            path.unlink(missing_ok=True)
            log.append(NoteSettled(note))
        elif found is None or (found != wanted and note in log.unsettled):
            write_atomically(path, wanted, mode=0o600)
            log.append(_settled(note, wanted, path.stat()))
        else:
            log.append(_settled(note, found, status))

    def _name_for(self, key: str) -> str:
        """Readable, and unique even where the file system ignores case."""
        slug = re.sub(r"[^a-z0-9_]+", "-", key.lower()).strip("-")[:60] or "note"
        plain = key == (slug.replace("-", ":") if _PASTE_STEM.fullmatch(slug) else slug)
        taken = {note.casefold() for note in self._log.owners}
        if plain and f"{slug}.md" not in taken:
            return f"{slug}.md"
        return f"{slug}.{_digest(key.encode())[:12]}.md"

    def _key_for(self, note: str) -> str:
        key = note.removesuffix(".md")
        key = key.replace("-", ":") if _PASTE_STEM.fullmatch(key) else " ".join(key.split())
        while not key or key in self._log.entries:
            key += ".md"
        return key


def _read(path: Path) -> tuple[bytes | None, os.stat_result | None]:
    """The status is taken first, so an edit during the read shows as a change next time."""
    if not path.exists():
        return None, None
    status = path.stat()
    if not path.is_file() or status.st_size > TEXT_LIMIT_BYTES:
        raise NotText("it is not a text file of up to 16 MB")
    return path.read_bytes(), status


def _settled(note: str, data: bytes, status: os.stat_result | None) -> NoteSettled:
    return NoteSettled(note, _digest(data), len(data), status.st_mtime_ns if status else 0)


def _digest(data: bytes) -> str:
    return sha256(data).hexdigest()

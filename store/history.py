"""The lines submitted in one folder: an append-only file with a JSON string on each line."""

import os
from contextlib import suppress
from functools import partial
from pathlib import Path

import msgspec

from store.home import make_private_folder

MOST_ENTRIES = 5000
_READ_BYTES = 8_000_000


class History:
    """The prompt history of one folder. Both methods block, and may raise `OSError`."""

    def __init__(self, project_dir: Path) -> None:
        self.path = project_dir / "prompt-history.jsonl"

    def load(self) -> list[str]:
        """Return the most recent entries, oldest first. A half-written line is skipped."""
        try:
            with self.path.open("rb") as file:
                file.seek(max(file.seek(0, os.SEEK_END) - _READ_BYTES, 0))
                lines = file.read(_READ_BYTES).split(b"\n")
        except FileNotFoundError:
            return []
        entries: list[str] = []
        for line in lines[-MOST_ENTRIES:]:
            with suppress(msgspec.DecodeError, UnicodeDecodeError):
                entries.append(msgspec.json.decode(line, type=str))
        return entries

    def append(self, text: str) -> None:
        make_private_folder(self.path.parent)
        with open(self.path, "ab", 0, opener=partial(os.open, mode=0o600)) as file:
            # A single write keeps sessions from interleaving. The newline ends any torn line.
            file.write(b"\n" + msgspec.json.encode(text))

"""The rules that every request holds: AGENTS.md, or else CLAUDE.md, and what they import."""

import os
import re
from pathlib import Path

from events.content import repair
from events.harness import Instructions
from events.regex import regex
from harness.markdown import Reader
from store.errors import TroupeError

LIMIT_BYTES = 32_000
"""Each file is limited, since it is in every request."""
_MOST_FILES = 30
_DEEPEST_IMPORT = 5
_NAMES = ("AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md")
_CODE = regex(r"^ {0,3}(```+|~~~+).*?(?:^ {0,3}\1|\Z)|`[^`\n]*`", re.DOTALL | re.MULTILINE)
_IMPORT = regex(r"(?<!\S)@((?:\\ |[^\s\0])+)")


class InstructionFiles:
    """Gathers files in the order in which the model gets them, each once."""

    def __init__(self, root: Path, reader: Reader, user_home: Path | None = None) -> None:
        self.found: list[Instructions] = []
        self.problems: list[str] = []
        self._root, self._reader, self._user_home = root, reader, user_home
        self._seen: set[str] = set()

    def add_own(self, path: Path) -> None:
        """The user's file, whose imports may lie anywhere."""
        if os.path.lexists(path):
            self._add(path, None, 0)

    def add_folder(self, place: Path) -> None:
        named = (place / name for name in _NAMES)
        if path := next(filter(os.path.lexists, named), None):
            self._add(path, self._root, 0)

    def _add(self, path: Path, within: Path | None, depth: int) -> None:
        if (real := os.path.realpath(path)) in self._seen:
            return
        self._seen.add(real)
        try:
            if depth > _DEEPEST_IMPORT or len(self.found) >= _MOST_FILES:
                raise TroupeError(f"{path} is past the limit on imports")
            text = self._reader.text(path, within, is_import=depth > 0).strip()
        except TroupeError as error:
            self.problems.append(f"{error}. The file was skipped.")
            return
        if len(data := text.encode()) > LIMIT_BYTES:
            text = data[:LIMIT_BYTES].decode(errors="ignore").rsplit("\n", 1)[0]
            self.problems.append(
                f"{path} is over 32 KB, so the model gets only its start. Shorten it."
            )
        if text:
            name = os.path.relpath(path, within) if within else str(path)
            self.found.append(Instructions(repair(name), text))
        for written in _IMPORT.findall(_CODE.sub("", text)):
            if imported := self._imported(written.replace("\\ ", " "), path.parent):
                self._add(imported, within, depth + 1)

    def _imported(self, written: str, place: Path) -> Path | None:
        """None for what only looks like an import, such as `@someone`."""
        if written.startswith("~/") and self._user_home:
            place, written = self._user_home, written[2:]
        readings = (os.path.normpath(place / name) for name in (written, written.rstrip(".,;:!?)")))
        return next(map(Path, filter(os.path.isfile, readings)), None)

"""The `deny` setting: files that no tool or reference may read."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from store.config.links import Links
from store.config.patterns import caseless, escape, readings
from store.config.trust import repository_root


class DenyList:
    """Patterns read as in `.gitignore`, in any letter case. `~/` and absolute paths work too.

    It searches for links once, so make a new one for each piece of work.
    """

    def __init__(self, patterns: Sequence[str], folder: Path, home: str) -> None:
        self.patterns = tuple(patterns)
        self._folder, self._home = folder, home
        self._real_folders: dict[str, str] = {}

    def covers(self, path: Path | str) -> bool:
        """Whether a pattern matches the path, or any other name that links give to its file."""
        if not self.patterns:
            return False
        named = os.path.join(self._folder, path)  # noqa: PTH118 (`Path` would double the cost.)
        written = os.path.normpath(named)
        if self._matches(written):
            return True
        if "\0" in named:
            return False
        real = self._resolve(named)
        return (real != written and self._matches(real)) or any(
            map(self._matches, self._links.other_names(real))
        )

    def tracked(self, root: Path, names: Iterable[str]) -> Iterator[str]:
        """Those of git's names that it covers. The disk is asked only where a link was seen."""
        prefix = os.path.realpath(root).rstrip("/")
        for name in names:
            path = f"{prefix}/{name}"
            if self.covers(path) if self._links.concern(path) else self._matches(path):
                yield name

    @cached_property
    def fingerprint(self) -> int:
        """While it stays the same, `covers` gives the same answer for the same file."""
        if not self.patterns:
            return 0
        return hash((self.patterns, *sorted(self._fixed_places), self._links.fingerprint()))

    def _resolve(self, path: str) -> str:
        """Walks ask about every file, so each folder is resolved only once."""
        folder, _, name = path.rpartition("/")
        if name in ("", ".", "..") or os.path.islink(path):  # noqa: PTH114
            return os.path.realpath(path)
        if folder not in self._real_folders:
            self._real_folders[folder] = os.path.realpath(folder or "/").rstrip("/")
        return f"{self._real_folders[folder]}/{name}"

    def _matches(self, path: str) -> bool:
        return bool(self._expression.match(caseless(path)))

    @cached_property
    def _lines(self) -> set[str]:
        home = os.path.realpath(self._home or Path.home())
        return {line for pattern in self.patterns for line in readings(pattern, home)}

    @cached_property
    def _fixed_places(self) -> list[tuple[str, str]]:
        """For each absolute pattern, where its start leads, and the rest from its first glob."""
        split = (re.fullmatch(r"((?:/[^/*?\[\\]+)+)(/.*|)", line) for line in self._lines)
        return [(os.path.realpath(parts[1]), parts[2]) for parts in split if parts]

    @cached_property
    def _expression(self) -> re.Pattern[str]:
        resolved = (escape(place) + rest for place, rest in self._fixed_places)
        lines = "|".join(_expressions({*self._lines, *resolved})) or "(?!)"
        # A pattern may be meant from the folder, from the repository's root, or from `/`.
        places = (self._folder, *self._folder.parents)
        bases = "|".join(re.escape(caseless(str(place).rstrip("/"))) for place in places)
        return re.compile(f"(?:{bases})/(?:{lines})", re.DOTALL)

    @cached_property
    def _links(self) -> Links:
        denied_folders = (place for place, rest in self._fixed_places if rest in ("", "/", "/*"))
        return Links([str(self._folder), str(repository_root(self._folder)), *denied_folders])


def _expressions(lines: Iterable[str]) -> Iterator[str]:
    from pathspec import GitIgnoreSpec

    for line in lines:
        # Settings refuse a malformed pattern, so this is one of its other readings.
        with suppress(ValueError, re.error):
            for pattern in GitIgnoreSpec.from_lines([caseless(line)]).patterns:
                if expression := getattr(pattern, "regex", None):
                    text = re.sub(r"\(\?P<\w+>", "(?:", expression.pattern)
                    yield text[1:] if text.startswith("^") else f".*?(?:{text})"

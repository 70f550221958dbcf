"""Which files git ignores. git itself answers where it can. Everything here blocks."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from actors.world.git import GitError, run_git
from store.checkpoints.git import split
from store.textfile import NotText, read_small_file

if TYPE_CHECKING:
    from pathspec.pattern import Pattern

_Rules = tuple[tuple[str, "Pattern", bool], ...]
"""Each pattern, after the folder that it is relative to, and whether it is only for folders."""


class Ignores:
    """Serves one walk from `start`. Whoever names an ignored folder wants to see inside it.

    A path is absolute, and a folder's ends with a slash.
    """

    def __init__(self, start: Path, folder: Path) -> None:
        self.start = _as_folder(start)
        self.found: set[str] = set()
        """What is known to be ignored: all that git listed, and all else that was asked about."""
        repository = next((each for each in (start, *start.parents) if _has_git(each)), None)
        self.is_from_git = bool(repository) and self._ask_git(self.start)
        self._rules: dict[str, _Rules | None] = {self.start: None}
        """For each folder that was entered. None where git has answered."""
        if not self.is_from_git:
            top = repository or (folder if start.is_relative_to(folder) else start)
            above = [each for each in reversed(start.parents) if each.is_relative_to(top)]
            rules = tuple(rule for each in above for rule in _read_rules(_as_folder(each)))
            inherited = () if _matches(self.start, rules) else rules
            self._rules[self.start] = inherited + _read_rules(self.start)

    def covers(self, path: str) -> bool:
        parent = path[: path.rfind("/", 0, -1) + 1]
        if parent not in self._rules:
            if self.covers(parent):
                return True
            self._enter(parent)
        if (rules := self._rules[parent]) and _matches(path, rules):
            self.found.add(path)
        return path in self.found

    def _enter(self, folder: str) -> None:
        outer = self._rules[folder[: folder.rfind("/", 0, -1) + 1]]
        if _has_git(folder):  # git does not look into a repository within a repository.
            self._rules[folder] = None if self._ask_git(folder) else _read_rules(folder)
        else:
            self._rules[folder] = None if outer is None else outer + _read_rules(folder)

    def _ask_git(self, folder: str) -> bool:
        try:
            listed = run_git(Path(folder), "ls-files", "-zoi", "--exclude-standard", "--directory")
        except GitError:
            return False
        names = split(listed)
        if "./" in names:  # It is ignored as a whole, so only its own rules say more.
            return False
        self.found.update(folder + name for name in names)
        return True


def _as_folder(path: Path) -> str:
    return str(path).rstrip("/") + "/"


def _has_git(folder: Path | str) -> bool:
    return os.path.lexists(f"{folder}/.git")


def _read_rules(folder: str) -> _Rules:
    lines: list[str] = []
    for name in (".git/info/exclude", ".gitignore"):
        with suppress(OSError, NotText):
            lines += read_small_file(Path(folder + name)).split("\n")
    if not lines:
        return ()
    from pathspec import GitIgnoreSpec

    rules = []
    for line in lines:
        with suppress(ValueError, re.error):  # git, too, passes over a malformed pattern.
            patterns = GitIgnoreSpec.from_lines([line]).patterns
            rules += [(folder, each, line.rstrip().endswith("/")) for each in patterns]
    return tuple(rules)


def _matches(path: str, rules: _Rules) -> bool:
    """The last pattern that matches decides. `!*/` lets folders in, and not the files in them."""
    for base, pattern, is_for_folders in reversed(rules):
        applies = pattern.include is not None and (path.endswith("/") or not is_for_folders)
        if applies and pattern.match_file(path.removeprefix(base)):
            return bool(pattern.include)
    return False

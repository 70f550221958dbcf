"""Walks a folder as git sees it, nearest entries first. Runs in a trio worker thread."""

import os
import re
import time
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import trio
from msgspec import Struct

from store.textfile import NotText, read_small_file

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

_TIME_LIMIT_S = 20


class _Rules(Struct, frozen=True):
    prefix: str
    """The folder that the patterns are relative to, with a final slash."""
    patterns: "GitIgnoreSpec"


class Deadline:
    def __init__(self, limit_s: float = _TIME_LIMIT_S) -> None:
        self._end = time.monotonic() + limit_s

    def check(self) -> None:
        """Raises `TimeoutError` when time is up, and `trio.Cancelled` when the call is."""
        trio.from_thread.check_cancelled()
        if time.monotonic() > self._end:
            raise TimeoutError


def walk(start: Path, folder: Path, deadline: Deadline) -> Iterator[os.DirEntry[str]]:
    """Links are entries, and are never followed. Unreadable subfolders seem empty."""
    pending = deque([(start, _inherited_rules(start, folder))])
    while pending:
        current, rules = pending.popleft()
        rules += _own_rules(current)
        try:
            with os.scandir(current) as scan:
                entries = sorted(scan, key=lambda entry: entry.name)
        except OSError:
            if current == start:
                raise
            continue
        for entry in entries:
            deadline.check()
            is_folder = entry.is_dir(follow_symlinks=False)
            if entry.name != ".git" and not _is_ignored(entry.path + "/" * is_folder, rules):
                yield entry
                if is_folder:
                    pending.append((Path(entry.path), rules))


def _inherited_rules(start: Path, folder: Path) -> tuple[_Rules, ...]:
    repositories = (place for place in (start, *start.parents) if (place / ".git").exists())
    top = next(repositories, folder if start.is_relative_to(folder) else start)
    above = [parent for parent in reversed(start.parents) if parent.is_relative_to(top)]
    rules = tuple(rule for parent in above for rule in _own_rules(parent))
    # Whoever names an ignored folder wants to see inside it.
    return () if _is_ignored(f"{start}/", rules) else rules


def _own_rules(folder: Path) -> tuple[_Rules, ...]:
    from pathspec import GitIgnoreSpec

    lines: list[str] = []
    for path in (folder / ".git/info/exclude", folder / ".gitignore"):
        with suppress(OSError, NotText):
            lines += read_small_file(path).split("\n")
    valid: list[str] = []
    for line in lines:
        with suppress(ValueError, re.error):  # git, too, passes over a malformed pattern.
            GitIgnoreSpec.from_lines([line])
            valid.append(line)
    prefix = str(folder).rstrip("/") + "/"
    return (_Rules(prefix, GitIgnoreSpec.from_lines(valid)),) if valid else ()


def _is_ignored(path: str, rules: tuple[_Rules, ...]) -> bool:
    for rule in reversed(rules):
        verdict = rule.patterns.check_file(path.removeprefix(rule.prefix)).include
        if verdict is not None:
            return verdict
    return False

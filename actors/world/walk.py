"""Walks a folder as git sees it, nearest entries first. Runs in a trio worker thread."""

import os
import time
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import trio

if TYPE_CHECKING:
    from actors.world.ignores import Ignores

_TIME_LIMIT_S = 20


class Deadline:
    """The time runs from the first check, so that a slow answer from git leaves some to walk."""

    def __init__(self, limit_s: float = _TIME_LIMIT_S) -> None:
        self._limit_s, self._end = limit_s, 0.0

    def check(self) -> None:
        """Raises `TimeoutError` when time is up, and `trio.Cancelled` when the call is."""
        trio.from_thread.check_cancelled()
        self._end = self._end or time.monotonic() + self._limit_s
        if time.monotonic() > self._end:
            raise TimeoutError


def ignores_of(start: Path, folder: Path) -> "Ignores":
    from actors.world.ignores import Ignores

    return Ignores(start, folder)


def walk(
    start: Path, folder: Path, deadline: Deadline, ignores: "Ignores | None" = None
) -> Iterator[os.DirEntry[str]]:
    """Links are entries, and are never followed. Unreadable subfolders seem empty."""
    ignores = ignores or ignores_of(start, folder)
    pending = deque([str(start)])
    while pending:
        current = pending.popleft()
        try:
            with os.scandir(current) as scan:
                entries = sorted(scan, key=lambda entry: entry.name)
        except OSError:
            if current == str(start):
                raise
            continue
        for entry in entries:
            deadline.check()
            is_folder = entry.is_dir(follow_symlinks=False)
            if entry.name != ".git" and not ignores.covers(entry.path + "/" * is_folder):
                yield entry
                if is_folder:
                    pending.append(entry.path)

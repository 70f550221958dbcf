"""Tells cheaply whether a walk of some folders would find the same entries again."""

import os
import time
from collections.abc import Callable, Hashable
from operator import attrgetter
from typing import Generic, TypeVar

FoundT = TypeVar("FoundT")
Stamp = tuple[int, int]
"""An inode and the time of its last change.

The time alone is not enough: folders that were made together share one, and they keep it when a
rename further up puts one in the other's place.
"""
_stamp_of = attrgetter("st_ino", "st_ctime_ns")
_KEPT_WALKS = 8
_SECOND_NS = 10**9
_FINE_STEP_NS, _COARSE_STEP_NS = 50_000_000, 2 * _SECOND_NS
"""The most that a file system's clock may take to move, with and without fractions of a second."""


class Visited:
    """The paths that a walk has read, each with its stamp."""

    def __init__(self) -> None:
        self._stamps: dict[str, Stamp] = {}
        self._is_certain = True

    def add(self, path: str) -> Stamp | None:
        """Call it before reading the path. Raises `OSError`.

        Gives the stamp, unless it is so recent that a second change could leave it as it is.
        """
        try:
            status = os.stat(path)  # noqa: PTH116
        except OSError:
            self.doubt()
            raise
        self._stamps[path] = _, changed_ns = _stamp_of(status)
        step_ns = _FINE_STEP_NS if changed_ns % _SECOND_NS else _COARSE_STEP_NS
        if time.time_ns() - changed_ns > step_ns:
            return self._stamps[path]
        self.doubt()
        return None

    def doubt(self) -> None:
        """For a walk that could not read something, and so must be made again."""
        self._is_certain = False

    def are_unchanged(self) -> bool:
        now = map(_stamp_of, map(os.stat, self._stamps))
        try:
            return self._is_certain and list(now) == list(self._stamps.values())
        except OSError:
            return False


class Walks(Generic[FoundT]):
    """What the latest few walks found. Each holds until a path that it read changes."""

    def __init__(self) -> None:
        self._kept: dict[Hashable, tuple[Visited, FoundT]] = {}

    def found(self, key: Hashable, walk: Callable[[Visited], FoundT]) -> FoundT:
        """`key` stands for all else that the walk depends on. Threads may call this at once."""
        kept = self._kept.get(key)
        if not (kept and kept[0].are_unchanged()):
            kept = (visited := Visited()), walk(visited)
            self._kept = dict([*self._kept.items(), (key, kept)][-_KEPT_WALKS:])
        return kept[1]

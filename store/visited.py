"""Tells cheaply whether a walk of some folders would find the same entries again."""

import os
import time
from collections.abc import Callable, Hashable
from operator import attrgetter
from typing import Generic, TypeVar

FoundT = TypeVar("FoundT")
_KEPT_WALKS = 8
_SECOND_NS = 10**9
_FINE_STEP_NS, _COARSE_STEP_NS = 50_000_000, 2 * _SECOND_NS
"""The most that a file system's clock may take to move, with and without fractions of a second."""


class Visited:
    """The paths that a walk has read, each with the time of its last change."""

    def __init__(self) -> None:
        self._changed_ns: dict[str, int] = {}
        self._is_certain = True

    def add(self, path: str) -> int | None:
        """Call it before reading the path. Raises `OSError`.

        Gives that time, unless it is so recent that a second change could leave it as it is.
        """
        try:
            self._changed_ns[path] = changed_ns = os.stat(path).st_ctime_ns  # noqa: PTH116
        except OSError:
            self.doubt()
            raise
        step_ns = _FINE_STEP_NS if changed_ns % _SECOND_NS else _COARSE_STEP_NS
        if time.time_ns() - changed_ns > step_ns:
            return changed_ns
        self.doubt()
        return None

    def doubt(self) -> None:
        """For a walk that could not read something, and so must be made again."""
        self._is_certain = False

    def are_unchanged(self) -> bool:
        now = map(attrgetter("st_ctime_ns"), map(os.stat, self._changed_ns))
        try:
            return self._is_certain and list(now) == list(self._changed_ns.values())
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

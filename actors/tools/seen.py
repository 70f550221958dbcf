"""What an agent knows of each file, so that it never replaces text that it was not shown."""

from typing import NamedTuple

Stretches = tuple[tuple[int, int], ...]
"""The first and the last line of each, in order."""
LAST_LINE = 2**31 - 1
"""Stands for a file's end."""


class Seen(NamedTuple):
    sha256: str
    """Of the file as the agent last read or wrote it."""
    unread: Stretches = ()


def learn(known: dict[str, Seen], seen: tuple[tuple[str, str], ...], unread: Stretches) -> None:
    """The pages of a file add up, in any order, for as long as it stays the same."""
    for path, sha256 in seen:
        earlier = known.get(path)
        is_same = earlier and earlier.sha256 == sha256
        known[path] = Seen(
            sha256, _common(earlier.unread, unread) if earlier and is_same else unread
        )


def _common(some: Stretches, others: Stretches) -> Stretches:
    pairs = ((max(a[0], b[0]), min(a[1], b[1])) for a in some for b in others)
    return tuple(sorted((first, last) for first, last in pairs if first <= last))

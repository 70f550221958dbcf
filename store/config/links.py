"""Finds the other names that symbolic and hard links give to a file."""

import os
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property, lru_cache, partial
from itertools import chain, islice
from typing import NamedTuple

from store.visited import Stamp, Visited, Walks

MOST_FOLDERS = 5_000
"""How many folders are searched under each root, nearest first."""
# A package manager links to the user's own sources from these.
_PASSED_OVER = frozenset({".git", "node_modules", "site-packages", "__pycache__"})


class _Listing(NamedTuple):
    folders: list[str]
    links: list[str]
    files: list[str]
    inodes: list[int]


class Links:
    """The links under some roots, as they are when they are first asked for."""

    def __init__(self, roots: Iterable[str]) -> None:
        self._roots = roots

    def other_names(self, real: str) -> Iterator[str]:
        """`real` has its own links resolved."""
        names = [real]
        with suppress(OSError):
            status = os.lstat(real)
            if status.st_nlink > 1:
                twins = self._entries.by_inode.get(status.st_ino, ())
                names += [name for name in twins if os.lstat(name).st_dev == status.st_dev]
        yield from names[1:]
        for name in names:
            place = name
            while place:
                yield from (link + name[len(place) :] for link in self._by_target.get(place, ()))
                place = place.rpartition("/")[0]

    def fingerprint(self) -> int:
        """It changes whenever some file gains or loses a name through a link."""
        symbolic = ((target, *sorted(links)) for target, links in self._by_target.items())
        return hash((frozenset(symbolic), frozenset(map(tuple, self._entries.twins))))

    def concern(self, path: str) -> bool:
        """Whether the path is a link, or a link leads to it or to a folder above it."""
        place = path
        while place and place not in self._by_target:
            place = place.rpartition("/")[0]
        return bool(place) or path in self._links

    @cached_property
    def _links(self) -> set[str]:
        return set(chain(*self._by_target.values(), *self._entries.twins))

    @cached_property
    def _entries(self) -> "_Entries":
        roots = tuple(dict.fromkeys(self._roots))
        return _SEARCHES.found(roots, partial(_Entries, roots))

    @cached_property
    def _by_target(self) -> dict[str, list[str]]:
        """A link may lead through another outside the roots, so this is never kept."""
        by_target = defaultdict(list)
        for link in self._entries.links:
            by_target[os.path.realpath(link)].append(link)
        return by_target


class _Entries:
    """What lies under some roots. It holds for as long as none of their folders changes."""

    def __init__(self, roots: Iterable[str], visited: Visited) -> None:
        found = (islice(_walk(root, visited), MOST_FOLDERS) for root in roots)
        self._listings = {folder: listing for walk in found for folder, listing in walk}.values()
        self.links = [link for listing in self._listings for link in listing.links]

    @cached_property
    def twins(self) -> list[list[str]]:
        """The names of each file that has several. That there are none is quick to see."""
        inodes = [listing.inodes for listing in self._listings]
        if len(set(chain(*inodes))) == sum(map(len, inodes)):
            return []
        return [names for names in self.by_inode.values() if len(names) > 1]

    @cached_property
    def by_inode(self) -> dict[int, list[str]]:
        by_inode = defaultdict(list)
        for listing in self._listings:
            for inode, name in zip(listing.inodes, listing.files, strict=True):
                by_inode[inode].append(name)
        return by_inode


_SEARCHES = Walks[_Entries]()


def _walk(root: str, visited: Visited) -> Iterator[tuple[str, _Listing]]:
    pending = deque([root])
    while pending:
        folder = pending.popleft()
        try:
            stamp = visited.add(folder)
            listing = _remembered(folder, stamp) if stamp else _list(folder)
        except OSError:
            visited.doubt()
            continue
        pending += listing.folders
        yield folder, listing


@lru_cache(maxsize=4 * MOST_FOLDERS)
def _remembered(folder: str, stamp: Stamp) -> _Listing:
    return _list(folder)


def _list(folder: str) -> _Listing:
    listing = _Listing([], [], [], [])
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_symlink():
                listing.links.append(entry.path)
            elif not entry.is_dir():
                listing.files.append(entry.path)
                listing.inodes.append(entry.inode())
            elif entry.name not in _PASSED_OVER:
                listing.folders.append(entry.path)
    return listing

"""Finds the denied and the protected files below a folder, before each command. It blocks."""

import os
from functools import partial
from pathlib import Path
from typing import NamedTuple

import trio

from store.config.deny import DenyList
from store.visited import Stamp, Visited, Walks

PROTECTED_NAMES = (".git", ".troupe", ".mcp.json")
PROTECTED_DEPTH = 3
"""How many folders down they are looked for. Denied files are looked for at any depth."""


class Found(NamedTuple):
    denied: list[Path]
    protected: list[Path]


class _Listing(NamedTuple):
    stamp: Stamp | None
    folders: list[str]
    found: Found


class _Known(NamedTuple):
    """What was found under one deny list."""

    fingerprint: int
    listings: dict[str, _Listing]
    searches: Walks[Found]


class Finder:
    """A folder is listed again only if it has changed, so a later search costs a `stat` each."""

    def __init__(self) -> None:
        self._known = _Known(0, {}, Walks())

    def find(self, top: Path, deny: DenyList) -> Found:
        # Searches run side by side in threads, so each holds on to its own deny list's listings.
        known = self._known
        # A link that is made elsewhere can deny a file whose own folder has not changed.
        if deny.fingerprint != known.fingerprint:
            self._known = known = _Known(deny.fingerprint, {}, Walks())
        found = known.searches.found(top, partial(_search, str(top), deny, known.listings))
        return Found(list(found.denied), list(found.protected))


def _search(top: str, deny: DenyList, listings: dict[str, _Listing], visited: Visited) -> Found:
    found = Found([], [])
    pending = [(top, 0)]
    while pending:
        folder, depth = pending.pop()
        listing = _listing(folder, deny, listings, visited)
        found.denied.extend(listing.found.denied)
        if depth <= PROTECTED_DEPTH and "/node_modules" not in folder[len(top) :]:
            found.protected.extend(listing.found.protected)
        elif not deny.patterns:
            continue
        if deny.patterns or depth < PROTECTED_DEPTH:
            pending += ((below, depth + 1) for below in listing.folders)
    return found


def _listing(
    folder: str, deny: DenyList, listings: dict[str, _Listing], visited: Visited
) -> _Listing:
    try:
        stamp = visited.add(folder)
        if (known := listings.get(folder)) and known.stamp == stamp:
            return known
        trio.from_thread.check_cancelled()
        listing = _list(folder, stamp, deny)
    except PermissionError:
        visited.doubt()
        # A command could give itself the right to look, and nobody knows what is there.
        return _Listing(None, [], Found([Path(folder)] if deny.patterns else [], [Path(folder)]))
    except (FileNotFoundError, NotADirectoryError):
        visited.doubt()
        return _Listing(None, [], Found([], []))
    if stamp:
        listings[folder] = listing
    return listing


def _list(folder: str, stamp: Stamp | None, deny: DenyList) -> _Listing:
    listing = _Listing(stamp, [], Found([], []))
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.name in PROTECTED_NAMES:
                listing.found.protected.append(Path(entry.path))
            if deny.patterns and deny.covers(entry.path):
                listing.found.denied.append(Path(entry.path))
            elif entry.name != ".git" and entry.is_dir(follow_symlinks=False):
                listing.folders.append(entry.path)
    return listing

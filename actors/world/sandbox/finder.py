"""Finds the denied and the protected files below a folder, before each command. It blocks."""

import os
import time
from pathlib import Path
from typing import NamedTuple

import trio

from store.config.deny import DenyList

PROTECTED_NAMES = (".git", ".troupe", ".mcp.json")
PROTECTED_DEPTH = 3
"""How many folders down they are looked for. Denied files are looked for at any depth."""
_CLOCK_STEP_NS = 50_000_000


class Found(NamedTuple):
    denied: list[Path]
    protected: list[Path]


class _Listing(NamedTuple):
    changed_ns: int
    folders: list[str]
    found: Found


class Finder:
    """A folder is listed again only if it has changed, so a later search costs a `stat` each."""

    def __init__(self) -> None:
        self._cache: tuple[int, dict[str, _Listing]] = 0, {}
        """A deny list's fingerprint, and the listings that were made under it."""

    def find(self, top: Path, deny: DenyList) -> Found:
        # Searches run side by side in threads, so each holds on to its own deny list's listings.
        fingerprint, listings = self._cache
        # A link that is made elsewhere can deny a file whose own folder has not changed.
        if deny.fingerprint != fingerprint:
            listings = {}
            self._cache = deny.fingerprint, listings
        found = Found([], [])
        pending = [(str(top), 0)]
        while pending:
            folder, depth = pending.pop()
            listing = self._listing(folder, deny, listings)
            found.denied.extend(listing.found.denied)
            if depth <= PROTECTED_DEPTH and "/node_modules" not in folder[len(str(top)) :]:
                found.protected.extend(listing.found.protected)
            elif not deny.patterns:
                continue
            if deny.patterns or depth < PROTECTED_DEPTH:
                pending += ((below, depth + 1) for below in listing.folders)
        return found

    def _listing(self, folder: str, deny: DenyList, listings: dict[str, _Listing]) -> _Listing:
        try:
            changed_ns = os.lstat(folder).st_ctime_ns
            if (known := listings.get(folder)) and known.changed_ns == changed_ns:
                return known
            trio.from_thread.check_cancelled()
            # A second change within one step of the file system's clock would not show.
            is_settled = time.time_ns() - changed_ns > _CLOCK_STEP_NS
            listing = _list(folder, changed_ns, deny)
        except PermissionError:
            # A command could give itself the right to look, and nobody knows what is there.
            return _Listing(0, [], Found([Path(folder)] if deny.patterns else [], [Path(folder)]))
        except (FileNotFoundError, NotADirectoryError):
            return _Listing(0, [], Found([], []))
        if is_settled:
            listings[folder] = listing
        return listing


def _list(folder: str, changed_ns: int, deny: DenyList) -> _Listing:
    listing = _Listing(changed_ns, [], Found([], []))
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.name in PROTECTED_NAMES:
                listing.found.protected.append(Path(entry.path))
            if deny.patterns and deny.covers(entry.path):
                listing.found.denied.append(Path(entry.path))
            elif entry.name != ".git" and entry.is_dir(follow_symlinks=False):
                listing.folders.append(entry.path)
    return listing

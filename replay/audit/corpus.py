"""Many sessions, read one at a time, so that what a fork inherited is counted once.

A fork's log begins with a copy of its parent's, so relatives share their first line. They are
read one after another, and what each has claimed is forgotten when the family ends. Only the
sessions' paths are held throughout.
"""

import os
from collections.abc import Hashable, Iterable, Iterator
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from typing import NamedTuple
from zlib import crc32

from events.rewind import SessionBranched
from store.bundle import SUFFIX, Bundle
from store.errors import TroupeError, explain
from store.home import Home
from store.log import LOG_NAME
from store.sessions import BundledSession, Session

_FIRST_LINE_BYTES = 4096
_KEY_CHARACTERS = 8


class Unread(NamedTuple):
    """A session that could not be read in full."""

    session: str
    problem: str


class Claims:
    """What a session's relatives have reported already."""

    def __init__(self) -> None:
        self._claimed: set[Hashable] = set()

    def is_first(self, *key: Hashable) -> bool:
        """Claim it. A record is known by its `seq` and time, which its copies keep."""
        is_new = key not in self._claimed
        self._claimed.add(key)
        return is_new


class Corpus:
    """Gives each session with its family's claims, parents first, or else why it is unread."""

    def __init__(self, places: Iterable[str], unlisted: Iterable[Unread] = ()) -> None:
        """A place is a session's folder or a bundle's file."""
        self._keyed = sorted(f"{crc32(_first_line(place)):08x}{place}" for place in places)
        self._unlisted = list(unlisted)

    @classmethod
    def of(cls, sessions: Iterable[Session]) -> "Corpus":
        return cls(str(session.folder) for session in sessions)

    @classmethod
    def of_home(cls, home: Home) -> "Corpus":
        unlisted: list[Unread] = []

        def folders_in(folder: str) -> Iterator[str]:
            try:
                with os.scandir(folder) as entries:
                    for entry in entries:
                        if entry.is_dir():
                            yield entry.path
                        elif entry.is_symlink():
                            unlisted.extend(_if_dangling(entry.path))
            except FileNotFoundError:
                unlisted.extend(_if_dangling(folder))
            except OSError as error:  # A glob would pass over it in silence.
                unlisted.append(Unread(folder, explain(error)))

        projects = folders_in(str(home.vault))
        return cls((each for at in projects for each in folders_in(f"{at}/sessions")), unlisted)

    @classmethod
    def of_bundles(cls, folder: Path) -> "Corpus":
        """Subfolders count too, as a team may keep one for each person."""
        unlisted: list[Unread] = []
        if corpus := cls(_bundles_under(folder, unlisted), unlisted):
            return corpus
        raise TroupeError(f"{folder} holds no bundle. `troupe export -o NAME.troupe` writes one.")

    def __len__(self) -> int:
        return len(self._keyed) + len(self._unlisted)

    def __iter__(self) -> Iterator[tuple[Session, Claims] | Unread]:
        yield from self._unlisted
        for _, family in groupby(self._keyed, lambda keyed: keyed[:_KEY_CHARACTERS]):
            places, claims = [keyed[_KEY_CHARACTERS:] for keyed in family], Claims()
            for place in sorted(places, key=_seniority) if places[1:] else places:
                try:
                    session = _open(place)
                except (TroupeError, OSError) as error:
                    yield Unread(place, explain(error))
                else:
                    yield session, claims


def _bundles_under(folder: Path, unlisted: list[Unread]) -> Iterator[str]:
    """Follows links, each to a folder that is new. What it cannot look into joins `unlisted`."""

    def note(error: OSError) -> None:
        unlisted.append(Unread(error.filename, explain(error)))

    visited: set[str] = set()
    for at, subfolders, names in os.walk(folder, onerror=note, followlinks=True):
        if (real := os.path.realpath(at)) in visited:
            subfolders.clear()
            continue
        visited.add(real)
        for path in (f"{at}/{name}" for name in names):
            if dangling := _if_dangling(path):
                unlisted += dangling
            elif path.lower().endswith(SUFFIX):
                yield path


def _if_dangling(place: str) -> list[Unread]:
    """Sessions may lie behind such a link, as on a disk that is not mounted."""
    is_dangling = os.path.islink(place) and not os.path.exists(place)  # noqa: PTH110, PTH114
    return [Unread(place, f"{place} is a link to something that is missing")] * is_dangling


def _open(place: str) -> Session:
    path = Path(place)
    if os.path.isfile(place):  # noqa: PTH113
        return BundledSession(path, Bundle(path))
    return Session(path)


def _first_line(place: str) -> bytes:
    """A session that cannot be read has no relatives. Its trouble is told when its turn comes."""
    with suppress(TroupeError, OSError):
        try:
            with open(f"{place}/{LOG_NAME}", "rb", buffering=0) as log:  # noqa: PTH123
                return log.read(_FIRST_LINE_BYTES).partition(b"\n")[0]
        except NotADirectoryError:
            if Path(place).is_file():
                with Bundle(Path(place)).open_log() as packed:
                    return packed.read(_FIRST_LINE_BYTES).partition(b"\n")[0]
    return os.fsencode(place)


def _seniority(place: str) -> tuple[int, int]:
    """Of two exports of one session, the longer knows more of how its requests ended."""
    try:
        session = _open(place)
        if isinstance(session, BundledSession):
            size_bytes = session.bundle.log_bytes
        else:
            size_bytes = session.log.stat().st_size
        return len(session.find_all(SessionBranched)), -size_bytes
    except (TroupeError, OSError):
        return 0, 0

"""Creating, listing and finding sessions."""

import mmap
import re
import secrets
import shlex
import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TypeVar

import msgspec

from events.base import Event
from events.content import TextPart
from events.history import TurnsImported
from events.rewind import SessionBranched
from events.session import AgentStarted, LogStarted, SessionOpened
from events.turns import TurnStarted
from store.blobs import Blobs, text_or_problem
from store.bundle import SUFFIX, Bundle, BundledBlobs, is_bundle
from store.errors import TroupeError, UsageError, explain
from store.home import Home, make_private_folder
from store.log import LOG_NAME, LogReader, LogWriter, is_being_written
from store.saved import find_saved, read_saved
from store.saved_format import prompt_among

EventT = TypeVar("EventT", bound=Event)

SUB_AGENT_FIELD = b'"agent":'
"""A line has this before its `type` unless it belongs to the main agent."""


class Overview(msgspec.Struct, frozen=True):
    id: str
    path: str
    folder: str
    first_prompt: str
    turns: int
    last_activity: float
    origin: str
    """The id of the session that this one was forked from, or empty."""


class Session(msgspec.Struct, frozen=True):
    folder: Path

    @property
    def id(self) -> str:
        return self.folder.name

    @property
    def log(self) -> Path:
        return self.folder / LOG_NAME

    @property
    def blobs(self) -> Blobs:
        return Blobs(self.folder / "blobs")

    def reader(self) -> LogReader:
        return LogReader(self.log)

    @contextmanager
    def _whole_log(self) -> Iterator[mmap.mmap | bytes]:
        with self.log.open("rb") as file:
            if not self.log.stat().st_size:
                yield b""
                return
            with mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as log:
                yield log

    def find_all(self, *kinds: type[EventT]) -> list[EventT]:
        """The events of these kinds, in order. It reads no other line, and skips damaged ones."""
        by_needle, events = {_needle(kind): kind for kind in kinds}, []
        with self._whole_log() as log:
            for at in [found.span() for found in re.finditer(b"|".join(by_needle), log)]:
                line = log[log.rfind(b"\n", 0, at[0]) + 1 : log.find(b"\n", at[0])]
                with suppress(msgspec.DecodeError, UnicodeError):
                    events.append(msgspec.json.decode(line, type=by_needle[log[slice(*at)]]))
        return events

    def overview(self) -> Overview:
        """Summarise the session by decoding a few lines, so that listing long ones stays fast."""
        with self._whole_log() as log:
            imported = _find(log, TurnsImported, before=SessionOpened)
            first, last = _find(log, TurnStarted), _find(log, TurnStarted, last=True)
            branched = _find(log, SessionBranched, last=True)
            own_start = log.rfind(_needle(SessionBranched), 0) if branched else 0
            started = _find(log, SessionOpened, start=own_start) or _find(log, LogStarted)
            has_own_turn = _find(log, TurnStarted, start=own_start) is not None
        earlier = imported.turns if imported else ()
        first_prompt = first.text if first else ""
        if earlier:
            first_prompt = prompt_among(
                (part.source.kind, text_or_problem(self.blobs, part.content))
                for part in earlier[0].messages[0].parts
                if isinstance(part, TextPart)
            )
        turns = max(last.turn if last else 0, len(earlier))
        if branched and branched.turn and not has_own_turn:
            turns = branched.turn
        return Overview(
            id=self.id,
            path=str(self.log),
            folder=started.folder if started else "",
            first_prompt=first_prompt,
            turns=turns,
            last_activity=self.log.stat().st_mtime,
            origin=branched.origin if branched else "",
        )


class BundledSession(Session, frozen=True):
    """A session that is read from inside a bundle. `folder` and `log` are the bundle's path."""

    bundle: Bundle

    @property
    def id(self) -> str:
        return self.bundle.manifest.session

    @property
    def log(self) -> Path:
        return self.folder

    @property
    def blobs(self) -> Blobs:
        return BundledBlobs(self.bundle)

    def reader(self) -> LogReader:
        return LogReader(self.log, opener=self.bundle.open_log)

    @contextmanager
    def _whole_log(self) -> Iterator[mmap.mmap | bytes]:
        yield self.bundle.read_log()


def _needle(kind: type[Event]) -> bytes:
    # Quotes inside a JSON string are escaped, so no message text can match this.
    return b'"type":"%b"' % kind.type_name().encode()


def _find(
    log: mmap.mmap | bytes,
    kind: type[EventT],
    *,
    start: int = 0,
    last: bool = False,
    before: type[Event] | None = None,
) -> EventT | None:
    """Decode the main agent's first or last event of a kind, without reading other lines."""
    end = log.find(_needle(before), 0) if before else log.rfind(b"\n", 0) + 1
    while (found := (log.rfind if last else log.find)(_needle(kind), start, end)) >= 0:
        line_start = log.rfind(b"\n", 0, found) + 1
        if SUB_AGENT_FIELD not in log[line_start:found]:
            try:
                return msgspec.json.decode(log[line_start : log.find(b"\n", found)], type=kind)
            except (msgspec.DecodeError, UnicodeError):  # Reporting damage is left to `verify`.
                break
        start, end = (start, found) if last else (found + 1, end)
    return None


def create_session(home: Home, folder: Path) -> Session:
    session = Session(home.project(folder) / "sessions" / secrets.token_hex(5))
    try:
        make_private_folder(session.blobs.folder)
    except OSError as error:
        raise TroupeError(
            f"No session can be kept in {home.root} ({explain(error)}). "
            "Fix that, or set TROUPE_HOME to another folder."
        ) from None
    return session


def check_deletable(session: Session) -> None:
    if isinstance(session, BundledSession):
        raise UsageError(f"{session.log} is a bundle, not a session here. Remove it as any file.")
    if is_being_written(session.log):
        raise TroupeError(f"Session {session.id} is open in a troupe process. Leave it first.")


def delete_session(session: Session) -> None:
    check_deletable(session)
    with closing(LogWriter(session.log)):  # Its lock keeps a resume out meanwhile.
        session.log.unlink()  # First, so that a crash leaves no session that lacks its blobs.
        shutil.rmtree(session.folder)


def list_sessions(home: Home, folder: Path | None) -> list[Session]:
    """List the sessions of a folder, or of every folder if it is None, newest first."""
    project = home.project(folder).name if folder else "*"
    logs = home.vault.glob(f"{project}/sessions/*/{LOG_NAME}")
    return [Session(log.parent) for log in sorted(logs, key=lambda log: -log.stat().st_mtime_ns)]


def find_session(home: Home, folder: Path, name: str | None) -> Session:
    """Find a session by name. A `/save` name resolves to the session that saved it."""
    found = find_session_or_saved(home, folder, name)
    if isinstance(found, Session):
        return found
    saver = read_saved(found).session
    for session in list_sessions(home, None):
        if session.id == saver:
            return session
    raise TroupeError(
        f"{name!r} was saved by session {saver}, whose log is not in {home.root}. "
        f"`troupe --resume {shlex.quote(name or '')}` still starts a new session from it."
    )


def find_session_or_saved(home: Home, folder: Path, name: str | None) -> Session | Path:
    """Resolve a bundle path, full id, saved name or path, or unique id prefix, in that order.

    This folder's sessions win over other folders'. With no name, return the folder's latest.
    """
    if name and is_bundle(folder / name):
        return BundledSession(folder / name, Bundle(folder / name))
    here = list_sessions(home, folder)
    if not name:
        if not here:
            raise TroupeError(
                "This folder has no session yet. `troupe sessions --all` lists the others."
            )
        # Skip sessions that were opened and closed without a turn or a review.
        used = (each for each in here if each.overview().turns or each.find_all(AgentStarted))
        return next(used, here[0])
    if all(session.id != name for session in here) and (path := find_saved(folder, name)):
        return path
    matches = [session for session in here if session.id.startswith(name)] or [
        session for session in list_sessions(home, None) if session.id.startswith(name)
    ]
    if not matches and name.endswith(SUFFIX):
        raise TroupeError(f"There is no file {name}. `troupe export -o FILE` writes a bundle.")
    if not matches:
        raise TroupeError(
            f"No session matches {name!r}. `troupe sessions --all` lists them, "
            "and saved ones are in the folder `sessions`."
        )
    if len(matches) > 1:
        ids = ", ".join(session.id for session in matches[:5])
        raise UsageError(f"{name!r} matches {len(matches)} sessions ({ids}). Give more of the id.")
    return matches[0]

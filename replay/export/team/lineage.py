"""Reads many sessions so that each thing that happened is told once, under the session that did it.

A fork's log begins with a copy of its parent's. That copy is used only if it is longer than what
the parent's own log still gives, as when the parent was deleted. A copy that came from a bundle is
never used: it happened on another machine, whose own export has it.
"""

import getpass
import socket
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from events.content import repair
from events.rewind import SessionBranched
from events.session import LogStarted
from replay.audit.gaps import Gaps
from replay.export.team.activity import Activity
from store.errors import TroupeError, explain
from store.log import is_being_written
from store.readable.audit import Audit
from store.sessions import BundledSession, Session


class _Copy(NamedTuple):
    events: int
    holder: Session


class Lineage:
    def __init__(self) -> None:
        self.imported: set[str] = set()
        """The sessions of which there is only a copy that came from a bundle."""
        self._copies: dict[str, _Copy] = {}

    def activities(self, sessions: Iterable[list[Session]]) -> Iterator[Activity]:
        """`sessions` is as `forks_first` gives it."""
        told = set()
        for logs in sessions:
            own = max(map(self._read, logs), key=lambda each: each.events)
            told.add(own.id)
            is_short = own.id in self._copies and self._copies[own.id].events > own.events
            yield self._read_copy(own.id, own.problem) if is_short else own
        for name in sorted(self._copies.keys() - told):
            yield self._read_copy(name)
        self.imported -= {*told, *self._copies}

    def _read_copy(self, name: str, problem: str = "") -> Activity:
        events, holder = self._copies[name]
        activity = self._read(holder, through=events)
        activity.id, activity.problem = name, problem or activity.problem
        return activity

    def _read(self, session: Session, through: int = 0) -> Activity:
        """The session's own part of its log, or else the inherited part that ends at `through`."""
        activity, gaps = Activity(session, Audit(session), {}), Gaps(session)
        owner, inherited, problem = "", dict[str, int](), ""
        try:
            reader = session.reader()
            for batch in reader.batches():
                for record in batch:
                    if isinstance(event := record.event, SessionBranched):
                        inherited[owner or event.origin] = activity.events
                        if event.is_foreign:
                            self.imported.update(inherited)
                            inherited.clear()
                        activity = _successor(activity, event.origin)
                    if isinstance(event, LogStarted | SessionBranched):
                        owner = event.session
                    gaps.apply(record)
                    activity.apply(record)
                activity.heads[reader.head.decode()] = reader.last_seq
                if reader.last_seq == through:
                    return activity
            problem = gaps.found(reader)
        except (TroupeError, OSError) as error:
            problem = explain(error)
        except LookupError:
            problem = "its log cites a request or a piece that it does not hold"
        if owner not in ("", session.id):  # Reading ended within another session's part.
            inherited[owner] = activity.events
            activity = _successor(activity, owner)
        for name, events in inherited.items():
            if name not in self._copies or events > self._copies[name].events:
                self._copies[name] = _Copy(events, session)
        activity.problem = problem
        activity.is_open = not (problem or _is_bundled(activity)) and is_being_written(session.log)
        return activity


def _successor(earlier: Activity, origin: str) -> Activity:
    activity = Activity(earlier.source, earlier.audit, earlier.servers)
    activity.origin, activity.folder = origin, earlier.folder
    return activity


def _is_bundled(activity: Activity) -> bool:
    return isinstance(activity.source, BundledSession)


def forks_first(sessions: Iterable[Session]) -> list[list[Session]]:
    """The logs of each session, which may have been bundled more than once."""

    def depth(logs: list[Session]) -> int:
        try:
            return len(logs[0].find_all(SessionBranched))
        except (TroupeError, OSError):  # Reading it will report that.
            return 0

    by_id: dict[str, list[Session]] = {}
    for session in sessions:
        by_id.setdefault(session.id, []).append(session)
    return sorted(by_id.values(), key=depth, reverse=True)


def user_and_host(activity: Activity) -> tuple[str | None, str | None]:
    """A log names neither, so they are those of this process, and unknown for a bundle."""
    if _is_bundled(activity):
        return None, None
    try:
        user = repair(getpass.getuser())
    except (KeyError, OSError):  # A container may run under an id that has no name.
        user = None
    return user, repair(socket.gethostname())

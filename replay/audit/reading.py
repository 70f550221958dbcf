"""One quick pass over a session's requests, which notes whatever keeps it from being whole."""

from collections.abc import Iterator
from functools import cache

from events.base import Event, Record
from events.harness import HarnessLoaded
from events.mcp import ServerToolsListed
from events.requests import (
    AskWithdrawn,
    ChunkReceived,
    ReplyCompleted,
    RequestFailed,
    RequestPrepared,
    RequestSent,
)
from events.rewind import SessionBranched
from events.session import LogStarted, NoticeRaised, SessionOpened
from replay.audit.gaps import Gaps
from store.errors import TroupeError, explain
from store.readable.audit import Audit
from store.sessions import Session

Kinds = tuple[type[Event], ...]
OUTCOMES: Kinds = (ChunkReceived, ReplyCompleted, RequestFailed, AskWithdrawn)
"""The events that tell how a request ended."""
LABELS: Kinds = (HarnessLoaded, ServerToolsListed)
"""The events that the labels of sources depend on."""
_SESSION = (LogStarted, SessionOpened, SessionBranched, NoticeRaised)
_AUDITED = frozenset((RequestPrepared, RequestSent, *OUTCOMES, *LABELS))


class SessionReading:
    """Every line's hash is checked, but only requests and the `kinds` asked for are decoded."""

    def __init__(self, session: Session, kinds: Kinds = (), *, with_pieces: bool = True) -> None:
        self.session = session
        self.audit = Audit(session, with_pieces=with_pieces)
        self.folder = ""
        """The working folder at the latest record."""
        self.problem = ""
        """Why some of the session could not be read."""
        self._names, self._with_pieces = _names_of(kinds), with_pieces

    def records(self) -> Iterator[Record]:
        """A damaged log is read up to the damage."""
        reader, gaps = self.session.reader(), Gaps(self.session)
        try:
            for record in reader.skim(self._names, with_pieces=self._with_pieces):
                if type(event := record.event) in _AUDITED:
                    self.audit.apply(record)
                elif isinstance(event, _SESSION):
                    gaps.apply(record)
                    if isinstance(event, LogStarted | SessionOpened):
                        self.folder = event.folder
                yield record
            self.problem = self.problem or gaps.found(reader)
        except (TroupeError, OSError) as error:
            self.problem = explain(error)
        except LookupError:
            self.problem = "its log cites a request or a piece that it does not hold"


@cache
def _names_of(kinds: Kinds) -> frozenset[str]:
    always: Kinds = (RequestPrepared, RequestSent, *_SESSION)
    return frozenset(each.type_name() for each in always + kinds)

"""Checks a session's hash chain, blobs and requests."""

from collections.abc import Callable
from dataclasses import dataclass

from events.base import Record
from events.requests import RequestSent
from events.rewind import SessionBranched
from store.blobs import BlobError
from store.citations import cited_blobs, is_private
from store.errors import TroupeError
from store.log import LogDamaged, is_being_written
from store.readable.audit import Audit
from store.sessions import BundledSession, Session


@dataclass(frozen=True)
class Verified:
    events: int
    blobs: int
    requests: int
    head: str


class _BlobCheck:
    def __init__(self, session: Session) -> None:
        self.found: set[str] = set()
        self._session = session
        self._unexcused: LogDamaged | None = None

    def apply(self, record: Record) -> None:
        """Check the record's blobs. Private ones may be missing if a bundle left them out."""
        if isinstance(record.event, SessionBranched) and record.event.is_foreign:
            self._unexcused = None
        for name in cited_blobs(record):
            try:
                if name not in self.found:
                    self._session.blobs.get(name)
                    self.found.add(name)
            except BlobError as error:
                if not is_private(record.event):
                    raise
                self._unexcused = self._unexcused or _bad(self._session, record, error)

    def finish(self) -> None:
        if self._unexcused and not isinstance(self._session, BundledSession):
            raise self._unexcused


def verify(session: Session, on_record: Callable[[Record], None] | None = None) -> Verified:
    """Check the whole session, and raise `LogDamaged` at the first bad event."""
    reader, audit, blobs = session.reader(), Audit(session), _BlobCheck(session)
    for record in reader.records():
        try:
            blobs.apply(record)
            audit.apply(record)
            if isinstance(record.event, RequestSent):
                audit.body(record.event.request)
        except (TroupeError, LookupError) as error:
            raise _bad(session, record, error) from None
        if on_record:
            on_record(record)
    blobs.finish()
    if reader.torn_bytes and not is_being_written(session.log):
        fault = "is cut short, as by a crash in mid-write; resuming sets its batch aside"
        raise LogDamaged(session.log, reader.last_seq + reader.torn_lines + 1, fault)
    return Verified(reader.last_seq, len(blobs.found), len(audit.requests), reader.head.decode())


def _bad(session: Session, record: Record, error: Exception) -> LogDamaged:
    return LogDamaged(session.log, record.seq, f"is bad: {error}")

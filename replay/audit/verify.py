"""Checks a session's hash chain, blobs and requests."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from events.base import Record
from events.requests import RequestSent
from events.rewind import SessionBranched
from replay.audit.gaps import Gaps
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
    gap: str = ""
    """Why it may not be the whole session, although all that is there holds."""


def verify(session: Session, on_record: Callable[[Record], None] = lambda _: None) -> Verified:
    """Check the whole session, and raise `LogDamaged` at the first bad event."""
    reader, audit = session.reader(), Audit(session)
    gaps = Gaps(session)
    blobs: set[str] = set()
    unexcused: LogDamaged | None = None
    for record in reader.records():
        if isinstance(record.event, SessionBranched) and record.event.is_foreign:
            unexcused = None
        try:
            for missing in _check_blobs(session, record, blobs):
                unexcused = unexcused or _bad(session, record, missing)
            audit.apply(record)
            if isinstance(record.event, RequestSent):
                audit.body(record.event.request)
        except (TroupeError, LookupError) as error:
            raise _bad(session, record, error) from None
        gaps.apply(record)
        on_record(record)
    if unexcused and not isinstance(session, BundledSession):
        raise unexcused
    if reader.torn_bytes and not is_being_written(session.log):
        fault = "is cut short, as by a crash in mid-write; resuming sets its batch aside"
        raise LogDamaged(session.log, reader.last_seq + reader.torn_lines + 1, fault)
    return Verified(
        reader.last_seq, len(blobs), len(audit.requests), reader.head.decode(), gaps.found(reader)
    )


def _check_blobs(session: Session, record: Record, found: set[str]) -> Iterator[BlobError]:
    """Add the record's blobs to `found`. Yield a private one's error: a bundle may leave it out."""
    for name in cited_blobs(record):
        try:
            if name not in found:
                session.blobs.get(name)
                found.add(name)
        except BlobError as error:
            if not is_private(record.event):
                raise
            yield error


def _bad(session: Session, record: Record, error: Exception) -> LogDamaged:
    return LogDamaged(session.log, record.seq, f"is bad: {error}")

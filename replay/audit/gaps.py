"""What keeps a log from being the whole account of its session, even where its chain holds."""

import fnmatch
import os

from events.base import Record
from events.rewind import SessionBranched
from events.session import LogStarted, NoticeRaised
from events.units import format_bytes
from store.log import SET_ASIDE_PATTERN, LogReader, is_being_written
from store.sessions import BundledSession, Session

_TELLING = {LogStarted.type_name(), SessionBranched.type_name(), NoticeRaised.type_name()}


class Gaps:
    """Give `apply` each record of a log, and then call `found`."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._written_by = ""
        self._was_set_aside = False

    def apply(self, record: Record) -> None:
        match event := record.event:
            case LogStarted() | SessionBranched():
                self._written_by = event.session
            case NoticeRaised() if record.actor == "bus":
                self._was_set_aside |= "torn-after-" in event.text

    def found(self, reader: LogReader) -> str:
        """Empty if there is none. `reader` has read the log to its end."""
        session = self._session
        if isinstance(session, BundledSession):
            if gap := session.bundle.manifest.gap:
                return f"when it was exported, {gap}"
            is_open, aside = False, []
        else:
            is_whole = reader.last_seq and not reader.torn_bytes
            is_open = not is_whole and is_being_written(session.log)
            aside = sorted(fnmatch.filter(os.listdir(session.folder), SET_ASIDE_PATTERN))  # noqa: PTH208
        # Nothing is sent until its batch is whole, so a write that is under way hides nothing.
        if reader.torn_bytes and (reader.is_torn_by_zeros or not is_open):
            return f"the last {format_bytes(reader.torn_bytes)} of its log cannot be read"
        if aside or self._was_set_aside:
            return "part of its log was set aside unread" + "".join(
                f", in {name}" for name in aside[:1]
            )
        if not (reader.last_seq or is_open):
            return "its log is empty"
        if self._written_by not in ("", session.id):
            return f"its log is that of session {self._written_by}"
        return ""


def gap_in(session: Session) -> str:
    """Raises `LogDamaged` if the chain is broken."""
    gaps, reader = Gaps(session), session.reader()
    for record in reader.skim(_TELLING):
        gaps.apply(record)
    return gaps.found(reader)

"""What a report rests on. Every report carries this, so that none can hide a gap."""

from collections.abc import Iterable, Iterator

import msgspec

from replay.audit.corpus import Claims, Unread
from replay.audit.period import ALWAYS, Period
from replay.audit.reading import Kinds, SessionReading
from store.readable.audit import AuditedRequest
from store.sessions import Session

Sessions = Iterable[tuple[Session, Claims] | Unread]
"""A `Corpus`, which may be wrapped to show progress."""


class Coverage(msgspec.Struct):
    period: Period = ALWAYS
    sessions: int = 0
    """How many were read, whether or not they sent anything in the period."""
    requests: int = 0
    unread: list[Unread] = []

    def read(
        self, sessions: Sessions, kinds: Kinds, *, with_pieces: bool = True
    ) -> Iterator[tuple[SessionReading, Claims]]:
        """The caller must take all the records of each reading before it asks for the next."""
        for each in sessions:
            if isinstance(each, Unread):
                self.sessions += 1
                self.unread.append(each)
                continue
            session, claims = each
            self.sessions += claims.is_first(session.id)
            reading = SessionReading(session, kinds, with_pieces=with_pieces)
            yield reading, claims
            if reading.problem:
                self.unread.append(Unread(session.id, reading.problem))

    def count(self, request: AuditedRequest, claims: Claims) -> bool:
        """Count a request that was sent, unless it is outside the period or a relative has it."""
        seq, time = request.record[:2]
        counts = self.period.holds(time) and claims.is_first(seq, time)
        self.requests += counts
        return counts

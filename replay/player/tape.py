"""The records that playback, the debugger and the asciicast read, and their timing."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import accumulate, islice, pairwise

from events.base import Record
from store.errors import TroupeError
from store.log import LogDamaged
from store.sessions import Session

DEFAULT_SIZE = os.terminal_size((80, 24))
_LONGEST_GAP_S = 2.0


@contextmanager
def read_tape(session: Session, until: int | None = None) -> Iterator[list[Record]]:
    """Gives at least one record. If damage cut the reading short, it is raised after the block."""
    records: list[Record] = []
    damage = None
    try:
        records.extend(islice(session.reader().records(), until))
    except LogDamaged as error:
        damage = error
    if not records:
        raise damage or TroupeError(f"Session {session.id} has no events to show.")
    yield records
    if damage:
        raise damage


class Pace:
    """The playback time at which each record is shown, with long gaps shortened."""

    def __init__(self, records: Sequence[Record]) -> None:
        self._records = records
        gaps_s = (min(max(b.time - a.time, 0), _LONGEST_GAP_S) for a, b in pairwise(records))
        self.due_s = list(accumulate(gaps_s, initial=0.0))

    def recorded_time(self, shown: int, played_s: float) -> float:
        """Convert playback time to the recorded clock, which runs fast in a shortened gap."""
        last = max(shown - 1, 0)
        time = self._records[last].time
        if last + 1 == len(self._records) or not (gap_s := self.due_s[last + 1] - self.due_s[last]):
            return time
        share = min((played_s - self.due_s[last]) / gap_s, 1)
        return time + share * (self._records[last + 1].time - time)

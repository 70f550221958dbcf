"""Runs today's actors on the recorded observations, and compares what they decide.

Ids such as `summary-383` come from a record's `seq`, and later observations cite them. So each
replayed decision takes the `seq` of the recorded decision that it corresponds to, and an added
one, such as a new notice, takes a number that the log does not use.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from difflib import unified_diff
from itertools import count, islice

import msgspec

from actors.base import Views
from actors.cast import CAST
from events.base import Event, Record
from events.runtime.engine import Engine, with_chunks_joined
from events.runtime.routing import Decider
from replay.effects import Effects, first_difference
from store.lines import record_json
from store.sessions import Session

_FIRST_SPARE_SEQ = 10**12
_SPARE_SEQS = count(_FIRST_SPARE_SEQ)
_DIFF_LINES = 60
_DIFF_COLUMNS = 400


@dataclass(frozen=True)
class Divergence:
    """One side is None if it made no further decision."""

    recorded: Record | None
    replayed: Record | None

    @property
    def record(self) -> Record:
        record = self.recorded or self.replayed
        assert record is not None
        return record

    def describe(self) -> str:
        diff = unified_diff(
            _lines(self.recorded), _lines(self.replayed), "recorded", "today", lineterm=""
        )
        return "\n".join(
            [
                f"Decision {self.record.seq} differs."
                if self.record.seq < _FIRST_SPARE_SEQ
                else "A decision is new.",
                f"  recorded: {_name(self.recorded)}",
                f"  today:    {_name(self.replayed)}",
                *(line[:_DIFF_COLUMNS] for line in islice(diff, _DIFF_LINES)),
            ]
        )


@dataclass(frozen=True)
class Checked:
    observations: int
    decisions: int
    divergence: Divergence | None


def replay_engine(session: Session, cast: Sequence[type[Decider]] = CAST) -> Engine[Decider]:
    """The real actors, with no task started."""

    def history() -> Iterator[Record]:
        return islice(session.reader().records(), engine.batch[0].seq - 1)

    engine: Engine[Decider] = Engine(cast, Views, history)
    return engine


def check(
    session: Session, cast: Sequence[type[Decider]] = CAST, *, strict: bool = False
) -> Checked:
    """Compares effects, or with `strict` every decision."""
    engine, effects = replay_engine(session, cast), Effects()
    observations = decisions = 0
    for batch in with_chunks_joined(session.reader().batches()):
        observations = batch[0].seq - decisions
        number = None if strict else numbering(batch)
        again = engine.observe(batch[0], number)
        if pair := first_difference(batch, again) if strict else effects.compare(batch, again):
            return Checked(observations, decisions, Divergence(*pair))
        decisions += len(batch) - 1
    return Checked(observations, decisions, None)


def numbering(recorded: list[Record]) -> Callable[[Event], int]:
    """Pairs the decisions of each type with the recorded ones of that type, in order."""
    unpaired = recorded[1:]

    def number(event: Event) -> int:
        for index, record in enumerate(unpaired):
            if type(record.event) is type(event):
                return unpaired.pop(index).seq
        return next(_SPARE_SEQS)

    return number


def _name(record: Record | None) -> str:
    if record is None:
        return "no decision"
    return f"{record.event.type_name()} by the {record.actor} actor, caused by event {record.cause}"


def _lines(record: Record | None) -> list[str]:
    return msgspec.json.format(record_json(record)).decode().split("\n") if record else []

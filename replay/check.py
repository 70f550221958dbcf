"""Runs today's actors on the recorded observations, and compares every decision."""

from collections.abc import Sequence
from dataclasses import dataclass
from difflib import unified_diff
from itertools import islice, takewhile, zip_longest

import msgspec

from actors.cast import CAST
from events.base import Record
from events.runtime.engine import Decider, Engine, with_chunks_joined
from store.lines import record_json
from store.sessions import Session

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
                f"Decision {self.record.seq} differs.",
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
    engine: Engine[Decider] = Engine(
        cast,
        lambda: takewhile(
            lambda record: record.seq < engine.batch_start, session.reader().records()
        ),
    )
    return engine


def check(session: Session, cast: Sequence[type[Decider]] = CAST) -> Checked:
    engine = replay_engine(session, cast)
    observations = decisions = 0
    for batch in with_chunks_joined(session.reader().batches()):
        observation = batch[0]
        engine.last_seq, observations = observation.seq - 1, observation.seq - decisions
        again = engine.observe(observation.event, observation.actor, observation.time)
        if again != batch:
            return Checked(observations, decisions, first_divergence(batch, again))
        decisions += len(batch) - 1
    return Checked(observations, decisions, None)


def first_divergence(recorded: Sequence[Record], replayed: Sequence[Record]) -> Divergence | None:
    pairs = zip_longest(recorded, replayed)
    return next((Divergence(*pair) for pair in pairs if pair[0] != pair[1]), None)


def _name(record: Record | None) -> str:
    if record is None:
        return "no decision"
    return f"{record.event.type_name()} by the {record.actor} actor, caused by event {record.cause}"


def _lines(record: Record | None) -> list[str]:
    return msgspec.json.format(record_json(record)).decode().split("\n") if record else []

"""The deterministic core: one observation in, its batch of records out. No clock and no I/O.

Each decision is applied to every actor the moment it is made, and decided upon later, first in
first out. So an actor's state is always the fold of the whole log so far, and two events in one
batch cannot both trigger the same decision: the second sees that the first has done so.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, groupby, islice
from typing import Any, ClassVar, Generic, TypeVar

from events.base import Event, Record
from events.requests import ChunkReceived
from events.session import ActorFailed

BATCH_LIMIT_RECORDS = 100_000
_FAILURES_PER_BATCH = 3


class Decider:
    """The two pure parts of an actor. It is made without arguments, so replay can make it too."""

    name: ClassVar[str]
    hears_chunks: ClassVar[bool] = False
    """Most of a log is chunks of answers. Only some actors fold them, and none decides on one.

    A resume and a check hand over a run of them as one, so a fold may only append their text.
    """
    seq: int = 0
    """Of the event in hand."""
    now: float = 0
    """The time of the event in hand."""

    def apply(self, event: Event) -> None:
        """Fold a recorded event into the state."""

    def decide(self, event: Event) -> Iterator[Event]:
        """Yield what follows from an event. Change nothing."""
        yield from ()


DeciderT = TypeVar("DeciderT", bound=Decider)


def describe(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return ascii(error)


def with_chunks_joined(batches: Iterable[list[Record]]) -> Iterator[list[Record]]:
    """Each run of a reply's chunks as its last record alone, holding the text of them all.

    Nobody decides on a chunk, so this folds to the same state, in far fewer steps.
    """
    for request, run in groupby(batches, _request_of_lone_chunk):
        if request is None:
            yield from run
        else:
            records = [record for (record,) in run]
            chunks = [record.event for record in records if type(record.event) is ChunkReceived]
            text, reasoning = "".join(c.text for c in chunks), "".join(c.reasoning for c in chunks)
            yield [records[-1]._replace(event=ChunkReceived(request, text, reasoning))]


def _request_of_lone_chunk(batch: list[Record]) -> int | None:
    event = batch[0].event
    return event.request if type(event) is ChunkReceived and len(batch) == 1 else None


class Engine(Generic[DeciderT]):
    def __init__(
        self, cast: Sequence[type[DeciderT]], history: Callable[[], Iterable[Record]]
    ) -> None:
        """`history` reads every record before the batch in hand, to restart a failed actor."""
        self.actors = [kind() for kind in cast]
        self.last_seq = 0
        self.last_time = 0.0
        self._history = history
        self._batch: list[Record] = []
        self._failures: Counter[str] = Counter()
        self._decisions: Counter[str] = Counter()
        self._poisoned: set[tuple[str, int]] = set()

    @property
    def batch_start(self) -> int:
        return self._batch[0].seq

    @property
    def state(self) -> Any:
        """All that folding the log so far has made."""
        return self.actors, self.last_seq, self.last_time, self._poisoned

    def adopt(self, state: Any) -> None:
        self.actors, self.last_seq, self.last_time, self._poisoned = state

    def restore(self, batch: Sequence[Record]) -> None:
        """Fold a recorded batch with `apply` alone."""
        for record in batch:
            if isinstance(failure := record.event, ActorFailed) and failure.stage == "apply":
                self._poisoned.add((failure.failed, failure.on))
        for record in batch:
            for actor in self._audience(record):
                self._fold(actor, record)
        self.last_seq, self.last_time = batch[-1].seq, batch[-1].time

    def observe(self, event: Event, actor: str, time: float) -> list[Record]:
        """The observation, and every decision that follows from it."""
        batch: list[Record] = []
        self._batch = batch
        self._failures.clear()
        self._decisions.clear()
        self.last_time = time
        self._record(event, actor, None)
        for record in batch:  # It grows as decisions are made.
            if type(record.event) is not ChunkReceived:
                for decider in self.actors:
                    self._decide(decider, record)
        return batch

    def _audience(self, record: Record) -> list[DeciderT]:
        if type(record.event) is ChunkReceived:
            return [actor for actor in self.actors if actor.hears_chunks]
        return self.actors

    def _fold(self, actor: DeciderT, record: Record) -> None:
        if not self._poisoned or (actor.name, record.seq) not in self._poisoned:
            actor.seq, actor.now = record.seq, record.time
            actor.apply(record.event)

    def _record(self, event: Event, actor_name: str, cause: int | None) -> None:
        self.last_seq += 1
        record = Record(self.last_seq, self.last_time, actor_name, cause, event)
        self._batch.append(record)
        failures = []
        for actor in self._audience(record):
            try:
                self._fold(actor, record)
            except Exception as error:
                self._poisoned.add((actor.name, record.seq))
                self._rebuild(actor)
                failures.append(ActorFailed(actor.name, "apply", record.seq, describe(error)))
        for failure in failures:
            self._report(failure)

    def _decide(self, actor: DeciderT, record: Record) -> None:
        if self._failures and (
            self._failures[actor.name] >= _FAILURES_PER_BATCH
            or (actor.name, record.seq) in self._poisoned
        ):
            return
        actor.seq, actor.now = record.seq, record.time
        try:
            deciding = actor.decide(record.event)
            if (first := next(deciding, None)) is None:
                return
            decisions = [first, *islice(deciding, BATCH_LIMIT_RECORDS)]
            self._decisions[actor.name] += len(decisions)
            if self._decisions[actor.name] >= BATCH_LIMIT_RECORDS:
                raise RecursionError("its decisions never come to an end")
        except Exception as error:
            self._report(ActorFailed(actor.name, "decide", record.seq, describe(error)))
            return
        for decision in decisions:
            self._record(decision, actor.name, record.seq)

    def _report(self, failure: ActorFailed) -> None:
        # An actor may also fail on the news of its own failure.
        self._failures[failure.failed] += 1
        if self._failures[failure.failed] <= _FAILURES_PER_BATCH:
            self._record(failure, "bus", failure.on)

    def _rebuild(self, actor: DeciderT) -> None:
        """A failed `apply` may leave half a change. The running task holds this very object."""
        fresh = type(actor)()
        for record in chain(self._history(), self._batch):
            if actor in self._audience(record):
                self._fold(fresh, record)
        vars(actor).clear()
        vars(actor).update(vars(fresh))

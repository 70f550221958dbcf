"""The deterministic core: one observation in, its batch of records out. No clock and no I/O.

Each decision is applied the moment it is made, and decided upon later, first in first out. So
all state is always built from the whole log so far, and two events in one batch cannot both
trigger the same decision: the second sees that the first has done so.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, groupby, islice
from typing import Generic

from events.base import Event, Record
from events.requests import ChunkReceived
from events.runtime.routing import AgentViews, DeciderT, Handler, Roster, Route
from events.session import ActorFailed, AgentFinished, AgentStarted

BATCH_LIMIT_RECORDS = 100_000
_FAILURES_PER_BATCH = 3
State = tuple[tuple[type[DeciderT], ...], Roster[DeciderT], int, float, defaultdict[int, set[str]]]


def describe(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return ascii(error)


def with_chunks_joined(batches: Iterable[list[Record]]) -> Iterator[list[Record]]:
    """Merges consecutive chunks of a reply into one record, which has the last one's place.

    No handler decides on a chunk, and those that apply one only append its text. So this builds
    the same state, in far fewer steps.
    """
    for request, run in groupby(batches, _request_of_lone_chunk):
        if request is None:
            yield from run
        elif len(records := [record for (record,) in run]) == 1:
            yield records
        else:
            chunks = [record.event for record in records if type(record.event) is ChunkReceived]
            text, reasoning = "".join(c.text for c in chunks), "".join(c.reasoning for c in chunks)
            yield [records[-1]._replace(event=ChunkReceived(request, text, reasoning))]


def _request_of_lone_chunk(batch: list[Record]) -> int | None:
    event = batch[0].event
    return event.request if type(event) is ChunkReceived and len(batch) == 1 else None


class Engine(Generic[DeciderT]):
    def __init__(
        self,
        cast: Sequence[type[DeciderT]],
        new_views: Callable[[], AgentViews],
        history: Callable[[], Iterable[Record]],
    ) -> None:
        """`history` reads every record before the present batch, to rebuild after a failure."""
        self.roster = Roster(cast, new_views())
        self.last_seq = 0
        self.last_time = 0.0
        self.batch: list[Record] = []
        """The batch that is being made."""
        self._cast, self._new_views, self._history = cast, new_views, history
        self._first_listeners = self.roster.listeners()
        self._number: Callable[[Event], int] | None = None
        self._failures: Counter[str] = Counter()
        self._decided: dict[str, int] = {}
        """How many decisions each actor has made in this batch."""
        self.skipped: defaultdict[int, set[str]] = defaultdict(set)
        """For a record's `seq`, the actors and views that failed to apply it."""

    def state(self) -> "State[DeciderT]":
        """All that the records so far have built, in a form that can be pickled."""
        self.roster.routes.clear()
        return tuple(self._cast), self.roster, self.last_seq, self.last_time, self.skipped

    def adopt(self, state: "State[DeciderT]") -> bool:
        """For an engine that has had no record yet. False if the state is of other actors."""
        if is_own := state[0] == tuple(self._cast):
            _, self.roster, self.last_seq, self.last_time, self.skipped = state
            self._first_listeners = self.roster.listeners()
        return is_own

    def restore(self, batch: Sequence[Record]) -> None:
        """Applies a recorded batch, and decides nothing."""
        for record in batch:
            if type(failure := record.event) is ActorFailed and failure.stage == "apply":
                self.skipped[failure.on].add(failure.failed)
        for record in batch:
            # An old log blames the actors for what is a view's failure today.
            if (errors := self.apply(record)) and record.seq not in self.skipped:
                raise next(iter(errors.values()))
        self.last_seq, self.last_time = batch[-1].seq, batch[-1].time

    def observe(
        self, observation: Record, number: Callable[[Event], int] | None = None
    ) -> list[Record]:
        """The observation, and every decision that follows from it.

        Decisions are numbered in order, unless `number` is given to choose each one's `seq`.
        """
        self.batch = []
        self._number, self.last_time = number, observation.time
        self._failures.clear()
        self._decided.clear()
        self._add(observation)
        for record in self.batch:  # It grows as decisions are made.
            for handler in self._route(record).decide:
                self._decide(handler, record)
        return self.batch

    def apply(self, record: Record) -> dict[str, Exception]:
        """Gives the error of each actor or view that failed."""
        event, errors = record.event, {}
        if type(event) is AgentStarted:
            self.roster.admit(record.agent)
        elif type(event) is AgentFinished:
            self.roster.dismiss(record.agent)
        skipped = self.skipped.get(record.seq, ())
        for call, listener, owner, _ in self._route(record).apply:
            if owner not in skipped:
                listener.record = record
                try:
                    call(event)
                except Exception as error:
                    errors[owner] = error
        return errors

    def _route(self, record: Record) -> Route:
        key = record.agent, type(record.event)
        return self.roster.routes.get(key) or self.roster.route(*key)

    def _add(self, record: Record) -> None:
        self.last_seq = record.seq
        self.batch.append(record)
        if errors := self.apply(record):
            self.skipped[record.seq].update(errors)
            self._rebuild()
            for name, error in errors.items():
                self._report(ActorFailed(name, "apply", record.seq, describe(error)))

    def _add_decision(self, event: Event, actor: str, cause: int, agent: int) -> None:
        seq = self._number(event) if self._number else self.last_seq + 1
        self._add(Record(seq, self.last_time, actor, cause, event, agent))

    def _decide(self, handler: Handler, record: Record) -> None:
        call, listener, owner, agent = handler
        if self._failures and (
            self._failures[owner] >= _FAILURES_PER_BATCH
            or owner in self.skipped.get(record.seq, ())
        ):
            return
        listener.record = record
        try:
            decisions = list(islice(call(record.event), BATCH_LIMIT_RECORDS))
            if not decisions:
                return
            self._decided[owner] = count = self._decided.get(owner, 0) + len(decisions)
            if count >= BATCH_LIMIT_RECORDS:
                raise RecursionError("its decisions never come to an end")
        except Exception as error:
            self._report(ActorFailed(owner, "decide", record.seq, describe(error)))
            return
        for decision in decisions:
            self._add_decision(
                decision, owner, record.seq, record.agent if agent is None else agent
            )

    def _report(self, failure: ActorFailed) -> None:
        # An actor may also fail on the news of its own failure.
        self._failures[failure.failed] += 1
        if self._failures[failure.failed] <= _FAILURES_PER_BATCH:
            self._add_decision(failure, "bus", failure.on, 0)

    def _rebuild(self) -> None:
        """A failed handler may leave half a change, so all state is built again without it."""
        earlier = [(agent, self.roster.listeners(agent)) for agent in self.roster.agents]
        self.roster = Roster(self._cast, self._new_views())
        for record in chain(self._history(), self.batch):
            self.apply(record)
        # Tasks and the route in progress hold the earlier objects, so those share the new state.
        for agent, held in [(0, self._first_listeners), *earlier]:
            for old, new in zip(held, self.roster.listeners(agent), strict=True):
                old.__dict__ = new.__dict__

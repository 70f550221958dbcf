"""The bus numbers events, has them synced in groups, and only then lets actors read them."""

import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import Generic, Protocol

import trio

from events.base import Event, Record, Transient
from events.content import repair
from events.runtime.engine import Engine
from events.runtime.routing import AgentViews, DeciderT
from events.session import AppendFailed, NoticeRaised, SessionClosed
from events.turns import LineSubmitted

RECENT_RECORDS = 2048
READ_RECORDS = 512
HELD_BYTES = 32_000_000
"""The limit on the recent records, and on one read from disk, by their size in the log."""


class SessionOver(Exception):
    """The observation will never be on disk, so its publisher must not act on it."""


class Journal(Protocol):
    """The log, as the bus needs it. `append` and `read` block."""

    def append(self, batches: Sequence[Sequence[Record]]) -> str:
        """Write and sync all of them, or raise `OSError` and leave the log as it was.

        It gives a warning for the user, or nothing.
        """

    def read(self, after_seq: int, count: int) -> list[Record]: ...

    def size_bytes(self, after_seq: int, count: int) -> int: ...


class Bus(Generic[DeciderT]):
    def __init__(
        self,
        cast: Sequence[type[DeciderT]],
        new_views: Callable[[], AgentViews],
        journal: Journal,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self.engine = Engine(cast, new_views, self._history)
        self.synced_seq = 0
        self.closing: SessionClosed | None = None
        """Set when the session's end has been decided. Nothing is recorded after that."""
        self.before_line: Callable[[], None] = lambda: None
        """May post observations, which are then synced together with the submitted line."""
        self._journal = journal
        self._clock = clock
        self._unsynced: list[list[Record]] = []
        self._recent: deque[Record] = deque(maxlen=RECENT_RECORDS)
        self._ports: list[Port] = []
        self._work = trio.Event()
        self._synced = trio.Event()
        self._retry = trio.Event()

    def restore(self, batch: Sequence[Record]) -> None:
        self.engine.restore(batch)
        self.synced_seq = self.engine.last_seq

    def open_port(
        self, name: str, watches: tuple[type[Transient], ...] = (), *, all_agents: bool = False
    ) -> "Port":
        port = Port(self, name, watches, all_agents)
        self._ports.append(port)
        return port

    def close_port(self, port: "Port") -> None:
        self._ports.remove(port)

    def post(self, event: Event, actor: str, agent: int = 0) -> int:
        """Record an observation and its decisions. Gives the `seq` that ends the batch."""
        if type(event) is LineSubmitted:
            self.before_line()
        if self.closing is None:
            now = max(round(self._clock(), 3), self.engine.last_time)
            seq = self.engine.last_seq + 1
            batch = self.engine.observe(Record(seq, now, actor, None, event, agent))
            self._unsynced.append(batch)
            self._work.set()
            for record in batch:
                if isinstance(record.event, SessionClosed):
                    self.closing = record.event
        return self.engine.last_seq

    async def wait_synced(self, seq: int) -> None:
        await trio.lowlevel.checkpoint_if_cancelled()
        while self.synced_seq < seq:
            await self._synced.wait()

    def flash(self, transient: Transient) -> None:
        for port in self._ports:
            port.offer(transient)

    def retry_append(self) -> None:
        self._retry.set()

    @property
    def finished(self) -> bool:
        return self.closing is not None and not self._unsynced

    async def run(self) -> None:
        """Whatever gathers during one sync goes into the next."""
        while not self.finished:
            await self._work.wait()
            self._work = trio.Event()
            if group := self._unsynced[:]:
                await self._append(group)
                del self._unsynced[: len(group)]
                for batch in group:
                    self._recent.extend(batch)
                self.synced_seq = group[-1][-1].seq
                self._trim_recent(spared=sum(map(len, group)))
                self._synced.set()
                self._synced = trio.Event()
                kinds = {type(record.event) for batch in group for record in batch}
                for port in self._ports:
                    port.tell(group[0][0].seq - 1, kinds)

    def _trim_recent(self, spared: int) -> None:
        """The newest group stays whatever its size, or every actor would read its own copy."""
        while (count := len(self._recent)) > spared and self._is_too_large(
            self.synced_seq - count, count
        ):
            self._recent.popleft()

    def _is_too_large(self, after_seq: int, count: int) -> bool:
        return self._journal.size_bytes(after_seq, count) > HELD_BYTES

    async def _append(self, group: list[list[Record]]) -> None:
        failed = False
        while True:
            try:
                if warning := await trio.to_thread.run_sync(self._journal.append, group):
                    self.post(NoticeRaised(repair(warning), "warning"), "bus")
                break
            except OSError as error:
                failed = True
                self._retry = trio.Event()
                self.flash(AppendFailed(error.strerror or str(error)))
                await self._retry.wait()
        if failed:
            self.flash(AppendFailed(""))

    async def read(self, after_seq: int) -> list[Record]:
        """Some synced records: recent ones from memory, older ones from disk."""
        behind = self.synced_seq - after_seq
        if behind <= len(self._recent):
            return list(islice(reversed(self._recent), behind))[::-1]
        count = min(behind, READ_RECORDS)
        while count > 1 and self._is_too_large(after_seq, count):
            count //= 2
        return await trio.to_thread.run_sync(self._journal.read, after_seq, count)

    def _history(self) -> Iterator[Record]:
        for after_seq in range(0, self.synced_seq, READ_RECORDS):
            yield from self._journal.read(after_seq, min(self.synced_seq - after_seq, READ_RECORDS))
        for batch in self._unsynced:
            yield from batch


class Sender:
    """Reports one actor's observations, as records of one agent."""

    def __init__(self, bus: "Bus[DeciderT]", name: str, agent: int = 0) -> None:
        self.name = name
        self.flash = bus.flash
        self._bus, self._agent = bus, agent

    def of(self, agent: int) -> "Sender":
        return Sender(self._bus, self.name, agent)

    def post(self, event: Event) -> None:
        """Report an observation without waiting. For sources that cannot flood."""
        self._bus.post(event, self.name, self._agent)

    async def publish(self, event: Event) -> None:
        """Report an observation, and wait until it is on disk. This wait bounds the bus's queue."""
        if self._bus.closing is not None:
            raise SessionOver
        await self._bus.wait_synced(self._bus.post(event, self.name, self._agent))


class Port(Sender):
    """An actor's way onto the bus. Its mailbox is a cursor, so the bus never waits for it."""

    def __init__(
        self,
        bus: "Bus[DeciderT]",
        name: str,
        watches: tuple[type[Transient], ...],
        all_agents: bool,
    ) -> None:
        """Without `all_agents`, iterating leaves out the events that concern sub-agents alone."""
        super().__init__(bus, name)
        self.seq, self.agent = bus.synced_seq, 0
        """The `seq` and the agent of the last record that was taken."""
        self.retry_append = bus.retry_append
        self._watches, self._all_agents = watches, all_agents
        self._records: deque[Record] = deque()
        self._transients: dict[tuple[type[Transient], str], Transient] = {}
        self._arrived = trio.Event()
        self._wanted: tuple[type[Event], ...] = (Event,)
        self._is_waiting = False

    def only(self, *wanted: type[Event]) -> "Port":
        """For a task that acts on few types of event. No other type wakes it, or reaches it."""
        self._wanted = wanted
        return self

    @property
    def head_seq(self) -> int:
        return self._bus.synced_seq

    @contextmanager
    def cursor(self, after_seq: int, watches: tuple[type[Transient], ...] = ()) -> Iterator["Port"]:
        """A further mailbox, for a reader that comes and goes."""
        port = self._bus.open_port(self.name, watches)
        port.seq = after_seq
        try:
            yield port
        finally:
            self._bus.close_port(port)

    def offer(self, transient: Transient) -> None:
        if isinstance(transient, self._watches):
            self._transients[type(transient), transient.slot()] = transient
            self._arrived.set()

    def tell(self, after_seq: int, kinds: set[type[Event]]) -> None:
        """The records after `after_seq` have been synced, and hold these types of event."""
        is_idle = self._is_waiting and self.seq == after_seq and not self._bus.finished
        if is_idle and not any(issubclass(kind, self._wanted) for kind in kinds):
            self.seq = self._bus.synced_seq
        else:
            self._arrived.set()

    @property
    def caught_up(self) -> bool:
        return self.seq == self._bus.synced_seq and not self._transients

    async def receive(self) -> Record | Transient | None:
        """The next record, else the newest state of a transient. None once the session is over."""
        has_waited = False
        while not self._records:
            if self.seq < self._bus.synced_seq:
                if not has_waited:
                    await trio.lowlevel.checkpoint()
                self._records.extend(await self._bus.read(self.seq))
            elif self._transients:
                return self._transients.pop(next(iter(self._transients)))
            elif self._bus.finished:
                return None
            else:
                self._arrived, self._is_waiting = trio.Event(), True
                try:
                    await self._arrived.wait()
                finally:
                    self._is_waiting, has_waited = False, True
        record = self._records.popleft()
        self.seq, self.agent = record.seq, record.agent
        return record

    def __aiter__(self) -> "Port":
        return self

    async def __anext__(self) -> Event | Transient:
        while (item := await self.receive()) is not None:
            if not isinstance(item, Record):
                return item
            if isinstance(item.event, self._wanted) and (self._all_agents or item.concerns(0)):
                return item.event
        raise StopAsyncIteration

"""A live session: the log, the bus, and every actor's task in one nursery."""

import time
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import TypeVar

import trio

from actors.base import Actor, Host, SessionAbandoned, Views
from events.content import repair
from events.logic import LOGIC
from events.runtime.bus import Bus, Port, SessionOver
from events.runtime.engine import describe
from events.session import (
    FORMAT_VERSION,
    ActorFailed,
    ExitRequested,
    LogStarted,
    NoticeRaised,
    SessionOpened,
)
from store.log import LogWriter
from store.snapshot import WORTH_EVENTS, load_snapshot, save_snapshot

ActorT = TypeVar("ActorT", bound=Actor)
Work = Callable[[], Awaitable[None]]

_RESTARTS = 5
_HEALTHY_AFTER_S = 10


class Stage:
    def __init__(
        self,
        cast: Sequence[type[Actor]],
        log: LogWriter,
        host: Host,
        clock: Callable[[], float] = time.time,
    ) -> None:
        """Rebuilds the actors from the log, and records this opening of the session."""
        self.bus = bus = Bus(cast, Views, log, clock)
        self.host = host
        load_snapshot(log, bus.engine)
        self._log = log
        self._snapshot_seq = bus.synced_seq = bus.engine.last_seq
        set_aside = log.recover(bus.restore)
        folder = repair(str(host.folder))
        resumed = bus.synced_seq > 0
        self._actors = bus.engine.roster.actors
        self._ports = [
            bus.open_port(actor.name, actor.watches, all_agents=actor.serves != "the main agent")
            for actor in self._actors
        ]
        bus.before_line = self._glance
        if not resumed:
            bus.post(LogStarted(FORMAT_VERSION, host.session.id, folder), "bus")
        if set_aside:
            text = f"The log's last write was cut short. That fragment is kept in {set_aside}."
            bus.post(NoticeRaised(repair(text), "warning"), "bus")
        for actor in self._actors:
            for observation in actor.survey(host):
                bus.post(observation, actor.name)
        launch = host.launch
        opened = SessionOpened(
            folder, host.client.answers, resumed, launch.downloads_agreed, LOGIC, launch.terms
        )
        bus.post(opened, "bus")

    def _glance(self) -> None:
        for actor in self._actors:
            for observation in actor.glance(self.host):
                self.bus.post(observation, actor.name)

    def actor(self, kind: type[ActorT]) -> ActorT:
        """For a client in this process, which may read an actor's state but never change it."""
        return next(actor for actor in self._actors if isinstance(actor, kind))

    async def run(self, *clients: tuple[Port, Work]) -> int:
        """Runs until the session closes, and gives the exit status.

        Each task of a client in this process is restarted after a failure, as an actor's is.
        """
        async with trio.open_nursery() as nursery:
            nursery.start_soon(self.bus.run)
            for actor, port in zip(self._actors, self._ports, strict=True):
                work = partial(actor.run, port, self.host)
                nursery.start_soon(self._supervise, port, work, name=actor.name)
            for port, task in clients:
                nursery.start_soon(self._supervise, port, task, name=port.name)
        assert self.bus.closing is not None
        if self.bus.synced_seq - self._snapshot_seq >= WORTH_EVENTS:
            save_snapshot(self._log, self.bus.engine)
        return self.bus.closing.status

    async def _supervise(self, port: Port, work: Work) -> None:
        failures = 0
        while failures < _RESTARTS:
            started = trio.current_time()
            try:
                await work()
                return
            except Exception as error:
                group = ExceptionGroup("", [error])
                if group.subgroup(SessionAbandoned):
                    raise
                if group.split(SessionOver)[1] is None:
                    return
                port.post(ActorFailed(port.name, "run", port.seq, describe(error)))
            failures = 1 if trio.current_time() - started > _HEALTHY_AFTER_S else failures + 1
        port.post(ExitRequested("failure"))

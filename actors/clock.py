"""Turns the passing of time into events, so that waits and stalls replay."""

from functools import partial

import trio

from actors.base import Actor, Host
from actors.world.tasks import open_tasks
from events.runtime.bus import Port, Sender
from events.runtime.routing import applies
from events.session import SessionOpened, TimerCancelled, TimerFired, TimerSet

_LATE_S = 0.25


class Clock(Actor):
    name = "clock"
    serves = "all agents"

    def __init__(self) -> None:
        self._pending: dict[str, tuple[TimerSet, int]] = {}
        """Each timer that has not fired, with the agent that set it."""

    @applies
    def _track(self, event: TimerSet | TimerCancelled | TimerFired | SessionOpened) -> None:
        if isinstance(event, TimerSet):
            self._pending[event.timer] = event, self.record.agent
        elif isinstance(event, SessionOpened):
            self._pending.clear()
        else:
            self._pending.pop(event.timer, None)

    async def run(self, port: Port, host: Host) -> None:
        async with open_tasks() as tasks:
            for timer, agent in self._pending.values():  # There are some only after a restart.
                tasks.start(timer.timer, partial(self._wait, timer, port.of(agent)))
            async for event in port.only(TimerSet, TimerCancelled):
                match event:
                    case TimerSet():
                        tasks.start(event.timer, partial(self._wait, event, port.of(port.agent)))
                    case TimerCancelled():
                        tasks.cancel(event.timer)

    async def _wait(self, timer: TimerSet, sender: Sender) -> None:
        await trio.sleep_until(due := trio.current_time() + timer.delay_s)
        if (pending := self._pending.get(timer.timer)) and pending[0] is timer:
            sender.post(TimerFired(timer.timer, trio.current_time() - due > _LATE_S))

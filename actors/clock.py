"""Turns the passing of time into events, so that waits and stalls replay."""

from functools import partial

import trio

from actors.base import Actor, Host
from actors.world.tasks import open_tasks
from events.base import Event
from events.runtime.bus import Port
from events.session import SessionOpened, TimerCancelled, TimerFired, TimerSet


class Clock(Actor):
    name = "clock"

    def __init__(self) -> None:
        self._pending: dict[str, TimerSet] = {}

    def apply(self, event: Event) -> None:
        match event:
            case TimerSet():
                self._pending[event.timer] = event
            case TimerCancelled() | TimerFired():
                self._pending.pop(event.timer, None)
            case SessionOpened():
                self._pending.clear()

    async def run(self, port: Port, host: Host) -> None:
        async with open_tasks() as tasks:
            for timer in self._pending.values():  # There are some only after a restart.
                tasks.start(timer.timer, partial(self._wait, timer, port))
            async for event in port:
                match event:
                    case TimerSet():
                        tasks.start(event.timer, partial(self._wait, event, port))
                    case TimerCancelled():
                        tasks.cancel(event.timer)

    async def _wait(self, timer: TimerSet, port: Port) -> None:
        await trio.sleep(timer.delay_s)
        if self._pending.get(timer.timer) is timer:
            port.post(TimerFired(timer.timer))

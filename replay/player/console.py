"""Runs the player or the debugger on the terminal: reads keys, repaints and handles signals."""

import math
import signal
from collections.abc import AsyncIterator, Iterable, Iterator
from functools import partial
from typing import Protocol

import trio

from actors.terminal.device import Frame, Terminal
from actors.terminal.keys.decoder import Pasted, Stroke
from actors.terminal.keys.names import Key, Typed
from actors.terminal.signals import next_stop_signal, wanted_signals
from actors.world.tasks import open_tasks

_LONGEST_FRAME_S = 0.5
"""Caps the time that passes between frames, so that playback does not skip after a suspend."""


class ConsoleProgram(Protocol):
    @property
    def is_done(self) -> bool: ...

    @property
    def wait_s(self) -> float:
        """How long the current frame stays valid if no key is pressed."""

    def elapse(self, elapsed_s: float) -> None: ...

    def press(self, key: str) -> None:
        """Handle a key press, given as a character or as the name of a key."""

    def frame(self) -> Frame: ...


def run_console(view: ConsoleProgram, terminal: Terminal) -> int:
    """Run until the user quits, restore the terminal, and return the exit status."""
    return trio.run(_Console(view, terminal).run)


class _Console:
    def __init__(self, view: ConsoleProgram, terminal: Terminal) -> None:
        self._view, self._terminal = view, terminal
        self._status = 0
        self._running = trio.CancelScope()
        self._waiting = trio.CancelScope()

    async def run(self) -> int:
        wanted = wanted_signals(self._terminal)
        with trio.open_signal_receiver(*wanted) as signals, self._terminal.taken(), self._running:
            async with open_tasks() as tasks:
                tasks.start("signals", partial(self._watch, signals))
                tasks.start("keys", self._read_keys)
                await self._paint()
        return self._status

    async def _paint(self) -> None:
        while True:
            started, is_last = trio.current_time(), self._view.is_done
            frame = self._view.frame()
            wait_s = self._view.wait_s
            # Made before the paint, so that a key that comes during it is not slept through.
            self._waiting = trio.CancelScope(deadline=started + wait_s)
            await self._terminal.paint(*frame)
            if is_last:
                return
            with self._waiting:
                await trio.sleep_forever()
            if math.isfinite(wait_s):
                self._view.elapse(min(trio.current_time() - started, _LONGEST_FRAME_S))

    async def _watch(self, signals: AsyncIterator[int]) -> None:
        self._stop(await next_stop_signal(signals, self._terminal, lambda: self._waiting.cancel()))

    async def _read_keys(self) -> None:
        while (strokes := await self._terminal.read_keys()) is not None:
            for key in _keys(strokes):
                if key == "ctrl+c":
                    self._stop(signal.SIGINT)
                elif key == "ctrl+z":
                    await self._terminal.suspend()
                else:
                    self._view.press(key)
                self._waiting.cancel()
        self._stop(signal.SIGHUP)

    def _stop(self, number: int) -> None:
        self._status = 128 + number
        self._running.cancel()


def _keys(strokes: Iterable[Stroke]) -> Iterator[str]:
    for stroke in strokes:
        match stroke:
            case Key(name):
                yield name
            case Typed(text):
                yield from text
            case Pasted(text):
                yield from text.partition("\n")[0]

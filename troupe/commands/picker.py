"""The offer at start-up. It costs nothing: any key that it has no use for starts a new session."""

import math
import os
import signal
from collections.abc import AsyncIterator
from functools import partial

import trio

from actors.terminal.device import Live, Row, Terminal
from actors.terminal.keys.decoder import Decoder, Stroke
from actors.terminal.keys.names import Key
from actors.terminal.signals import next_stop_signal
from actors.terminal.text import clip, line_width
from actors.terminal.theme import Theme
from troupe.commands.menu import Menu
from troupe.commands.offers import Offer

_PASTE_START = b"\x1b[200~"


class Picker:
    def __init__(self, menu: Menu, terminal: Terminal, theme: Theme) -> None:
        self._menu, self._terminal, self._theme = menu, terminal, theme
        self._decoder = Decoder(os.environ.get("TERM", ""))
        self._held = b""
        """The bytes of the key that is being read."""
        self._status: int | None = None
        """Set when the user leaves instead of choosing."""

    async def pick(self, signals: AsyncIterator[int]) -> Offer | int | None:
        """Gives the chosen offer, None for a new session, or an exit status if the user left."""
        async with trio.open_nursery() as nursery:
            nursery.start_soon(self._watch, signals, nursery)
            await self._read_choice()
            nursery.cancel_scope.cancel()
        if self._status is not None:
            return self._status
        await self._terminal.paint((), Live())
        return self._menu.chosen

    async def _watch(self, signals: AsyncIterator[int], nursery: trio.Nursery) -> None:
        redraw = partial(nursery.start_soon, self._paint)
        self._status = 128 + await next_stop_signal(signals, self._terminal, redraw)
        nursery.cancel_scope.cancel()

    async def _read_choice(self) -> None:
        while True:
            await self._paint()
            data = None
            with trio.move_on_after(self._decoder.patience_s):
                data = await self._terminal.read()
            if data == b"":
                self._status = 128 + signal.SIGHUP
                return
            if await (self._feed(data) if data else self._is_settled_by(self._decoder.flush())):
                return

    async def _feed(self, data: bytes) -> bool:
        """Decodes byte by byte, so that keys that are not for the menu can be put back exactly."""
        for index in range(len(data)):
            byte = data[index : index + 1]
            self._held += byte
            if await self._is_settled_by(self._decoder.feed(byte)):
                # The editor takes each LF of typed-ahead keys for a line end of its own.
                self._terminal.put_back(data[index + 1 :].replace(b"\r\n", b"\r"))
                return True
        return False

    async def _is_settled_by(self, strokes: list[Stroke]) -> bool:
        held = self._held
        if math.isinf(self._decoder.patience_s) and (strokes or held.isascii()):
            self._held = b""
        match strokes:
            case [] if held != _PASTE_START:
                return False
            case [Key("enter" | "ctrl+j")]:  # Before the terminal was taken, Enter came as LF.
                return self._menu.confirm()
            case [Key("ctrl+c" | "ctrl+d" as key)]:
                self._status = 128 + signal.SIGINT if key == "ctrl+c" else 0
                return True
            case [Key("ctrl+z")]:
                await self._terminal.suspend()
                return False
            case [stroke] if self._menu.take(stroke):
                return False
        digits = self._menu.give_up()
        if Key("escape") not in strokes:
            self._terminal.put_back(digits.encode() + held)
        return True

    async def _paint(self) -> None:
        columns, height = self._terminal.size
        lines = [clip(line, columns - 1) for line in self._menu.lines(max(height - 1, 1))]
        rows = [Row(self._theme.paint(line), line_width(line)) for line in lines]
        await self._terminal.paint((), Live(rows, len(rows) - 1, rows[-1].columns))

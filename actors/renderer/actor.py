"""Shows the log. It decides nothing, so however slow the screen is, the session goes on."""

import math
import time
from functools import partial

import trio

from actors.base import Actor, Host
from actors.renderer.activity import SPINNER_INTERVAL_S
from actors.renderer.piped import print_plainly
from actors.renderer.recap import Recap
from actors.renderer.screen import Screen
from actors.terminal.device import Terminal
from events.base import Record
from events.commands import CommandIssued
from events.model import ProgressMade
from events.requests import CallArriving
from events.runtime.bus import Port
from events.screen import DraftChanged, JobsCounted, ScreenResized
from events.session import AppendFailed
from events.shell import SHELL_COMMANDS
from store.blobs import text_or_problem

_ITEMS_PER_PAINT = 256


class Renderer(Actor):
    name = "renderer"
    watches = (AppendFailed, CallArriving, ProgressMade, DraftChanged, JobsCounted, ScreenResized)

    def __init__(self) -> None:
        self._recap = Recap()

    async def run(self, port: Port, host: Host) -> None:
        if host.terminal:
            await self._paint_live(port, host, host.terminal)
        else:
            await print_plainly(port, host, self._settings)

    async def _paint_live(self, port: Port, host: Host, terminal: Terminal) -> None:
        read_text = partial(text_or_problem, host.session.blobs)
        screen = Screen(
            lambda: terminal.size, self._settings, host.home.themes, host.environment, read_text
        )
        selection = self._recap.selection()
        if self._recap.first_seq and port.seq < self._recap.opened_seq:
            # A resumed session shows its last turns again.
            port.seq = min(port.seq, self._recap.first_seq - 1)
        is_open = True
        while is_open:
            echo = None
            with trio.move_on_after(SPINNER_INTERVAL_S if screen.activity.is_moving else math.inf):
                for _ in range(_ITEMS_PER_PAINT):
                    if (item := await port.receive()) is None:
                        is_open = False
                        break
                    is_live = port.seq > self._recap.opened_seq
                    if is_live or not isinstance(item, Record):
                        screen.show(item)
                    elif earlier := selection.shown(item):
                        screen.show(earlier, alerts=False)
                    match item:
                        case Record(event=CommandIssued(command, name)) if is_live:
                            if name in SHELL_COMMANDS:
                                echo = screen.leave_to_relay(command)
                    if port.caught_up:
                        break
            await terminal.paint(*screen.frame(time.time(), last=not is_open))
            if echo:
                port.flash(echo)

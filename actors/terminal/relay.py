"""Runs a child on a pty, with the user's keys going in and its output going to the screen."""

from collections import deque
from contextlib import closing, suppress

import trio

from actors.terminal.device import Terminal
from actors.terminal.pty import Pty
from actors.terminal.pty_command import PtyCommand
from actors.terminal.spinner import spinner_frame
from actors.terminal.text import Segment, clip, plain, width
from actors.terminal.tracker import ScreenTracker
from actors.world.process import supervised
from actors.world.streams import read_some, write_all, write_patiently
from events.units import format_duration

_MONITOR_INTERVAL_S = 1
_SILENCE_WARNING_S = 120
_ERASE_ROW = b"\r\x1b[K"
_CTRL_C = b"\x03"
_INSISTENT_PRESSES, _INSISTENT_WITHIN_S = 3, 2
_LAST_READS = 8
"""Enough to empty any pty, yet finite when a daemon goes on writing to it."""


class Relay:
    def __init__(self, terminal: Terminal, command: PtyCommand, *, ascii: bool) -> None:
        self._terminal, self._command, self._ascii = terminal, command, ascii
        self._pty: Pty | None = None
        self._screen = ScreenTracker()
        self._started = self._last_output = trio.current_time()
        self._shows_monitor = False
        self._is_over = False
        self._waiting = trio.CancelScope()

    def resize(self) -> None:
        if self._pty:
            self._pty.resize(self._terminal.size)

    async def run(self) -> int | None:
        """Gives the exit status, or None if the child had to be stopped."""
        terminal, command = self._terminal, self._command
        async with terminal.relayed():
            with closing(Pty(terminal.found_modes, terminal.size)) as pty:
                self._pty = pty
                try:
                    arguments = pty.controlling(command.arguments)
                    child = supervised(arguments, command.folder, command.environment, pty.child_fd)
                    async with child as process:
                        await self._relay(pty, process)
                        status = process.returncode
                    for _ in range(_LAST_READS):
                        await self._show(pty.take_output())
                    terminal.put_back(pty.take_unread_keys())
                    return status
                finally:
                    self._pty = None
                    with suppress(OSError):
                        write_all(terminal.screen_fd, self._erasure() + self._screen.restoration())

    async def _relay(self, pty: Pty, process: trio.Process) -> None:
        """Only the wait is ever cut short, so that no write to the screen is left half done."""

        async def watch_exit() -> None:
            await process.wait()
            self._end()

        async with trio.open_nursery() as nursery:
            nursery.start_soon(watch_exit)
            nursery.start_soon(self._pass_keys, pty)
            while not self._is_over:
                with trio.move_on_after(_MONITOR_INTERVAL_S) as self._waiting:
                    await pty.wait_for_output()
                if output := pty.take_output():
                    await self._show(output)
                elif not pty.is_raw and not self._is_over:
                    await self._show_monitor()
            nursery.cancel_scope.cancel()

    def _end(self) -> None:
        self._is_over = True
        self._waiting.cancel()

    async def _pass_keys(self, pty: Pty) -> None:
        """Forwards keys until the terminal hangs up, or repeated Ctrl+C has not ended the child."""
        presses: deque[float] = deque(maxlen=_INSISTENT_PRESSES)
        while keys := await read_some(self._terminal.keys_fd):
            if not pty.is_raw:
                presses.extend([trio.current_time()] * keys.count(_CTRL_C))
            if len(presses) == presses.maxlen and presses[-1] - presses[0] < _INSISTENT_WITHIN_S:
                break
            await pty.send(keys)
        self._end()

    async def _show(self, output: bytes) -> None:
        if output:
            self._last_output = trio.current_time()
            self._command.on_output(self._screen.feed(output))
            await write_patiently(self._terminal.screen_fd, self._erasure() + output)

    def _erasure(self) -> bytes:
        was_shown, self._shows_monitor = self._shows_monitor, False
        return _ERASE_ROW if was_shown else b""

    async def _show_monitor(self) -> None:
        now, columns = trio.current_time(), self._terminal.size.columns - 1
        elapsed_s, silence_s = int(now - self._started), int(now - self._last_output)
        if not self._screen.is_on_fresh_line:
            # An unfinished line may be a prompt, so only a long silence is worth breaking it for.
            if silence_s < _SILENCE_WARNING_S:
                return
            self._screen.feed(b"\r\n")
            await write_patiently(self._terminal.screen_fd, b"\r\n")
        state = f" running ({format_duration(elapsed_s)})"
        if silence_s >= _SILENCE_WARNING_S:
            state += f" · no output for {format_duration(silence_s)}"
        name = Segment(f"{spinner_frame(elapsed_s, ascii=self._ascii)} {self._command.label}")
        line = clip([*clip([name], columns - width(state)), Segment(state)], columns)
        self._shows_monitor = True
        await write_patiently(self._terminal.screen_fd, _ERASE_ROW + plain(line).encode())

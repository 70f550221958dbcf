"""The user's terminal: its modes, its keys, and a live region under its own scrollback."""

import math
import os
import select
import signal
import termios
import tty
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager, contextmanager, suppress
from typing import TYPE_CHECKING, NamedTuple

import trio

from actors.world.streams import read_some, write_all, write_patiently
from events.text import one_line

if TYPE_CHECKING:
    from actors.terminal.keys.decoder import Stroke

# Bracketed paste, and the two ways in which terminals report Shift+Enter.
_MODES_ON = b"\x1b[?2004h\x1b[>4;1m\x1b[>1u"
_MODES_OFF = b"\x1b[<u\x1b[>4m\x1b[?2004l\x1b[?7h\x1b[?25h"
_PASTE_ON = "\x1b[?2004h"
# Synchronised output, with the cursor hidden while it moves.
_BEGIN, _END = "\x1b[?2026h\x1b[?25l", "\x1b[?25h\x1b[?2026l"
# From the top left corner, tmux takes "erase below" for a clear, and saves the screen to history.
_ERASE_BELOW = "\x1b[K\x1b[C\x1b[J\r"
_PARTING_TIMEOUT_S = 2

Modes = list[int | list[bytes | int]]


def has_terminal(environment: Mapping[str, str]) -> bool:
    return os.isatty(0) and os.isatty(1) and environment.get("TERM") != "dumb"


def alert_sequence(text: str, environment: Mapping[str, str]) -> str:
    """The bell, and OSC 9 for a desktop notification."""
    notification = f"\x1b]9;troupe: {one_line(text, 80)}\a"
    return "\a" + (through_tmux(notification) if "TMUX" in environment else notification)


def through_tmux(sequence: str) -> str:
    """Wraps an escape sequence so that tmux passes it on to the outer terminal."""
    return f"\x1bPtmux;\x1b{sequence}\x1b\\"


class Row(NamedTuple):
    painted: str
    columns: int


class Live(NamedTuple):
    """The rows that are repainted. Each is narrower than the window, and together shorter."""

    rows: Sequence[Row] = ()
    cursor_row: int = 0
    cursor_column: int = 0


class Frame(NamedTuple):
    """The arguments of `Terminal.paint`."""

    finished: Sequence[str]
    live: Live
    controls: str = ""
    """Output that draws nothing, such as the bell."""


class Painter:
    """Turns frames into a terminal's output. It does no I/O, so a recording can use it too."""

    def __init__(self, *, reflows: bool = True) -> None:
        self.live = Live()
        self._reflows = reflows
        self._columns = 0

    def draw(self, frame: Frame, columns: int) -> str:
        """Empty if the screen would stay as it is."""
        (finished, live, controls), previous = frame, self.live
        same = 0
        if not finished and columns == self._columns:
            if live == previous:
                return controls
            limit = min(len(previous.rows), len(live.rows)) - 1
            while same < limit and previous.rows[same] == live.rows[same]:
                same += 1
        parts = [controls, _BEGIN, _move(same - self._cursor_depth(columns), 0), _ERASE_BELOW]
        parts += (f"{line}\r\n" for line in finished)
        # Without wrapping, a terminal that draws some emoji wider than we count adds no row.
        parts += "\x1b[?7l", "\r\n".join(row.painted for row in live.rows[same:]), "\x1b[?7h"
        parts += _move(live.cursor_row - max(len(live.rows) - 1, 0), live.cursor_column), _END
        self.live, self._columns = live, columns
        return "".join(parts)

    def erase(self, columns: int) -> str:
        erase = _move(-self._cursor_depth(columns), 0) + _ERASE_BELOW if self.live.rows else ""
        self.live = Live()
        return erase

    def _cursor_depth(self, columns: int) -> int:
        """How many rows of the screen lie between the live region's top and the cursor."""
        live = self.live
        if not self._reflows or columns >= self._columns:
            return live.cursor_row
        above = sum(max(row.columns - 1, 0) // columns + 1 for row in live.rows[: live.cursor_row])
        row_columns = live.rows[live.cursor_row].columns if live.rows else 0
        return above + max(min(live.cursor_column, row_columns - 1), 0) // columns


class Terminal:
    """One task reads it and another paints it. Both wait while it is lent to a child."""

    def __init__(self, keys_fd: int, screen_fd: int, environment: Mapping[str, str]) -> None:
        from actors.terminal.keys.decoder import Decoder

        self.keys_fd, self.screen_fd = keys_fd, screen_fd
        # Nearly every terminal wraps its lines anew when it narrows; these two cut them.
        is_multiplexed = "TMUX" in environment or "STY" in environment
        cuts = "XTERM_VERSION" in environment or environment.get("TERM") == "linux"
        self._painter = Painter(reflows=is_multiplexed or not cuts)
        self.found_modes = termios.tcgetattr(keys_fd)
        self.was_quiet = False
        """Whether the last `read_keys` ended by a time-out."""
        self._decoder = Decoder(environment.get("TERM", ""))
        self._raw = self._has_read = False
        self._put_back = b""
        self._lock = trio.Lock()
        self._reading = trio.CancelScope()

    @property
    def size(self) -> os.terminal_size:
        with suppress(OSError):
            if all(size := os.get_terminal_size(self.screen_fd)):
                return size
        return os.terminal_size((80, 24))

    @property
    def is_lent(self) -> bool:
        return not self._raw

    @contextmanager
    def taken(self) -> Iterator[None]:
        """Raw keys for the length of the block. However it ends, the terminal is as it was."""
        try:
            self._enter()
            yield
        finally:
            self._leave()

    @asynccontextmanager
    async def lent(self) -> AsyncIterator[None]:
        """Gives the terminal, as it was found, to a child or the shell. Reads and paints wait."""
        async with self._lock:
            self._reading.cancel()
            live = self._painter.live
            self._leave()
            try:
                yield
            finally:
                self._enter()
                self._write(self._painter.draw(Frame((), live), self.size.columns).encode())

    @asynccontextmanager
    async def relayed(self) -> AsyncIterator[None]:
        """Lends the terminal in raw mode, for a child whose own pty does the line editing."""
        async with self.lent():
            with suppress(termios.error):
                tty.setraw(self.keys_fd, termios.TCSANOW)
            self._write(b"\r\x1b[K")  # A terminal may print part of a mode that it does not know.
            yield

    def put_back(self, keys: bytes) -> None:
        """Returns keys that a child or a menu read and did not use. `read` gives them next."""
        self._put_back += keys

    async def suspend(self) -> None:
        async with self.lent():
            handler = signal.signal(signal.SIGTSTP, signal.SIG_DFL)
            os.kill(0, signal.SIGTSTP)  # The whole job, as Ctrl+Z does: `make` may be our parent.
            signal.signal(signal.SIGTSTP, handler)

    async def read(self) -> bytes:
        """Gives the next keys, or nothing once the terminal has hung up."""
        while True:
            if not self._raw:
                async with self._lock:
                    pass
            if self._put_back:
                keys, self._put_back = self._put_back, b""
                return keys
            with trio.CancelScope() as self._reading:
                return await read_some(self.keys_fd)

    async def read_keys(self, deadline: float = math.inf) -> "list[Stroke] | None":
        """Gives the keys of one read, which may be none, or None once the terminal has hung up."""
        if is_first := not self._has_read:
            self._has_read, deadline = True, trio.current_time()
        elif math.isfinite(self._decoder.patience_s):  # It holds the start of a key.
            deadline = trio.current_time() + self._decoder.patience_s
        data = None
        with trio.move_on_at(deadline):
            data = await self.read()
        # On a busy machine the time-out can overtake bytes that came in time.
        if data is None and select.select([self.keys_fd], [], [], 0)[0]:
            data = await self.read()
        self.was_quiet = data is None
        if not data:
            return self._decoder.flush() if self.was_quiet else None
        # During start-up, the terminal still turned Enter into LF.
        return self._decoder.feed(data.replace(b"\n", b"\r") if is_first else data)

    async def paint(self, finished: Sequence[str], live: Live, controls: str = "") -> None:
        """Adds lines to the scrollback, once, and puts a new live region under them."""
        async with self._lock:
            if finished and self._raw:
                controls += _PASTE_ON  # A child may have switched it off.
            output = self._painter.draw(Frame(finished, live, controls), self.size.columns)
            await write_patiently(self.screen_fd, output.encode())

    async def say_parting(self, line: str) -> None:
        """Adds a last line, with a time limit, as signals can no longer end the wait."""
        with trio.move_on_after(_PARTING_TIMEOUT_S):
            await self.paint(["", line], Live())

    async def send(self, sequence: str) -> None:
        """Writes an escape sequence that draws nothing, between two paints."""
        async with self._lock:
            await write_patiently(self.screen_fd, sequence.encode())

    def _enter(self) -> None:
        iflag, oflag, cflag, lflag, ispeed, ospeed, characters = self.found_modes
        iflag &= ~(termios.IXON | termios.ICRNL | termios.INLCR | termios.ISTRIP)
        lflag &= ~(termios.ECHO | termios.ICANON | termios.ISIG | termios.IEXTEN)
        characters = list(characters)
        characters[termios.VMIN], characters[termios.VTIME] = 1, 0
        self._set_modes([iflag, oflag, cflag, lflag, ispeed, ospeed, characters])
        self._raw = True
        self._write(_MODES_ON)

    def _leave(self) -> None:
        self._raw = False
        self._set_modes(self.found_modes)
        self._write(self._painter.erase(self.size.columns).encode() + _MODES_OFF)

    def _set_modes(self, modes: Modes) -> None:
        with suppress(termios.error):  # After a hang-up there is nothing left to set.
            termios.tcsetattr(self.keys_fd, termios.TCSANOW, modes)

    def _write(self, data: bytes) -> None:
        with suppress(OSError):
            write_all(self.screen_fd, data)


def _move(rows: int, column: int) -> str:
    vertical = f"\x1b[{abs(rows)}{'A' if rows < 0 else 'B'}" if rows else ""
    return f"{vertical}\r" + (f"\x1b[{column}C" if column else "")

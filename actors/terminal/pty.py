"""A pseudo-terminal for one child."""

import os
import termios
from collections.abc import Sequence
from contextlib import suppress

import trio

from actors.terminal.device import Modes

_READ_BYTES = 64 * 1024
_LOCAL_FLAGS = 3

# The leader of a session takes the first terminal that it opens for its own. Doing so between
# fork and exec instead could deadlock, as troupe has threads.
_TAKE_TERMINAL = 'exec "$@" <>"$0" >&0 2>&0'


class Pty:
    """The child's end stays open here too, so reading never fails and its modes can be seen."""

    def __init__(self, modes: Modes, size: os.terminal_size) -> None:
        self._ours, self.child_fd = os.openpty()
        os.set_blocking(self._ours, False)
        termios.tcsetattr(self.child_fd, termios.TCSANOW, modes)
        self.resize(size)

    def close(self) -> None:
        os.close(self._ours)
        os.close(self.child_fd)

    def controlling(self, command: Sequence[str]) -> list[str]:
        """The command, made to take this as its controlling terminal."""
        return ["/bin/sh", "-c", _TAKE_TERMINAL, os.ttyname(self.child_fd), *command]

    def resize(self, size: os.terminal_size) -> None:
        with suppress(termios.error):
            termios.tcsetwinsize(self._ours, (size.lines, size.columns))

    @property
    def is_raw(self) -> bool:
        """Whether the child reads single keys, as an editor or a REPL does."""
        return not termios.tcgetattr(self._ours)[_LOCAL_FLAGS] & termios.ICANON

    async def wait_for_output(self) -> None:
        await trio.lowlevel.wait_readable(self._ours)

    def take_output(self) -> bytes:
        return _read_waiting(self._ours)

    async def send(self, keys: bytes) -> None:
        while keys:
            await trio.lowlevel.wait_writable(self._ours)
            with suppress(BlockingIOError):
                keys = keys[os.write(self._ours, keys) :]

    def take_unread_keys(self) -> bytes:
        """Once the child has gone: what was typed, as it was typed, that it never read."""
        with suppress(termios.error):
            modes = termios.tcgetattr(self.child_fd)
            modes[_LOCAL_FLAGS] &= ~termios.ICANON  # Or a line without its Enter is held back.
            termios.tcsetattr(self.child_fd, termios.TCSANOW, modes)
        os.set_blocking(self.child_fd, False)
        return _read_waiting(self.child_fd).replace(b"\n", b"\r").replace(b"\0", b"")


def _read_waiting(fd: int) -> bytes:
    """A pty gives a few kilobytes to each read, so several are joined."""
    data = bytearray()
    with suppress(OSError):
        while len(data) < _READ_BYTES and (more := os.read(fd, _READ_BYTES)):
            data += more
    return bytes(data)

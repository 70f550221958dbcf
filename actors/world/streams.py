"""The standard streams, used so that a slow or closed one never blocks another actor."""

import os
import select
import stat

import trio

_READ_BYTES = 2**16
_POLL_S = 0.1


async def read_some(fd: int) -> bytes:
    """Empty at the end of input. The descriptor stays blocking, as the shell shares it."""
    try:
        if stat.S_ISREG(os.fstat(fd).st_mode):
            await trio.lowlevel.checkpoint()
        else:
            await _wait_readable(fd)
        return os.read(fd, _READ_BYTES)
    except OSError:
        return b""


async def _wait_readable(fd: int) -> None:
    try:
        await trio.lowlevel.wait_readable(fd)
    except OSError:  # epoll refuses /dev/null, and kqueue on macOS refuses /dev/tty too.
        while not (await trio.to_thread.run_sync(select.select, [fd], [], [], _POLL_S))[0]:
            pass


def write_all(fd: int, data: bytes) -> None:
    view = memoryview(data)
    while view:
        try:
            view = view[os.write(fd, view) :]
        except BlockingIOError:
            select.select([], [fd], [])


async def write_patiently(fd: int, data: bytes) -> OSError | None:
    """Waits as long as the reader takes. Gives the error, if the write failed."""
    try:
        if data:
            await trio.to_thread.run_sync(write_all, fd, data, abandon_on_cancel=True)
    except OSError as error:
        return error
    return None

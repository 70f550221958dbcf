import errno
import os

import trio

from actors.world.streams import read_some


async def test_a_device_that_kqueue_refuses_is_still_read_and_can_be_left(monkeypatch):
    async def refuse(fd):
        raise OSError(errno.EINVAL, "as macOS says of /dev/tty")

    monkeypatch.setattr("trio.lowlevel.wait_readable", refuse)
    reader, writer = os.pipe()
    with trio.move_on_after(0.01) as waiting:
        await read_some(reader)
    os.write(writer, b"key")
    assert waiting.cancelled_caught
    assert await read_some(reader) == b"key"
    os.close(reader)
    os.close(writer)

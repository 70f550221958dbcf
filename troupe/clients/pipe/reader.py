"""Reads lines of text from a pipe, a file or a terminal that gives whole lines."""

import codecs

from actors.world.streams import read_some
from events.content import TEXT_LIMIT_BYTES
from store.errors import TroupeError
from store.textfile import NotText, decode


class InputRefused(TroupeError):
    pass


class LineReader:
    """A cancelled read loses nothing: the bytes that it took wait here for the next one."""

    def __init__(self, fd: int) -> None:
        self.fd = fd
        self._buffer = bytearray()
        self._ended = False

    async def read_line(self) -> str | None:
        while b"\n" not in self._buffer and await self.fill():
            pass
        if self._buffer.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            self._buffer = bytearray((await self.read_all()).encode())  # To split it at b"\n".
        if not self._buffer:
            return None
        line, _, self._buffer = self._buffer.partition(b"\n")
        return _decode(line).rstrip("\n")

    async def read_all(self) -> str:
        while await self.fill():
            pass
        return _decode(self._buffer)

    async def fill(self) -> bool:
        """Waits for more input. False means that it has ended."""
        data = b"" if self._ended else await read_some(self.fd)
        self._buffer += data
        self._ended = not data
        if len(self._buffer) > TEXT_LIMIT_BYTES:
            raise InputRefused("The input is over the limit of 16 MB, so it was not sent.")
        return bool(data)


def _decode(data: bytearray) -> str:
    try:
        return decode(bytes(data)).text
    except NotText:
        raise InputRefused("The input is not text, so it was not sent.") from None

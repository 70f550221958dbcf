"""Cuts a response body into events. It works on bytes, as U+2028 is not a line end in JSON.

A splitter's `feed` yields each event's payload, and nothing for a keep-alive. Its `finish` yields
the last event, if the body ended without closing it.
"""

from collections.abc import Iterator

from actors.llm.wire.base import ModelError
from events.regex import regex

EVENT_LIMIT_BYTES = 16 * 2**20
_USUAL_EVENT = regex(rb"(?:event:.{0,99}\n)?data: (\{.{0,9999})")
_IGNORED_SSE_LINES = (b":", b"event:", b"id:", b"retry:")


def _extend(buffer: bytearray, data: bytes) -> None:
    if len(buffer) + len(data) > EVENT_LIMIT_BYTES:
        limit_mb = EVENT_LIMIT_BYTES // 2**20
        message = f"The server sent an event over the {limit_mb} MB limit. Ask for less at once."
        raise ModelError.rejected(message)
    buffer += data


def _take(buffer: bytearray) -> Iterator[bytes]:
    payload = bytes(buffer).strip()
    buffer.clear()
    if payload:
        yield payload


class _Lines:
    """Lines that end in LF, CRLF or CR. Only new bytes are scanned, so the cost is linear."""

    def __init__(self) -> None:
        self.unfinished = bytearray()
        self.after_cr = False

    def feed(self, data: bytes) -> Iterator[bytes]:
        for piece in data.splitlines(keepends=True):
            completes_crlf = self.after_cr and piece == b"\n"
            self.after_cr = piece.endswith(b"\r")
            if completes_crlf:
                continue
            content = piece.rstrip(b"\r\n")
            _extend(self.unfinished, content)
            if len(content) < len(piece):
                line = bytes(self.unfinished)
                self.unfinished.clear()
                yield line


class NdjsonSplitter:
    def __init__(self) -> None:
        self._lines = _Lines()

    def feed(self, data: bytes) -> Iterator[bytes]:
        return (line for line in self._lines.feed(data) if line.strip())

    def finish(self) -> Iterator[bytes]:
        return _take(self._lines.unfinished)


class SseSplitter:
    """A line that is no SSE field counts as data, because some servers send errors bare."""

    def __init__(self) -> None:
        self._lines = _Lines()
        self._event = bytearray()

    def feed(self, data: bytes) -> Iterator[bytes]:
        # Nearly every event is one line of data, which is quicker to take whole than by lines.
        *events, rest = [data] if b"\r" in data else data.split(b"\n\n")
        lines = self._lines
        for event in events:
            is_mid_event = self._event or lines.unfinished or lines.after_cr
            if not is_mid_event and (usual := _USUAL_EVENT.fullmatch(event)):
                yield usual[1].rstrip()
            else:
                yield from self._feed_lines(event + b"\n\n")
        if rest:
            yield from self._feed_lines(rest)

    def finish(self) -> Iterator[bytes]:
        return self._feed_lines(b"\n\n\n")

    def _feed_lines(self, data: bytes) -> Iterator[bytes]:
        for line in self._lines.feed(data):
            if not line:
                yield from _take(self._event)
            elif not line.startswith(_IGNORED_SSE_LINES):
                _extend(self._event, b"\n" + line.removeprefix(b"data:").removeprefix(b" "))

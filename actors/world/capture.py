"""A tool's output: kept in constant memory, then reduced to what is worth reading."""

import codecs
import re
from collections.abc import Callable, Iterator

from events.model import Model
from events.regex import regex

KEPT_BYTES = 4 * 1024 * 1024
"""This much is kept of the output's start, and as much again of its end."""
SENT_LIMIT_BYTES = 16_000
"""The most that the model gets of one tool's or command's output."""
_BLOCK_BYTES = 64 * 1024
"""Output is cleaned in blocks, since cleaning can take thirty times its size in memory."""
_LAST_LINE_WINDOW_BYTES = 8192
"""It holds a whole private key, whose lines are known only by the armour around them."""
_LAST_LINE_CHARACTERS = 200
_SCREEN_COLUMNS = 4096

_MARKER = regex(rb"(\n\[\.\.\. (\d[\d,]{0,18}) bytes left out \.\.\.\]\n)")
_WORD_BYTES = 1025
_FIRST_WORD = regex(rb"\S{0,1024}\s")
_CONTROL = regex(rb"\r|(?<![\r\b])\n")
_BETWEEN_WORDS = regex(rb"[ ,]")
_MOVE = regex(r"[\r\b]|\x1b\[[0-9]{0,4}[A-GK]")
_INVISIBLE = regex(
    r"""
      \x1b (?! \[[0-9]{0,4}[A-GK] )
      (?: \[ [0-?]* [ -/]* [@-~]?             # colours and modes
        | [\]PX^_] [^\x07\x1b\n]* \x07?       # titles, links and other strings
        | [ -/]* [0-~]? )
    | [\x00-\x07\x0b\x0c\x0e-\x1a\x1c-\x1f\x7f-\x9f]+
    """,
    re.VERBOSE,
)


class Capture:
    def __init__(self, kept_bytes: int = KEPT_BYTES) -> None:
        self.size_bytes = 0
        self._kept_bytes = kept_bytes
        self._head = bytearray()
        self._tail = bytearray()
        self._binary = False

    def feed(self, data: bytes) -> None:
        self.size_bytes += len(data)
        self._binary = self._binary or b"\0" in data
        room_bytes = self._kept_bytes - len(self._head)
        self._head += data[:room_bytes]
        self._tail += data[room_bytes:][-self._kept_bytes :]
        del self._tail[: -self._kept_bytes]

    def last_line(self, mask: Callable[[str], str] = str) -> str:
        """The latest line that is not blank, as a terminal would show it."""
        window = _LAST_LINE_WINDOW_BYTES
        recent = (self._head[-window:] + self._tail[-window:])[-window:]
        shown = mask(as_displayed(recent.decode(errors="replace")))
        return shown.rstrip().rpartition("\n")[2][-_LAST_LINE_CHARACTERS:]

    def displayed(self, mask: Callable[[str], str] = str) -> bytearray:
        """What a terminal would finally show of the kept output, masked, as UTF-8."""
        shown = bytearray(f"[binary output, {self.size_bytes:,} bytes]\n".encode() * self._binary)
        line = ""
        for block in self._blocks():
            # The unfinished line goes on in the next block, which may overwrite it.
            finished, newline, line = as_displayed(line + block).rpartition("\n")
            shown += mask(finished + newline).encode()
            if len(line) > _SCREEN_COLUMNS:
                line = mask(line)
                shown += line[:-_SCREEN_COLUMNS].encode()
                line = line[-_SCREEN_COLUMNS:]
        shown += mask(line).encode()
        while shown.endswith(b"\n"):
            del shown[-1]
        return shown

    def _blocks(self) -> Iterator[str]:
        head, tail = self._head, self._tail
        if len(head) + len(tail) == self.size_bytes:
            yield from _decoded_blocks(head + tail)
            return
        # Half a secret would escape its mask, so the cut falls between words.
        end = len(head) - _first_word_bytes(head[-_WORD_BYTES:][::-1])
        start = _first_word_bytes(tail)
        yield from _decoded_blocks(head[:end])
        yield _marker(self.size_bytes - end - len(tail) + start)
        yield from _decoded_blocks(tail[start:])

    def full(self) -> str:
        """The kept output as it came."""
        return "".join(self._blocks())


def _decoded_blocks(data: bytearray) -> Iterator[str]:
    decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
    start = 0
    while start < len(data):
        # A cut before a line's end splits no escape sequence.
        limit = start + _BLOCK_BYTES
        found = _CONTROL.search(data, limit, limit + _BLOCK_BYTES)
        # In an endless line, a cut between words splits no token.
        found = found or _BETWEEN_WORDS.search(data, limit, limit + _BLOCK_BYTES)
        end = found.start() if found else limit
        yield decoder.decode(data[start:end], final=end >= len(data))
        start = end


def _first_word_bytes(data: bytearray) -> int:
    return found.end() if (found := _FIRST_WORD.match(data)) else 0


def sent_limit_bytes(model: Model | None) -> int:
    """At most a quarter of the window, at four bytes a token."""
    return min(SENT_LIMIT_BYTES, model.window_tokens) if model else SENT_LIMIT_BYTES


def head_and_tail(text: str | bytearray, limit_bytes: int, call: str = "") -> str:
    """Cut the middle out, so that the rest and a marker fit. The marker itself is never cut.

    Given the id of the `call` whose result this is, the marker says how to recall the middle.
    """
    data = text.encode(errors="replace") if isinstance(text, str) else text
    if len(data) <= limit_bytes:
        return data.decode()
    half_bytes = max(0, limit_bytes - len(_marker(_uncut_bytes(data), call, limit_bytes))) // 2
    head, tail = data[:half_bytes], data[len(data) - half_bytes :]
    # Whole lines read better, unless they cost most of the room.
    if (end := head.rfind(b"\n")) > half_bytes // 2:
        head = head[:end]
    if 0 <= (start := tail.find(b"\n")) < half_bytes // 2:
        tail = tail[start + 1 :]
    first, last = head.decode(errors="ignore"), tail.decode(errors="ignore")
    middle = memoryview(data)[len(first.encode()) : len(data) - len(last.encode())]
    return first + _marker(_uncut_bytes(middle), call, len(first)) + last


def _uncut_bytes(data: bytes | bytearray | memoryview) -> int:
    """The size of the data, counting the bytes that an earlier cut left out of it."""
    cuts = _MARKER.findall(data)
    return len(data) + sum(int(count.replace(b",", b"")) - len(marker) for marker, count in cuts)


def _marker(left_out_bytes: int, call: str = "", offset: int = 0) -> str:
    way_on = f'; recall(query="{call}+{offset}") reads them' if call else ""
    return f"\n[... {left_out_bytes:,} bytes left out{way_on} ...]\n"


def as_displayed(text: str) -> str:
    """What a terminal would finally show: overwritten text and escape sequences are gone."""
    text = _INVISIBLE.sub("", text.replace("\r\n", "\n"))
    if not _MOVE.search(text):
        return text
    screen, written = _Screen(), 0
    for move in _MOVE.finditer(text):
        screen.write(text[written : move.start()])
        screen.move(move[0])
        written = move.end()
    screen.write(text[written:])
    return screen.text()


class _Screen:
    """Just enough of a terminal for progress bars."""

    _WRAPPED = "\0"
    """Ends a row that goes on in the next. The text itself has lost its NULs by now."""

    def __init__(self) -> None:
        self._rows = [""]
        self._row = 0
        self._column = 0

    def text(self) -> str:
        return "\n".join(self._rows).replace(self._WRAPPED + "\n", "")

    def write(self, text: str) -> None:
        first, *lines = text.split("\n")
        self._overwrite(first)
        rows_below = len(self._rows) - 1 - self._row
        for line in lines[:rows_below]:
            self._row, self._column = self._row + 1, 0
            self._overwrite(line)
        if fresh := lines[rows_below:]:
            self._rows += fresh
            self._row, self._column = len(self._rows) - 1, len(fresh[-1])
        # Without wrapping, every move in one endless line would copy all of it.
        if self._column > _SCREEN_COLUMNS:
            self._rows[self._row] = self._rows[self._row].rstrip(self._WRAPPED) + self._WRAPPED
            self._row, self._column = self._row + 1, 0
            if self._row == len(self._rows):
                self._rows.append("")

    def move(self, sequence: str) -> None:
        action, number = sequence[-1], int(sequence[2:-1] or 0)
        steps = max(number, 1)
        if action in "AF":
            self._row = max(0, self._row - steps)
        elif action in "BE":
            self._row = min(len(self._rows) - 1, self._row + steps)
        elif action in "D\b":
            self._column = max(0, self._column - steps)
        elif action in "CG":
            self._column = self._column + steps if action == "C" else steps - 1
        elif action == "K":
            row, column = self._rows[self._row], self._column
            kept = {0: row[:column], 1: (" " * (column + 1) + row[column + 1 :]).rstrip()}
            self._rows[self._row] = kept.get(number, "")
        if action in "EF\r":
            self._column = 0

    def _overwrite(self, text: str) -> None:
        if text:
            row, end = self._rows[self._row].rstrip(self._WRAPPED), self._column + len(text)
            self._rows[self._row] = row[: self._column].ljust(self._column) + text + row[end:]
            self._column = end

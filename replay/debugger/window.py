"""The debugger on a terminal: the events nearby, a page that scrolls, and a line of keys."""

import math
import os
from collections.abc import Callable, Iterator

from actors.terminal.device import Frame, Live, Row
from actors.terminal.text import Line, Segment, clip, line_width, plain, wrap
from actors.terminal.theme import Theme
from replay.debugger.cursor import NAMES, Cursor
from replay.debugger.pages import summary
from store.errors import UsageError

_COMMANDS = {
    "right": "next",
    ".": "next",
    "left": "back",
    ",": "back",
    "]": "next other",
    "[": "back other",
    "n": "next turn",
    "p": "back turn",
    "r": "next request",
    "R": "back request",
    "home": "goto 1",
    "end": "goto end",
    "c": "cause",
    "u": "return",
    "f": "find",
    "F": "rfind",
    "escape": "show",
    "?": "help",
}
_PROMPTS = {"g": "goto ", "t": "turn ", "/": "find ", "s": "state ", ":": ""}
_KEYS = "←/→ event  n/p turn  c cause  / find  s state  ↑/↓ scroll  ? help  q quit"
_NEARBY_ROWS = 5
_TYPED_CHARS = 200
_FAR_EVENTS = 2000


class DebuggerWindow:
    def __init__(self, cursor: Cursor, size: Callable[[], os.terminal_size], theme: Theme) -> None:
        self.is_done = False
        self._cursor, self._size, self._theme = cursor, size, theme
        self._wrapped: tuple[int, list[Line]] | None = None
        """The width and the page wrapped to it. It is built on paint, so a held key skips pages."""
        self._announced_seq = 0
        self.wait_s = math.inf
        self._top = 0
        self._page_rows = 1
        self._typed: str | None = None
        self._problem = ""

    def elapse(self, elapsed_s: float) -> None:
        """Do nothing: the debugger changes only on a key press."""

    def press(self, key: str) -> None:
        self._problem = ""
        page = self._page_rows
        scrolls = {"down": 1, "j": 1, "up": -1, "k": -1, " ": page, "b": -page}
        if self._typed is not None:
            self._edit(self._typed, key)
        elif key in _COMMANDS:
            self._run(_COMMANDS[key])
        elif key in _PROMPTS:
            self._typed = _PROMPTS[key]
        elif key in scrolls:
            self._top = max(self._top + scrolls[key], 0)
        elif key in ("q", "ctrl+d"):
            self.is_done = True

    def _edit(self, typed: str, key: str) -> None:
        if key in ("enter", "ctrl+j", "escape"):
            self._typed = None
            if key != "escape" and typed.strip():
                self._run(typed.strip())
        elif key == "backspace":
            self._typed = typed[:-1] if typed else None
        elif len(key) == 1 and len(typed) < _TYPED_CHARS:
            self._typed = typed + key

    def _run(self, command: str) -> None:
        if command in ("quit", "q"):
            self.is_done = True
            return
        try:
            self._cursor.run(command)
        except UsageError as error:
            self._problem = str(error)
        else:
            self._wrapped, self._top = None, 0

    def frame(self) -> Frame:
        if self.is_done:
            return Frame((), Live())
        columns, height = max(self._size().columns - 1, 10), max(self._size().lines - 1, 1)
        nearby = list(self._nearby(min(_NEARBY_ROWS, height // 4), columns))
        footer = self._footer(columns)
        self._page_rows = max(height - len(nearby) - len(footer) - 2, 1)
        page = self._page(columns)
        self._top = min(self._top, max(len(page) - self._page_rows, 0))
        shown = page[self._top : self._top + self._page_rows]
        below = len(page) - self._top - len(shown)
        lines = [
            *nearby,
            _ruled(self._cursor.heading(), columns),
            *shown,
            *[[]] * (self._page_rows - len(shown)),
            _ruled([Segment(f"{below:,} more below (Space)", "muted")] if below else [], columns),
            *footer,
        ]
        clipped = [clip(line, columns) for line in lines[-height:]]
        rows = [Row(self._theme.paint(line), line_width(line)) for line in clipped]
        return Frame((), Live(rows, len(rows) - 1, rows[-1].columns))

    def _nearby(self, count: int, columns: int) -> Iterator[Line]:
        records, seq = self._cursor.records, self._cursor.seq
        first = max(min(seq - 1 - count // 2, len(records) - count), 0)
        for record in records[first : first + count]:
            mark, style = ("> ", "user") if record.seq == seq else ("  ", "muted")
            yield [Segment(mark + summary(record, columns), style)]

    def _page(self, columns: int) -> list[Line]:
        seq = self._cursor.seq
        is_far, self._announced_seq = abs(seq - self._announced_seq) > _FAR_EVENTS, seq
        self.wait_s = 0 if is_far else math.inf
        if is_far:  # A long jump is slow, so show a notice for one frame first.
            return [[Segment(f"Bringing the actors to event {seq:,}…", "muted")]]
        if not self._wrapped or self._wrapped[0] != columns:
            rows = []
            for line in self._cursor.page():
                text = plain(line)
                indent = min(len(text) - len(text.lstrip()) + 2, columns // 2)
                rows += wrap(line, columns, rest=[Segment(" " * indent)])
            self._wrapped = columns, rows
        return self._wrapped[1]

    def _footer(self, columns: int) -> list[Line]:
        if self._typed is None:
            line = Segment(self._problem, "warning") if self._problem else Segment(_KEYS, "muted")
            return wrap([line], columns)
        prompt = [Segment(": ", "prompt"), Segment(self._typed[-(columns - 3) :])]
        if not self._typed.startswith("state "):
            return [prompt]
        names = (name for name in NAMES if name.startswith(self._typed.removeprefix("state ")))
        return [*wrap([Segment(" ".join(names), "muted")], columns), prompt]


def _ruled(label: Line, columns: int) -> Line:
    start = [Segment("── ", "muted"), *label, Segment(" ")] if label else []
    return [*start, Segment("─" * (columns - line_width(start)), "muted")]

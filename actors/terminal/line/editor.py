"""The line editor: a pure model of the draft under readline's keys."""

import re
from bisect import bisect_left, bisect_right
from collections import deque
from collections.abc import Callable, Iterable

from msgspec.structs import replace

from actors.terminal.line.buffer import MARK, Buffer, Paste
from actors.terminal.line.history import HistoryBrowser
from actors.terminal.line.layout import grapheme_after, grapheme_before, index_on_next_row
from events.commands import parse_line
from events.regex import regex
from events.screen import DraftChanged

_UNDO_STEPS = 200
_UNDO_CHARS = 64_000_000
_WORD_CHARS = 4096
_WORD = regex(r"[^\w\0]*(?:\0|\w+)?")
_SPACED_WORD = regex(r"\s*(?:\0|[^\s\0]+)?")

Motion = Callable[[str, int], int]


def _line_start(text: str, index: int) -> int:
    return text.rfind("\n", 0, index) + 1


def _line_end(text: str, index: int) -> int:
    end = text.find("\n", index)
    return len(text) if end < 0 else end


def _reach(word: re.Pattern[str], text: str) -> int:
    return found.end() if (found := word.match(text)) else 0


def _word_after(text: str, index: int) -> int:
    end = index + _reach(_WORD, text[index : index + _WORD_CHARS])
    return grapheme_after(text, grapheme_before(text, end)) if end > index else index


def _word_before(text: str, index: int, word: re.Pattern[str] = _WORD) -> int:
    start = index - _reach(word, text[max(index - _WORD_CHARS, 0) : index][::-1])
    return grapheme_before(text, start + 1) if start < index else index


def _table(entries: dict[str, Motion]) -> dict[str, Motion]:
    return {name: motion for names, motion in entries.items() for name in names.split()}


_MOVES = _table(
    {
        "left shift+left ctrl+b": grapheme_before,
        "right shift+right ctrl+f": grapheme_after,
        "home shift+home ctrl+a": _line_start,
        "end shift+end ctrl+e": _line_end,
        "alt+b alt+left ctrl+left": _word_before,
        "alt+f alt+right ctrl+right": _word_after,
        "ctrl+home alt+<": lambda text, index: 0,
        "ctrl+end alt+>": lambda text, index: len(text),
    }
)
_DELETES = _table(
    {"backspace shift+backspace ctrl+h": grapheme_before, "delete ctrl+d": grapheme_after}
)
# At a line's edge, Ctrl+U and Ctrl+K cut the newline, so that repeating them keeps cutting.
_CUTS = _table(
    {
        "ctrl+u": lambda text, index: min(_line_start(text, index), max(index - 1, 0)),
        "ctrl+k": lambda text, index: max(_line_end(text, index), min(index + 1, len(text))),
        "ctrl+w": lambda text, index: _word_before(text, index, _SPACED_WORD),
        "alt+backspace ctrl+backspace alt+ctrl+h": _word_before,
        "alt+d ctrl+delete": _word_after,
    }
)


class Editor:
    def __init__(self, label: str = "you> ", history: Iterable[str] = ()) -> None:
        self.label = label
        self.buffer = Buffer()
        self.history = HistoryBrowser(history)
        self._undo: deque[Buffer] = deque(maxlen=_UNDO_STEPS)
        self._cut = Buffer()
        self._run = ""
        """The kind of the last edit. Consecutive typing is one undo step; consecutive cuts join."""

    def view(self) -> DraftChanged:
        return self.buffer.view(self.label)

    def change(self, buffer: Buffer, run: str = "") -> None:
        is_edit = (buffer.text, buffer.pastes) != (self.buffer.text, self.buffer.pastes)
        if is_edit and not (run == self._run == "typing"):
            self._undo.append(self.buffer)
            while sum(len(step.text) for step in self._undo) > _UNDO_CHARS:
                self._undo.popleft()
        self.buffer, self._run = buffer, run

    def insert(self, piece: Buffer, run: str = "") -> None:
        self.change(self.buffer.splice(self.buffer.cursor, self.buffer.cursor, piece), run)

    def type(self, text: str) -> None:
        if text.isspace():
            self._run = ""
        self.insert(Buffer.of_text(text), "typing")

    def put_inert(self, start: int, end: int, pasted: str) -> None:
        """Replace a range with pasted text, escaped if it would turn the line into a command."""
        starts_line = parse_line(f"{self.buffer.text[:start]}.").text.strip() == "."
        is_command = starts_line and re.match(r"\s*[/!]", pasted)
        self.change(
            self.buffer.splice(start, end, Buffer.of_text("\\" * bool(is_command) + pasted))
        )

    def learn(self, found: Paste) -> None:
        """Fills in a paste of which only the id was known."""
        pastes = tuple(found if paste.id == found.id else paste for paste in self.buffer.pastes)
        self.buffer = replace(self.buffer, pastes=pastes)

    def take(self) -> Buffer:
        taken, self.buffer = self.buffer, Buffer()
        self._undo.clear()
        self._run = ""
        self.history.add(taken.line())
        return taken

    def press(self, key: str, columns: int) -> None:
        """Apply an editing key. Unknown keys are ignored."""
        buffer = self.buffer
        text, cursor = buffer.text, buffer.cursor
        if key in _MOVES:
            self.change(buffer.at(_MOVES[key](text, cursor)))
        elif key in _DELETES:
            start, end = sorted((cursor, _DELETES[key](text, cursor)))
            self.change(buffer.splice(start, end))
        elif key in _CUTS:
            self._cut_to(_CUTS[key](text, cursor))
        elif key in ("up", "ctrl+p", "down", "ctrl+n"):
            self._move_by_row(-1 if key in ("up", "ctrl+p") else 1, columns)
        elif key in ("ctrl+j", "alt+enter", "shift+enter", "ctrl+enter", "alt+ctrl+j"):
            self.type("\n")
        elif key in ("ctrl+_", "ctrl+-", "ctrl+/") and self._undo:
            self.buffer, self._run = self._undo.pop(), ""
        elif key == "ctrl+y":
            self.insert(self._cut)
        elif key == "ctrl+t":
            self._transpose()
        elif key == "ctrl+o":
            self._open_paste()

    def continue_line(self) -> bool:
        """If a backslash precedes the cursor, replace it with a newline and return True."""
        cursor = self.buffer.cursor
        if is_continued := self.buffer.text.endswith("\\", 0, cursor):
            self.change(self.buffer.splice(cursor - 1, cursor, Buffer("\n")))
        return is_continued

    def nearest_paste(self) -> int | None:
        """The index of the paste before the cursor, or else of the first after it."""
        text = self.buffer.text
        if not self.buffer.pastes:
            return None
        before = text.rfind(MARK, 0, self.buffer.cursor + 1)
        return before if before >= 0 else text.index(MARK)

    def _open_paste(self) -> None:
        if (index := self.nearest_paste()) is not None:
            paste = self.buffer.pastes[self.buffer.pastes_before(index)]
            self.put_inert(index, index + 1, paste.text or paste.shown)

    def _cut_to(self, index: int) -> None:
        start, end = sorted((self.buffer.cursor, index))
        if start < end:
            kept = self._cut if self._run == "cutting" else Buffer()
            place = 0 if index == start else len(kept.text)
            self._cut = kept.splice(place, place, self.buffer.between(start, end))
            self.change(self.buffer.splice(start, end), "cutting")

    def _transpose(self) -> None:
        buffer, text = self.buffer, self.buffer.text
        at_end = buffer.cursor == _line_end(text, buffer.cursor)
        middle = grapheme_before(text, buffer.cursor) if at_end else buffer.cursor
        start, end = grapheme_before(text, middle), grapheme_after(text, middle)
        swapped = buffer.between(middle, end), buffer.between(start, middle)
        if start < middle:
            self.change(buffer.splice(start, end, *swapped))

    def _move_by_row(self, step: int, columns: int) -> None:
        shown = index_on_next_row(self.view(), columns, step)
        if shown is None:
            self.change(self.history.step(self.buffer, step))
            return
        # A position inside a paste moves to the paste's edge in the direction of travel.
        places, key = range(len(self.buffer.text) + 1), self.buffer.shown_index
        if step < 0:
            self.change(self.buffer.at(bisect_right(places, shown, key=key) - 1))
        else:
            self.change(self.buffer.at(bisect_left(places, shown, key=key)))

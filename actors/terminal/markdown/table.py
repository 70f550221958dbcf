"""Tables: a grid where one fits, and otherwise one record for each row."""

import re
from itertools import zip_longest

from actors.terminal.markdown.glyphs import Glyphs
from actors.terminal.markdown.inline import inline
from actors.terminal.text import Line, Segment, expand_tabs, line_width, plain, wrap

SAMPLE_ROWS = 20
"""How many rows are held back to choose the column widths. Later rows are shown as they arrive."""

_SEPARATOR_COLUMNS = 3
_NARROWEST_WRAPPED_COLUMNS = 12
_SLACK_COLUMNS = 6
_CELL = re.compile(r"((?:\\.|`[^`|]*`|`[^`\s|][^`]*(?<![\s|])`|[^|])*+)\|?")
_ALIGNMENT = re.compile(r"(:?)-+(:?)")
_SIDES = {("", ":"): ">", (":", ":"): "^"}

Cell = list[Line]
TableRow = list[Cell]


def split_cells(text: str) -> list[str]:
    """A pipe that is escaped, or inside code, does not end a cell."""
    text = text.strip().removeprefix("|")
    cells = _CELL.findall(text)[:-1] or [""]
    return [cell.strip().replace("\\|", "|") for cell in cells]


def alignments(text: str) -> str:
    """One of `<^>` for each column, if `text` is the line under a table's header."""
    if "|" not in text or text.strip("|:- \t"):
        return ""
    cells = [_ALIGNMENT.fullmatch(cell) for cell in split_cells(text)]
    sides = "".join(_SIDES.get((cell[1], cell[2]), "<") for cell in cells if cell)
    return sides if len(sides) == len(cells) else ""


class Table:
    def __init__(self, header: str, sides: str, glyphs: Glyphs) -> None:
        self._glyphs = glyphs
        self._sides = sides.ljust(len(split_cells(header)), "<")
        self._header = self._parse(header, "strong")
        self._sample: tuple[TableRow, ...] = ()
        self._is_flowing = False
        self._room = 0
        self._widths: list[int] = []
        """The width of each column. Empty when rows are shown as records instead of a grid."""
        self._rules_between_rows = False

    def add(self, text: str, room: int) -> list[Line]:
        row = self._parse(text, "")
        if self._is_flowing:
            if room != self._room:
                self._lay_out(room)
            return self._row(row, is_first=False)
        self._sample += (row,)
        self._is_flowing = len(self._sample) == SAMPLE_ROWS
        return self._start(room) if self._is_flowing else []

    def close(self, room: int) -> list[Line]:
        return [] if self._is_flowing else self._start(room)

    def _parse(self, text: str, style: str) -> TableRow:
        """Split and render a row. Surplus cells join the last one, so that no text is lost."""
        cells, count = split_cells(text), len(self._sides)
        cells = [*cells[: count - 1], " | ".join(cells[count - 1 :])]
        cells += [""] * (count - len(cells))
        return [[expand_tabs(line) for line in inline(cell, style)] for cell in cells]

    def _lay_out(self, room: int) -> None:
        columns = list(zip(self._header, *self._sample, strict=True))
        wanted = [max(line_width(line) for cell in each for line in cell) or 1 for each in columns]
        available = room - _SEPARATOR_COLUMNS * (len(wanted) - 1)
        self._room = room
        self._rules_between_rows = sum(wanted) > available or any(
            len(cell) > 1 for column in columns for cell in column
        )
        if self._is_flowing and sum(wanted) < available:
            # Rows that are yet to come may be wider.
            slack = min((available - sum(wanted)) // len(wanted), _SLACK_COLUMNS)
            wanted = [each + slack for each in wanted]
        self._widths = _shared(wanted, available)

    def _start(self, room: int) -> list[Line]:
        self._lay_out(room)
        if self._widths:
            lines = [*self._grid_row(self._header), self._rule()]
        else:
            lines = [] if self._sample else self._record(self._header, [[[]]] * len(self._header))
        for index, row in enumerate(self._sample):
            lines += self._row(row, is_first=index == 0)
        return lines

    def _row(self, row: TableRow, is_first: bool) -> list[Line]:
        lines = self._grid_row(row) if self._widths else self._record(self._header, row)
        return [self._rule(), *lines] if self._rules_between_rows and not is_first else lines

    def _rule(self) -> Line:
        rule, widths = self._glyphs.rule, self._widths or [self._room]
        crossing = rule + self._glyphs.crossing + rule
        return [Segment(crossing.join(rule * each for each in widths), "border")]

    def _grid_row(self, row: TableRow) -> list[Line]:
        cells = [
            [part for line in cell for part in wrap(line, columns)]
            for cell, columns in zip(row, self._widths, strict=True)
        ]
        return [self._grid_line(parts) for parts in zip_longest(*cells)]

    def _grid_line(self, parts: tuple[Line | None, ...]) -> Line:
        line, owed = [], 0
        for index, part in enumerate(parts):
            spare = self._widths[index] - line_width(part or [])
            left = {"<": 0, "^": spare // 2, ">": spare}[self._sides[index]]
            if index:
                line.append(Segment(" " * (owed + 1) + self._glyphs.bar, "border"))
            if part:
                line += [Segment(" " * (left + bool(index))), *part]
            owed = spare - left if part else spare + bool(index)
        return line

    def _record(self, names: TableRow, row: TableRow) -> list[Line]:
        labels = [[segment for line in name for segment in line] for name in names]
        label_columns = max(map(line_width, labels)) + 2
        lines = []
        for label, cell in zip(labels, row, strict=True):
            if label_columns <= self._room // 2:
                first = [*label, Segment(" " * (label_columns - line_width(label)))]
                rest = [Segment(" " * label_columns)]
            else:
                lines += wrap(label, self._room)
                first = rest = [Segment("  " if self._room > 4 else "")]
            for index, line in enumerate(cell):
                if plain(line) or first is not rest:
                    lines += wrap(line, self._room, rest if index else first, rest)
        return lines


def _shared(wanted: list[int], available: int) -> list[int]:
    """Choose column widths: narrow columns in full, wide ones share the rest. Empty if cramped."""
    widths = list(wanted)
    for rank, index in enumerate(sorted(range(len(wanted)), key=wanted.__getitem__)):
        widths[index] = min(wanted[index], available // (len(wanted) - rank))
        if widths[index] < min(wanted[index], _NARROWEST_WRAPPED_COLUMNS):
            return []
        available -= widths[index]
    return widths

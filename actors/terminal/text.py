"""Styled text. Outside text is only ever a segment's content, so it is never parsed as markup."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

TAB_COLUMNS = 8

# Latin, Greek, Cyrillic, punctuation, arrows and box drawing take one cell each, so most text
# needs no tables.
_NOT_ONE_CELL = re.compile(
    "[^ -~\xa0-\xac\xae-\u02ff\u0370-\u0482\u2010-\u2027\u2190-\u21ff\u2500-\u25fc✓✗❯]"
)
_NEVER_STARTS_A_ROW = "、。，．！？：；）」』】》ー"
_CHARACTERS_PER_CELL_LIMIT = 16


class Segment(NamedTuple):
    text: str
    """The text must be printable and hold no newline."""
    style: str = ""
    """Theme roles separated by spaces; later ones win."""


Line = list[Segment]


def plain(line: Sequence[Segment]) -> str:
    return "".join([segment.text for segment in line])


def width(text: str) -> int:
    """The width in terminal cells. A tab counts as one, so expand tabs first where they matter."""
    if _is_one_cell_each(text):
        return len(text)
    from wcwidth import wcswidth

    cells = wcswidth(text)
    return cells if cells >= 0 else sum(abs(wcswidth(character)) for character in text)


def line_width(line: Sequence[Segment]) -> int:
    """The cells that `line` takes when it starts at the left edge."""
    return width(plain(expand_tabs(line)))


def expand_tabs(line: Sequence[Segment]) -> Line:
    if "\t" not in plain(line):
        return list(line)
    expanded, column = [], 0
    for text, style in line:
        parts = []
        for index, part in enumerate(text.split("\t")):
            padding = TAB_COLUMNS - column % TAB_COLUMNS if index else 0
            parts.append(" " * padding + part)
            column += padding + width(part)
        expanded.append(Segment("".join(parts), style))
    return expanded


def clip(line: Sequence[Segment], columns: int, ellipsis: str = "…") -> Line:
    """Cut a line to `columns`, with tabs expanded and an ellipsis where text was cut."""
    line = expand_tabs(line)
    text = plain(line)
    if _fit(text, 0, columns) == len(text):
        return line
    if columns < len(ellipsis):
        return []
    kept = next(_slices(line, [(0, _fit(text, 0, columns - len(ellipsis)))]))
    return [*kept, Segment(ellipsis, (kept or line)[-1].style)] if ellipsis else kept


def wrap(
    line: Sequence[Segment],
    columns: int,
    first: Sequence[Segment] = (),
    rest: Sequence[Segment] = (),
) -> list[Line]:
    """Wrap a line into rows of at most `columns`, prefix included. Spaces at a break are dropped.

    A row always takes one character, even where its prefix leaves no room for it.
    """
    line = expand_tabs(line)
    text = plain(line)
    first_room = columns - line_width(first) if first else columns
    if _fit(text, 0, first_room) == len(text):
        return [[*first, *line]]
    spans = list(_row_spans(text, first_room, columns - line_width(rest)))
    return [[*(rest if index else first), *row] for index, row in enumerate(_slices(line, spans))]


def cut_into_rows(line: Sequence[Segment], columns: int) -> list[Line]:
    """Unlike `wrap`, it breaks anywhere and drops no space, as code needs."""
    line = expand_tabs(line)
    text = plain(line)
    spans = [(0, max(_fit(text, 0, columns), 1))]
    while (start := spans[-1][1]) < len(text):
        spans.append((start, max(_fit(text, start, columns), start + 1)))
    return list(_slices(line, spans))


def restyle(line: Line, ranges: Sequence[tuple[int, int]], role: str) -> Line:
    """Adds a role to ascending ranges of characters."""
    edges = [0, *(edge for span in ranges for edge in span), len(plain(line))]
    return [
        Segment(text, f"{style} {role}" if index % 2 else style)
        for index, part in enumerate(_slices(line, list(pairwise(edges))))
        for text, style in part
    ]


def _is_one_cell_each(text: str) -> bool:
    return text.isascii() or not _NOT_ONE_CELL.search(text)


def _fit(text: str, start: int, room: int) -> int:
    """The end of the longest run from `start` that fits, never inside a grapheme."""
    room = max(room, 0)
    if _is_one_cell_each(text[start : start + room + 1]):
        return min(start + room, len(text))
    from wcwidth import iter_graphemes

    for grapheme in iter_graphemes(text[start : start + (room + 1) * _CHARACTERS_PER_CELL_LIMIT]):
        room -= width(grapheme)
        if room < 0:
            break
        start += len(grapheme)
    return start


def _row_spans(text: str, room: int, later_room: int) -> Iterator[tuple[int, int]]:
    start = 0
    while start < len(text):
        end = max(_fit(text, start, room), start + 1)
        if end < len(text):
            end = _break_before(text, start, end)
        yield start, start + len(text[start:end].rstrip(" "))
        start, room = end, later_room
        while text.startswith(" ", start):
            start += 1


def _break_before(text: str, start: int, limit: int) -> int:
    """Find the last break at a space or a wide character, or `limit` if one word fills the row."""
    indent = limit - start - len(text[start:limit].lstrip(" "))
    space = text.rfind(" ", start + indent, limit + 1)
    if not _is_one_cell_each(text[max(space, start) : limit + 1]):
        from wcwidth import iter_graphemes_reverse

        end, following = limit, text[limit]
        for grapheme in iter_graphemes_reverse(text[max(space, start) : limit]):
            if 2 in (width(grapheme), width(following)) and following not in _NEVER_STARTS_A_ROW:
                return end
            end, following = end - len(grapheme), grapheme
    return space if space > start else limit


def _slices(line: Line, spans: list[tuple[int, int]]) -> Iterator[Line]:
    """The parts of `line` at ascending character ranges, in one pass."""
    index = offset = 0
    for start, end in spans:
        row = []
        while index < len(line):
            text, style = line[index]
            if part := text[max(start - offset, 0) : max(end - offset, 0)]:
                row.append(Segment(part, style))
            if offset + len(text) > end:
                break
            index, offset = index + 1, offset + len(text)
        yield row

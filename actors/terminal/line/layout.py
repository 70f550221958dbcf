"""Where each character of the draft goes on the screen. Only rows near the cursor are wrapped."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import groupby, islice
from typing import NamedTuple

from actors.terminal.text import Line, Segment
from actors.terminal.text import width as text_width
from events.regex import regex
from events.screen import DraftChanged

# A longer line is wrapped in blocks of this size, so that one key never wraps all of it.
_BLOCK_CHARS = 4096
_GRAPHEME_CHARS = 256
_MENU_ROWS = 8
_HINT_ROWS = 3
_TAB = "    "
_MAY_JOIN = regex("[^\0-\u02ff\u0370-\u0482\u2010-\u2027]")


class _CharRange(NamedTuple):
    start: int
    end: int


def lay_out(draft: DraftChanged, columns: int, max_rows: int) -> tuple[list[Line], int, int]:
    """Return the rows, each narrower than `columns`, and the cursor's row and column."""
    label, width = _fit_label(draft.label, columns)
    indent = " " * _cells(label)
    below = [*_menu(draft, width, min(_MENU_ROWS, max_rows // 2)), *_hint(draft.hint, width)]
    below = below[: max(max_rows - 1, 0)]
    room = max(max_rows - len(below), 1)

    above = list(islice(_rows_upward(draft.text, draft.cursor, width), room))
    under = list(islice(_rows_downward(draft.text, draft.cursor, width), room - 1))
    above = above[: room - min(len(under), room // 2)]
    spans = [*reversed(above), *under][:room]

    rows: list[Line] = []
    for number, span in enumerate(spans):
        is_cut = (number == 0 and span.start > 0) or (
            number == len(spans) - 1 and len(spans) < len(above) + len(under)
        )
        margin = Segment("…".ljust(len(indent))[: len(indent)], "muted") if is_cut else None
        lead = Segment(label, "prompt") if span.start == 0 else margin or Segment(indent)
        rows.append([lead, *_segments(draft, span, width)])
    pointer = Segment("> ".rjust(len(indent))[: len(indent)], "selected")
    rows += ([pointer if line[0].style == "selected" else Segment(indent), *line] for line in below)
    column = min(_cells(draft.text[above[0].start : draft.cursor]), width)
    return rows, len(above) - 1, len(indent) + column


def index_on_next_row(draft: DraftChanged, columns: int, step: int) -> int | None:
    """The text index directly above (-1) or below (1) the cursor, or None if there is no row."""
    text, (_, width) = draft.text, _fit_label(draft.label, columns)
    upward = _rows_upward(text, draft.cursor, width)
    column = _cells(text[next(upward).start : draft.cursor])
    row = next(upward if step < 0 else _rows_downward(text, draft.cursor, width), None)
    if row is None:
        return None
    index = row.start
    for grapheme in graphemes(text[row.start : row.end]):
        column -= _glyph(grapheme)[1]
        if column < 0:
            return index
        index += len(grapheme)
    # The end of a wrapped row is the start of the next.
    return index if text[index : index + 1] in ("", "\n") else grapheme_before(text, index)


def graphemes(text: str) -> Iterable[str]:
    if not _MAY_JOIN.search(text):
        return text
    from wcwidth import iter_graphemes  # Slow to import, and most drafts never need it.

    return iter_graphemes(text)


def grapheme_before(text: str, index: int) -> int:
    near = text[max(index - _GRAPHEME_CHARS, 0) : index]
    return index - len(list(graphemes(near))[-1]) if near else index


def grapheme_after(text: str, index: int) -> int:
    return index + len(next(iter(graphemes(text[index : index + _GRAPHEME_CHARS])), ""))


@lru_cache(maxsize=4096)
def _glyph(grapheme: str) -> tuple[str, int]:
    """Return the text that draws a grapheme, and its width in cells."""
    if grapheme.isascii():
        if grapheme == "\t":
            return _TAB, len(_TAB)
        return (grapheme, 1) if grapheme.isprintable() else ("^" + chr(ord(grapheme[0]) ^ 64), 2)
    cells = 0 if "\x80" <= grapheme < "\xa0" else text_width(grapheme)
    return (grapheme, cells) if cells > 0 else ("\ufffd", 1)


def _cells(text: str) -> int:
    return sum(_glyph(grapheme)[1] for grapheme in graphemes(text))


def _clip(text: str, width: int) -> str:
    glyphs: list[str] = []
    for grapheme in graphemes(text[:_BLOCK_CHARS]):
        glyph, cells = _glyph(grapheme)
        if (width := width - cells) < 0:
            return "".join(glyphs[:-1]) + "…" if glyphs else ""
        glyphs.append(glyph)
    return "".join(glyphs)


def _fit_label(label: str, columns: int) -> tuple[str, int]:
    """Return the label clipped to fit, and the number of cells left for text."""
    label = _clip(label, columns * 2 // 3 - 1)
    return label, max(columns - 1 - _cells(label), 0)


def _block(text: str, index: int) -> _CharRange:
    start, end = text.rfind("\n", 0, index) + 1, text.find("\n", index)
    end = len(text) if end < 0 else end
    first = start
    for cut in range(start + _BLOCK_CHARS, end, _BLOCK_CHARS)[
        max((index - start) // _BLOCK_CHARS - 1, 0) :
    ]:
        boundary = grapheme_before(text, cut + 1)
        if boundary > index:
            return _CharRange(first, boundary)
        first = boundary
    return _CharRange(first, end)


def _wrap(text: str, block: _CharRange, width: int) -> list[_CharRange]:
    rows: list[_CharRange] = []
    start = index = word = block.start
    used = word_used = 0
    for grapheme in graphemes(text[block.start : block.end]):
        cells = _glyph(grapheme)[1]
        if used + cells > width and grapheme != " " and index > start:
            keeps_word = word > start and word_used + cells <= width
            rows.append(_CharRange(start, word if keeps_word else index))
            start, used = rows[-1].end, word_used if keeps_word else 0
        index += len(grapheme)
        used, word_used = used + cells, word_used + cells
        if grapheme == " ":
            word, word_used = index, 0
            if used > width:  # Let the space overflow unseen, so no row starts with it.
                rows.append(_CharRange(start, index))
                start, used = index, 0
    if start < index or text[index : index + 1] in ("", "\n"):
        rows.append(_CharRange(start, index))
    return rows


def _rows_upward(text: str, cursor: int, width: int) -> Iterator[_CharRange]:
    """Yield the cursor's row, then the rows above it."""
    index = cursor
    while index >= 0:
        block = _block(text, index)
        yield from (row for row in reversed(_wrap(text, block, width)) if row.start <= cursor)
        index = block.start - 1


def _rows_downward(text: str, cursor: int, width: int) -> Iterator[_CharRange]:
    """Yield the rows below the cursor's."""
    index = cursor
    while True:
        block = _block(text, index)
        yield from (row for row in _wrap(text, block, width) if row.start > cursor)
        if block.end == len(text):
            return
        index = block.end + (text[block.end] == "\n")


def _segments(draft: DraftChanged, span: _CharRange, width: int) -> Line:
    marked = [(*draft.match, "selected"), *((*paste, "paste") for paste in draft.pastes)]
    glyphs: Line = []
    index = span.start
    for grapheme in graphemes(draft.text[span.start : span.end]):
        glyph, cells = _glyph(grapheme)
        if (width := width - cells) >= 0:
            style = next((style for start, end, style in marked if start <= index < end), "")
            glyphs.append(Segment(glyph, style))
        index += len(grapheme)
    return [
        Segment("".join(glyph.text for glyph in run), style)
        for style, run in groupby(glyphs, key=lambda glyph: glyph.style)
    ]


def _hint(hint: str, width: int) -> list[Line]:
    rows = _wrap(hint, _CharRange(0, len(hint)), width)[:_HINT_ROWS] if hint else []
    texts = (hint[start:end].rstrip() for start, end in rows)
    return [[Segment(_clip(text, width), "muted")] for text in texts if text]


def _menu(draft: DraftChanged, width: int, room: int) -> list[Line]:
    total = len(draft.candidates)
    count = total if total <= room else max(room - 1, 1)
    first = max(min((draft.selected or 0) - count // 2, total - count), 0)
    visible = [(_clip(name, width), about) for name, about in draft.candidates[first:][:count]]
    name_cells = max((_cells(name) for name, _ in visible), default=0) + 2
    rows: list[Line] = []
    for number, (name, about) in enumerate(visible, first):
        rows.append([Segment(name, "selected" if number == draft.selected else "")])
        if about := _clip(about, width - name_cells):
            rows[-1].append(Segment(" " * (name_cells - _cells(name)) + about, "muted"))
    if more := total - first - count:
        rows.append([Segment(_clip(f"{more} more", width), "muted")])
    return rows

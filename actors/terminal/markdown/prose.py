"""Paragraphs and headings. The writer's line breaks are kept, as in a chat."""

from actors.terminal.markdown.glyphs import Glyphs
from actors.terminal.markdown.inline import inline
from actors.terminal.markdown.spans import scan
from actors.terminal.text import Line, Segment, line_width, wrap

# How long to wait for emphasis, code or a link to close, before its opener is taken literally.
_OPEN_SPAN_LIMIT_CHARACTERS = 1000


class Paragraph:
    def __init__(self, source: str, style: str, glyphs: Glyphs, heading_level: int = 0) -> None:
        self.source = source
        """The markdown that has not been rendered yet."""
        self.heading_level = heading_level
        self._style = style
        self._glyphs = glyphs
        self._open_row: tuple[Segment, ...] = ()
        """The last row of a long line, which later words may still join."""
        self._has_rows = False

    def is_empty(self) -> bool:
        return not (self.source or self._open_row or self._has_rows)

    def last_line(self) -> str:
        """The last source line, or empty if a part of it has already been rendered."""
        _, newline, line = self.source.rpartition("\n")
        return line if newline or not self._open_row else ""

    def take_last_line(self) -> str:
        self.source, _, line = self.source.rpartition("\n")
        return line

    def add_line(self, text: str, room: int) -> list[Line]:
        if len(self.source) < _OPEN_SPAN_LIMIT_CHARACTERS and scan(self.source).closers:
            self.source += "\n" + text
            return []
        rows = self.close(room)
        self.source = text
        return rows

    def extend(self, text: str, room: int) -> list[Line]:
        """Continues a long line, and renders it up to a place that no markup spans."""
        self.source += text
        cut = scan(self.source).last_break
        if len(self.source) - cut > _OPEN_SPAN_LIMIT_CHARACTERS:
            space = self.source.rfind(" ", cut + 1)
            cut = space if space > 0 else len(self.source)
        if not cut:
            return []
        *rows, last = self._rows(self.source[:cut], room)
        self.source, self._open_row = self.source[cut:], tuple(last)
        return rows

    def close(self, room: int) -> list[Line]:
        source = self.source.rstrip()
        rows = self._rows(source, room) if source or self._open_row else []
        self.source, self._open_row = "", ()
        if self.heading_level == 1 and rows:
            rule = self._glyphs.title_rule * max(map(line_width, rows))
            rows.append([Segment(rule, "heading")])
        return rows

    def _rows(self, source: str, room: int) -> list[Line]:
        style = self._style
        if self.heading_level:
            style = "heading" if self.heading_level <= 2 else "subheading"
        first, *others = inline(source, style)
        self._has_rows = True
        return [row for line in ([*self._open_row, *first], *others) for row in wrap(line, room)]

"""Markdown that arrives in chunks.

The parser never sees the chunks. It sees whole lines, and longer lines in pieces of a fixed size,
so the result cannot depend on how the text was split. A preview finishes a copy of the parser,
whose state is bounded.
"""

import re

from actors.terminal.markdown.blocks import PIECE_CHARACTERS, BlockParser
from actors.terminal.markdown.glyphs import ASCII, UNICODE
from actors.terminal.text import Line, clip

# A sequence's terminator is optional, so that its body can be dropped as it arrives.
_ESCAPE = re.compile(
    r"\x1b(?:\[[ -?]*[@-~]?|[\]PX^_][^\x07\x1b\n]*|[()#]?[0-~]?)|[\x00-\x08\x0b-\x1f\x7f-\x9f]"
)
_UNFINISHED_ESCAPE = re.compile(r"\x1b(?:\[[ -?]*|[\]PX^_][^\x07\x1b\n]*|[()#]?)\Z")


class MarkdownStream:
    def __init__(self, columns: int, ascii: bool = False) -> None:
        self.columns = columns
        """The width may be changed at any time. It does not affect lines already returned."""
        self._glyphs = ASCII if ascii else UNICODE
        self.reset()

    def reset(self) -> None:
        """Discard any unfinished text and start again."""
        self._parser = BlockParser(self._glyphs)
        self._open_escape = ""
        self._partial = ""

    def feed(self, text: str) -> list[Line]:
        """Add a chunk, and return the lines that it completes."""
        text = self._partial + self._without_escapes(text)
        if len(text) <= PIECE_CHARACTERS and "\n" not in text:
            self._partial = text
            return []
        self._parser.columns = self.columns - 1
        *lines, partial = text.split("\n")
        for line in lines:
            self._parser.add(self._add_full_pieces(line), ends_line=True)
        self._partial = self._add_full_pieces(partial)
        return self._parser.take()

    def tail(self, max_rows: int) -> list[Line]:
        """Preview the last rows of the unfinished text, as they would look if it ended here."""
        if max_rows <= 0:
            return []
        self._parser.columns = self.columns - 1
        rows = self._parser.preview(self._partial)[-max_rows:]
        return [clip(row, self.columns - 1, self._glyphs.ellipsis) for row in rows]

    def finish(self) -> list[Line]:
        """Return the remaining lines, and reset the stream."""
        parser, partial = self._parser, self._partial
        self.reset()
        parser.columns = self.columns - 1
        return parser.finish(partial)

    def _add_full_pieces(self, line: str) -> str:
        """Give the parser all but the last piece of a line, and return that piece."""
        start = 0
        while len(line) - start > PIECE_CHARACTERS:
            self._parser.add(line[start : start + PIECE_CHARACTERS], ends_line=False)
            start += PIECE_CHARACTERS
        return line[start:]

    def _without_escapes(self, text: str) -> str:
        text = self._open_escape + text
        if text.isprintable():
            return text
        unfinished = _UNFINISHED_ESCAPE.search(text)
        self._open_escape = unfinished[0][:2] if unfinished else ""
        return _ESCAPE.sub("", text)

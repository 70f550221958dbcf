"""One reply on the screen: its reasoning, then its text, both as streaming markdown."""

from collections.abc import Iterator

from actors.renderer.retries import Retelling
from actors.terminal.text import Line, Segment

_GUTTER_COLUMNS = 2


class Prose:
    """A block of streaming markdown. Reasoning is muted, under a header and behind a gutter."""

    def __init__(self, columns: int, *, ascii: bool, is_reasoning: bool) -> None:
        from actors.terminal.markdown.stream import MarkdownStream  # The prompt need not wait.

        self.is_reasoning = is_reasoning
        self.kind = "reasoning" if is_reasoning else "answer"
        self.retelling = Retelling()
        self._ascii = ascii
        self._margin = _GUTTER_COLUMNS if is_reasoning else 0
        self._stream = MarkdownStream(columns - self._margin, ascii)
        self.has_begun = False
        """Whether any line of it is in the scrollback."""

    def resize(self, columns: int) -> None:
        self._stream.columns = columns - self._margin

    def feed(self, text: str) -> Iterator[Line]:
        text, starts_over = self.retelling.add(text)
        if starts_over:
            yield from self._start_over()
        yield from self._finished(self._stream.feed(text))

    def complete(self) -> Iterator[Line]:
        """A retry that only repeated the start of a failed attempt must disown the rest."""
        if self.retelling.complete():
            yield from self._start_over()
            yield from self._finished(self._stream.feed(self.retelling.text))

    def _start_over(self) -> Iterator[Line]:
        self._stream.reset()
        if self.has_begun:
            yield from ([], [Segment("The retry answers afresh:", "muted")], [])

    def finish(self) -> list[Line]:
        return self._finished(self._stream.finish())

    def tail(self, max_rows: int) -> list[Line]:
        return self._dressed(self._stream.tail(max_rows))

    def _finished(self, lines: list[Line]) -> list[Line]:
        lines = self._dressed(lines)
        self.has_begun = self.has_begun or bool(lines)
        return lines

    def _dressed(self, lines: list[Line]) -> list[Line]:
        if not (self.is_reasoning and lines):
            return lines
        gutter = Segment("| " if self._ascii else "│ ", "muted")
        header = [] if self.has_begun else [[Segment("* thinking", "thinking")]]
        return header + [[gutter, *map(_muted, line)] for line in lines]


def _muted(segment: Segment) -> Segment:
    """Inline code keeps its colour, which is all that marks it once its backticks are gone."""
    is_code = "code" in segment.style.split()
    return segment if is_code else Segment(segment.text, f"{segment.style} thinking")

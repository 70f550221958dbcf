"""Block structure, decided a line at a time.

A whole-document parser would have to read an open block again for every chunk. This one never
looks back more than a line. Its blocks hold only immutable values, so a shallow copy is a snapshot.
"""

import re
from copy import copy

from actors.terminal.markdown import containers
from actors.terminal.markdown.code import CodeBlock
from actors.terminal.markdown.containers import RULE, Containers, indent_of
from actors.terminal.markdown.glyphs import Glyphs
from actors.terminal.markdown.prose import Paragraph
from actors.terminal.markdown.spans import healed
from actors.terminal.markdown.table import Table, alignments, split_cells
from actors.terminal.text import Line, Segment, clip, line_width, plain

PIECE_CHARACTERS = 256
_TABLE_ROW_LIMIT_PIECES = 32

_FENCE = re.compile(r"(`{3,}(?=[^`]*$)|~{3,})\s*(\S*)")
_HEADING = re.compile(r"(#{1,6})(?:\s+|$)")
_HEADING_END = re.compile(r"\s#+\s*$")
_UNDERLINE = re.compile(r"(={3,}|-{3,})\s*$")
_ONLY_MARKERS = re.compile(r"[\s>#*_`~=+|:-]*(?:\d{1,9}[.)]? ?|\[[ xX]?\]? ?)?")


class BlockParser:
    def __init__(self, glyphs: Glyphs) -> None:
        self.columns = 0
        self._glyphs = glyphs
        self._containers: Containers = ()
        self._shown = 0
        """How many of the containers have already printed their first row."""
        self._block: Paragraph | CodeBlock | Table | None = None
        self._pieces: list[str] = []
        """The pieces so far of a line that cannot be parsed until it is complete."""
        self._inside_prose_line = False
        self._has_output = self._wants_gap = False
        self._finished: list[Line] = []

    def add(self, piece: str, ends_line: bool) -> None:
        if self._inside_prose_line and isinstance(self._block, Paragraph):
            self._emit(self._block.extend(piece, self._room()))
        else:
            self._pieces.append(piece)
            if not ends_line and self._needs_whole_line():
                return
            line, self._pieces = "".join(self._pieces), []
            self._read(line, is_whole=ends_line)
        self._inside_prose_line = not ends_line

    def take(self) -> list[Line]:
        finished, self._finished = self._finished, []
        return finished

    def finish(self, last_piece: str) -> list[Line]:
        if last_piece:
            self.add(last_piece, ends_line=True)
        self._close_block()
        return self.take()

    def preview(self, last_piece: str) -> list[Line]:
        twin = copy(self)
        twin._block, twin._finished = copy(self._block), []
        twin._pieces = self._pieces[:_TABLE_ROW_LIMIT_PIECES]
        return twin._finish_gracefully(last_piece)

    def _finish_gracefully(self, piece: str) -> list[Line]:
        """Like `finish`, but guesses what half-written markup will become."""
        if self._pieces or self._inside_prose_line or not _ONLY_MARKERS.fullmatch(piece):
            self.add(healed(piece) if isinstance(self._block, Table) else piece, ends_line=True)
        block = self._block
        if isinstance(block, CodeBlock):
            self._emit(block.flush(), with_margin=False)
            return self.take()
        if isinstance(block, Paragraph):
            block.source = healed(block.source)
            if block.last_line().startswith("|"):
                self._start_table(block, "<" * len(split_cells(block.last_line())))
        return self.finish("")

    def _needs_whole_line(self) -> bool:
        start = self._pieces[0]
        if isinstance(self._block, CodeBlock):
            return self._block.holds(*self._within_containers(start))
        if self._block is None and indent_of(self._within_containers(start)[1]) >= 4:
            return True
        return "|" in start and len(self._pieces) < _TABLE_ROW_LIMIT_PIECES

    def _within_containers(self, line: str) -> tuple[bool, str]:
        depth, text = containers.continued(self._containers, line)
        return depth == len(self._containers), text

    def _read(self, line: str, is_whole: bool) -> None:
        if isinstance(self._block, CodeBlock):
            if is_whole and self._continue_code(self._block, line):
                return
            self._close_block()
        depth, text = containers.continued(self._containers, line)
        if is_whole and depth == len(self._containers) and self._continue_block(text):
            return
        outer = self._containers[:depth]
        new, text = containers.opened(outer, text, self._glyphs)
        if new:
            self._enter(outer, new)
        if is_whole and not text.strip():
            self._close_block()
            if new:
                self._emit([[]] if new[-1].is_item else [])
            else:
                self._leave(depth)
                self._wants_gap = True
        else:
            self._read_content(depth + len(new), text, is_whole, is_first=bool(new))

    def _continue_code(self, code: CodeBlock, line: str) -> bool:
        is_contained, text = self._within_containers(line)
        if not code.holds(is_contained, text):
            return False
        if code.is_closed_by(text):
            self._close_block()
        else:
            code.is_verbatim |= not is_contained
            self._emit(code.add(line if code.is_verbatim else text), with_margin=False)
        return True

    def _continue_block(self, text: str) -> bool:
        """Handle a table row, or a line that turns the previous one into a header or a heading."""
        block = self._block
        if isinstance(block, Table) and "|" in text and not _HEADING.match(text):
            self._emit(block.add(text, self._room()))
            return True
        if not isinstance(block, Paragraph) or block.heading_level or not block.last_line():
            return False
        if (sides := alignments(text)) and "|" in block.last_line():
            self._start_table(block, sides)
            return True
        if underline := _UNDERLINE.match(text):
            block.heading_level = 1 if underline[1][0] == "=" else 2
            self._close_block()
            return True
        return False

    def _read_content(self, depth: int, text: str, is_whole: bool, is_first: bool) -> None:
        content, block = text.lstrip(), self._block
        style = "quote" if any(not each.is_item for each in self._containers[:depth]) else ""
        if is_whole and (fence := _FENCE.match(content)):
            self._start_code(depth, CodeBlock(fence[1], fence[2], indent_of(text)), is_first)
        elif is_whole and block is None and indent_of(text) >= 4:
            code = CodeBlock("", "", 4)
            self._start_code(depth, code, is_first)
            self._emit(code.add(text), with_margin=False)
        elif is_whole and RULE.match(content):
            self._start_block(depth, None, is_first)
            self._emit([[Segment(self._glyphs.rule * self._room(), "border")]])
            self._wants_gap = True
        elif heading := _HEADING.match(content):
            title = _HEADING_END.sub("", content[heading.end() :])
            self._start_block(
                depth, Paragraph(title, style, self._glyphs, len(heading[1])), is_first
            )
        elif isinstance(block, Paragraph) and not block.heading_level:
            self._emit(block.add_line(content, self._room()))
        else:
            self._start_block(depth, Paragraph(content, style, self._glyphs), is_first)

    def _start_code(self, depth: int, code: CodeBlock, is_first: bool) -> None:
        self._start_block(depth, code, is_first)
        if is_first:
            self._emit([[]])
        label = [Segment(self._glyphs.code_start, "border")]
        if code.label:
            label.append(Segment(" " + code.label, "label"))
        self._emit([clip(label, self.columns, self._glyphs.ellipsis)], with_margin=False)

    def _start_table(self, prose: Paragraph, sides: str) -> None:
        table = Table(prose.take_last_line(), sides, self._glyphs)
        self._start_block(len(self._containers), table, is_first=prose.is_empty())

    def _start_block(
        self, depth: int, block: Paragraph | CodeBlock | Table | None, is_first: bool
    ) -> None:
        """Start a block. If it is its container's first, the container has chosen the spacing."""
        self._close_block()
        self._leave(depth)
        self._block = block
        self._wants_gap |= not is_first

    def _close_block(self) -> None:
        block, self._block = self._block, None
        if isinstance(block, CodeBlock):
            end = [Segment(self._glyphs.code_end, "border")]
            self._emit([*block.flush(), clip(end, self.columns, "")], with_margin=False)
        elif block:
            self._emit(block.close(self._room()))
        if block and (not isinstance(block, Paragraph) or block.heading_level):
            self._wants_gap = True

    def _enter(self, outer: Containers, new: Containers) -> None:
        """Open new containers. List items keep the source's spacing; anything else gets a gap."""
        self._close_block()
        neighbours = self._containers[max(len(outer) - 1, 0) : len(outer) + 1]
        self._wants_gap |= not (new[0].is_item and any(each.is_item for each in neighbours))
        self._leave(len(outer))
        self._containers += new

    def _leave(self, depth: int) -> None:
        self._containers, self._shown = self._containers[:depth], min(self._shown, depth)

    def _margin(self, shown: int) -> Line:
        """Build a row's margin. The first `shown` containers are already past their first row."""
        margin = [each.rest for each in self._containers[:shown]]
        margin += [each.first for each in self._containers[shown:]]
        # Deep nesting in a narrow window gives up its outer levels to leave room for text.
        while margin and len(plain(margin)) > max(self.columns // 2, self.columns - 20):
            del margin[0]
        return margin

    def _room(self) -> int:
        return max(self.columns - line_width(self._margin(0)), 1)

    def _emit(self, rows: list[Line], with_margin: bool = True) -> None:
        if not rows:
            return
        if self._wants_gap and self._has_output:
            gap = [each.rest for each in self._containers[: self._shown]]
            self._finished.append(_trimmed(clip(gap, self.columns, "")))
        self._has_output, self._wants_gap = True, False
        if not (with_margin and self._containers):
            self._finished += rows
            return
        for row in rows:
            margin = self._margin(self._shown)
            self._finished.append(margin + row if row else _trimmed(margin))
            self._shown = len(self._containers)


def _trimmed(margin: Line) -> Line:
    while margin and margin[-1].text.isspace():
        margin = margin[:-1]
    return [*margin[:-1], Segment(margin[-1].text.rstrip(), margin[-1].style)] if margin else []

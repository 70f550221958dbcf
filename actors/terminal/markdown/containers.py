"""Quotes and list items: the markers that start a source line, and the margin that shows them."""

import re
from typing import NamedTuple

from actors.terminal.markdown.glyphs import Glyphs
from actors.terminal.text import Segment

DEPTH_LIMIT = 12
RULE = re.compile(r"([-*_])(?: *\1){2,} *$")

_QUOTE = re.compile(r" {0,3}> ?")
_ITEM = re.compile(r"( *)([-+*]|\d{1,9}[.)])(?: {1,4}(?=\S)|[ \t]|$)(?:\[([ xX])\] +)?")


class Container(NamedTuple):
    first: Segment
    """The margin of the container's first row. `rest` is the margin of the later rows."""
    rest: Segment
    marker_indent: int = 0
    content_indent: int = 0
    """The column at which a list item's content starts. It is 0 for a quote."""

    @property
    def is_item(self) -> bool:
        return self.content_indent > 0


Containers = tuple[Container, ...]


def indent_of(text: str) -> int:
    return len(text[: len(text) - len(text.lstrip(" \t"))].expandtabs(4))


def dedent(text: str, columns: int) -> str:
    """Removes up to `columns` of indentation, and keeps the tabs after that."""
    index = column = 0
    while column < columns and text.startswith((" ", "\t"), index):
        column += 4 - column % 4 if text[index] == "\t" else 1
        index += 1
    return text[index:]


def continued(containers: Containers, text: str) -> tuple[int, str]:
    """How many of `containers` a line stays in, and the line without their markers."""
    for depth, container in enumerate(containers):
        if container.is_item:
            # Models often nest by two spaces, even under a wider marker such as `1. `.
            if text.strip() and indent_of(text) < container.marker_indent + 2:
                return depth, text
            text = dedent(text, container.content_indent)
        elif quote := _QUOTE.match(text):
            text = text[quote.end() :]
        else:
            return depth, text
    return len(containers), text


def opened(outer: Containers, text: str, glyphs: Glyphs) -> tuple[Containers, str]:
    """The containers that a line starts inside `outer`, and the line without their markers."""
    containers = outer
    while len(containers) < DEPTH_LIMIT and not RULE.match(text.lstrip()):
        if marker := _QUOTE.match(text):
            bar = Segment(glyphs.bar + " ", "border")
            containers += (Container(bar, bar),)
        elif marker := _ITEM.match(text):
            level = sum(container.is_item for container in containers)
            containers += (_item(marker, level, glyphs),)
        else:
            break
        text = text[marker.end() :]
    return containers[len(outer) :], text


def _item(marker: re.Match[str], level: int, glyphs: Glyphs) -> Container:
    indent, symbol, box = marker.groups()
    labels = [symbol] if symbol[0].isdigit() else []
    if box:
        labels.append(glyphs.to_do if box == " " else glyphs.done)
    label = (" ".join(labels) or glyphs.bullets[level % len(glyphs.bullets)]) + " "
    return Container(
        first=Segment(label, "ok" if box in ("x", "X") else "bullet"),
        rest=Segment(" " * len(label)),
        marker_indent=len(indent),
        content_indent=marker.start(3) - 1 if box else marker.end(),
    )

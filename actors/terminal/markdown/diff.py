"""Unified diffs. The `+` and `-` stay, so that colour is never the only sign."""

import re

from actors.terminal.text import Line, Segment
from events.text import printable

_HUNK = re.compile(r"@@ -\d+(?:,(\d+))? \+\d+(?:,(\d+))? @@")
_FILE_HEADERS = ("--- ", "+++ ", "diff ", "index ")
_ROLES = {"+": "added", "-": "removed", "\\": "muted"}


def highlight_diff(diff: str) -> list[Line]:
    """Without file headers. Hunks are counted, as a removed `-- comment` looks like a header."""
    lines = []
    old_left = new_left = 0
    for text in printable(diff).removesuffix("\n").split("\n") if diff else []:
        if hunk := _HUNK.match(text):
            old_left, new_left = int(hunk[1] or 1), int(hunk[2] or 1)
            lines.append([Segment(text, "hunk")])
        elif old_left > 0 or new_left > 0 or not text.startswith(_FILE_HEADERS):
            old_left -= not text.startswith(("+", "\\"))
            new_left -= not text.startswith(("-", "\\"))
            lines.append([Segment(text, _ROLES.get(text[:1], ""))])
    return lines

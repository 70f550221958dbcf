"""Unified diffs in colour. The `+` and `-` stay, so that colour is never the only sign."""

from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import accumulate, groupby

from msgspec import Struct, field

from actors.terminal.markdown.syntax import lex, printable_lines
from actors.terminal.text import Line, Segment, cut_into_rows, plain, restyle
from events.regex import regex

_HUNK = regex(r"@@ -(\d{1,12})(?:,(\d{1,12}))? \+(\d{1,12})(?:,(\d{1,12}))? @@")
_FILE_HEADERS = ("--- ", "+++ ", "diff ", "index ")
_WORD = regex(r"\w+|\s+|.")
_ROLES = {"+": "added", "-": "removed"}
# Beyond these, colour and marks would hold up the screen. The text is shown all the same.
_COLOURED_LINES = 1000
_COMPARED_CHARACTERS = 400
_LEAST_LIKENESS = 0.5
"""The share of the shorter line that must be unchanged, for two lines to count as a pair."""


def highlight_diff(diff: str) -> list[Line]:
    """Without file headers. Hunks are counted, as a removed `-- comment` looks like a header."""
    lines, roles = [], _ROLES | {"\\": "muted"}
    old_left = new_left = 0
    for text in printable_lines(diff):
        if hunk := _HUNK.match(text):
            old_left, new_left = int(hunk[2] or 1), int(hunk[4] or 1)
            lines.append([Segment(text, "hunk")])
        elif old_left > 0 or new_left > 0 or not text.startswith(_FILE_HEADERS):
            old_left -= not text.startswith(("+", "\\"))
            new_left -= not text.startswith(("-", "\\"))
            lines.append([Segment(text, roles.get(text[:1], ""))])
    return lines


class _Row(Struct):
    sign: str
    """`+`, `-`, a space, or `@` for a line that is no part of the file."""
    number: int
    text: str
    code: Line = field(default_factory=list)


class FileDiff:
    """One file's diff, with line numbers, syntax colour and the changed words marked."""

    def __init__(self, diff: str) -> None:
        lines = printable_lines(diff)
        has_headers = diff.startswith("--- ") and lines[1:] and lines[1].startswith("+++ ")
        self.is_new = diff.startswith("--- /dev/null\n")
        self._name = lines[1][4:] if has_headers else ""
        self._rows = list(_numbered(lines[2:] if has_headers else lines))

    def __len__(self) -> int:
        return len(self._rows)

    def lines(self, columns: int, limit: int | None = None) -> Iterator[Line]:
        rows = self._rows[:limit]
        for row in rows:
            row.code = [Segment(row.text, "muted" if row.sign == "@" else "")]
        _colour(rows[:_COLOURED_LINES], f"./{self._name}")
        if not self.is_new:
            for row in rows:
                if role := _ROLES.get(row.sign):
                    row.code = restyle(row.code, [(0, len(row.text))], f"{role}-line")
            _mark_words(rows[:_COLOURED_LINES])
        digits = len(str(max((row.number for row in rows), default=0)))
        for row in rows:
            role = _ROLES.get(row.sign, "")
            band = f"{role}-line" if role and not self.is_new else ""
            number, sign = str(row.number or ""), row.sign.replace("@", " ")
            for part in cut_into_rows(row.code, columns - digits - 5):
                gutter = Segment(f"{number:>{digits}} {sign}", f"{band} {role or 'muted'}")
                yield [Segment("  "), gutter, *part, Segment("", band)]
                number, sign = "", " "


def _numbered(lines: list[str]) -> Iterator[_Row]:
    old = new = 0
    for index, text in enumerate(lines):
        sign = text[:1]
        if hunk := _HUNK.match(text):
            old, new = int(hunk[1]), int(hunk[3])
            if index:
                yield _Row("@", 0, "…")
        elif sign in ("+", "-", " "):
            yield _Row(sign, old if sign == "-" else new, text[1:])
            old, new = old + (sign != "+"), new + (sign != "-")
        else:
            yield _Row("@", 0, text)


def _colour(rows: list[_Row], name: str) -> None:
    """Each side of a hunk is lexed apart, so a string that opens in one cannot colour the other."""
    for _, run in groupby(rows, key=lambda row: row.sign == "@"):
        hunk = list(run)
        for signs in ("- ", "+ "):
            side = [row for row in hunk if row.sign in signs]
            for row, lexed in zip(side, lex([row.text for row in side], name), strict=True):
                row.code = lexed.line


def _mark_words(rows: list[_Row]) -> None:
    """Pairs each removed line with the next added line that resembles it."""
    for _, run in groupby(rows, key=lambda row: row.sign in _ROLES):
        change = list(run)
        added = [row for row in change if row.sign == "+"]
        for removed in (row for row in change if row.sign == "-"):
            for index, candidate in enumerate(added[:3]):
                if _mark_pair(removed, candidate):
                    del added[: index + 1]
                    break


def _mark_pair(removed: _Row, added: _Row) -> bool:
    if max(len(removed.text), len(added.text)) > _COMPARED_CHARACTERS:
        return False
    old, new = (_WORD.findall(plain(row.code)) for row in (removed, added))
    edits = SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    kept = "".join("".join(old[edit[1] : edit[2]]) for edit in edits if edit[0] == "equal")
    if len(kept.strip()) < _LEAST_LIKENESS * min(len(row.text.strip()) for row in (removed, added)):
        return False
    changes = [edit for edit in edits if edit[0] != "equal"]
    sides = (removed, old, [e[1:3] for e in changes]), (added, new, [e[3:] for e in changes])
    for row, words, spans in sides:
        starts = [0, *accumulate(map(len, words))]
        ranges = [(starts[first], starts[end]) for first, end in spans]
        row.code = restyle(row.code, ranges, f"{_ROLES[row.sign]}-word")
    return True

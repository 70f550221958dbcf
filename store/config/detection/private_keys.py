"""The body of a private key in PEM, OpenSSH or PGP armour, a line at a time."""

import re
from collections.abc import Iterable, Iterator

from events.regex import regex
from store.config.detection.finding import Finding

_ARMOUR = regex(r"-{4}[- ](BEGIN|END) [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?[- ]-{4}")
_LARGEST_KEY_CHARACTERS = 32_000
_FULL_LINE_CHARACTERS = 40
_HEADER_LINES = 6
_PIECE = regex(r"(?:[^\n\\]|\\(?!\\*n))+|\\+n|\n")
"""A line, or a line's end. In JSON and in source code that is a backslash and an `n`."""
_LONG_RUN = regex(rf"[A-Za-z0-9+/]{{{_FULL_LINE_CHARACTERS},}}=*")
_SHORT_RUN = regex(
    r"(?:(?<![A-Za-z0-9+/=])|(?<=\\n))[A-Za-z0-9+/=]{4,}(?=(?:\\+r|[\s\"',$]){0,9}$)"
)
_HEADER = regex(r"[A-Za-z]: |^[^A-Za-z]*$|^\S*[-:]\d+[-:]\s*$|^[\s\"'br\\+]*$")
"""What can come before the body: a line such as `Proc-Type: …`, or one that is empty."""


def find_private_keys(text: str) -> Iterator[Finding]:
    """Either line of armour is enough, since `head`, `tail` or a page may have cut the other."""
    if "PRIVATE KEY" not in text:
        return
    marks = list(_ARMOUR.finditer(text))
    for number, mark in enumerate(marks):
        previous = marks[number - 1] if number else None
        spans: Iterable[tuple[int, int]] = ()
        if mark[1] == "BEGIN":
            end = marks[number + 1].start() if number + 1 < len(marks) else len(text)
            spans = _after(text, mark.end(), min(end, mark.end() + _LARGEST_KEY_CHARACTERS))
        elif previous is None or previous[1] == "END":
            start = max(previous.end() if previous else 0, mark.start() - _LARGEST_KEY_CHARACTERS)
            spans = _before(text, start, mark.start())
        yield from (Finding("PRIVATE_KEY", span) for span in spans)


def _lines(text: str, start: int, end: int) -> list[re.Match[str]]:
    pieces = _PIECE.finditer(text, start, end)
    return [piece for piece in pieces if not re.fullmatch(r"\\+n|\n|[\s\"'b+]*", piece[0])]


def _long_runs(text: str, line: re.Match[str]) -> list[tuple[int, int]]:
    """A line may have a prefix, from `grep` or `cat -n`, or several runs, from `echo $KEY`."""
    return [run.span() for run in _LONG_RUN.finditer(text, *line.span())]


def _short_run(text: str, line: re.Match[str]) -> list[tuple[int, int]]:
    run = _SHORT_RUN.search(text, *line.span())
    return [run.span()] if run else []


def _after(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    has_begun = False
    for number, line in enumerate(_lines(text, start, end)):
        if runs := _long_runs(text, line):
            has_begun = True
            yield from runs
            yield from (run for run in _short_run(text, line) if run[0] > runs[-1][1])
        elif has_begun:
            yield from _short_run(text, line)
            return
        elif number >= _HEADER_LINES or not _HEADER.search(line[0]):
            return


def _before(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    lines = _lines(text, start, end)
    if lines and lines[-1].end() == end and not _long_runs(text, lines[-1]):
        lines.pop()  # It is the prefix of the armour's own line.
    if lines and not _long_runs(text, lines[-1]):
        last = lines.pop()
        if not lines or _long_runs(text, lines[-1]):
            yield from _short_run(text, last)
    while lines and (runs := _long_runs(text, lines.pop())):
        yield from runs

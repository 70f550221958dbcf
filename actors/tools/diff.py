"""Unified diffs that stay quick for a small change in a large file."""

import difflib
import re
from collections.abc import Callable, Iterator

from events.regex import regex
from store.textfile import shared_ends

_CONTEXT_LINES = 3
_COMPARED_LINES = 5000
"""difflib is quadratic at worst, so a longer changed stretch is compared more crudely."""
_LINE = regex(r"[^\n]*\n|[^\n]+")
_HUNK = regex(r"^@@ -(\d+)(,\d+)? \+(\d+)")


def unified_diff(
    before: str, after: str, old_label: str, new_label: str, mask: Callable[[str], str] = str
) -> str:
    """The real lines are compared and the masked ones shown, so a changed secret is a change."""
    old, new = _LINE.findall(before), _LINE.findall(after)
    masked = _masked_lines(before, old, mask) | _masked_lines(after, new, mask)
    head, tail = shared_ends(old, new)
    head, tail = max(0, head - _CONTEXT_LINES), max(0, tail - _CONTEXT_LINES)

    def renumbered(hunk: re.Match[str]) -> str:
        return f"@@ -{int(hunk[1]) + head}{hunk[2] or ''} +{int(hunk[3]) + head}"

    lines = _hunks(old[head : len(old) - tail], new[head : len(new) - tail])
    body = "".join(
        _HUNK.sub(renumbered, line)
        if line.endswith("\n")
        else line + "\n\\ No newline at end of file\n"
        for line in (each[0] + masked.get(each[1:], each[1:]) for each in lines)
    )
    return f"--- {old_label}\n+++ {new_label}\n{body}"


def _masked_lines(text: str, lines: list[str], mask: Callable[[str], str]) -> dict[str, str]:
    if (masked := mask(text)) == text:
        return {}
    pairs = zip(lines, _LINE.findall(masked), strict=True)
    return {line: shown for line, shown in pairs if line != shown}


def _hunks(old: list[str], new: list[str]) -> Iterator[str]:
    if min(len(old), len(new)) <= _COMPARED_LINES:
        yield from list(difflib.unified_diff(old, new, n=_CONTEXT_LINES))[2:]
    elif len(old) == len(new):
        for number, (was, now) in enumerate(zip(old, new, strict=True), 1):
            if was != now:
                yield from (f"@@ -{number} +{number} @@\n", f"-{was}", f"+{now}")
    else:
        yield f"@@ -1,{len(old)} +1,{len(new)} @@\n"
        yield from (f"-{line}" for line in old)
        yield from (f"+{line}" for line in new)

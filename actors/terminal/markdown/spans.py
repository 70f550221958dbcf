"""A quick guess at which inline markup is still open, for text that is still arriving."""

import re
from typing import NamedTuple

from events.regex import regex

CJK = "\u3000-\u30ff\u3400-\u9fff\uac00-\ud7af\uff00-\uffef"

# Stars and underscores that belong to code, as in src/**/*.py and __init__.
LITERAL = r"(?<=/)\*+(?=/|\.\w)|__[a-z][a-z0-9_]{0,40}__"
# These may close emphasis, as in **API**s, but never open it, as in 2**n and f(x)*y.
STARS_IN_A_WORD = re.compile(r"(?<=[0-9A-Za-z)])\*+(?=[0-9A-Za-z(])")

_TOKEN = re.compile(rf"(?=[\\`*_~\[\])])(?:\\.|{LITERAL}|(`+|\*+|_+|~~|\[|\]\(?|\)))")
_LAST_SPACE = re.compile(r".*\S(?= )", re.DOTALL)
# A class of so many characters is slow to compile, and most answers never need it.
_LAST_BREAK = regex(rf".*(?:\S(?= )|[{CJK}](?=[{CJK}]))", re.DOTALL)


class Spans(NamedTuple):
    closers: list[str]
    """The marker that would close each open span, the outermost first."""
    last_break: int
    """The index of the last word break that is outside every span, or 0."""
    closed_at: set[int]
    """The index of each marker that is exactly what the innermost span was waiting for."""


def scan(text: str) -> Spans:
    closers: list[str] = []
    closed_at = set()
    last_break = outside_since = 0
    breaks = _LAST_SPACE if text.isascii() else _LAST_BREAK
    for token in _TOKEN.finditer(text):
        if not closers and (found := breaks.match(text, outside_since, token.start())):
            last_break = found.end()
        if token[1]:
            if closers[-1:] == [token[1]]:
                closed_at.add(token.start())
            _apply(token, closers)
        outside_since = token.end()
    if not closers and (found := breaks.match(text, outside_since)):
        last_break = found.end()
    return Spans(closers, last_break, closed_at)


def healed(text: str) -> str:
    """Drop a half-written marker from the end of the text, and close its open spans."""
    text = text.rstrip("*_~`\\ ")
    return text + "".join(closer for closer in reversed(scan(text).closers) if closer != "]")


def _apply(token: re.Match[str], closers: list[str]) -> None:
    marker, innermost = token[1], closers[-1] if closers else ""
    if innermost.startswith("`") or innermost == ")":
        if marker == innermost:
            closers.pop()
    elif marker[0] in "`[":
        closers.append("]" if marker == "[" else marker)
    elif marker[0] == "]":
        if innermost == "]":
            closers[-1:] = [")"] if marker == "](" else []
    elif marker != ")":
        _apply_emphasis(token, closers)


def _apply_emphasis(token: re.Match[str], closers: list[str]) -> None:
    marker = token[1]
    before = token.string[token.start() - 1 : token.start()] or " "
    after = token.string[token.end() : token.end() + 1] or " "
    if marker[0] == "_" and before.isalnum() and after.isalnum():
        return
    if STARS_IN_A_WORD.match(token.string, token.start()) and closers[-1:] != [marker]:
        return
    if not before.isspace() and closers and closers[-1][0] == marker[0]:
        remaining = len(marker)
        while remaining > 0 and closers and closers[-1][0] == marker[0]:
            closer = closers.pop()
            if closer[remaining:]:
                closers.append(closer[remaining:])
            remaining -= len(closer)
    elif not after.isspace() and not (before.isascii() and before.isalnum()):
        closers.append(marker)

"""Finds the `@` names in a text. Whether one names anything is for the caller to find out."""

import re
from bisect import bisect_right
from collections import defaultdict, deque
from collections.abc import Iterator
from typing import Literal, NamedTuple

from events.regex import regex

_NAME_LIMIT_CHARACTERS = 4096
_READINGS_LIMIT = 24

_UNSPACED = "\u3000-\u30ff\u3400-\u9fff\uac00-\ud7af\uff00-\uffef"
"""Scripts in which no space need part a name from the words around it."""
# Patterns with these scripts take milliseconds to compile, so that waits for the first `@`.
_START = (
    rf"(?<!\\)@(?P<paste>paste:[0-9a-f]{{8}})|(?:(?<![\w\\/.@+=%-])|(?<=[{_UNSPACED}]))@(?=[^\s@])"
)
_QUOTED = regex(r""""([^"\n]+)"|'([^'\n]+)'|“([^”\n]+)”|‘([^’\n]+)’""")
_URL = rf"(?i)https?://[^\s<>\"`“”{_UNSPACED}]+"
_AFTER_URL = regex(r"[,;]@|@paste:[0-9a-f]{8}")
_RESOURCE = regex(r"[^:]+:[A-Za-z][\w+.-]*:.")
_WORD = regex(r"(?:\\ |[^\s`])+")
_NAME_END = rf"""[,;:!?)\]}}>("'’”»*…—–{_UNSPACED}]|\.(?![\w/])|\.(?=\.)|#L\d|--|$"""
_LINES = regex(r"(?::|#L)\d+(?:[-:]L?\d+)?")
_FENCE = regex(r"^[ \t>]*(`{3,}(?=[^`\n]*$)|~{3,})(.*)$", re.MULTILINE)
_TICKS_OR_BREAK = regex(r"(`+)|\n[ \t]*\n")


class Reading(NamedTuple):
    """One way to tell the name from the prose after it."""

    name: str
    end: int
    """Past the name, its quotes and its line number."""


class Mention(NamedTuple):
    kind: Literal["paste", "url", "name"]
    start: int
    readings: tuple[Reading, ...]
    """The longest first: `@a.txt).` could be a file's whole name."""


def find_mentions(text: str) -> list[Mention]:
    """In order, and never overlapping. Only a paste counts inside a word or inside code."""
    starts = list(re.compile(_START).finditer(text)) if "@" in text else []
    code_edges = [edge for span in _code_spans(text) for edge in span] if starts else []
    mentions: list[Mention] = []
    for index, found in enumerate(starts, 1):
        start = found.start()
        if mentions and start < mentions[-1].readings[0].end:
            continue
        if found["paste"]:
            mentions.append(Mention("paste", start, (Reading(found["paste"], found.end()),)))
        elif bisect_right(code_edges, start) % 2 == 0:
            following = starts[index].start() if index < len(starts) else len(text)
            if (mention := _mention(text, start, following)).readings:
                mentions.append(mention)
    return mentions


def _mention(text: str, start: int, following: int) -> Mention:
    first, limit = start + 1, start + _NAME_LIMIT_CHARACTERS
    if (quoted := _QUOTED.match(text, first, limit)) and "@paste:" not in quoted[0]:
        name = quoted[0][1:-1]
        kind: Literal["url", "name"] = "url" if re.compile(_URL).match(name) else "name"
        return Mention(kind, start, (Reading(name, _past_lines(text, quoted.end())),))
    if url := re.compile(_URL).match(text, first, limit):
        name = _without_prose(_AFTER_URL.split(url[0])[0])
        return Mention("url", start, (Reading(name, first + len(name)),))
    word = _WORD.match(text, first, min(limit, following))
    cuts = [cut.start() for cut in re.finditer(_NAME_END, word[0]) if cut.start()] if word else []
    readings = [
        Reading(text[first : first + cut].replace("\\ ", " "), _past_lines(text, first + cut))
        for cut in (*cuts[:-1][:_READINGS_LIMIT], *cuts[-1:])
    ]
    return Mention("name", start, tuple(reversed(readings)))


def resource_in(text: str, mention: Mention) -> Reading | None:
    """The mention as `SERVER:URI`, if it has that shape. The server may not exist."""
    longest = mention.readings[0]
    if mention.kind != "name" or not _RESOURCE.match(longest.name):
        return None
    if _QUOTED.match(text, mention.start + 1):
        return longest
    name = _without_prose(text[mention.start + 1 : longest.end].rstrip('"”'))
    return Reading(name, mention.start + 1 + len(name))


def _past_lines(text: str, end: int) -> int:
    lines = _LINES.match(text, end)
    return lines.end() if lines else end


def _without_prose(url: str) -> str:
    while True:
        unopened = url[-1] in ")]" and url.count(url[-1]) > url.count("(["[url[-1] == "]"])
        if not (unopened or url[-1] in ".,;:!?'’*…"):
            return url
        url = url[:-1]


def _code_spans(text: str) -> Iterator[tuple[int, int]]:
    prose_start = 0
    opening: re.Match[str] | None = None
    for fence in _FENCE.finditer(text):
        if opening is None:
            yield from _inline_spans(text, prose_start, fence.start())
            opening = fence
        elif fence[1].startswith(opening[1]) and not fence[2].strip():
            yield opening.start(), fence.end()
            opening, prose_start = None, fence.end()
    if opening:
        yield opening.start(), len(text)
    else:
        yield from _inline_spans(text, prose_start, len(text))


def _inline_spans(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """A run of backticks closes at the next equal run in its paragraph, or else is plain text."""
    runs: list[tuple[tuple[int, str], re.Match[str]]] = []
    alike: defaultdict[tuple[int, str], deque[re.Match[str]]] = defaultdict(deque)
    paragraph = 0
    for run in _TICKS_OR_BREAK.finditer(text, start, end):
        if run[1]:
            runs.append(((paragraph, run[1]), run))
            alike[paragraph, run[1]].append(run)
        else:
            paragraph += 1
    for key, run in runs:
        alike[key].popleft()
        if run.start() >= start and alike[key]:
            start = alike[key][0].end()
            yield run.start(), start

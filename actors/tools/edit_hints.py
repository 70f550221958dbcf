"""What a failed edit shows of its file, so that the next attempt needs no read."""

import difflib
import re
from collections.abc import Iterable

from actors.tools.change import Target
from events.content import repair

_HINT_BYTES = 2500
_LINE_CHARACTERS = 300
_SEARCHED_LINES = 20_000
_NEIGHBOURS = 3
_LEAST_SHARED_WORDS = 3


def nearest(text: str, old: str, target: Target) -> str:
    """A short file whole, or else the passage that the model probably meant."""
    if len(repair(text).encode()) <= _room_bytes(target):
        return whole_or_start(text, target)
    lines, wanted = text.split("\n", _SEARCHED_LINES)[:_SEARCHED_LINES], old.split("\n")
    stripped = [line.strip()[:200] for line in lines]
    anchor = max(wanted, key=lambda line: len(line.strip()))
    close = difflib.get_close_matches(anchor.strip()[:200], set(stripped) - {""}, n=1, cutoff=0.6)
    if not (close := close or _holding_most_words(anchor, stripped)):
        return whole_or_start(text, target)
    start = max(0, stripped.index(close[0]) - wanted.index(anchor))
    first = max(0, start - _NEIGHBOURS)
    passage = _fitted(lines[first : start + len(wanted) + _NEIGHBOURS], target)
    return (
        f"The nearest text is in lines {first + 1}-{first + len(passage)}. Copy from it, or use"
        " read_file for more:\n" + "\n".join(passage)
    )


def _holding_most_words(part: str, lines: list[str]) -> list[str]:
    """A part of a long line is not close to the whole of it, but shares most of its words."""
    words = set(re.findall(r"\w+", part[:200]))

    def shared(line: str) -> int:
        return len(words.intersection(re.findall(r"\w+", line)))

    best = max(lines, key=shared)
    return [best] if shared(best) >= max(len(words) * 2 / 3, _LEAST_SHARED_WORDS) else []


def whole_or_start(text: str, target: Target) -> str:
    """It has no line numbers, so that what the model copies from it matches."""
    if not text:
        return "The file is empty."
    if len(repair(text).encode()) <= _room_bytes(target):
        return f"Copy from the file, which holds:\n{repair(text)}"
    start = _fitted(text.split("\n", _HINT_BYTES), target)
    return f"Use read_file with offset={len(start) + 1} for what follows this:\n" + "\n".join(start)


def around(text: str, numbers: list[int], target: Target) -> str:
    """Each of the numbered lines between its neighbours."""
    lines = text.removesuffix("\n").split("\n")
    near = {n + step for n in numbers for step in (-1, 0, 1) if 0 < n + step <= len(lines)}
    return "\n".join(_fitted((f"{n}\t{lines[n - 1]}" for n in sorted(near)), target))


def _fitted(lines: Iterable[str], target: Target) -> list[str]:
    kept, room_bytes = [], _room_bytes(target)
    for line in lines:
        line = repair(line[:_LINE_CHARACTERS]) + "…" * (len(line) > _LINE_CHARACTERS)
        if (room_bytes := room_bytes - len(line.encode()) - 1) < 0:
            break
        kept.append(line)
    return kept


def _room_bytes(target: Target) -> int:
    return min(_HINT_BYTES, target.page_bytes)

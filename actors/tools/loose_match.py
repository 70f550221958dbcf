"""Finds text that a model quoted loosely, and writes its replacement in the file's own style.

Loosely means with other indentation, other runs of spaces, other blank lines, or look-alike
characters. Every other character must be there, in order.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator
from difflib import SequenceMatcher, get_close_matches
from fractions import Fraction
from itertools import accumulate, pairwise

from actors.world.lookalike import INVISIBLE, plain
from events.regex import regex

Span = tuple[int, int]

_MARKS = f"[\u0300-\u036f\u3099\u309a{INVISIBLE}]*"
_TOKEN = regex(rf"[\s{INVISIBLE}]+|\.\.\.|\w+(?:{_MARKS}\w+)*+{_MARKS}|.{_MARKS}")
_CHARACTER = regex(rf"[\s{INVISIBLE}]+|.{_MARKS}")
_LINE_END = regex(r"[ \t]*\n")
_USUAL_STEP = 4
_MOST_COMPARED_LINES = 50


class UnclearIndentation(Exception):
    """The quoted lines are nested otherwise than the file's, so a new line has no clear depth."""


def loose_matches(text: str, old: str) -> Iterator[Span]:
    """Each span runs from the first visible character of a match to its last."""
    wanted = "\n".join(filter(None, map(_key, old.split("\n"))))
    if not wanted:
        return
    lines = text.split("\n")
    starts = list(accumulate((len(line) + 1 for line in lines), initial=0))
    kept = [(number, key) for number, line in enumerate(lines) if (key := _key(line))]
    keys = "\n".join(key for _, key in kept)
    key_starts = list(accumulate((len(key) + 1 for _, key in kept), initial=0))

    def position(in_keys: int, is_end: bool) -> int | None:
        index = bisect_right(key_starts, in_keys) - 1
        number = kept[index][0]
        column = _column(lines[number], in_keys - key_starts[index], is_end)
        return None if column is None else starts[number] + column

    # White space around the quoted text still says that a word or a line ends there.
    before, after = map(_edge, _spaces_around(old))
    at = -1
    while (at := keys.find(wanted, at + 1)) >= 0:
        stop = at + len(wanted)
        if (before and keys[at - 1 : at] not in before) or (
            after and keys[stop : stop + 1] not in after
        ):
            continue
        start, end = position(at, False), position(stop, True)
        if start is not None and end is not None:
            yield start, end


def restyled(text: str, span: Span, old: str, new: str) -> tuple[Span, str]:
    """What to replace, and with what. Whatever the edit leaves alone keeps the file's bytes."""
    start, end = span
    before = text[text.rfind("\n", 0, start) + 1 : start]
    margin = None if before.strip() else before
    start -= len(margin or "")
    lines = _new_lines(text, text[start:end], margin, old, new)
    if [bool(_key(line)) for line in old.split("\n")] == [bool(line) for line in lines]:
        # It goes line for line, so blank lines that the model left out stay where they are.
        filled = filter(None, lines)
        parts = (next(filled, "") if _key(each) else each for each in text[start:end].split("\n"))
        return (start, end), "\n".join(parts).rstrip(" \t")
    # The line ends that the model quoted around the text go with it, where the file has them.
    lead, trail = (space.count("\n") for space in _spaces_around(old))
    while lead and text[start - 1 : start] == "\n":
        start, lead = start - 1, lead - 1
    while trail and (line_end := _LINE_END.match(text, end)):
        end, trail = line_end.end(), trail - 1
    joined = re.sub(rf"\A\n{{0,{lead}}}|\n{{0,{trail}}}\Z", "", "\n".join(lines))
    return (start, end), joined.rstrip(" \t") if old[-1] in " \t" else joined


def _new_lines(text: str, passage: str, margin: str | None, old: str, new: str) -> list[str]:
    """`margin` is the indentation of the passage's first line, or None if it starts in mid-line."""
    quoted, found = ([line for line in each.split("\n") if _key(line)] for each in (old, passage))
    depths = [(_indent(a), _indent(b)) for a, b in zip(quoted, found, strict=True)]
    # A quotation may begin at the first word of an indented line, and so tell nothing of depth.
    is_bare = margin is None or (bool(margin) and not depths[0][0] and not _is_shifted(depths))
    written = new.split("\n")
    indenter = _Indenter(depths[is_bare:], [*quoted, *written], text)
    lines: list[str] = []
    for line, (index, is_paired) in zip(written, _sources(quoted, written), strict=True):
        if not (body := line.lstrip()):
            lines.append("")
            continue
        if is_paired:
            body = _merged(quoted[index].strip(), found[index].lstrip(), body)
        if is_bare and not any(lines):
            indent = margin or ""
        else:
            indent = indenter.of(_indent(line), depths[index])
        lines.append(indent + _straightened(body, old, passage))
    return lines


def _is_shifted(depths: list[tuple[str, str]]) -> bool:
    """Whether the model took the first line's indentation off the other lines too."""
    margin = depths[0][1]
    for quoted, found in depths[1:]:
        if not quoted or found == margin:
            return not quoted
    return any(
        len(quoted.expandtabs(_USUAL_STEP))
        == len(found.removeprefix(margin).expandtabs(_USUAL_STEP))
        for quoted, found in depths[1:]
    )


class _Indenter:
    """Turns the model's indentation into the file's, from the lines that both have."""

    def __init__(self, depths: list[tuple[str, str]], written: list[str], text: str) -> None:
        self._known = dict(depths)
        ordered = sorted(set(depths), key=lambda pair: len(pair[0]))
        self._is_clear = all(
            len(a) < len(c) and len(b) < len(d) for (a, b), (c, d) in pairwise(ordered)
        )
        self._base = ordered[0] if ordered else ("", "")
        margins = [b for _, b in depths if b] or re.findall(r"(?m)^[ \t]+(?=[^\s*])", text)
        own = [indent for line in written if line.strip() and (indent := _indent(line))]
        self._character, own_character = _usual_character(margins or own), _usual_character(own)
        self._scale = Fraction(1)
        if self._is_clear and len(ordered) > 1:
            (a, b), (c, d) = ordered[:2]
            self._scale = Fraction(len(d) - len(b), len(c) - len(a))
        elif (own_character, self._character) == (" ", "\t"):
            self._scale = Fraction(1, _step(own, *self._base))
        elif (own_character, self._character) == ("\t", " "):
            self._scale = Fraction(_step(margins, *self._base[::-1]))

    def of(self, indent: str, neighbour: tuple[str, str]) -> str:
        if neighbour[0] == indent:
            return neighbour[1]
        if not self._is_clear:
            raise UnclearIndentation
        if indent in self._known:
            return self._known[indent]
        width = len(self._base[1]) + (len(indent) - len(self._base[0])) * self._scale
        if width < 0:
            raise UnclearIndentation
        return self._character * int(width) + " " * int(width % 1 / self._scale)


def _usual_character(indents: list[str]) -> str:
    return "\t" if 2 * sum(indent[0] == "\t" for indent in indents) > len(indents) else " "


def _step(indents: list[str], spaces: str, tabs: str) -> int:
    """How many spaces stand for one tab."""
    if spaces and tabs and not len(spaces) % len(tabs):
        return len(spaces) // len(tabs)
    widths = sorted({0, *map(len, indents)})
    return min((b - a for a, b in pairwise(widths) if b - a > 1), default=_USUAL_STEP)


def _sources(quoted: list[str], new: list[str]) -> list[tuple[int, bool]]:
    """For each new line, the quoted line that it is a version of, or else the one it follows."""
    filled = [number for number, line in enumerate(new) if line.strip()]
    old_keys, new_keys = list(map(_key, quoted)), [_key(new[number]) for number in filled]
    sources = [(0, False)] * len(new)
    for _, first, last, start, end in SequenceMatcher(None, old_keys, new_keys).get_opcodes():
        for step, number in enumerate(filled[start:end]):
            sources[number] = max(min(first + step, last - 1), 0), last - first == end - start
            if last - first != end - start and last - first <= _MOST_COMPARED_LINES:
                for close in get_close_matches(new_keys[start + step], old_keys[first:last], 1):
                    sources[number] = old_keys.index(close, first), True
    return sources


def _merged(quoted: str, found: str, new: str) -> str:
    """The new line, with the file's own characters wherever it is the same as the quoted one."""
    if quoted == new.rstrip():
        return found
    old, real, edited = (_TOKEN.findall(line) for line in (quoted, found.rstrip(), new))
    if old == real or len(old) != len(real):
        return new
    for block in SequenceMatcher(None, old, edited.copy()).get_matching_blocks():
        edited[block.b : block.b + block.size] = real[block.a : block.a + block.size]
    return "".join(edited)


def _straightened(line: str, old: str, found: str) -> str:
    """A model that curled the file's quotes has curled those of its new text too."""
    for curly in ("\u2018\u2019", "\u201c\u201d"):
        if set(curly) & set(old) and not set(curly) & set(found):
            line = re.sub(f"[{curly}]", plain(curly[0]), line)
    return line


def _key(line: str) -> str:
    return " ".join(plain(line).split())


def _indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]


def _spaces_around(text: str) -> tuple[str, str]:
    return _indent(text), text[len(text.rstrip()) :]


def _edge(space: str) -> str:
    return "\n" if "\n" in space else " \n" if space else ""


def _column(line: str, key_column: int, is_end: bool) -> int | None:
    """Where a column of the line's key is in the line. None if it is within a character."""
    passed = 0
    for character in _CHARACTER.finditer(line):
        key = plain(character[0])
        if not key.strip():
            passed += bool(key and passed)
            continue
        if passed == key_column and not is_end:
            return character.start()
        passed += len(key)
        if passed == key_column and is_end:
            return character.end()
    return None

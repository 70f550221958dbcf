"""Finds the lines of one file that match a query, in its text as `read_file` shows it."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import regex  # Unlike re, it takes a time limit and lets the event loop run meanwhile.

from actors.tools import files
from actors.tools.notebook import as_cells
from actors.world.walk import Deadline
from store.config.secrets import Hidden, Secrets, with_masks
from store.textfile import decode_stream

_BLOCK_CHARACTERS = 1024 * 1024
_EXCERPT_CHARACTERS = 200
_MATCH_LIMIT_S = 2
_HUGE_REPEAT = re.compile(r"\{\d{4}")


class Query:
    """Matches as text or as a regular expression: models mean either without saying."""

    def __init__(self, text: str) -> None:
        self.any_case = not any(letter.isupper() for letter in re.sub(r"\\.", "", text))
        flags = regex.MULTILINE | (regex.IGNORECASE if self.any_case else 0)
        self.patterns = [re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", text)]
        self._pattern = regex.compile(self.patterns[0], flags)
        if self.patterns[0] != text and not _HUGE_REPEAT.search(text):  # They are unrolled.
            with suppress(regex.error, RecursionError):
                regex.compile(text)
                self._pattern = regex.compile(f"{self.patterns[0]}|{text}", flags)
                self.patterns.append(text)
        self._before_end = regex.compile(rf"(?:{self._pattern.pattern})(?!\Z)", flags)

    def search(self, text: str, start: int, end: int | None = None) -> "regex.Match[str] | None":
        """Before `end`, which does not count as the end of a line."""
        pattern, stop = (self._pattern, len(text)) if end is None else (self._before_end, end + 1)
        return pattern.search(text, start, stop, concurrent=True, timeout=_MATCH_LIMIT_S)


def search_file(
    path: str, label: str, query: Query, context_lines: int, secrets: Secrets, deadline: Deadline
) -> Iterator[str]:
    """Each matching line as `label:number: text`, with its neighbours as `label-number- text`."""
    number = 1
    for block in _blocks(path):
        deadline.check()
        # Masked first, or matches would give a secret away a letter at a time.
        hidden = secrets.find(block, path)
        masked = with_masks(block, hidden)
        if _matches_in_the_clear(masked, hidden, query):
            found = dict(_search_block(masked, query))
            lines = masked.removesuffix("\n").split("\n") if context_lines else []
            following = 0
            for index, excerpt in found.items():
                near = range(max(following, index - context_lines), index + context_lines + 1)
                shown = []
                for each in near:
                    if each == index:
                        shown.append(f"{label}:{number + each}: {excerpt}")
                    elif each in found or each >= len(lines):
                        break
                    else:
                        shown.append(f"{label}-{number + each}- {_excerpt(lines[each], 0)}")
                    following = each + 1
                yield "\n".join(shown)
        number += block.count("\n")


def _blocks(path: str) -> Iterator[str]:
    with files.open_regular(Path(path)) as file:
        stream = decode_stream(file)
        if path.endswith(".ipynb"):
            text = stream.read(files.EDITABLE_BYTES)
            yield as_cells(path, text) or text
        while block := stream.read(_BLOCK_CHARACTERS) + stream.readline(_BLOCK_CHARACTERS):
            yield block


def _matches_in_the_clear(masked: str, hidden: list[Hidden], query: Query) -> bool:
    """Whether some match touches no mask.

    ripgrep picks files by their real bytes. If a match on a mask were enough, the query
    `masked|KEY=a` would find the file only when the key starts with an `a`.
    """
    start = growth = 0
    for each in hidden:
        if query.search(masked, start, each.start + growth):
            return True
        growth += len(each.mask) - (each.end - each.start)
        start = each.end + growth
    return bool(query.search(masked, start))


def _search_block(block: str, query: Query) -> Iterator[tuple[int, str]]:
    position = index = 0
    while position < len(block) and (match := query.search(block, position)):
        if match.start() == len(block) and block.endswith("\n"):
            return
        start = block.rfind("\n", 0, match.start()) + 1
        end = block.find("\n", match.start())
        end = len(block) if end < 0 else end
        index += block.count("\n", position, start)
        yield index, _excerpt(block[start:end], match.start() - start)
        position, index = end + 1, index + 1


def _excerpt(line: str, column: int) -> str:
    left = max(0, min(column - _EXCERPT_CHARACTERS // 4, len(line) - _EXCERPT_CHARACTERS))
    right = left + _EXCERPT_CHARACTERS
    return "…" * (left > 0) + line[left:right] + "…" * (right < len(line))

"""Browsing the prompt history, line by line or by incremental search."""

import re
from collections.abc import Iterable, Sequence
from itertools import groupby

from actors.terminal.line.buffer import Buffer
from actors.terminal.line.layout import grapheme_before
from events.screen import DraftChanged
from events.text import one_line
from store.history import MOST_ENTRIES

_SHOWN_QUERY_CHARS = 40


class HistoryBrowser:
    def __init__(self, lines: Iterable[str]) -> None:
        self.lines = [line for line, _ in groupby(lines)]
        self.position = len(self.lines)
        """The index of the line being shown. `len(lines)` means the new draft."""
        self._left: dict[int, Buffer] = {}
        """The buffer at each position that the user moved away from, so that edits are kept."""

    def add(self, line: str) -> None:
        if self.lines[-1:] != [line]:
            self.lines.append(line)
            del self.lines[:-MOST_ENTRIES]
        self.position = len(self.lines)
        self._left.clear()

    def step(self, current: Buffer, step: int) -> Buffer:
        position = self.position + step
        return self.go(current, position) if 0 <= position <= len(self.lines) else current

    def go(self, current: Buffer, position: int) -> Buffer:
        self._left[self.position], self.position = current, position
        return self._left.get(position) or Buffer.of_line(self.lines[position])

    def leave(self, current: Buffer, position: int) -> Buffer:
        """Like `go`, but return the line as it was submitted, without any later edits."""
        self.go(current, position)
        return Buffer.of_line(self.lines[position])


class Search:
    """An incremental history search. It ignores case unless the query has a capital letter."""

    def __init__(self, lines: Sequence[str], start: int, step: int, last_query: str) -> None:
        self.query = ""
        self.found: int | None = None
        self._lines, self._start, self._step, self._last_query = lines, start, step, last_query
        self._failed = False

    def type(self, text: str) -> None:
        self.query += text
        self._seek(self._start if self.found is None else self.found)

    def erase(self) -> None:
        self.query, self.found = self.query[: grapheme_before(self.query, len(self.query))], None
        self._seek(self._start)

    def again(self, step: int) -> None:
        self._step, self.query = step, self.query or self._last_query
        if self.found is None:
            self._seek(self._start)
        else:
            self._seek(self.found + step, other_than=self._lines[self.found])

    @property
    def match(self) -> int | None:
        """The index of the found line, or None if it no longer matches the query."""
        still_matches = self.found is not None and self._pattern().search(self._lines[self.found])
        return self.found if still_matches else None

    def view(self) -> DraftChanged:
        text = "" if self.found is None else self._lines[self.found]
        span = found.span() if (found := self._pattern().search(text)) else (0, 0)
        direction = "older" if self._step < 0 else "newer"
        state = f"no {direction} match" if self._failed else f"search {direction}"
        query = one_line(self.query, _SHOWN_QUERY_CHARS)
        hint = f"{state}: {query} · Enter runs it, Escape goes back"
        return DraftChanged("search> ", text, span[0], hint=hint, match=span)

    def _pattern(self) -> re.Pattern[str]:
        return re.compile(re.escape(self.query), re.I if self.query.islower() else re.NOFLAG)

    def _seek(self, first: int, other_than: str | None = None) -> None:
        pattern, count = self._pattern(), len(self._lines)
        places = range(min(first, count - 1), -1, -1) if self._step < 0 else range(first, count)
        self._failed = bool(self.query)
        for place in places if self.query else ():
            if self._lines[place] != other_than and pattern.search(self._lines[place]):
                self.found, self._failed = place, False
                return

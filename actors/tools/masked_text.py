"""A file's text as the model sees it, and edits to it that keep the bytes behind each mask."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator

from actors.tools.base import ToolError
from store.config.secrets import MASK, Hidden, Secrets, with_masks

Span = tuple[int, int]


class MaskedText:
    def __init__(self, exact: str, path: str, secrets: Secrets) -> None:
        self._exact, self._path, self._secrets = exact, path, secrets
        self._hidden = secrets.find(exact, path)
        self.shown = with_masks(exact, self._hidden)
        self._exact_spans = [(each.start, each.end) for each in self._hidden]
        self._shown_spans: list[Span] = []
        growth = 0
        for start, end, mask in self._hidden:
            self._shown_spans.append((start + growth, start + growth + len(mask)))
            growth += len(mask) - (end - start)

    def matches(self, old: str) -> Iterator[Span]:
        """Spans of the exact text. Overlapping ones count, since they too leave the place in doubt.

        Part of a secret never matches, or guesses would give it away a letter at a time.
        """
        is_found = False
        for start, end in _whole_matches(self.shown, old, self._shown_spans):
            is_found = True
            yield self._exact_position(start), self._exact_position(end)
        if not is_found:  # The model knows a value that it wrote itself.
            yield from _whole_matches(self._exact, old, self._exact_spans)

    def exact_span(self, shown: Span) -> Span | None:
        """None if it starts or ends within a mask."""
        if any(_is_inside(position, self._shown_spans) for position in shown):
            return None
        return self._exact_position(shown[0]), self._exact_position(shown[1])

    def replaced(self, spans: Iterable[Span], new: str) -> str:
        """The exact text, with `new` in the place of each span."""
        parts: list[str | Hidden] = []
        position = 0
        for start, end in spans:
            if start >= position:
                parts += self._parts(position, start)
                parts += self._restored(new, start, end)
                position = end
        parts += self._parts(position, len(self._exact))
        texts = [part if isinstance(part, str) else self._value(part) for part in parts]
        after = "".join(texts)
        if self._hidden:
            self._refuse_to_expose(parts, texts, after)
        return after

    def _value(self, hidden: Hidden) -> str:
        return self._exact[hidden.start : hidden.end]

    def _exact_position(self, shown: int) -> int:
        passed = bisect_right(self._shown_spans, shown, key=lambda span: span[1])
        if not passed:
            return shown
        return self._hidden[passed - 1].end + shown - self._shown_spans[passed - 1][1]

    def _parts(self, start: int, end: int) -> Iterator[str | Hidden]:
        first = bisect_right(self._hidden, start, key=lambda each: each.end)
        for hidden in self._hidden[first : bisect_right(self._hidden, end, key=lambda h: h.end)]:
            yield from (self._exact[start : hidden.start], hidden)
            start = hidden.end
        yield self._exact[start:end]

    def _restored(self, new: str, start: int, end: int) -> Iterator[str | Hidden]:
        """A mask that the replaced text lacks stays as text, for the caller to refuse."""
        parts = list(self._parts(start, end))
        old = "".join(part if isinstance(part, str) else part.mask for part in parts)
        candidates: dict[str, list[tuple[str, Hidden]]] = {}
        position = 0
        for part in parts:
            if isinstance(part, Hidden):
                candidates.setdefault(part.mask, []).append((_line_at(old, position), part))
            position += len(part if isinstance(part, str) else part.mask)
        position = 0
        for mask in MASK.finditer(new):
            if mask[0] in candidates:
                yield new[position : mask.start()]
                yield self._meant(candidates[mask[0]], _line_at(new, mask.start()))
                position = mask.end()
        yield new[position:]

    def _meant(self, candidates: list[tuple[str, Hidden]], line: str) -> Hidden:
        """A variable that is set twice has one mask for two values. Its line tells them apart."""
        for fitting in (candidates, [each for each in candidates if each[0] == line]):
            if len({self._value(hidden) for _, hidden in fitting}) == 1:
                return fitting[0][1]
        raise ToolError(
            f"{candidates[0][1].mask} stands for more than one value in old_string, so nothing was"
            " written. Edit one of those lines at a time."
        )

    def _refuse_to_expose(self, parts: list[str | Hidden], texts: list[str], after: str) -> None:
        """A secret that was known only by its name or armour would show at the next read."""
        alone = self._secrets.without_files()
        was_found = {(start, end) for start, end, _ in alone.find(self._exact, self._path)}
        found = alone.find(after, self._path)
        end = 0
        for part, text in zip(parts, texts, strict=True):
            start, end = end, end + len(text)
            if isinstance(part, Hidden) and (part.start, part.end) in was_found:
                index = bisect_right(found, start, key=lambda each: each.start)
                if not index or found[index - 1].end < end:
                    raise ToolError(
                        f"After this edit, the value behind {part.mask} would no longer be known"
                        " as a secret, so nothing was written. Keep it under a name with KEY,"
                        " TOKEN, SECRET or PASSWORD in it, or ask the user to make the change."
                    )


def _whole_matches(text: str, old: str, unbroken: list[Span]) -> Iterator[Span]:
    start = -1
    while (start := text.find(old, start + 1)) >= 0:
        if not (_is_inside(start, unbroken) or _is_inside(start + len(old), unbroken)):
            yield start, start + len(old)


def _is_inside(position: int, spans: list[Span]) -> bool:
    index = bisect_right(spans, position, key=lambda span: span[1])
    return index < len(spans) and spans[index][0] < position


def _line_at(text: str, position: int) -> str:
    return text[text.rfind("\n", 0, position) + 1 :].partition("\n")[0]

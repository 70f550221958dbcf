"""The draft as an immutable value: text in which each saved paste is a single character."""

import re
from collections.abc import Callable

from msgspec import Struct
from msgspec.structs import replace

from events.regex import regex
from events.screen import DraftChanged
from events.units import counted, format_bytes
from store.textfile import with_lf

MARK = "\0"
"""The placeholder for a saved paste. As a control character, it is a grapheme by itself."""

_SMALL_CHARS, _SMALL_WORDS, _SMALL_LINES = 240, 20, 4
_REFERENCE = regex(r"(?<!\\)@(paste:[0-9a-f]{8})")


def is_ordinary(pasted: str) -> bool:
    """Whether a paste is short enough to insert as editable text instead of being saved."""
    return len(pasted) <= _SMALL_CHARS and "\n" not in pasted.rstrip("\n")


class Paste(Struct, frozen=True):
    id: str
    shown: str
    text: str | None = None
    about: str = ""
    """A hint giving the paste's size, or saying it is missing. Empty until it is looked up."""

    @classmethod
    def of(cls, id: str, text: str | None) -> "Paste":
        if text is None:
            return cls(id, f"@{id}", None, f"@{id} is not in memory; only its name would be sent")
        lines = text.count("\n") + (not text.endswith("\n"))
        is_small = (
            len(text) <= _SMALL_CHARS
            and lines <= _SMALL_LINES
            and len(text.split()) <= _SMALL_WORDS
        )
        size = f"{counted(lines, 'line')}, {format_bytes(len(text.encode()))}"
        return cls(id, text if is_small else f"@{id}", text, f"paste of {size} · Ctrl+O opens it")


class Buffer(Struct, frozen=True):
    text: str = ""
    pastes: tuple[Paste, ...] = ()
    """One paste for each `MARK` in the text, in order."""
    cursor: int = 0

    @classmethod
    def of_text(cls, text: str) -> "Buffer":
        text = with_lf(text).replace(MARK, "␀")
        return cls(text, (), len(text))

    @classmethod
    def of_line(cls, line: str) -> "Buffer":
        """Parse the output of `line`. The pastes have ids only, and must still be looked up."""
        parts = _REFERENCE.split(cls.of_text(line).text)
        text = MARK.join(parts[::2])
        return cls(text, tuple(Paste(id, f"@{id}") for id in parts[1::2]), len(text))

    def at(self, cursor: int) -> "Buffer":
        return replace(self, cursor=cursor)

    def pastes_before(self, index: int) -> int:
        return self.text.count(MARK, 0, index) if self.pastes else 0

    def between(self, start: int, end: int) -> "Buffer":
        pastes = self.pastes[self.pastes_before(start) : self.pastes_before(end)]
        return Buffer(self.text[start:end], pastes, end - start)

    def splice(self, start: int, end: int, *pieces: "Buffer") -> "Buffer":
        """Replaces a range, and leaves the cursor after what is new."""
        parts = (self.between(0, start), *pieces, self.between(end, len(self.text)))
        text = "".join(part.text for part in parts)
        pastes = tuple(paste for part in parts for paste in part.pastes)
        return Buffer(text, pastes, len(text) - len(parts[-1].text))

    def line(self) -> str:
        """The text to submit, with each paste as `@id`, kept apart from any backslash before it."""
        spaced = replace(self, text=self.text.replace("\\" + MARK, "\\ " + MARK))
        return spaced._joined(lambda paste: f"@{paste.id}")

    def expanded(self) -> str:
        return self._joined(lambda paste: paste.text or paste.shown)

    def view(self, label: str) -> DraftChanged:
        ranges: list[tuple[int, int]] = []
        end = 0
        for before, paste in zip(self.text.split(MARK), self.pastes, strict=False):
            start = end + len(before)
            end = start + len(paste.shown)
            ranges.append((start, end))
        text = self._joined(lambda paste: paste.shown)
        return DraftChanged(label, text, self.shown_index(self.cursor), tuple(ranges))

    def shown_index(self, index: int) -> int:
        pastes = self.pastes[: self.pastes_before(index)]
        return index + sum(len(paste.shown) - 1 for paste in pastes)

    def _joined(self, form: Callable[[Paste], str]) -> str:
        forms = map(form, self.pastes)
        return re.sub(MARK, lambda _: next(forms), self.text) if self.pastes else self.text

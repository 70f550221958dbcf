"""What a detector reports, and the tests that tell a real value from a stand-in."""

import re
from collections.abc import Iterator
from hashlib import sha256
from typing import NamedTuple

from events.regex import regex

SHORTEST_CHARACTERS = 8
"""Masking a shorter value wherever it stands would mangle ordinary text."""
_STAND_IN = regex(
    r"example|placeholder|change[-_ ]?(?:me|this)|replace[-_ ]?(?:me|this|with)|redacted"
    r"|(?<![a-z0-9])your[-_ ]|[-_ ]here$|x{5}|\*{3}|\.{3}|…|^<.*>$|\[masked:",
    re.IGNORECASE,
)


class Finding(NamedTuple):
    kind: str
    """A variable's name, or what the value is, such as `GITHUB_TOKEN`."""
    span: tuple[int, int]
    """It never crosses a line's end, so masking keeps the line numbers."""
    is_named: bool = False
    """Whether `kind` is the name of the variable that holds the value."""

    def mask_in(self, text: str) -> str:
        """A digest tells two tokens of one kind apart. A password could be guessed from one."""
        if self.is_named:
            return "[masked:" + re.sub(r"\W", "_", self.kind) + "]"
        digest = sha256(text[slice(*self.span)].encode(errors="replace")).hexdigest()[:6]
        return f"[masked:{self.kind}_{digest}]"


class KnownValue(NamedTuple):
    value: str
    kind: str
    is_named: bool = True
    lead: str = ""
    """What must stand before the value. `postgres` is a secret only after `PASSWORD=`."""

    def find(self, text: str) -> Iterator[Finding]:
        wanted, end = self.lead + self.value, 0
        while (start := text.find(wanted, end)) >= 0:
            end = start + len(wanted)
            if not (self.lead and re.match(r"\w", text[end : end + 1])):
                yield Finding(self.kind, (end - len(self.value), end), self.is_named)

    def find_at_ends(self, text: str) -> Iterator[Finding]:
        """What is left of the value where a text was cut."""
        if self.lead:
            return
        for size in range(SHORTEST_CHARACTERS, min(len(self.value), len(text)) + 1):
            if text.endswith(self.value[:size]):
                yield Finding(self.kind, (len(text) - size, len(text)), self.is_named)
            if text.startswith(self.value[-size:]):
                yield Finding(self.kind, (0, size), self.is_named)


def is_stand_in(value: str) -> bool:
    return bool(_STAND_IN.search(value))


def looks_random(value: str) -> bool:
    """Whether the value is unlikely to be a word that ordinary text also holds."""
    if len(value) < SHORTEST_CHARACTERS:
        return False
    has_digit_and_letter = re.search(r"\d", value) and re.search(r"[A-Za-z]", value)
    return bool(has_digit_and_letter) or len(re.findall(r"[a-z][A-Z]", value)) >= 3

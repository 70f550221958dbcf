"""The values of the headers that the settings give to endpoints and MCP servers."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from store.config.detection.finding import Finding, KnownValue, looks_random

_NEVER_PRIVATE = ("accept", "accept-encoding", "accept-language", "content-type")
_COLON = r"""["']?[ \t]*:(?:[ \t]*[>|]-?\s)?\s*["']?"""
"""What stands between a name and its value in YAML, JSON and HTTP."""


class Header(NamedTuple):
    name: str
    value: str

    def find(self, text: str) -> Iterator[Finding]:
        """A value may be an ordinary word, which is private only beside its header's name."""
        if not self.value or self.value not in text or self.name.lower() in _NEVER_PRIVATE:
            return
        if looks_random(self.value):
            yield from KnownValue(self.value, self.name).find(text)
            return
        name, value = re.escape(self.name), re.escape(self.value)
        for found in re.finditer(rf"(?<![\w-])(?i:{name}){_COLON}({value})(?!\w)", text):
            yield Finding(self.name, found.span(1), is_named=True)

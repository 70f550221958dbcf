"""The detector: a pure function from text to the kinds and places of its secrets."""

from collections.abc import Iterable, Iterator
from itertools import chain

from store.config.detection.finding import Finding
from store.config.detection.private_keys import find_private_keys
from store.config.detection.tokens import find_tokens
from store.config.detection.variables import (
    find_assignments,
    find_in_dotenv,
    find_url_passwords,
    is_dotenv,
)


def find_secrets(text: str, path: str = "") -> Iterator[Finding]:
    """In order, and never overlapping. `path` names the file that the text is from, if any."""
    return merged(
        chain(
            find_in_dotenv(text) if is_dotenv(path) else (),
            find_assignments(text),
            find_tokens(text),
            find_private_keys(text),
            find_url_passwords(text),
        )
    )


def merged(findings: Iterable[Finding]) -> Iterator[Finding]:
    """Joins those that overlap. Of two with the same span, the earlier one gives the kind."""
    current: Finding | None = None
    for finding in sorted(findings, key=lambda each: (each.span[0], -each.span[1])):
        if current is None or finding.span[0] >= current.span[1]:
            if current:
                yield current
            current = finding
        elif finding.span[1] > current.span[1]:
            current = current._replace(span=(current.span[0], finding.span[1]))
    if current:
        yield current

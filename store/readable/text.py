"""A labelled request as lines of text, with control characters escaped for the terminal."""

from collections.abc import Iterator
from itertools import groupby

from events.regex import regex
from events.text import visible
from events.units import format_bytes
from store.readable.audit import LabelledRequest
from store.readable.parts import RequestPart

_HEADINGS = {"parameters": "parameters", "tools": "tools", "system": "system prompt"}
_BRIEF_LINES = 12
_OPAQUE = regex(r"[A-Za-z0-9+/=_-]{80,}")


def safe_line(text: str) -> str:
    """Escape controls and newlines, so that untrusted text cannot forge a line of the audit."""
    return visible(text).replace("\n", "\\n")


def request_lines(request: LabelledRequest, *, briefly: bool = False) -> Iterator[str]:
    return map(safe_line, _lines(request, briefly))


def place_of(part: RequestPart) -> str:
    return _HEADINGS.get(part.section) or f"message {part.message}: {part.role}"


def title_of(part: RequestPart, label: str) -> str:
    if part.kind == "parameter":
        return part.name
    kind = "" if part.kind in ("text", "result") else part.kind
    return " ".join(filter(None, (f"[{label}]", kind, part.name)))


def text_lines(part: RequestPart) -> list[str]:
    text = part.text.replace("\r\n", "\n").strip("\n")
    if part.kind == "provider data":
        text = _OPAQUE.sub(lambda run: f"{run[0][:16]}… ({len(run[0]):,} characters)", text)
    return text.split("\n") if text else []


def _lines(labelled: LabelledRequest, briefly: bool) -> Iterator[str]:
    request, parts, left_out = labelled
    prepared, sent = request.prepared, request.sent
    yield f"request {prepared.request}, turn {request.turn}, purpose {request.purpose_label}"
    yield f"to {prepared.model.label} at {prepared.url}"
    yield f"{format_bytes(sent.size_bytes)}, sha256 {sent.sha256}" if sent else "never sent"
    for place, group in groupby(parts, place_of):
        yield from ("", f"== {place}")
        for part in group:
            lines = list(_part_lines(part, request.origins.label(part.source)))
            if briefly and (more := len(lines) - _BRIEF_LINES) > 1:
                note = f"[{more:,} more lines: troupe audit --request {prepared.request}]"
                lines[_BRIEF_LINES:] = [note]
            yield from lines
    yield from ("", "== left out", *(left_out or ["nothing"]))


def _part_lines(part: RequestPart, label: str) -> Iterator[str]:
    title = title_of(part, label)
    if part.kind in ("parameter", "media"):
        yield f"{title}: {part.text}"
    else:
        yield title
        # Content is indented, so that it cannot be mistaken for a label.
        yield from (f"    {line}" if line else "" for line in text_lines(part))

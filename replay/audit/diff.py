"""What differs between two requests, part by part."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher, unified_diff
from itertools import islice
from operator import attrgetter
from typing import NamedTuple

from msgspec.structs import replace

from events.requests import Piece
from events.units import counted
from store.pieces import Joiner, ReadBlob, common_prefix
from store.readable.labels import Origins
from store.readable.parts import RequestPart, request_parts
from store.readable.text import place_of, safe_line, text_lines, title_of

_WHOLE_PART_LINES = 12
_SYNTAX_CONTEXT_BYTES = 40
_identity = attrgetter("section", "role", "kind", "name", "source")


class PartChange(NamedTuple):
    """One difference between two requests. An added part has no `before`, a removed no `after`."""

    before: RequestPart | None
    after: RequestPart | None


def diff_pieces(
    before: Sequence[Piece],
    after: Sequence[Piece],
    read_blob: ReadBlob,
    origins: tuple[Origins, Origins] | None = None,
) -> Iterator[str]:
    """Describe the differences in lines that are safe to print. Equal bodies give no lines."""
    joiner = Joiner(read_blob)
    old, new = joiner.join(before), joiner.join(after)
    if old == new:
        return
    found = list(changes(request_parts(before, read_blob), request_parts(after, read_blob)))
    for change in found:
        yield from map(safe_line, change_lines(change, *(origins or (Origins(), Origins()))))
    if not found:
        yield from map(safe_line, _syntax_lines(old, new))


def unnumbered(parts: Sequence[RequestPart]) -> list[RequestPart]:
    """Drop the message numbers, so that a part that only moved still compares equal."""
    return [replace(part, message=0) for part in parts]


def changes(before: Sequence[RequestPart], after: Sequence[RequestPart]) -> Iterator[PartChange]:
    shared = common_prefix(unnumbered(before), unnumbered(after))
    before, after = before[shared:], after[shared:]
    matcher = SequenceMatcher(None, unnumbered(before), unnumbered(after))
    for tag, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        if tag != "equal":
            yield from _paired(before[old_start:old_end], after[new_start:new_end])


def _paired(before: Sequence[RequestPart], after: Sequence[RequestPart]) -> Iterator[PartChange]:
    matcher = SequenceMatcher(None, [*map(_identity, before)], [*map(_identity, after)])
    for tag, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        old, new = before[old_start:old_end], after[new_start:new_end]
        if tag == "equal":
            pairs = zip(old, new, strict=True)
            yield from (PartChange(a, b) for a, b in pairs if (a.text, a.blob) != (b.text, b.blob))
        else:
            yield from (PartChange(part, None) for part in old)
            yield from (PartChange(None, part) for part in new)


def heading_of(part: RequestPart, origins: Origins) -> str:
    return f"{place_of(part)} {title_of(part, origins.label(part.source))}"


def change_lines(change: PartChange, earlier: Origins, later: Origins) -> Iterator[str]:
    """A heading, and then what changed."""
    old, new = change
    if old and new:
        yield f"changed {heading_of(new, later)}"
        yield from _line_diff(old, new)
    elif old:
        yield f"removed {heading_of(old, earlier)}"
        yield from _whole("-", old)
    elif new:
        yield f"added {heading_of(new, later)}"
        yield from _whole("+", new)


def _line_diff(old: RequestPart, new: RequestPart) -> Iterator[str]:
    diff = unified_diff(text_lines(old), text_lines(new), n=1, lineterm="")
    lines = list(islice(diff, 3, None))  # Skips the two file headers and the first range.
    if not lines:
        yield "    (in bytes that are not shown, such as line ends)"
    for line in lines:
        yield "    …" if line.startswith("@@") else f"  {line[0]} {line[1:]}"


def _whole(sign: str, part: RequestPart) -> Iterator[str]:
    lines = text_lines(part)
    yield from (f"  {sign} {line}" for line in lines[:_WHOLE_PART_LINES])
    if len(lines) > _WHOLE_PART_LINES:
        yield f"    … and {counted(len(lines) - _WHOLE_PART_LINES, 'more line')}"


def _syntax_lines(old: bytes, new: bytes) -> Iterator[str]:
    offset = common_prefix(old, new)
    near = slice(max(offset - _SYNTAX_CONTEXT_BYTES, 0), offset + _SYNTAX_CONTEXT_BYTES)
    yield f"changed the protocol's syntax, from byte {offset:,}"
    yield f"  - {old[near].decode(errors='replace')}"
    yield f"  + {new[near].decode(errors='replace')}"

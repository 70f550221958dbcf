"""What the page asks about requests, answered by the code of `audit --diff` and `audit --grep`."""

import msgspec

from replay.audit.diff import change_lines, changes, diff_pieces
from replay.audit.matching import Needle
from replay.audit.prefix import causes_of_break, place_of_break
from replay.audit.sent import sources_holding
from replay.inspector.requests import Requests
from store.pieces import common_prefix
from store.readable.parts import piece_parts


class Change(msgspec.Struct, array_like=True):
    heading: str
    part: int
    """The number of the part that was added or removed, or -1 if there are `lines`."""
    lines: list[str]


class Comparison(msgspec.Struct):
    first: int
    second: int
    changes: list[Change]
    where: str
    causes: tuple[str, ...]
    """Empty if the cached prefix holds."""


def compare(
    requests: Requests, first: int, second: int, causes: tuple[str, ...] | None = None
) -> Comparison:
    """`first` is the earlier. If the `causes` are known, what the two share need not be read."""
    audit = requests.audit
    origins = audit.request(first).origins, audit.request(second).origins
    sides = requests.pieces_in(first), requests.pieces_in(second)
    start = 0 if causes is None else common_prefix(*sides)
    old, new = (requests.parts_in(side, start) for side in sides)
    if causes is None:
        causes = causes_of_break(audit, first, second, old, new)
    found, shown = list(changes(old, new)), []
    for change in found:
        lines = change_lines(change, *origins)
        heading, parts = next(lines), [part for part in change if part]
        if parts[1:]:
            shown.append(Change(heading, -1, list(lines)))
        else:
            shown.append(Change(heading, requests.number_of(parts[0]), []))
    if not found:
        pieces = map(audit.pieces.pieces_of, (first, second))
        if syntax := list(diff_pieces(next(pieces), next(pieces), requests.read_blob)):
            shown.append(Change(syntax[0], -1, syntax[1:]))
    where = place_of_break(audit, first, second, next(iter(found), None)) if causes else ""
    return Comparison(first, second, shown, where, causes)


class Found(msgspec.Struct):
    searched: int
    """How many pieces have been searched, counting from the session's first."""
    hits: list[tuple[int, int]]
    """Each piece with the text, and the part that holds it, or -1 for the protocol's syntax."""


def search(requests: Requests, text: str, start: int) -> Found:
    """Search the pieces from number `start` on."""
    needle, pieces, hits = Needle(text, ignores_case=True), requests.audit.pieces.pieces, []
    for number in range(start, len(pieces)):
        for source, _ in sources_holding(pieces[number], needle, requests.read_blob):
            parts = piece_parts(pieces[number], requests.read_blob)
            own = [part for part in parts if part.source == source]
            holders = [part for part in own if needle.is_in(part.text)] or own[: bool(source)]
            hits += [(number, requests.number_of(part)) for part in holders] or [(number, -1)]
    return Found(len(pieces), hits)

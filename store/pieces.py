"""Requests as lists of stored pieces. Sending and auditing join them with the same code."""

from base64 import b64encode
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import compress, count
from operator import ne
from typing import NamedTuple

import msgspec

from events.requests import Piece, RequestPrepared, Span
from store.errors import TroupeError

# A few bytes of a stranger's log can repeat a piece or a blob any number of times.
_LIMIT_PIECES = 1_000_000
_LIMIT_BYTES = 1_000_000_000

ReadBlob = Callable[[str], bytes]
Runs = tuple[tuple[int, int], ...]


def span_bytes(span: Span, read_blob: ReadBlob) -> bytes:
    """Part of the log format: an old request must join to the same bytes for ever."""
    if span.encoding == "json":
        text = read_blob(span.blob).decode(errors="replace") if span.blob else span.text
        return msgspec.json.encode(text)[1:-1]
    data = read_blob(span.blob) if span.blob else span.text.encode()
    return b64encode(data) if span.encoding == "base64" else data


def piece_bytes(piece: Piece, read_blob: ReadBlob) -> bytes:
    return b"".join(_within_limit(span_bytes(span, read_blob) for span in piece.spans))


def _within_limit(parts: Iterable[bytes], size_bytes: int = 0) -> Iterator[bytes]:
    for part in parts:
        size_bytes += len(part)
        if size_bytes > _LIMIT_BYTES:
            raise TroupeError("a request is over the limit of 1 GB")
        yield part


class Layout(NamedTuple):
    """The fields of `RequestPrepared` that say what its pieces are."""

    base: int
    shared: int
    runs: Runs
    pieces: tuple[Piece, ...]


class _Request(NamedTuple):
    request: int
    numbers: list[int]
    pieces: list[Piece]


class PieceStore:
    """The pieces of every request so far."""

    def __init__(self, *, lays_out: bool = True) -> None:
        """A store that only reads requests back need not hash their pieces."""
        self._lays_out = lays_out
        self.pieces: list[Piece] = []
        self._numbers: dict[Piece, int] = {}
        self._layouts: dict[int, tuple[int, int, Runs]] = {}
        self._latest: dict[tuple[int, str], _Request] = {}
        """For each agent and purpose, the last request, from which the next one is built."""

    def add(self, request: RequestPrepared, agent: int = 0) -> None:
        if self._lays_out:
            self._numbers.update(zip(request.pieces, count(len(self.pieces))))
        self.pieces += request.pieces
        self._check(request)
        base, shared, tail = self._whole(request.base), request.shared, _expand(request.runs)
        self._layouts[request.request] = request.base, min(shared, len(base.numbers)), request.runs
        self._latest[agent, request.purpose] = _Request(
            request.request,
            [*base.numbers[:shared], *tail],
            [*base.pieces[:shared], *map(self.pieces.__getitem__, tail)],
        )

    def _check(self, request: RequestPrepared) -> None:
        name, runs = f"request {request.request}", request.runs
        if request.base and request.base not in self._layouts:
            raise TroupeError(f"{name} builds on a request that the log does not hold")
        if request.shared < 0 or not all(0 <= a < b <= len(self.pieces) for a, b in runs):
            raise TroupeError(f"{name} lists pieces that the log does not hold")
        if request.shared + sum(stop - start for start, stop in runs) > _LIMIT_PIECES:
            raise TroupeError(f"{name} is over the limit of {_LIMIT_PIECES:,} pieces")

    def lay_out(self, pieces: list[Piece], purpose: str, agent: int = 0) -> Layout:
        """Describes a new request by what is stored already. Changes nothing."""
        latest = self._latest.get((agent, purpose), _Request(0, [], []))
        shared = common_prefix(latest.pieces, pieces)
        # They are equal. After a resume they are other objects, which are slow to compare.
        latest.pieces[:shared] = pieces[:shared]
        tail = pieces[shared:]
        new: dict[Piece, int] = {}
        numbers = [
            new.setdefault(piece, len(self.pieces) + len(new)) if number is None else number
            for piece, number in zip(tail, map(self._numbers.get, tail), strict=True)
        ]
        return Layout(latest.request if shared else 0, shared, _compress(numbers), tuple(new))

    def extends(self, layout: Layout) -> bool:
        """Whether it starts with all of the request before it but that one's closing piece."""
        return bool(layout.base) and layout.shared >= len(self.numbers(layout.base)) - 1

    def numbers(self, request: int) -> list[int]:
        return self._whole(request).numbers

    def pieces_of(self, request: int) -> list[Piece]:
        return self._whole(request).pieces

    def _whole(self, request: int) -> _Request:
        for latest in self._latest.values():
            if latest.request == request:
                return latest
        numbers = self._walk_back(request)
        return _Request(request, numbers, [self.pieces[number] for number in numbers])

    def _walk_back(self, request: int) -> list[int]:
        # Backwards, so that what a later request replaced is never expanded.
        tails: list[list[int]] = []
        missing = _LIMIT_PIECES
        while request and missing:
            base, shared, runs = self._layouts[request]
            if shared < missing:
                tails.append(_expand(runs)[: missing - shared])
                missing = shared
            request = base if base < request else 0
        return [number for tail in reversed(tails) for number in tail]

    def resolve(self, request: RequestPrepared) -> list[Piece]:
        """The pieces of a request that has not been added."""
        known = [*self.pieces, *request.pieces]
        shared = self.pieces_of(request.base)[: request.shared]
        return shared + [known[number] for number in _expand(request.runs)]


class Joiner:
    """Joins requests, keeping the bytes of one for the next, which repeats most of them."""

    def __init__(self, read_blob: ReadBlob) -> None:
        self._read_blob = read_blob
        self._last: tuple[list[Piece], list[bytes]] = [], []

    def join(self, pieces: Sequence[Piece]) -> bytes:
        pieces, (old_pieces, old_parts) = list(pieces), self._last
        shared = common_prefix(old_pieces, pieces)
        moved = dict(zip(old_pieces[shared:], old_parts[shared:], strict=True))
        read = (moved.get(each) or piece_bytes(each, self._read_blob) for each in pieces[shared:])
        parts = old_parts[:shared]
        parts += _within_limit(read, sum(map(len, parts)))
        self._last = pieces, parts
        return b"".join(parts)


def common_prefix(first: Sequence[object], second: Sequence[object]) -> int:
    length = min(len(first), len(second))
    # Most lists differ only near their end, and comparing slices is far quicker than a loop.
    start = max(length - 2, 0)
    start = start if first[:start] == second[:start] else 0
    return next(compress(count(start), map(ne, first[start:], second[start:])), length)


def _compress(numbers: Iterable[int]) -> Runs:
    runs: list[tuple[int, int]] = []
    for number in numbers:
        if runs and runs[-1][1] == number:
            runs[-1] = runs[-1][0], number + 1
        else:
            runs.append((number, number + 1))
    return tuple(runs)


def _expand(runs: Runs) -> list[int]:
    return [number for start, stop in runs for number in range(start, stop)]

"""Checks a run of a log's lines at once, and decodes only those that the caller wants."""

from collections.abc import Container
from typing import NamedTuple

import msgspec
from msgspec.structs import astuple

from events.base import Event, Record
from events.model import Model
from events.requests import ChunkReceived, RequestPrepared
from events.vocabulary import EVENT_TYPES
from store.lines import Envelope, chained_hash, event_decoder

_CHUNK, _PREPARED = ChunkReceived.type_name(), RequestPrepared.type_name()


class _Heading(Envelope, kw_only=True, gc=False):
    type: str
    request: object = None


class _BareRequest(msgspec.Struct):
    """The fields of `RequestPrepared` that come before its content."""

    request: int
    ask: str
    turn: int
    purpose: str
    model: Model
    url: str
    attempt: int = 1


_decode_bare_request = msgspec.json.Decoder(_BareRequest).decode
_decode_headings = msgspec.json.Decoder(_Heading).decode_lines


class Skimmed(NamedTuple):
    records: list[Record]
    lines: int
    """How many of the lines make whole batches. The rest were not looked at."""
    head: bytes


def skim(
    lines: list[bytes], head: bytes, last_seq: int, types: Container[str], *, with_pieces: bool
) -> Skimmed | None:
    """Decodes the events of these types, but only the first of a request's consecutive chunks.

    Returns None if anything is amiss. Reading line by line then finds what, and where.
    """
    try:
        headings = _decode_headings(b"".join(lines))
        if len(headings) != len(lines):
            return None
        while headings and not headings[-1].end:
            headings.pop()
        records, streaming, decode = [], None, event_decoder().decode
        for seq, (line, each) in enumerate(zip(lines, headings, strict=False), last_seq + 1):
            if not (head := chained_hash(line, head) or b"") or each.seq != seq:
                return None
            if (name := each.type) not in types:
                if name not in EVENT_TYPES:
                    return None
            elif name != _CHUNK or each.request != streaming:
                streaming = each.request if name == _CHUNK else streaming
                if name == _PREPARED and not with_pieces:
                    event: Event = RequestPrepared(*astuple(_decode_bare_request(line)))
                else:
                    event = decode(line)
                records.append(Record(seq, each.time, each.actor, each.cause, event, each.agent))
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return None
    return Skimmed(records, len(headings), head)

"""Checks a run of a log's lines at once, and decodes only those that the caller wants."""

from collections.abc import Container
from hashlib import sha256
from typing import NamedTuple

import msgspec

from events.base import Record
from events.requests import ChunkReceived
from events.vocabulary import EVENT_TYPES
from store.lines import TRAILER_BYTES, Envelope, event_decoder

_CHUNK = ChunkReceived.type_name()


class _Heading(Envelope, kw_only=True, gc=False):
    type: str
    request: object = None


_decode_headings = msgspec.json.Decoder(_Heading).decode_lines


class Skimmed(NamedTuple):
    records: list[Record]
    lines: int
    """How many of the lines make whole batches. The rest were not looked at."""
    head: bytes


def skim(lines: list[bytes], head: bytes, last_seq: int, types: Container[str]) -> Skimmed | None:
    """None if anything is amiss. Reading line by line then finds what, and where."""
    try:
        headings = _decode_headings(b"".join(lines))
        if len(headings) != len(lines):
            return None
        while headings and not headings[-1].end:
            headings.pop()
        records, streaming, decode = [], None, event_decoder().decode
        for seq, (line, each) in enumerate(zip(lines, headings, strict=False), last_seq + 1):
            head = sha256(head + line[:-TRAILER_BYTES]).hexdigest().encode()
            if line[-TRAILER_BYTES:] != b',"hash":"' + head + b'"}\n' or each.seq != seq:
                return None
            if (name := each.type) not in types:
                if name not in EVENT_TYPES:
                    return None
            elif name != _CHUNK or each.request != streaming:
                streaming = each.request if name == _CHUNK else streaming
                event = decode(line)
                records.append(Record(seq, each.time, each.actor, each.cause, event, each.agent))
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return None
    return Skimmed(records, len(headings), head)

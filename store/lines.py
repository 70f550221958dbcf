"""One record as one line of JSON, chained by hash to the line before.

A line is its envelope, the event's own fields, `"end":true` if it closes a batch, and `hash`:
the SHA-256 of the previous line's hash (as hex text) followed by this line up to `,"hash":`.
"""

import json
from collections.abc import Sequence
from functools import cache, reduce
from hashlib import sha256
from operator import or_
from typing import Annotated

import msgspec

from events.base import Event, Record
from events.content import repair
from events.regex import regex
from events.vocabulary import EVENT_TYPES

_TRAILER_BYTES = len(b',"hash":""}\n') + 64
_LATEST_TIME_S = 2**63 / 1e9
"""No system clock goes past 2262. A stranger's log that does would break every reader of dates."""
STARTS_A_WRITE = regex(rb'\n\{"seq":\d+,"time":[^,]+,"actor":"[^"]*"(?:,"agent":\d+)?,"type"')
"""Such a line proves that all before it had been synced."""


class Envelope(msgspec.Struct, omit_defaults=True):
    seq: int
    time: Annotated[float, msgspec.Meta(ge=0, le=_LATEST_TIME_S)]
    actor: str
    cause: int | None = None
    agent: int = 0
    joined: bool = False
    """It starts a batch that was written together with the one before it."""
    end: bool = False


_encode = msgspec.json.Encoder().encode
_decode_envelope = msgspec.json.Decoder(Envelope).decode


@cache
def event_decoder() -> msgspec.json.Decoder[Event]:
    return msgspec.json.Decoder(reduce(or_, EVENT_TYPES.values()))


def _open_line(record: Record, joined: bool = False) -> bytes:
    envelope = _encode(
        Envelope(record.seq, record.time, record.actor, record.cause, record.agent, joined)
    )
    try:
        fields = _encode(record.event)
    except UnicodeEncodeError:  # Text that nobody repaired must not keep its batch off the disk.
        text = json.dumps(
            msgspec.to_builtins(record.event), ensure_ascii=False, separators=(",", ":")
        )
        fields = repair(text).encode()
    return b"%b,%b" % (envelope[:-1], fields[1:-1])


def _chain(previous_hash: bytes, body: bytes) -> bytes:
    return sha256(previous_hash + body).hexdigest().encode()


def record_json(record: Record) -> bytes:
    """A record as its line shows it, without the chain."""
    return _open_line(record) + b"}"


def encode_batch(
    batch: Sequence[Record], head: bytes, *, joined: bool = False
) -> tuple[list[bytes], bytes]:
    """The batch's lines, and the hash of the last."""
    lines: list[bytes] = []
    for record in batch:
        body = _open_line(record, joined and not lines) + (
            b',"end":true' if record is batch[-1] else b""
        )
        head = _chain(head, body)
        lines.append(b'%b,"hash":"%b"}\n' % (body, head))
    return lines, head


def chained_hash(line: bytes, previous_hash: bytes) -> bytes | None:
    """The line's hash, if the line is whole and follows from the one before."""
    head = sha256(previous_hash + line[:-_TRAILER_BYTES]).hexdigest().encode()
    return head if line.endswith(b',"hash":"%b"}\n' % head) else None


def decode_line(
    line: bytes, decoder: msgspec.json.Decoder[Event] | None = None
) -> tuple[Record, bool]:
    """The record, and whether it ends a batch. Raises `msgspec.DecodeError`.

    `decoder` is for a log whose events are not a session's.
    """
    envelope = _decode_envelope(line)
    event = (decoder or event_decoder()).decode(line)
    record = Record(
        envelope.seq, envelope.time, envelope.actor, envelope.cause, event, envelope.agent
    )
    return record, envelope.end

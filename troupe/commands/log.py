"""`troupe log`."""

import sys
import time
from argparse import Namespace
from collections.abc import Iterator
from difflib import get_close_matches

import msgspec

from events.base import Record
from events.history import TurnsImported
from events.text import one_line
from events.turns import TurnFinished, TurnStarted
from events.vocabulary import EVENT_TYPES
from store.errors import UsageError
from store.lines import record_json
from store.log import is_being_written
from store.sessions import Session
from troupe.commands.common import local_time, named_session

_FOLLOW_INTERVAL_S = 0.1
_FIELDS_COLUMNS = 160


def run(arguments: Namespace) -> int:
    types = {_known_type(name) for names in arguments.type or () for name in names.split(",")}
    turn, last_turn = None, 0
    for record in _records(named_session(arguments.id), follow=arguments.follow):
        event, is_main = record.event, record.concerns(0)
        if isinstance(event, TurnStarted) and is_main:
            turn = last_turn = event.turn
        elif isinstance(event, TurnsImported):
            last_turn = len(event.turns)
        is_in_turn = arguments.turn is None or (arguments.turn == turn and is_main)
        if is_in_turn and (not types or event.type_name() in types):
            if arguments.json:
                sys.stdout.buffer.write(record_json(record) + b"\n")
            else:
                print(_readable(record))
        if isinstance(event, TurnFinished) and is_main:
            turn = None
    if arguments.turn is not None and not 0 < arguments.turn <= last_turn:
        known = f"The last is {last_turn}." if last_turn else "The session has none."
        raise UsageError(f"There is no turn {arguments.turn}. {known}")
    return 0


def _known_type(name: str) -> str:
    if name not in EVENT_TYPES:
        close = get_close_matches(name, EVENT_TYPES, cutoff=0.5) or sorted(EVENT_TYPES)
        raise UsageError(f"There is no event type {name!r}. Try: {', '.join(close)}.")
    return name


def _records(session: Session, *, follow: bool) -> Iterator[Record]:
    reader = session.reader()
    while follow and is_being_written(session.log):
        yield from reader.records()
        sys.stdout.flush()
        time.sleep(_FOLLOW_INTERVAL_S)
    yield from reader.records()


def _readable(record: Record) -> str:
    fields = msgspec.to_builtins(record.event)
    kind = fields.pop("type")
    text = " ".join(
        f"{name}={msgspec.json.encode(value).decode()}" for name, value in fields.items()
    )
    cause = f"<{record.cause}" if record.cause else ""
    place = f"{record.seq:>5} {cause:<6} {local_time(record.time, '%H:%M:%S')}"
    actor = f"{record.actor}#{record.agent}" if record.agent else record.actor
    return f"{place} {actor:<11} {kind} {one_line(text, _FIELDS_COLUMNS)}".rstrip()

"""The log as a series of updates, each of which holds only what is new."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

import msgspec
from msgspec.structs import replace

from events.base import Event, Record
from events.requests import RequestPrepared
from replay.export.privacy import PrivateCommands
from replay.inspector.chat import Chat, ChatItem
from replay.inspector.prose import Node, prose
from replay.inspector.requests import PagePart, RequestRow, Requests
from store.citations import is_private
from store.sessions import Session

EAGER_ANSWERS = 10


class Hidden(msgspec.Struct):
    type: str
    left_out: str = "private"


class Update(msgspec.Struct):
    session: str
    is_running: bool
    events: list[tuple[float, str, int, Event | Hidden, int]]
    """Each event's time, actor, cause, fields and agent. Its `seq` is its position in the log."""
    chat: list[ChatItem]
    parts: list[PagePart]
    pieces: list[list[tuple[int, int]]]
    requests: list[RequestRow]


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Pause garbage collection. A read keeps most of what it builds, so collecting is wasted."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


class Feed:
    def __init__(self, session: Session, *, defers_prose: bool = False) -> None:
        self._defers_prose = defers_prose
        self._deferred: dict[int, str] = {}
        self._id = session.id
        self._reader = session.reader()
        self._private = PrivateCommands()
        self._chat = Chat(session.blobs)
        self._requests = Requests(session)

    @_collector_paused()
    def read(self, *, is_running: bool = False) -> Update:
        """Return what has been appended to the log since the last call."""
        requests = self._requests
        known_parts, known_pieces = len(requests.parts), len(requests.pieces)
        events, chat, rows = [], list[ChatItem](), {}
        for record in self._reader.records():
            shown = self._shown(record)
            events.append((record.time, record.actor, record.cause or 0, shown, record.agent))
            chat += self._chat.items(record)
            if row := requests.apply(record):
                rows[row.n] = row
        self._add_prose([item for item in chat if item.kind == "answer"])
        parts, pieces = requests.parts[known_parts:], requests.pieces[known_pieces:]
        return Update(self._id, is_running, events, chat, parts, pieces, list(rows.values()))

    def _add_prose(self, answers: list[ChatItem]) -> None:
        """Parse the answers' markdown. It is slow, so a live page gets just the first and last."""
        for index, answer in enumerate(answers):
            if self._defers_prose and EAGER_ANSWERS <= index < len(answers) - EAGER_ANSWERS:
                answer.deferred = len(self._deferred) + 1
                self._deferred[answer.deferred] = answer.text
            else:
                answer.prose = prose(answer.text)

    def deferred_prose(self, number: int) -> Node:
        return prose(self._deferred.get(number, ""))

    def _shown(self, record: Record) -> Event | Hidden:
        event = self._private.censored(record)
        if event is None or is_private(event):
            return Hidden(record.event.type_name())
        return replace(event, pieces=()) if isinstance(event, RequestPrepared) else event

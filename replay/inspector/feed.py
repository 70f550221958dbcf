"""The log as a series of updates, each of which holds only what is new."""

import gc
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice

import msgspec
from msgspec.structs import replace

from events.base import Event, Record
from events.requests import RequestPrepared
from replay.audit.gaps import Gaps
from replay.causes import Causes
from replay.export.privacy import PrivateCommands
from replay.inspector.actions import Action, Actions
from replay.inspector.answers import Comparison, compare
from replay.inspector.chat import Chat, ChatItem
from replay.inspector.prose import Node, prose
from replay.inspector.requests import PagePart, RequestRow, Requests
from store.citations import is_private
from store.sessions import Session

EAGER_ANSWERS = 10
FREELY_COMPARED = 20
"""A file can compare any two of this many first requests, and each other with its previous."""
_STEP_EVENTS = 50


class PrivateEvent(msgspec.Struct):
    type: str
    left_out: str = "private"


class Update(msgspec.Struct):
    session: str
    is_running: bool = False
    problem: str = ""
    """Why this is not the whole session."""
    events: list[tuple[float, str, int, Event | PrivateEvent, int, int]] = []
    """Each one's time, actor, named cause, fields, agent, and the event that it follows from."""
    chat: list[ChatItem] = []
    actions: list[Action] = []
    parts: list[PagePart] = []
    pieces: list[list[tuple[int, int]]] = []
    requests: list[RequestRow] = []
    comparisons: list[Comparison] = []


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
    def __init__(self, session: Session, *, is_live: bool = False) -> None:
        """A live page asks for what is slow to make when it needs it. A file must hold it all."""
        self.requests = Requests(session, unescapes=not is_live)
        self.actions = Actions(self.requests.audit)
        self._is_live = is_live
        self._deferred: dict[int, str] = {}
        self._id = session.id
        self._reader = session.reader()
        self._private, self._causes, self._gaps = PrivateCommands(), Causes(), Gaps(session)
        self._chats: defaultdict[int, Chat] = defaultdict(lambda: Chat(session.blobs))

    def read(self) -> Update:
        """Return what has been appended to the log since the last call."""
        update = self._update(self._reader.records())
        update.problem = self.requests.problem or self._gaps.found(self._reader)
        return update

    def in_steps(self) -> Iterator[Update]:
        """The whole log in small updates, so that no more than one is in memory."""
        records = self._reader.records()
        while (update := self._update(islice(records, _STEP_EVENTS))).events:
            yield update
        update.problem = self.requests.problem or self._gaps.found(self._reader)
        yield update

    def deferred_prose(self, number: int) -> Node:
        return prose(self._deferred.get(number, ""))

    @_collector_paused()
    def _update(self, records: Iterable[Record]) -> Update:
        update, known_pieces = Update(self._id), len(self.requests.pieces)
        rows, actions = {}, {}
        for record in records:
            self._gaps.apply(record)
            event, cause = self._private.censored(record), self._causes.of(record)
            shown = _shown(event) or PrivateEvent(record.event.type_name())
            update.events.append(
                (record.time, record.actor, record.cause or 0, shown, record.agent, cause)
            )
            if row := self.requests.apply(record):
                rows[row.n] = row
                if row.seq == record.seq and not self._is_live:
                    update.comparisons += self._comparisons(row)
            items = list(self._chats[record.agent].items(event)) if event else []
            for action in self.actions.of(record) if event else ():
                actions[action.id] = action
                if action.seq == record.seq and action.kind != "connection":
                    items.append(ChatItem("action", action.id))
            for item in items:
                item.seq, item.agent = record.seq, record.agent
            update.chat += items
        self._add_prose([item for item in update.chat if item.kind == "answer"])
        update.parts = self.requests.take_new_parts()
        update.pieces = self.requests.pieces[known_pieces:]
        update.requests, update.actions = list(rows.values()), list(actions.values())
        return update

    def _comparisons(self, row: RequestRow) -> Iterator[Comparison]:
        if row.n <= FREELY_COMPARED:
            earlier = (number for number in self.requests.audit.requests if number < row.n)
            yield from (compare(self.requests, number, row.n) for number in earlier)
        elif row.previous:
            yield compare(self.requests, row.previous, row.n, row.causes)

    def _add_prose(self, answers: list[ChatItem]) -> None:
        """Parse the answers' markdown. It is slow, so a live page gets just the first and last."""
        for index, answer in enumerate(answers):
            if self._is_live and EAGER_ANSWERS <= index < len(answers) - EAGER_ANSWERS:
                answer.deferred = len(self._deferred) + 1
                self._deferred[answer.deferred] = answer.text
            else:
                answer.prose = prose(answer.text)


def _shown(event: Event | None) -> Event | None:
    if event is None or is_private(event):
        return None
    # The pieces and their order are in the request's row.
    return replace(event, pieces=(), runs=()) if isinstance(event, RequestPrepared) else event

"""The main agent's conversation as an append-only list, so that a live page can follow it."""

from collections.abc import Iterable, Iterator
from typing import Literal

import msgspec

from events.base import Event, Record
from events.content import CallPart, MediaPart, Part, ReasoningPart, ResultPart
from events.history import SummaryAdopted, TurnsImported
from events.requests import (
    AnswerRestarted,
    ChunkReceived,
    ReplyCompleted,
    RequestFailed,
    RequestPrepared,
)
from events.tools import ToolFinished, ToolReturned
from events.turns import NoteAdded, PromptResolved, SteeringTaken, TurnFinished, TurnStarted
from events.units import format_bytes
from replay.export.marks import mark_of
from replay.inspector.prose import Node
from store.blobs import Blobs, text_or_problem
from store.readable.labels import Origins

Kind = Literal["turn", "user", "attached", "reasoning", "answer", "call", "result", "mark"]


class ChatItem(msgspec.Struct, omit_defaults=True):
    kind: Kind
    title: str = ""
    text: str = ""
    prose: Node | None = None
    deferred: int = 0
    """For an answer sent without `prose`, the number by which the live page can fetch it."""
    call: str = ""
    """The id of the tool call, which the page uses to pair a result with its call."""
    request: int = 0
    seq: int = 0


class Chat:
    def __init__(self, blobs: Blobs) -> None:
        self._blobs = blobs
        self._request = 0
        """The number of the request whose reply is awaited, or 0."""
        self._partial: list[str] = []
        self._calls: dict[str, str] = {}
        """The output so far of each unfinished tool call, by the call's id."""

    def items(self, record: Record) -> Iterator[ChatItem]:
        for item in self._items(record.event) if record.concerns(0) else ():
            item.seq = record.seq
            yield item

    def _items(self, event: Event) -> Iterator[ChatItem]:
        match event:
            case ChunkReceived():
                if event.request == self._request:
                    self._partial.append(event.text)
            case AnswerRestarted() if event.request == self._request:
                self._partial = []
            case RequestPrepared(purpose="turn"):
                self._request, self._partial = event.request, []
            case ReplyCompleted() if event.request == self._request:
                self._request, self._partial = 0, []
                self._calls = {call.id: "" for call in event.calls}
                yield from self._parts(event.parts, event.request)
            case RequestFailed() if event.request == self._request:
                yield ChatItem("mark", f"Failed: {event.failure.message}", request=event.request)
            case ToolReturned() if event.call in self._calls:
                self._calls[event.call] = text_or_problem(self._blobs, event.content)
            case ToolFinished() if event.call in self._calls:
                returned = self._calls.pop(event.call)
                yield ChatItem("result", event.outcome, event.note or returned, call=event.call)
            case TurnStarted():
                yield ChatItem("turn", f"Turn {event.turn}")
                yield ChatItem("user", text=event.text)
            case SteeringTaken():
                yield ChatItem("user", text=event.text)
            case PromptResolved() | NoteAdded():
                yield from self._parts(p for p in event.parts if p.source.kind != "typed")
            case TurnFinished():
                yield from self._ending(event)
            case TurnsImported():
                for number, turn in enumerate(event.turns, 1):
                    yield ChatItem("turn", f"Turn {number}")
                    yield from self._parts(p for message in turn.messages for p in message.parts)
            case SummaryAdopted():
                summary = text_or_problem(self._blobs, event.content)
                yield ChatItem("attached", f"A {event.kind} replaced earlier messages", summary)
            case _ if words := mark_of(event):
                yield ChatItem("mark", words)

    def _ending(self, event: TurnFinished) -> Iterator[ChatItem]:
        if text := "".join(self._partial).strip():
            yield ChatItem("answer", text=text, request=self._request)
        self._request, self._partial = 0, []
        if event.outcome != "answered":
            yield ChatItem("mark", f"Turn {event.turn} {event.outcome}. {event.reason}".rstrip())

    def _parts(self, parts: Iterable[Part], request: int = 0) -> Iterator[ChatItem]:
        for part in parts:
            item = self._part(part)
            item.request = request
            if item.call or item.text.strip():
                yield item

    def _part(self, part: Part) -> ChatItem:
        if isinstance(part, CallPart):
            return ChatItem("call", part.call.name, part.call.arguments, call=part.call.id)
        if isinstance(part, MediaPart):
            size = format_bytes(part.content.size_bytes)
            return ChatItem("attached", Origins().label(part.source), f"{part.media_type}, {size}")
        text = text_or_problem(self._blobs, part.content)
        if isinstance(part, ResultPart):
            return ChatItem("result", "error" if part.failed else "ok", text, call=part.call_id)
        if isinstance(part, ReasoningPart):
            return ChatItem("reasoning", "Reasoning", text)
        if part.source.kind == "model":
            return ChatItem("answer", text=text)
        if part.source.kind == "typed":
            return ChatItem("user", text=text)
        return ChatItem("attached", Origins().label(part.source), text)

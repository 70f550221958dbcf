"""One agent's conversation as an append-only list, so that a live page can follow it.

Notices come from the terminal's own wording, so that the page tells all that the terminal told.
"""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Literal

import msgspec

from actors.renderer.traffic import Traffic
from actors.renderer.wording import notice_of
from events.agents import TODO_MARKS, TodosShown
from events.base import Event
from events.commands import CommandFinished, CommandIssued
from events.content import CallPart, Content, MediaPart, Part, ReasoningPart, ResultPart
from events.history import SummaryAdopted, TurnsImported
from events.model import ModelSelected, ModelUnavailable
from events.questions import QuestionAnswered, QuestionAsked
from events.requests import (
    AnswerRestarted,
    ChunkReceived,
    ReplyCompleted,
    RequestFailed,
    RequestPrepared,
)
from events.sandbox import ConnectionEvent
from events.session import SessionOpened
from events.shell import ShellReturned
from events.tools import CallInspected, ToolFinished, ToolReturned
from events.turns import NoteAdded, PromptResolved, SteeringTaken, TurnFinished, TurnStarted
from events.units import format_bytes
from events.workspace import CheckpointTaken
from replay.export.marks import mark_of
from replay.inspector.prose import Node
from store.blobs import Blobs, text_or_problem
from store.readable.labels import Origins

Kind = Literal[
    "turn", "user", "attached", "reasoning", "answer", "call", "result", "mark", "output", "action"
]
_FINISHES = {"length": "cut off at the output limit"}


class ChatItem(msgspec.Struct, omit_defaults=True):
    kind: Kind
    title: str = ""
    """For an answer, why it is not whole. For an action, its id."""
    text: str = ""
    level: str = "info"
    prose: Node | None = None
    deferred: int = 0
    """For an answer sent without `prose`, the number by which the live page can fetch it."""
    call: str = ""
    """The id of the tool call, which the page uses to pair a result with its call."""
    diff: str = ""
    """For a result, the edit that its call proposed."""
    request: int = 0
    seq: int = 0
    agent: int = 0


class Chat:
    def __init__(self, blobs: Blobs) -> None:
        self._blobs = blobs
        self._request = 0
        """The number of the request whose reply is awaited, or 0."""
        self._reasoning: list[str] = []
        self._partial: list[str] = []
        self._results: dict[str, ChatItem] = {}
        """The result so far of each unfinished tool call, by the call's id."""
        self._questions: dict[str, QuestionAsked] = {}
        self._traffic = Traffic()
        self._model = ""
        self._is_in_turn = False

    def items(self, event: Event) -> Iterator[ChatItem]:
        if isinstance(event, ChunkReceived):
            if event.request == self._request:
                self._reasoning.append(event.reasoning)
                self._partial.append(event.text)
            return
        yield from self._of_model(event)
        yield from self._of_user(event)
        yield from self._of_session(event)
        # A checkpoint is shown as an action, with its diff.
        if not isinstance(event, CheckpointTaken) and (notice := notice_of(event)):
            yield ChatItem("mark", text=notice[1], level=notice[0])

    def _of_model(self, event: Event) -> Iterator[ChatItem]:
        match event:
            case AnswerRestarted() if event.request == self._request:
                self._reasoning, self._partial = self._reasoning + self._partial, []
            case RequestPrepared(purpose="turn"):
                yield from self._broken_off("dropped")
                self._request = event.request
            case ReplyCompleted() if event.request == self._request:
                self._request, self._reasoning, self._partial = 0, [], []
                self._results = {c.id: ChatItem("result", call=c.id) for c in event.calls}
                yield from self._reply(event)
            case RequestFailed():
                words = f"The request failed: {event.failure.message}"
                if event.request == self._request:
                    yield from self._broken_off("dropped")
                    # The retry or the turn's end that follows gives the message.
                    words = f"The request failed ({event.failure.status or event.failure.kind})."
                yield ChatItem("mark", text=words, level="error", request=event.request)
            case CallInspected() if event.call in self._results:
                self._results[event.call].diff = event.plan.diff
            case ToolReturned() if event.call in self._results:
                self._results[event.call].text = self._text(event.content)
            case ToolFinished() if result := self._results.pop(event.call, None):
                result.title, result.text = event.outcome, event.note or result.text
                yield result
            case TurnFinished():
                self._is_in_turn = False
                yield from self._broken_off(event.outcome)
            case SessionOpened():
                yield from self._broken_off("cut off by a crash")

    def _of_user(self, event: Event) -> Iterator[ChatItem]:
        match event:
            case TurnStarted():
                self._is_in_turn = True
                yield ChatItem("turn", f"Turn {event.turn}")
                yield ChatItem("user", text=event.text)
            case SteeringTaken():
                yield ChatItem("user", text=event.text)
            case PromptResolved() | NoteAdded():
                yield from self._parts(p for p in event.parts if p.source.kind != "typed")
            case CommandIssued():
                line = f"{'/' * (event.name != '!')}{event.name} {event.arguments}"
                yield ChatItem("user", text=line.rstrip())
            case CommandFinished(failed=True):
                yield ChatItem("mark", text=event.text, level="error")
            case CommandFinished() if event.text or event.content:
                shown = self._text(event.content) if event.content else ""
                yield ChatItem("output", text=f"{event.text}\n{shown}".strip("\n"))
            case ShellReturned() if event.content.size_bytes and not event.makes_turn:
                yield ChatItem("output", text=self._text(event.content))
            case QuestionAsked():
                self._questions[event.question] = event
                yield ChatItem("attached", f"Asked: {event.title}", event.detail or event.title)
            case QuestionAnswered() if asked := self._questions.pop(event.question, None):
                label = next((c.label for c in asked.choices if c.key == event.key), event.key)
                who = "Nobody could answer, so" if event.unattended else "Answered"
                words = f"{who}: {label.replace('(', '').replace(')', '')} {event.text}"
                yield ChatItem("mark", text=words.rstrip())

    def _of_session(self, event: Event) -> Iterator[ChatItem]:
        match event:
            case SessionOpened(resumed=True):
                yield ChatItem("mark", text="The session was resumed.")
            case ModelSelected() if event.model.label != self._model:
                self._model = event.model.label
                yield ChatItem("mark", text=f"Model: {self._model}")
            case ModelUnavailable() if not self._is_in_turn:
                yield ChatItem("mark", text=event.reason, level="warning")
            case TodosShown() if event.todos:
                lines = (f"{TODO_MARKS[todo.status]} {todo.content}" for todo in event.todos)
                yield ChatItem("attached", "Tasks", "\n".join(lines))
            case TurnsImported():
                for number, turn in enumerate(event.turns, 1):
                    yield ChatItem("turn", f"Turn {number}")
                    yield from self._parts(p for message in turn.messages for p in message.parts)
            case SummaryAdopted():
                title = f"A {event.kind} replaced earlier messages"
                yield ChatItem("attached", title, self._text(event.content))
            case _ if isinstance(event, ConnectionEvent):
                yield from (ChatItem("mark", text=text) for text in self._traffic.notices(event))
            case _ if words := mark_of(event):
                yield ChatItem("mark", text=words)

    def _reply(self, reply: ReplyCompleted) -> Iterator[ChatItem]:
        items = list(self._parts(reply.parts, reply.request))
        answers = [item for item in items if item.kind == "answer"]
        fault = "" if answers or reply.calls else "empty"
        if reply.finish != "stop":
            fault = _FINISHES.get(reply.finish, f"stopped: {reply.finish} {reply.finish_detail}")
        if fault and not answers:
            items += (answers := [ChatItem("answer", request=reply.request)])
        if fault:
            answers[-1].title = fault.rstrip()
        yield from items

    def _broken_off(self, why: str) -> Iterator[ChatItem]:
        """What has arrived of a reply that will never be whole."""
        if reasoning := "".join(self._reasoning).strip():
            yield ChatItem("reasoning", "Reasoning", reasoning, request=self._request)
        if text := "".join(self._partial).strip():
            yield ChatItem("answer", why, text, request=self._request)
        self._request, self._reasoning, self._partial = 0, [], []

    def _parts(self, parts: Iterable[Part], request: int = 0) -> Iterator[ChatItem]:
        """An attachment is one item, without the tags that troupe puts around it."""
        items = (self._part(part) for part in parts if part.source.kind != "separator")
        for (kind, _), run in groupby(items, lambda item: (item.kind, item.title)):
            group = list(run)
            if kind == "attached":
                group = [ChatItem(kind, group[0].title, "".join(item.text for item in group))]
            for item in group:
                item.request = request
                if item.call or item.text.strip():
                    yield item

    def _part(self, part: Part) -> ChatItem:
        if isinstance(part, CallPart):
            return ChatItem("call", part.call.name, part.call.arguments, call=part.call.id)
        if isinstance(part, MediaPart):
            size = format_bytes(part.content.size_bytes)
            return ChatItem("attached", Origins().label(part.source), f"{part.media_type}, {size}")
        text = self._text(part.content)
        if isinstance(part, ResultPart):
            return ChatItem("result", "error" if part.failed else "ok", text, call=part.call_id)
        if isinstance(part, ReasoningPart):
            return ChatItem("reasoning", "Reasoning", text)
        if part.source.kind == "model":
            return ChatItem("answer", text=text)
        if part.source.kind == "typed":
            return ChatItem("user", text=text)
        return ChatItem("attached", Origins().label(part.source), text)

    def _text(self, content: Content) -> str:
        return text_or_problem(self._blobs, content)

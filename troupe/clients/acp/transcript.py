"""A session's records as updates for an editor. A loaded history is shown by the same code."""

from collections.abc import Callable, Iterator

from actors.renderer.sub_agents import as_shown
from actors.renderer.traffic import Traffic
from actors.renderer.wording import notice_of
from events.agents import TodosShown
from events.base import Event, Record
from events.commands import CommandFinished, CommandIssued
from events.content import Content, TextPart
from events.history import TurnsImported
from events.model import Model
from events.requests import AnswerRestarted, ChunkReceived, ReplyCompleted, RequestPrepared
from events.sandbox import ConnectionEvent
from events.session import Level
from events.shell import ShellReturned
from events.text import fenced, printable
from events.turns import LineSubmitted, LineWithdrawn, SteeringTaken, TurnFinished, TurnStarted
from store.saved_format import prompt_among
from troupe.clients.acp.calls import Calls
from troupe.clients.acp.updates import (
    Chunk,
    Cost,
    MessageChunk,
    PlanChanged,
    PlanEntry,
    Text,
    ThoughtChunk,
    Update,
    UsageChanged,
    UserChunk,
)

Updates = Iterator[Update]


class Transcript:
    def __init__(self, read_text: Callable[[Content], str]) -> None:
        self.calls = Calls(read_text)
        self._read_text = read_text
        self._traffic = Traffic()
        self._lines: dict[int, str] = {}
        self._request = 0
        self._paragraph: tuple[type[Chunk], object] | None = None
        """The kind and the source of the last text. Editors join texts of one kind."""
        self._models: dict[int, Model] = {}
        self._cost_usd: float | None = 0
        """None once a reply had no known price."""

    def show(self, record: Record, *, is_history: bool = False) -> Updates:
        for update in self.calls.show(record):
            self._paragraph = None
            yield update
        if not (shown := as_shown(record)):
            return
        event = shown.event
        if is_history:  # The editor shows a live prompt by itself.
            yield from self._prompts(event, record.seq)
        yield from self._content(event)
        yield from self._usage(event)
        if isinstance(event, TurnFinished) and not is_history and event.outcome != "crashed":
            return  # The reply to the prompt says how it ended.
        if notice := notice_of(event):
            yield self.notice(*notice)

    def start_message(self) -> None:
        """The editor has shown a prompt, so the next text follows no other."""
        self._paragraph = None

    def notice(self, level: Level, text: str) -> Update:
        """Routine ones go with the reasoning, which editors fold away."""
        if level == "info":
            return self._text(ThoughtChunk, object(), f"troupe: {text}")
        return self._text(MessageChunk, object(), f"**{level.capitalize()}:** {text}")

    def _text(self, kind: type[Chunk], source: object, text: str) -> Chunk:
        before, self._paragraph = self._paragraph, (kind, source)
        gap = "\n\n" if before and before[0] is kind and before[1] != source else ""
        return kind(Text(gap + printable(text)))

    def _prompts(self, event: Event, seq: int) -> Updates:
        match event:
            case LineSubmitted():
                self._lines[seq] = event.shown or event.text
            case LineWithdrawn():
                self._lines.pop(event.line, None)
            case TurnStarted() | SteeringTaken() if event.line in self._lines:
                yield self._text(UserChunk, seq, self._lines.pop(event.line))
            case CommandIssued() if event.command in self._lines:
                yield self._text(UserChunk, seq, self._lines.pop(event.command))
            case TurnsImported():
                for message in (message for turn in event.turns for message in turn.messages):
                    parts = (part for part in message.parts if isinstance(part, TextPart))
                    texts = [(part.source.kind, self._read_text(part.content)) for part in parts]
                    if message.role == "user" and (prompt := prompt_among(texts)):
                        yield self._text(UserChunk, object(), prompt)
                    elif message.role == "assistant" and texts:
                        yield self._text(MessageChunk, object(), "".join(t for _, t in texts))

    def _content(self, event: Event) -> Updates:
        match event:
            case RequestPrepared(purpose="turn"):
                self._request = event.request
            case ChunkReceived() if event.request == self._request:
                if event.reasoning:
                    yield self._text(ThoughtChunk, event.request, event.reasoning)
                if event.text:
                    yield self._text(MessageChunk, event.request, event.text)
            case AnswerRestarted() if event.request == self._request:
                yield self._text(MessageChunk, object(), "*That was reasoning. The answer:*")
            case CommandFinished(failed=True):
                yield self.notice("error", event.text)
            case CommandFinished():
                if event.text:
                    text = fenced(event.text) if "\n" in event.text else event.text
                    yield self._text(MessageChunk, object(), text)
                if event.content and event.is_markdown:
                    yield self._text(MessageChunk, object(), self._read_text(event.content))
                elif event.content:
                    yield self._block(event.content, "diff" if event.is_patch else "")
            case ShellReturned() if event.content.size_bytes:
                yield self._block(event.content)
            case TodosShown():
                todos = event.todos
                yield PlanChanged(tuple(PlanEntry(t.content, t.status, "medium") for t in todos))
        if isinstance(event, ConnectionEvent):
            yield from (self.notice("info", text) for text in self._traffic.notices(event))

    def _block(self, content: Content, syntax: str = "") -> Chunk:
        return self._text(MessageChunk, object(), fenced(self._read_text(content), syntax))

    def _usage(self, event: Event) -> Updates:
        if isinstance(event, RequestPrepared):
            self._models[event.request] = event.model
        elif isinstance(event, ReplyCompleted) and (model := self._models.pop(event.request, None)):
            cost_usd, so_far_usd = event.usage.cost_usd(model.prices), self._cost_usd
            self._cost_usd = (
                None if cost_usd is None or so_far_usd is None else so_far_usd + cost_usd
            )
            used_tokens = event.usage.input_tokens + event.usage.output_tokens
            if event.request == self._request and used_tokens > 0:
                cost = Cost(self._cost_usd, "USD") if self._cost_usd else None
                yield UsageChanged(used_tokens, model.window_tokens, cost)

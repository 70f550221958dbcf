"""The events of a Messages response."""

import json

from msgspec import Struct, field
from msgspec.structs import asdict, replace

from actors.llm.wire.base import Block, Delta, ModelError, Reply
from actors.llm.wire.errors import excerpt, stream_failure
from actors.llm.wire.parsing import CallDraft, EventParser, arguments_text, decode_json
from events.content import repair
from events.requests import Failure, Usage

_FINISHES = {
    "end_turn": "stop",
    "tool_use": "stop",
    "stop_sequence": "stop",
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "refusal": "content_filter",
}
_OFF_SCHEMA = Failure("transient", "The model's tool call did not fit its schema. Try again.")


class _Counts(Struct, frozen=True):
    input_tokens: int | None = None
    cache_read_input_tokens: int | None = None
    cache_creation_input_tokens: int | None = None
    output_tokens: int | None = None

    def updated(self, later: "_Counts") -> "_Counts":
        """Counts are cumulative, and an event may leave some out."""
        return replace(self, **{name: count for name, count in asdict(later).items() if count})

    def usage(self) -> Usage:
        read, written = self.cache_read_input_tokens or 0, self.cache_creation_input_tokens or 0
        total = (self.input_tokens or 0) + read + written
        return Usage(total, read, self.output_tokens or 0, written)


class _StopDetails(Struct, frozen=True):
    category: str | None = None
    explanation: str | None = None

    def describe(self) -> str:
        return excerpt(": ".join(filter(None, (self.category, self.explanation))))


class _Fragment(Struct, frozen=True):
    """The start of a block, an addition to one, or the end of the message."""

    type: str = ""
    text: str | None = None
    thinking: str | None = None
    signature: str | None = None
    data: str | None = None
    id: str | None = None
    name: str | None = None
    input: object = None
    partial_json: str | None = None
    stop_reason: str | None = None
    stop_details: _StopDetails | None = None


class _Opening(Struct, frozen=True):
    usage: _Counts | None = None


class _Event(Struct):
    type: str = ""
    index: int = 0
    message: _Opening | str | None = None
    """llama-server puts a string here when it reports an error."""
    content_block: _Fragment = _Fragment()
    delta: _Fragment = _Fragment()
    usage: _Counts | None = None
    error: object = None


class _Draft(Struct):
    start: _Fragment
    fragments: list[_Fragment] = field(default_factory=list)

    def block(self) -> Block | None:
        """None for a kind that is not known."""
        fragments = [self.start, *self.fragments]
        match self.start.type:
            case "text":
                return Block("text", repair("".join(each.text or "" for each in fragments)))
            case "thinking":
                text = repair("".join(each.thinking or "" for each in fragments))
                signature = "".join(each.signature or "" for each in fragments)
                return Block("reasoning", text, native=json.dumps(signature) if signature else "")
            case "redacted_thinking":
                whole = {"type": self.start.type, "data": self.start.data or ""}
                return Block("reasoning", native=json.dumps(whole))
            case "tool_use":
                streamed = "".join(each.partial_json or "" for each in self.fragments)
                arguments = streamed or arguments_text(self.start.input)
                call = CallDraft(self.start.id or "", self.start.name or "", [arguments])
                return Block("call", call=call.complete())
        return None


class MessagesParser(EventParser):
    def __init__(self) -> None:
        super().__init__()
        self._drafts: list[_Draft] = []
        self._by_index: dict[int, _Draft] = {}
        self._counts = _Counts()
        self._stop_reason = ""
        self._stop_details = _StopDetails()

    def read(self, payload: bytes) -> Delta | None:
        event = decode_json(payload, _Event)
        if event.error or event.type == "error" or isinstance(event.message, str):
            raise ModelError(stream_failure(payload))
        match event.type:
            case "message_start" if event.message:
                self._count(event.message.usage)
            case "content_block_start":
                self._by_index[event.index] = draft = _Draft(event.content_block)
                self._drafts.append(draft)
                return self.prose(draft.start.text, draft.start.thinking)
            case "content_block_delta":
                if event.index not in self._by_index:
                    raise ValueError("a delta for a block that never started")
                self._by_index[event.index].fragments.append(event.delta)
                call_chars = len(event.delta.partial_json or "")
                return self.prose(event.delta.text, event.delta.thinking, call_chars)
            case "message_delta":
                self._count(event.usage)
                self._stop_reason = event.delta.stop_reason or self._stop_reason
                self._stop_details = event.delta.stop_details or self._stop_details
            case "message_stop":
                if self._stop_reason == "schema_enforcement_failed":
                    raise ModelError(_OFF_SCHEMA)
                self.finish_reason = _FINISHES.get(self._stop_reason, self._stop_reason)
                self.done = True
        return None

    def finish(self) -> Reply:
        reply = super().finish()
        # After any other ending, a call may be incomplete.
        kept = [d for d in self._drafts if reply.finish == "stop" or d.start.type != "tool_use"]
        blocks = tuple(block for draft in kept if (block := draft.block()))
        calls, detail = tuple(b.call for b in blocks if b.call), self._stop_details.describe()
        return replace(reply, blocks=blocks, calls=calls, finish_detail=detail)

    def _count(self, counts: _Counts | None) -> None:
        self._counts = self._counts.updated(counts or _Counts())
        self.usage = self._counts.usage()

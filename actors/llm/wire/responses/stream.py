"""The events of a Responses stream, gathered into a reply."""

import json
from collections.abc import Iterator

from msgspec import Struct, field
from msgspec.structs import replace

from actors.llm.wire.base import Block, Delta, ModelError, Reply
from actors.llm.wire.errors import stream_failure
from actors.llm.wire.parsing import CallDraft, EventParser, arguments_text, decode_json
from events.content import repair
from events.requests import Failure, Usage

_UNFINISHED_CALL = Failure("transient", "The answer ended inside a tool call. Try again.")
_PROSE_EVENTS = {
    "response.output_text.delta": "message",
    "response.refusal.delta": "message",
    "response.reasoning_summary_text.delta": "reasoning",
    "response.reasoning_text.delta": "reasoning",
}


class Label(Struct, frozen=True):
    """The native data of a text or a call. That of reasoning is its whole item."""

    id: str = ""
    phase: str = ""


class _Text(Struct):
    text: str | None = None
    refusal: str | None = None


class _Item(Struct):
    type: str = ""
    id: str | None = None
    status: str | None = None
    phase: str | None = None
    content: list[_Text] | None = None
    summary: list[_Text] | None = None
    encrypted_content: str | None = None
    call_id: str | None = None
    name: str | None = None
    arguments: object = None

    def words(self) -> str:
        gap = "\n\n" if self.type == "reasoning" else ""
        return gap.join(p.text or p.refusal or "" for p in self.summary or self.content or ())

    def native(self) -> str:
        if self.type != "reasoning":
            return json.dumps({"id": repair(self.id or ""), "phase": repair(self.phase or "")})
        if not (self.id and self.encrypted_content):
            return ""  # The server kept no copy, so an id alone would be unknown to it.
        texts = (repair(part.text or "") for part in self.summary or ())
        summary = [{"type": "summary_text", "text": text} for text in texts]
        item = {"type": "reasoning", "id": self.id, "summary": summary}
        return json.dumps(item | {"encrypted_content": self.encrypted_content})


class _InputDetails(Struct):
    cached_tokens: int | None = None
    cache_write_tokens: int | None = None


class _Counts(Struct):
    input_tokens: int | None = None
    output_tokens: int | None = None
    input_tokens_details: _InputDetails | None = None

    def usage(self) -> Usage:
        details = self.input_tokens_details or _InputDetails()
        cached, written = details.cached_tokens or 0, details.cache_write_tokens or 0
        return Usage(self.input_tokens or 0, cached, self.output_tokens or 0, written)


class _Incomplete(Struct):
    reason: str | None = None


class _Response(Struct):
    output: list[_Item] | None = None
    usage: _Counts | None = None
    incomplete_details: _Incomplete | None = None
    error: object = None


class _Event(Struct):
    type: str = ""
    item_id: str | None = None
    output_index: int | None = None
    summary_index: int | None = None
    delta: object = None
    item: _Item | None = None
    response: _Response | None = None
    error: object = None


class _Draft(Struct):
    item: _Item
    chunks: list[str] = field(default_factory=list)
    summary_index: int | None = None
    is_done: bool = False


class ResponsesParser(EventParser):
    def __init__(self) -> None:
        super().__init__()
        # By id where there is one: some servers give several items the same index.
        self._drafts: dict[str | int | None, _Draft] = {}

    def read(self, payload: bytes) -> Delta | None:
        if payload == b"[DONE]":
            return None
        event = decode_json(payload, _Event)
        response = event.response or _Response()
        if event.type == "error" or event.error:
            raise ModelError(stream_failure(payload))
        if event.type == "response.failed" or response.error:
            # The rest of the response echoes the request, whose words would mislead the sorting.
            raise ModelError(stream_failure(json.dumps({"error": response.error}).encode()))
        if event.type in _PROSE_EVENTS and isinstance(event.delta, str):
            return self._add_prose(event, event.delta)
        match event.type:
            case "response.output_item.added" if event.item:
                self._drafts.setdefault(event.item.id or event.output_index, _Draft(event.item))
                return Delta()
            case "response.output_item.done" if event.item:
                return self._complete(event.item.id or event.output_index, event.item)
            case "response.function_call_arguments.delta":
                return Delta(call_chars=len(event.delta) if isinstance(event.delta, str) else 0)
            case "response.completed" | "response.incomplete":
                return self._end(response, is_whole=event.type == "response.completed")
        return None

    def finish(self) -> Reply:
        reply = super().finish()
        blocks = tuple(self._blocks())
        return replace(reply, blocks=blocks, calls=tuple(b.call for b in blocks if b.call))

    def _add_prose(self, event: _Event, chunk: str) -> Delta:
        unannounced = _Draft(_Item(_PROSE_EVENTS[event.type]))
        draft = self._drafts.setdefault(event.item_id or event.output_index, unannounced)
        if draft.chunks and event.summary_index != draft.summary_index:
            chunk = f"\n\n{chunk}"
        draft.summary_index = event.summary_index
        return self._say(draft, chunk)

    def _say(self, draft: _Draft, chunk: str) -> Delta:
        draft.chunks.append(chunk)
        return self.prose("", chunk) if draft.item.type == "reasoning" else self.prose(chunk, "")

    def _complete(self, key: str | int | None, item: _Item) -> Delta:
        draft = self._drafts.setdefault(key, _Draft(item))
        draft.item, draft.is_done = item, True
        return Delta() if draft.chunks else self._say(draft, item.words())

    def _end(self, response: _Response, *, is_whole: bool) -> Delta:
        self.done = True
        if response.usage:
            self.usage = response.usage.usage()
        if not is_whole:
            reason = (response.incomplete_details or _Incomplete()).reason
            self.finish_reason = "content_filter" if reason == "content_filter" else "length"
        # Some servers finish an item only here, and some rename here those that they streamed.
        unfinished = {key for key, draft in self._drafts.items() if not draft.is_done}
        late = [i for i in response.output or () if i.id in unfinished or not self._drafts]
        deltas = [self._complete(item.id or index, item) for index, item in enumerate(late)]
        return Delta.joined(deltas)

    def _blocks(self) -> Iterator[Block]:
        for draft in self._drafts.values():
            item, text = draft.item, repair("".join(draft.chunks))
            native = item.native() if draft.is_done else ""
            if item.type == "reasoning":
                yield Block("reasoning", text, native=native)
            elif item.type == "message":
                yield Block("text", text, native=native)
            elif item.type == "function_call" and not self.finish_reason:
                if not draft.is_done or item.status == "incomplete":
                    raise ModelError(_UNFINISHED_CALL)
                arguments = arguments_text(item.arguments)
                call = CallDraft(item.call_id or "", item.name or "", [arguments]).complete()
                yield Block("call", call=call, native=native)

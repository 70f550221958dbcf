"""Reads a generateContent stream. It has no last event, so a finish reason marks it as whole."""

import json
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from actors.llm.wire.base import Block, Delta, ModelError, Reply
from actors.llm.wire.errors import excerpt, stream_failure
from actors.llm.wire.parsing import CallDraft, EventParser, arguments_text, decode_json
from events.requests import Failure, Usage

_FINISHES = {"STOP": "stop", "MAX_TOKENS": "length", "CONTINUATION": "length"}
_WORTH_RETRYING = ("MALFORMED_FUNCTION_CALL", "MALFORMED_RESPONSE", "UNEXPECTED_TOOL_CALL", "OTHER")
_AFTER_REFUSAL = "Reword the prompt, /drop a message, or choose another model."


class _Call(Struct):
    id: str | None = None
    name: str | None = None
    args: object = None


class _Part(Struct, rename="camel"):
    text: str | None = None
    thought: bool | None = None
    thought_signature: str | None = None
    function_call: _Call | None = None


class _Content(Struct):
    parts: list[_Part] | None = None


class _Candidate(Struct, rename="camel"):
    content: _Content | None = None
    finish_reason: str | None = None


class _Feedback(Struct, rename="camel"):
    block_reason: str | None = None


class _Counts(Struct, rename="camel"):
    prompt_token_count: int | None = None
    cached_content_token_count: int | None = None
    candidates_token_count: int | None = None
    thoughts_token_count: int | None = None

    def usage(self) -> Usage:
        output = (self.candidates_token_count or 0) + (self.thoughts_token_count or 0)
        return Usage(self.prompt_token_count or 0, self.cached_content_token_count or 0, output)


class _Chunk(Struct, rename="camel"):
    candidates: list[_Candidate] | None = None
    prompt_feedback: _Feedback | None = None
    usage_metadata: _Counts | None = None
    error: object = None


class _Passage(Struct):
    kind: Literal["reasoning", "text"]
    chunks: list[str]
    native: str


class GeminiParser(EventParser):
    def __init__(self) -> None:
        super().__init__()
        self._blocks: list[_Passage | Block] = []

    def read(self, payload: bytes) -> Delta | None:
        chunk = decode_json(payload, _Chunk)
        if chunk.error:
            raise ModelError(stream_failure(payload))
        if chunk.prompt_feedback and (reason := chunk.prompt_feedback.block_reason):
            message = f"Gemini blocked the prompt ({excerpt(reason)}). {_AFTER_REFUSAL}"
            raise ModelError.rejected(message)
        if chunk.usage_metadata and chunk.usage_metadata.prompt_token_count:
            self.usage = chunk.usage_metadata.usage()
        candidate = chunk.candidates[0] if chunk.candidates else _Candidate()
        if candidate.finish_reason:
            self.finish_reason = _finish(candidate.finish_reason)
        if not (candidate.content and candidate.content.parts):
            return None
        return Delta.joined([self._add(part) for part in candidate.content.parts])

    def finish(self) -> Reply:
        reply = super().finish()
        blocks = tuple(
            Block(b.kind, "".join(b.chunks), native=b.native) if isinstance(b, _Passage) else b
            for b in self._blocks
            if isinstance(b, _Passage) or reply.calls  # A cut-off reply keeps no calls.
        )
        return replace(reply, blocks=blocks)

    def _add(self, part: _Part) -> Delta:
        native = json.dumps(part.thought_signature) if part.thought_signature else ""
        if call := part.function_call:
            draft = CallDraft(call.id or "", call.name or "", [arguments_text(call.args)])
            self.calls.append(draft)
            self._blocks.append(Block("call", call=draft.complete(), native=native))
            return Delta()
        delta = self.prose(None, part.text) if part.thought else self.prose(part.text, None)
        if (text := delta.text + delta.reasoning) or native:
            self._add_passage(_Passage("reasoning" if part.thought else "text", [text], native))
        return delta

    def _add_passage(self, new: _Passage) -> None:
        """A signature must go back on the very part that brought it, so that is never joined."""
        last = self._blocks[-1] if self._blocks else None
        if isinstance(last, _Passage) and last.kind == new.kind and not (last.native or new.native):
            last.chunks += new.chunks
        else:
            self._blocks.append(new)


def _finish(reason: str) -> str:
    if reason in _FINISHES:
        return _FINISHES[reason]
    cause = f"Gemini stopped the answer ({excerpt(reason)})."
    if reason in _WORTH_RETRYING:
        raise ModelError(Failure("transient", f"{cause} Try again."))
    raise ModelError.rejected(f"{cause} {_AFTER_REFUSAL}")

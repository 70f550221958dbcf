"""Reads a Chat Completions stream."""

import json

from msgspec import Struct
from msgspec.structs import replace

from actors.llm.wire import bodies
from actors.llm.wire.base import Delta, ModelError, Reply
from actors.llm.wire.chat.think_tags import ThinkTags
from actors.llm.wire.errors import stream_failure
from actors.llm.wire.parsing import CallDraft, EventParser, arguments_text, decode_json
from events.requests import Usage

_ORDINARY_FINISHES = ("tool_calls", "function_call", "eos")
_STREAMED_KEYS = ("text", "summary")

_Detail = dict[str, object]
"""An entry of OpenRouter's `reasoning_details`. It is untyped so that every key goes back."""


class _Function(Struct, frozen=True):
    name: str | None = None
    arguments: object = None


class _CallFragment(Struct):
    index: int | None = None
    id: str | None = None
    function: _Function | None = None


class _Said(Struct):
    content: str | None = None
    refusal: str | None = None
    reasoning: str | None = None
    reasoning_content: str | None = None
    reasoning_details: list[_Detail] | None = None
    tool_calls: list[_CallFragment] | None = None


class _Choice(Struct):
    delta: _Said | None = None
    message: _Said | None = None
    """A server that ignores `stream` sends this in place of `delta`."""
    finish_reason: str | None = None


class _PromptDetails(Struct):
    cached_tokens: int | None = None
    cache_write_tokens: int | None = None


class _Counts(Struct):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    prompt_tokens_details: _PromptDetails | None = None
    prompt_cache_hit_tokens: int | None = None

    def usage(self) -> Usage:
        details = self.prompt_tokens_details or _PromptDetails()
        cached = details.cached_tokens or self.prompt_cache_hit_tokens
        written = details.cache_write_tokens or 0
        return Usage(self.prompt_tokens or 0, cached or 0, self.completion_tokens or 0, written)


class _Chunk(Struct):
    choices: list[_Choice] | None = None
    usage: _Counts | None = None
    error: object = None


class ChatParser(EventParser):
    def __init__(self) -> None:
        super().__init__()
        self._latest_by_index: dict[int | None, CallDraft] = {}
        self._by_id: dict[tuple[int | None, str], CallDraft] = {}
        self._tags = ThinkTags()
        self._details: list[_Detail] = []

    def read(self, payload: bytes) -> Delta | None:
        if payload == b"[DONE]":
            self.done = True
            held = self._tags.flush()
            return self.prose(*held) if any(held) else None
        chunk = decode_json(payload, _Chunk)
        choice = chunk.choices[0] if chunk.choices else _Choice()
        if chunk.error or choice.finish_reason == "error":
            raise ModelError(stream_failure(payload))
        if chunk.usage:
            self.usage = chunk.usage.usage()
        if reason := choice.finish_reason:
            self.finish_reason = "stop" if reason in _ORDINARY_FINISHES else reason
        said = choice.delta or choice.message or _Said()
        call_chars = sum(map(self._add, said.tool_calls)) if said.tool_calls else 0
        for detail in said.reasoning_details or ():
            self._add_detail(detail)
        content = said.content or said.refusal or ""
        reasoning = said.reasoning_content or said.reasoning or ""
        if not (content or reasoning or said.tool_calls or said.reasoning_details):
            return None
        text, tagged = self._tags.split(content)
        return self.prose(text, reasoning + tagged, call_chars)

    def finish(self) -> Reply:
        for payload in self._splitter.finish():
            self._read_checked(payload)
        self.prose(*self._tags.flush())
        reply = super().finish()
        if not self._details:
            return reply
        reasoning, *others = reply.in_order()
        native = json.dumps(self._details, separators=(",", ":"))
        return replace(reply, blocks=(replace(reasoning, native=native), *others))

    def _add_detail(self, fragment: _Detail) -> None:
        """A signature covers an entry's whole text, so its fragments are joined again."""
        if not (self._details and _continues(self._details[-1], fragment)):
            self._details.append(fragment)
            return
        detail = self._details[-1]
        for key, value in fragment.items():
            if key in _STREAMED_KEYS:
                detail[key] = f"{detail.get(key) or ''}{value or ''}"
            elif not detail.get(key):
                detail[key] = value

    def _add(self, fragment: _CallFragment) -> int:
        """Gives the length of its arguments."""
        function = fragment.function or _Function()
        arguments = arguments_text(function.arguments)
        call = self._continued_by(fragment)
        # With one index and no ids, only a name and a second object show where a call starts.
        if call is None or (function.name and _starts_second_object(call, arguments)):
            call = CallDraft()
            self.calls.append(call)
        call.id = call.id or fragment.id or ""
        call.name = call.name or function.name or ""
        if arguments:
            call.fragments.append(arguments)
        self._latest_by_index[fragment.index] = self._latest_by_index[None] = call
        self._by_id[fragment.index, call.id] = self._by_id[None, call.id] = call
        return len(arguments)

    def _continued_by(self, fragment: _CallFragment) -> CallDraft | None:
        """Servers omit the index, or repeat 0 for parallel calls, so an id outranks it."""
        latest = self._latest_by_index.get(fragment.index)
        if fragment.id and latest and latest.id:
            return self._by_id.get((fragment.index, fragment.id))
        return latest


def _continues(detail: _Detail, fragment: _Detail) -> bool:
    return (
        detail.get("type") in ("reasoning.text", "reasoning.summary")
        and not detail.get("signature")
        and all(detail.get(key) == fragment.get(key) for key in ("type", "index"))
    )


def _starts_second_object(call: CallDraft, arguments: str) -> bool:
    return arguments.startswith("{") and bodies.is_json_object("".join(call.fragments))

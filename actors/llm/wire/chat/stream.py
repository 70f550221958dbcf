"""Reads a Chat Completions stream."""

import json
from collections.abc import Iterator

from msgspec import Struct
from msgspec.json import Decoder
from msgspec.structs import replace

from actors.llm.wire.base import Block, Delta, ModelError, Reply
from actors.llm.wire.chat.calls import CallAssembler, CallFragment, Function
from actors.llm.wire.chat.think_tags import ThinkTags
from actors.llm.wire.errors import stream_failure
from actors.llm.wire.parsing import EventParser, decode_json
from events.requests import Usage

_FINISHES = {
    **dict.fromkeys(("stop", "tool_calls", "tool_call", "function_call", "tool_use"), "stop"),
    **dict.fromkeys(("eos", "eos_token", "end_turn", "stop_sequence"), "stop"),
    **dict.fromkeys(("length", "max_tokens", "model_length"), "length"),
}
_STREAMED_KEYS = ("text", "summary")
_BILL_LIMIT_USD = 1e6
"""A larger figure is not in dollars, or not a number at all."""

_Detail = dict[str, object]
"""An entry of OpenRouter's `reasoning_details`. It is untyped so that every key goes back."""


class _Said(Struct):
    content: object = None
    """A string, or a list of parts."""
    refusal: str | None = None
    reasoning_content: object = None
    reasoning: object = None
    reasoning_text: object = None
    reasoning_details: list[_Detail] | None = None
    tool_calls: list[CallFragment] | None = None
    function_call: Function | None = None


class _PromptDetails(Struct):
    cached_tokens: int | None = None
    cache_write_tokens: int | None = None


class _CostDetails(Struct):
    upstream_inference_cost: float | None = None


class _Counts(Struct):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    prompt_tokens_details: _PromptDetails | None = None
    prompt_cache_hit_tokens: int | None = None
    cost: object = None
    cost_details: _CostDetails | None = None
    is_byok: bool | None = None

    def usage(self) -> Usage:
        details = self.prompt_tokens_details or _PromptDetails()
        cached = details.cached_tokens or self.prompt_cache_hit_tokens
        counts = self.prompt_tokens or 0, cached or 0, self.completion_tokens or 0
        return Usage(*counts, details.cache_write_tokens or 0, self._billed_usd())

    def _billed_usd(self) -> float | None:
        cost = self.cost.get("total_cost") if isinstance(self.cost, dict) else self.cost
        if not isinstance(cost, int | float) or not 0 <= cost < _BILL_LIMIT_USD:
            return None
        # With the user's own key at OpenRouter, `cost` is only the fee, and the vendor bills too.
        upstream = self.is_byok and self.cost_details and self.cost_details.upstream_inference_cost
        return float(cost) + (upstream if upstream and 0 < upstream < _BILL_LIMIT_USD else 0)


class _Choice(Struct):
    delta: _Said | None = None
    message: _Said | None = None
    """A server that ignores `stream` sends this in place of `delta`. Some end a stream with it."""
    finish_reason: str | None = None
    usage: _Counts | None = None


class _Chunk(Struct):
    choices: list[_Choice] | None = None
    usage: _Counts | None = None
    error: object = None


class _Text(Struct, forbid_unknown_fields=True):
    content: str
    role: str | None = None


class _TextChoice(Struct):
    delta: _Text
    finish_reason: None = None
    usage: None = None


class _TextChunk(Struct):
    """An event of text and nothing else, as nearly all are."""

    choices: tuple[_TextChoice]
    usage: None = None
    error: None = None


_decode_text_chunk = Decoder(_TextChunk).decode


class ChatParser(EventParser):
    def __init__(self) -> None:
        super().__init__()
        self._assembler = CallAssembler()
        self._tags = ThinkTags()
        self._details: list[_Detail] = []
        self._reasoning_field = ""
        self._has_content = self._has_calls = False

    def expect_unopened_reasoning(self) -> None:
        self._tags.expects_lone_tag = True

    def feed(self, data: bytes) -> Iterator[Delta]:
        """A run of plain text within one read gives a single delta, which is far less work."""
        texts: list[str] = []
        for payload in self._splitter.feed(data):
            try:
                text = _decode_text_chunk(payload).choices[0].delta.content
            except (ValueError, RecursionError):
                text = ""
            if text and not self.done:
                texts.append(text)
                continue
            yield from self._take_text(texts)
            if delta := self._read_checked(payload):
                yield delta
        yield from self._take_text(texts)

    def _take_text(self, texts: list[str]) -> Iterator[Delta]:
        if texts:
            self._understood, text = True, "".join(texts)
            texts.clear()
            yield self._delta(text, "", 0)

    def read(self, payload: bytes) -> Delta | None:
        if payload == b"[DONE]":
            self.done = True
            return self._flush()
        chunk = decode_json(payload, _Chunk)
        choice = chunk.choices[0] if chunk.choices else _Choice()
        if chunk.error or choice.finish_reason == "error":
            raise ModelError(stream_failure(payload))
        if counts := chunk.usage or choice.usage:
            self.usage = counts.usage()
        if reason := choice.finish_reason:
            self.finish_reason = _FINISHES.get(reason.lower(), reason)
        said = choice.delta or self._news_in(choice.message or _Said())
        fragments = said.tool_calls or ()
        if said.function_call and not fragments:
            fragments = [CallFragment(function=said.function_call)]
        call_chars = sum(map(self._assembler.add, fragments))
        for detail in said.reasoning_details or ():
            self._add_detail(detail)
        content, reasoning = self._words_in(said)
        if not (content or reasoning or fragments or said.reasoning_details):
            return None
        self._has_calls |= bool(fragments)
        return self._delta(content, reasoning, call_chars)

    def read_rest(self) -> list[Delta]:
        deltas = super().read_rest()
        is_whole = self.done or self.finish_reason
        return [*deltas, held] if is_whole and (held := self._flush()) else deltas

    def finish(self) -> Reply:
        self.read_rest()
        self.calls = list(self._assembler.drafts())
        reply = super().finish()
        if (
            self._tags.expects_lone_tag
            and reply.reasoning
            and reply.text.startswith(reply.reasoning)
        ):
            reply = replace(reply, reasoning="")  # The tag never came, so it was all the answer.
        native = self._native_reasoning() if reply.reasoning or self._details else ""
        if not (native or any(draft.native for draft in self.calls)):
            return reply
        calls = [
            Block("call", call=call, native=draft.native)
            for call, draft in zip(reply.calls, self.calls, strict=False)
        ]
        prose = Block("reasoning", reply.reasoning, native=native), Block("text", reply.text)
        return replace(reply, blocks=(*prose, *calls))

    def _delta(self, content: str, reasoning: str, call_chars: int) -> Delta:
        self._has_content |= bool(content)
        text, tagged = self._tags.split(content)
        if self._tags.found_lone_tag and not self.had_unopened_reasoning:
            self.had_unopened_reasoning = True
            restarts = self.recast_text_as_reasoning()
            return replace(self.prose(text, reasoning + tagged, call_chars), restarts=restarts)
        return self.prose(text, reasoning + tagged, call_chars)

    def _flush(self) -> Delta | None:
        held = self._tags.flush()
        return self.prose(*held) if any(held) else None

    def _news_in(self, whole: _Said) -> _Said:
        """A whole message, without what the stream has told already."""
        calls = _Said() if self._has_calls else whole
        words = _Said() if self._has_content or self._reasoning_field else whole
        content = None if self._has_content else whole.content
        return replace(
            words, content=content, tool_calls=calls.tool_calls, function_call=calls.function_call
        )

    def _words_in(self, said: _Said) -> tuple[str, str]:
        """The text and the reasoning. Some servers send the same reasoning under two names."""
        content, reasoning = said.content or said.refusal or "", ""
        if not isinstance(content, str):
            parts = list(_parts(content))
            content = "".join(text for text, is_reasoning in parts if not is_reasoning)
            reasoning = "".join(text for text, is_reasoning in parts if is_reasoning)
        if reasoning or said.reasoning_details:
            self._tags.rule_out_lone_tag()
        for name in ("reasoning_content", "reasoning", "reasoning_text"):
            if value := getattr(said, name):
                self._reasoning_field = name
                self._tags.rule_out_lone_tag()
                return content, reasoning + "".join(text for text, _ in _parts(value))
        return content, reasoning

    def _native_reasoning(self) -> str:
        """The signed details, or else the name of the field, unless that is the usual one."""
        if self._details:
            return json.dumps(self._details, separators=(",", ":"))
        is_usual = self._reasoning_field in ("", "reasoning_content")
        return "" if is_usual else json.dumps(self._reasoning_field)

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


def _parts(value: object, *, is_reasoning: bool = False) -> Iterator[tuple[str, bool]]:
    """Each text in a string, a part or a list of them. A part with no text is passed over."""
    match value:
        case str():
            yield value, is_reasoning
        case list():
            for each in value:
                yield from _parts(each, is_reasoning=is_reasoning)
        case dict():
            is_reasoning |= str(value.get("type")).startswith(("thinking", "reasoning", "summary"))
            for key in ("text", "thinking", "reasoning", "summary", "content", "refusal"):
                yield from _parts(value.get(key), is_reasoning=is_reasoning)
        case int() | float():
            yield json.dumps(value), is_reasoning


def _continues(detail: _Detail, fragment: _Detail) -> bool:
    return (
        detail.get("type") in ("reasoning.text", "reasoning.summary")
        and not detail.get("signature")
        and all(detail.get(key) == fragment.get(key) for key in ("type", "index"))
    )

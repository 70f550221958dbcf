"""The body of a Messages request."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from actors.llm.wire import bodies
from actors.llm.wire.base import Json, Parameters, Wire
from actors.llm.wire.bodies import quote
from actors.llm.wire.messages import ADAPTIVE, ALWAYS_ADAPTIVE, NO_REASONING
from actors.llm.wire.messages.stream import MessagesParser
from actors.llm.wire.options import EAGER_INPUT
from events.content import CallPart, MediaPart, Message, Part, ReasoningPart, ResultPart, TextPart
from events.media import PDF
from events.model import Model
from events.requests import Span

API_VERSION = "2026-10-21"

_USUAL_OUTPUT_TOKENS = 32_000
_MOST_OUTPUT_TOKENS = 64_000
_BUDGET_TOKENS = {"low": 2_048, "medium": 8_192, "high": 24_576}
_LEAST_BUDGET_TOKENS = 1_024
_SILENCE: Json = {"type": "text", "text": bodies.SILENCE}


class MessagesWire(Wire):
    path = "/v1/messages"
    parser = MessagesParser
    binds_prefix = True

    def headers(self, api_key: str) -> dict[str, str]:
        return {**super().headers(api_key), "anthropic-version": API_VERSION}

    def fields(self, parameters: Parameters) -> dict[str, Json]:
        model = parameters.model
        max_tokens = min(model.max_output_tokens or _USUAL_OUTPUT_TOKENS, _MOST_OUTPUT_TOKENS)
        return {
            "model": model.name,
            "max_tokens": max_tokens,
            "stream": True,
            # At the top level it marks the last block, so no earlier message ever changes.
            "cache_control": {"type": "ephemeral"},
            **_with_format(_thinking(parameters, max_tokens), parameters.schema_span),
            **_tools(parameters),
            **_system(parameters),
        }

    def items(self, message: Message, model: Model) -> list[Json]:
        blocks = list(_blocks(message.parts))
        # A message may be neither empty nor end in thinking.
        if not blocks or _ends_in_thinking(message):
            blocks.append(_SILENCE)
        return [{"role": message.role, "content": blocks}]


WIRE = MessagesWire()


def _thinking(parameters: Parameters, max_tokens: int) -> dict[str, Json]:
    level, style = parameters.thinking, parameters.model.reasoning
    if style == NO_REASONING:
        return {}
    if level == "off" and style != ALWAYS_ADAPTIVE:
        return {"thinking": {"type": "disabled"}}
    if style in (ADAPTIVE, ALWAYS_ADAPTIVE):
        fields: dict[str, Json] = {"thinking": {"type": "adaptive", "display": "summarized"}}
        if level != "auto":
            fields["output_config"] = {"effort": "low" if level == "off" else level}
        return fields
    # The budget is part of `max_tokens`, so some is left for the answer.
    budget_tokens = min(_BUDGET_TOKENS.get(level, 0), max_tokens * 3 // 4)
    if budget_tokens < _LEAST_BUDGET_TOKENS:
        return {}
    return {"thinking": {"type": "enabled", "budget_tokens": budget_tokens}}


def _with_format(fields: dict[str, Json], schema: Span | None) -> dict[str, Json]:
    if not schema:
        return fields
    config = fields.get("output_config")
    others = config if isinstance(config, dict) else {}
    wanted: Json = {"type": "json_schema", "schema": schema}
    return {**fields, "output_config": {**others, "format": wanted}}


def _tools(parameters: Parameters) -> dict[str, Json]:
    """Forbidden tools stay listed, which keeps the cached prefix."""
    tools = [bodies.declaration(tool, "input_schema") for tool in parameters.usable_tools]
    if not tools:
        return {}
    if parameters.model.revision and EAGER_INPUT not in parameters.model.refused:
        # Otherwise the server is silent until a call's arguments are whole.
        tools = [{**tool, EAGER_INPUT: True} for tool in tools]
    if parameters.may_call:
        return {"tools": tools}
    return {"tools": tools, "tool_choice": {"type": "none"}}


def _system(parameters: Parameters) -> dict[str, Json]:
    """It has a cache mark of its own, which outlasts trimming and compaction."""
    if not any(map(bodies.has_words, parameters.system)):
        return {}
    text = quote(*bodies.texts_of(parameters.system))
    return {"system": [{"type": "text", "text": text, "cache_control": {"type": "ephemeral"}}]}


def _is_sent(part: Part) -> bool:
    """Whether it can be a block by itself: blank text and unsigned thinking are rejected."""
    match part:
        case TextPart():
            return bodies.has_words(part)
        case ReasoningPart():
            return part.native is not None
    return True


def _ends_in_thinking(message: Message) -> bool:
    return isinstance(next(filter(_is_sent, reversed(message.parts)), None), ReasoningPart)


def _blocks(parts: Iterable[Part]) -> Iterator[Json]:
    """Neighbouring texts share a block, since each brings its own spacing."""
    for _, group in groupby(parts, type):
        run = list(group)
        texts = bodies.texts_of(run)
        if any(map(bodies.has_words, texts)):
            yield {"type": "text", "text": quote(*texts)}
        for part in run:
            match part:
                case ReasoningPart(native=native) if native:
                    yield _thinking_block(part, native.data)
                case CallPart():
                    yield _call_block(part)
                case ResultPart():
                    yield _result_block(part)
                case MediaPart():
                    yield _media_block(part)


def _thinking_block(part: ReasoningPart, native: str) -> Json:
    """The native data is a signature, as a JSON string, or a whole redacted block."""
    kept = Span(native, source=part.source)
    if native.startswith("{"):
        return kept
    return {"type": "thinking", "thinking": quote(part), "signature": kept}


def _call_block(part: CallPart) -> Json:
    return {
        "type": "tool_use",
        "id": part.call.id,
        "name": bodies.call_name(part),
        "input": bodies.arguments_as_object(part),
    }


def _result_block(part: ResultPart) -> Json:
    content = quote(part) if part.content.size_bytes else bodies.SILENCE
    block: dict[str, Json] = {"type": "tool_result", "tool_use_id": part.call_id}
    return {**block, "content": content, "is_error": part.failed}


def _media_block(part: MediaPart) -> Json:
    return {
        "type": "document" if part.media_type == PDF else "image",
        "source": {"type": "base64", "media_type": part.media_type, "data": bodies.as_base64(part)},
    }

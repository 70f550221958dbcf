"""What the request builders share. Each piece of text keeps its source."""

from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from pathlib import PurePosixPath

import msgspec

from actors.llm.wire.base import Json, Parameters, Quoted
from actors.llm.wire.schemas import is_closed
from events.content import (
    CallPart,
    MediaPart,
    Message,
    Part,
    ReasoningPart,
    ResultPart,
    Source,
    TextPart,
    ToolSpec,
)
from events.requests import Span

SILENCE = Quoted((Span("…", encoding="json", source=Source("filler")),))
"""Stands for an answer that was cut off while reasoning: servers reject an empty message."""
SILENT_USER: Json = {"role": "user", "content": SILENCE}


def quote(*parts: TextPart | ReasoningPart | ResultPart) -> Quoted:
    """The parts run together: each brings its own spacing."""
    return Quoted(tuple(Span(p.content.text, p.content.blob, "json", p.source) for p in parts))


def quote_text(text: str, source: Source) -> Quoted:
    return Quoted((Span(text, encoding="json", source=source),))


def as_base64(part: MediaPart) -> Quoted:
    return Quoted((Span(part.content.text, part.content.blob, "base64", part.source),))


def as_data_url(part: MediaPart) -> Quoted:
    scheme = Span(f"data:{part.media_type};base64,", encoding="json")
    return Quoted((scheme, *as_base64(part).spans))


def file_name(part: MediaPart) -> Quoted:
    return quote_text(PurePosixPath(part.source.name).name or "attachment.pdf", part.source)


def texts_of(parts: Iterable[Part]) -> list[TextPart]:
    """The text parts that are not empty."""
    return [part for part in parts if isinstance(part, TextPart) and part.content.size_bytes]


def has_words(part: TextPart) -> bool:
    return bool(part.content.blob or part.content.text.strip())


def user_items(
    message: Message,
    result_item: Callable[[ResultPart], Json],
    text_type: str,
    media_block: Callable[[MediaPart], Json],
) -> list[Json]:
    """An item for each result, then one for the rest. Text without media is a plain string."""
    items = [result_item(part) for part in message.parts if isinstance(part, ResultPart)]
    if any(isinstance(part, MediaPart) for part in message.parts):
        blocks = list(_content_blocks(message, text_type, media_block))
        items.append({"role": "user", "content": blocks})
    elif texts := texts_of(message.parts):
        items.append({"role": "user", "content": quote(*texts)})
    return items or [SILENT_USER]


def assistant_item(
    message: Message,
    call_item: Callable[[CallPart], Json],
    reasoning_fields: Callable[[list[ReasoningPart]], dict[str, Json]],
) -> Json:
    """An answer in the shape that Chat Completions and Ollama share."""
    texts = texts_of(message.parts)
    calls = [call_item(part) for part in message.parts if isinstance(part, CallPart)]
    return {
        "role": "assistant",
        "content": quote(*texts) if texts or calls else SILENCE,
        **reasoning_fields([part for part in message.parts if isinstance(part, ReasoningPart)]),
        **({"tool_calls": calls} if calls else {}),
    }


def _content_blocks(
    message: Message, text_type: str, media_block: Callable[[MediaPart], Json]
) -> Iterator[Json]:
    """Neighbouring texts share a block, since servers put their own spacing between blocks."""
    shown = (part for part in message.parts if isinstance(part, TextPart | MediaPart))
    for _, group in groupby((part for part in shown if part.content.size_bytes), type):
        parts = list(group)
        if texts := texts_of(parts):
            yield {"type": text_type, "text": quote(*texts)}
        yield from (media_block(part) for part in parts if isinstance(part, MediaPart))


def is_json_object(text: str) -> bool:
    try:
        return isinstance(msgspec.json.decode(text), dict)
    except (ValueError, RecursionError):
        return False


def call_name(part: CallPart) -> Quoted:
    return quote_text(part.call.name, part.source)


def arguments_as_string(part: CallPart) -> Quoted:
    return quote_text(_valid_arguments(part), part.source)


def arguments_as_object(part: CallPart) -> Span:
    return Span(_valid_arguments(part), source=part.source)


def _valid_arguments(part: CallPart) -> str:
    """Servers parse earlier calls, so one malformed call would fail every later request."""
    return part.call.arguments if is_json_object(part.call.arguments) else "{}"


def system_items(parts: Iterable[TextPart]) -> list[Json]:
    texts = texts_of(parts)
    return [{"role": "system", "content": quote(*texts)}] if texts else []


def function_tools(parameters: Parameters) -> dict[str, Json]:
    """The `tools` field, or nothing: some servers reject an empty list."""
    tools = parameters.usable_tools
    if not (tools and parameters.may_call):
        return {}
    return {"tools": [{"type": "function", "function": declaration(tool)} for tool in tools]}


def named_schema(schema: Span) -> dict[str, Json]:
    """An answer's schema as OpenAI's two protocols take it."""
    return {"name": "answer", "schema": schema, "strict": is_closed(schema.text)}


def declaration(tool: ToolSpec, schema_key: str = "parameters") -> dict[str, Json]:
    source = Source("harness", f"tool-{tool.name}")
    return {
        "name": tool.name,
        "description": quote_text(tool.description, source),
        schema_key: Span(tool.schema, source=source),
    }

"""The body of a Responses request."""

import hashlib
from collections.abc import Iterator, Sequence
from itertools import groupby

import msgspec

from actors.llm.wire import bodies
from actors.llm.wire.base import Json, Parameters, Wire
from actors.llm.wire.bodies import quote
from actors.llm.wire.options import CALL_STATUS
from actors.llm.wire.responses.stream import Label, ResponsesParser
from events.content import (
    CallPart,
    MediaPart,
    Message,
    Part,
    ReasoningPart,
    ResultPart,
    TextPart,
    native_of,
)
from events.media import is_image
from events.model import Model
from events.requests import Span

_EFFORTS = {
    "from-low": {"off": "low"},
    "from-medium": {"off": "medium", "low": "medium"},
    "only-high": {"off": "high", "low": "high", "medium": "high"},
}
"""By `Model.reasoning`: the nearest effort to each level that such a model refuses."""


class ResponsesWire(Wire):
    path = "/v1/responses"
    parser = ResponsesParser
    messages_key = "input"

    def fields(self, parameters: Parameters) -> dict[str, Json]:
        body: dict[str, Json] = {
            "model": parameters.model.name,
            "stream": True,
            "store": False,
            "prompt_cache_key": _cache_key(parameters),
        }
        if reasoning := _reasoning(parameters):
            body["reasoning"] = reasoning
        if schema := parameters.schema_span:
            body["text"] = {"format": {"type": "json_schema", **bodies.named_schema(schema)}}
        if parameters.usable_tools and parameters.may_call:
            declarations = map(bodies.declaration, parameters.usable_tools)
            # Strict mode would make every optional argument required.
            body["tools"] = [{"type": "function", **each, "strict": False} for each in declarations]
        return body

    def opening(self, parameters: Parameters) -> list[Json]:
        return bodies.system_items(parameters.system)

    def items(self, message: Message, model: Model) -> list[Json]:
        if message.role == "user":
            return bodies.user_items(message, _result, "input_text", _media)
        items = _assistant_items(message)
        if model.revision and CALL_STATUS not in model.refused:
            return [_with_status(item) for item in items]
        return items


WIRE = ResponsesWire()


def _cache_key(parameters: Parameters) -> str:
    """Requests that open alike are routed to the same cache."""
    opening = "".join(part.content.blob or part.content.text for part in parameters.system)
    return f"troupe-{hashlib.sha256(opening.encode()).hexdigest()[:16]}"


def _reasoning(parameters: Parameters) -> dict[str, Json]:
    style, level = parameters.model.reasoning, parameters.thinking
    if style == "none":
        return {}
    if level == "auto":
        # An unknown model may be one that rejects the field.
        return {"summary": "auto"} if style else {}
    effort = _EFFORTS.get(style, {"off": "none"}).get(level, level)
    return {"effort": effort} if level == "off" else {"effort": effort, "summary": "auto"}


def _result(part: ResultPart) -> Json:
    return {"type": "function_call_output", "call_id": part.call_id, "output": quote(part)}


def _media(part: MediaPart) -> Json:
    data_url = bodies.as_data_url(part)
    if is_image(part.media_type):
        return {"type": "input_image", "image_url": data_url, "detail": "auto"}
    return {"type": "input_file", "filename": bodies.file_name(part), "file_data": data_url}


def _assistant_items(message: Message) -> list[Json]:
    """A message may be several replies merged, each of which is replayed by itself."""
    items: list[Json] = []
    for request, group in groupby(message.parts, _request_of):
        parts = list(group)
        items += _unlabelled(parts) if request is None else _replayed(parts)
    return items or [_message(bodies.SILENCE)]


def _with_status(item: Json) -> Json:
    if isinstance(item, dict) and item["type"] == "function_call":
        return {**item, "status": "completed"}
    return item


def _request_of(part: Part) -> int | None:
    native = native_of(part)
    return native.request if native else None


def _unlabelled(parts: Sequence[Part]) -> Iterator[Json]:
    """Another model's parts, a cancelled answer, and the separators between replies."""
    texts = [part for part in parts if isinstance(part, TextPart)]
    if any(map(bodies.has_words, texts)):
        yield _message(quote(*texts))
    yield from (_call(part) for part in parts if isinstance(part, CallPart))


def _replayed(parts: Sequence[Part]) -> Iterator[Json]:
    """The server rejects reasoning without the item after it, and an id without its reasoning."""
    waiting: list[Json] = []
    has_reasoning = False
    for part in parts:
        if isinstance(part, ReasoningPart) and part.native:
            waiting.append(Span(part.native.data, source=part.source))
        elif isinstance(part, TextPart | CallPart) and part.native:
            label = msgspec.json.decode(part.native.data, type=Label)
            if waiting and label.id:
                has_reasoning = True
                yield from waiting
            waiting = []
            yield from _labelled(part, label.id if has_reasoning else "", label.phase)


def _labelled(part: TextPart | CallPart, item_id: str, phase: str) -> Iterator[Json]:
    pairs = (("id", item_id), ("phase", phase))
    label = {key: bodies.quote_text(value, part.source) for key, value in pairs if value}
    if isinstance(part, CallPart):
        yield {**_call(part), **label}
    elif item_id:
        text: Json = {"type": "output_text", "text": quote(part), "annotations": []}
        yield {**_message([text]), "status": "completed", **label}
    elif bodies.has_words(part):
        yield {**_message(quote(part)), **label}


def _message(content: Json) -> dict[str, Json]:
    return {"type": "message", "role": "assistant", "content": content}


def _call(part: CallPart) -> dict[str, Json]:
    return {
        "type": "function_call",
        "call_id": part.call.id,
        "name": bodies.call_name(part),
        "arguments": bodies.arguments_as_string(part),
    }

"""The body of a Responses request."""

import hashlib
from collections.abc import Iterator, Sequence
from itertools import groupby

import msgspec

from actors.llm.wire import bodies
from actors.llm.wire.base import Json, Parameters, Quoted, Wire, quote, quote_parts
from actors.llm.wire.responses.stream import Label, ResponsesParser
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
    native_of,
)
from events.media import is_image
from events.model import Model, Span

_EFFORTS = {
    "from-low": {"off": "low"},
    "from-medium": {"off": "medium", "low": "medium"},
}
"""By `Model.reasoning`: the nearest effort to each level that such a model refuses."""


class ResponsesWire:
    messages_key = "input"
    binds_prefix = False

    def url(self, model: Model) -> str:
        return f"{model.base_url}/v1/responses"

    def headers(self, api_key: str) -> dict[str, str]:
        return bodies.json_headers(api_key)

    def fields(self, parameters: Parameters) -> dict[str, Json]:
        body: dict[str, Json] = {
            "model": parameters.model.name,
            "stream": True,
            "store": False,
            "prompt_cache_key": _cache_key(parameters),
        }
        if reasoning := _reasoning(parameters):
            body["reasoning"] = reasoning
        if parameters.tools and parameters.model.tools and parameters.may_call:
            body["tools"] = [_tool(tool) for tool in parameters.tools]
        return body

    def opening(self, parameters: Parameters) -> list[Json]:
        return bodies.system_items(parameters.system)

    def items(self, message: Message, model: Model) -> list[Json]:
        if message.role == "user":
            return _user_items(message)
        return _assistant_items(message)

    def parser(self) -> ResponsesParser:
        return ResponsesParser()


WIRE: Wire = ResponsesWire()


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


def _tool(tool: ToolSpec) -> Json:
    source = Source("harness", f"tool-{tool.name}")
    return {
        "type": "function",
        "name": tool.name,
        "description": bodies.quote_text(tool.description, source),
        "parameters": Span(tool.schema, source=source),
        # Strict mode would make every optional argument required.
        "strict": False,
    }


def _user_items(message: Message) -> list[Json]:
    items = [_result(part) for part in message.parts if isinstance(part, ResultPart)]
    if any(isinstance(part, MediaPart) for part in message.parts):
        items.append(
            {"role": "user", "content": list(bodies.content_blocks(message, "input_text", _media))}
        )
    elif texts := bodies.texts_of(message):
        items.append({"role": "user", "content": quote_parts(texts)})
    return items or [{"role": "user", "content": bodies.SILENCE}]


def _result(part: ResultPart) -> Json:
    output = quote(part.content, part.source)
    return {"type": "function_call_output", "call_id": part.call_id, "output": output}


def _media(part: MediaPart) -> Json:
    scheme = Span(f"data:{part.media_type};base64,", encoding="json")
    data_url = Quoted((scheme, bodies.base64_span(part)))
    if is_image(part.media_type):
        return {"type": "input_image", "image_url": data_url, "detail": "auto"}
    name = bodies.file_name(part)
    return {"type": "input_file", "filename": name, "file_data": data_url}


def _assistant_items(message: Message) -> list[Json]:
    """A message may be several replies merged, each of which is replayed by itself."""
    items: list[Json] = []
    for request, group in groupby(message.parts, _request_of):
        parts = list(group)
        items += _unlabelled(parts) if request is None else _replayed(parts)
    return items or [_message(bodies.SILENCE)]


def _request_of(part: Part) -> int | None:
    native = native_of(part)
    return native.request if native else None


def _unlabelled(parts: Sequence[Part]) -> Iterator[Json]:
    """Another model's parts, a cancelled answer, and the separators between replies."""
    texts = [part for part in parts if isinstance(part, TextPart)]
    if any(map(_has_words, texts)):
        yield _message(quote_parts(texts))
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
        text: Json = {"type": "output_text", "text": quote_parts([part]), "annotations": []}
        yield {**_message([text]), "status": "completed", **label}
    elif _has_words(part):
        yield {**_message(quote_parts([part])), **label}


def _has_words(part: TextPart) -> bool:
    return bool(part.content.blob or part.content.text.strip())


def _message(content: Json) -> dict[str, Json]:
    return {"type": "message", "role": "assistant", "content": content}


def _call(part: CallPart) -> dict[str, Json]:
    return {
        "type": "function_call",
        "call_id": part.call.id,
        "name": bodies.quote_text(part.call.name, part.source),
        "arguments": bodies.quote_text(bodies.valid_arguments(part), part.source),
    }

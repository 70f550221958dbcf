"""The body of a generateContent request. Gemini caches a repeated prefix without being asked."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from actors.llm.wire import bodies
from actors.llm.wire.base import Json, Parameters, Wire
from actors.llm.wire.bodies import quote
from actors.llm.wire.gemini import model_url
from actors.llm.wire.gemini.stream import GeminiParser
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
from events.model import Model
from events.requests import Span

_FOREIGN_SIGNATURE = "skip_thought_signature_validator"
"""Google's placeholder for a call that this model did not sign."""
_BUDGET_TOKENS = {"off": 0, "low": 1024, "medium": 8192, "high": 24_576}
_LEAST_PRO_BUDGET_TOKENS = 128
_LEVELS = {"off": "LOW", "low": "LOW", "medium": "MEDIUM", "high": "HIGH"}
"""No level stops the reasoning, and not every model takes `MINIMAL`."""


class GeminiWire(Wire):
    parser = GeminiParser
    messages_key = "contents"

    def url(self, model: Model) -> str:
        url = model_url(model.base_url, model.name, is_versioned=model.is_versioned)
        return f"{url}:streamGenerateContent?alt=sse"

    def headers(self, api_key: str) -> dict[str, str]:
        key = {"x-goog-api-key": api_key} if api_key else {}
        return {"content-type": "application/json", **key}

    def fields(self, parameters: Parameters) -> dict[str, Json]:
        config = _thinking_config(parameters) | _response_config(parameters)
        body: dict[str, Json] = {"generationConfig": config}
        if system := bodies.texts_of(parameters.system):
            body["systemInstruction"] = {"parts": [{"text": quote(*system)}]}
        if tools := parameters.usable_tools:
            declarations = [bodies.declaration(tool, "parametersJsonSchema") for tool in tools]
            body["tools"] = [{"functionDeclarations": declarations}]
            if not parameters.may_call:
                body["toolConfig"] = {"functionCallingConfig": {"mode": "NONE"}}
        return body

    def items(self, message: Message, model: Model) -> list[Json]:
        if message.role == "user":
            return _user_turns(message)
        return [_model_turn(message, model)]


WIRE = GeminiWire()


def _response_config(parameters: Parameters) -> dict[str, Json]:
    """The models before Gemini 3, which have no levels of thinking, refuse it beside tools."""
    is_barred = parameters.offers_tools and parameters.model.reasoning != "level"
    if not (schema := parameters.schema_span) or is_barred:
        return {}
    return {"responseMimeType": "application/json", "responseJsonSchema": schema}


def _thinking_config(parameters: Parameters) -> dict[str, Json]:
    level, model = parameters.thinking, parameters.model
    if model.reasoning not in ("level", "budget"):
        return {}
    config: dict[str, Json] = {"includeThoughts": level != "off"}
    if level != "auto" and model.reasoning == "level":
        config["thinkingLevel"] = _LEVELS[level]
    elif level != "auto":
        least_tokens = _LEAST_PRO_BUDGET_TOKENS if "-pro" in model.name else 0
        config["thinkingBudget"] = max(_BUDGET_TOKENS[level], least_tokens)
    return {"thinkingConfig": config}


def _user_turns(message: Message) -> list[Json]:
    """Results get a turn of their own, so that what the user adds later leaves it unchanged."""
    results = [_result(part) for part in message.parts if isinstance(part, ResultPart)]
    said = list(_parts(part for part in message.parts if not isinstance(part, ResultPart)))
    if not (results or said):
        said = [{"text": bodies.SILENCE}]
    return [{"role": "user", "parts": parts} for parts in (results, said) if parts]


def _result(part: ResultPart) -> Json:
    response = {"error" if part.failed else "output": quote(part)}
    return {"functionResponse": {"id": part.call_id, "name": part.tool, "response": response}}


def _model_turn(message: Message, model: Model) -> Json:
    # Thoughts are only summaries: without a signature they are of no use to the model.
    kept = [p for p in message.parts if not isinstance(p, ReasoningPart) or p.native]
    parts = list(_parts(kept))
    if first_call := next((part for part in parts if "functionCall" in part), None):
        if model.reasoning not in ("budget", "none"):
            first_call.setdefault("thoughtSignature", _FOREIGN_SIGNATURE)
    elif not any(map(bodies.has_words, bodies.texts_of(message.parts))):
        parts = [*_parts(filter(native_of, kept)), {"text": bodies.SILENCE}]
    return {"role": "model", "parts": parts}


def _parts(parts: Iterable[Part]) -> Iterator[dict[str, Json]]:
    """Neighbouring texts run together, but a signed one stays the part that it was."""
    for is_plain, group in groupby(parts, lambda p: isinstance(p, TextPart) and not p.native):
        if not is_plain:
            yield from (_part(p) | _signature(p) for p in group if not isinstance(p, ResultPart))
        elif texts := bodies.texts_of(group):
            yield {"text": quote(*texts)}


def _part(part: TextPart | ReasoningPart | MediaPart | CallPart) -> dict[str, Json]:
    match part:
        case TextPart():
            return {"text": quote(part)}
        case ReasoningPart():
            return {"text": quote(part), "thought": True}
        case MediaPart():
            return {"inlineData": {"mimeType": part.media_type, "data": bodies.as_base64(part)}}
        case CallPart():
            name, arguments = bodies.call_name(part), bodies.arguments_as_object(part)
            return {"functionCall": {"id": part.call.id, "name": name, "args": arguments}}


def _signature(part: Part) -> dict[str, Json]:
    native = native_of(part)
    return {"thoughtSignature": Span(native.data, source=part.source)} if native else {}

"""Ollama's native chat, which unlike its `/v1` endpoint can set the context window."""

from msgspec import Struct

from actors.llm.wire import bodies
from actors.llm.wire.base import Delta, Json, ModelError, Parameters, Wire
from actors.llm.wire.bodies import quote
from actors.llm.wire.errors import stream_failure
from actors.llm.wire.framing import NdjsonSplitter
from actors.llm.wire.parsing import CallDraft, EventParser, arguments_text, decode_json
from events.content import CallPart, MediaPart, Message, ReasoningPart, ResultPart
from events.model import Model
from events.requests import Usage


class _Function(Struct):
    name: str = ""
    arguments: object = None


class _Call(Struct):
    function: _Function
    id: str | None = None


class _Said(Struct):
    content: str | None = None
    thinking: str | None = None
    tool_calls: list[_Call] | None = None


class _Line(Struct):
    message: _Said | None = None
    done: bool = False
    done_reason: str | None = None
    prompt_eval_count: int | None = None
    eval_count: int | None = None
    error: object = None


class OllamaParser(EventParser):
    splitter = NdjsonSplitter

    def read(self, payload: bytes) -> Delta | None:
        line = decode_json(payload, _Line)
        if line.error:
            raise ModelError(stream_failure(payload))
        if line.done:
            self.done = True
            self.finish_reason = line.done_reason or "stop"
            self.usage = Usage(line.prompt_eval_count or 0, 0, line.eval_count or 0)
        said = line.message or _Said()
        for call in said.tool_calls or ():
            arguments = arguments_text(call.function.arguments)
            self.calls.append(CallDraft(call.id or "", call.function.name, [arguments]))
        if said.content or said.thinking or said.tool_calls:
            return self.prose(said.content, said.thinking)
        return None


class OllamaWire(Wire):
    path = "/api/chat"
    parser = OllamaParser

    def fields(self, parameters: Parameters) -> dict[str, Json]:
        # Ollama enforces a format on every token, which would leave no way to call a tool.
        schema = None if parameters.offers_tools else parameters.schema_span
        return {
            "model": parameters.model.name,
            "stream": True,
            "options": {"num_ctx": parameters.model.window_tokens},
            # Otherwise Ollama drops old messages and does not say so.
            "truncate": False,
            "shift": False,
            **_think(parameters),
            **({"format": schema} if schema else {}),
            **bodies.function_tools(parameters),
        }

    def opening(self, parameters: Parameters) -> list[Json]:
        return bodies.system_items(parameters.system)

    def items(self, message: Message, model: Model) -> list[Json]:
        if message.role == "user":
            return _user_items(message)
        return [bodies.assistant_item(message, _call, _thinking)]


WIRE = OllamaWire()


def _think(parameters: Parameters) -> dict[str, Json]:
    """Ollama refuses to ask it of a model that cannot. One with levels cannot stop reasoning."""
    level, kind = parameters.thinking, parameters.model.reasoning
    if level == "auto" or kind not in ("switch", "levels"):
        return {}
    if kind == "switch":
        return {"think": level != "off"}
    return {"think": "low" if level == "off" else level}


def _user_items(message: Message) -> list[Json]:
    items = [_result(part) for part in message.parts if isinstance(part, ResultPart)]
    texts = bodies.texts_of(message.parts)
    images = [bodies.as_base64(part) for part in message.parts if isinstance(part, MediaPart)]
    if texts or images:
        attached = {"images": images} if images else {}
        items.append({"role": "user", "content": quote(*texts), **attached})
    return items or [bodies.SILENT_USER]


def _result(part: ResultPart) -> Json:
    return {
        "role": "tool",
        "tool_name": part.tool,
        "tool_call_id": part.call_id,
        "content": quote(part),
    }


def _thinking(thoughts: list[ReasoningPart]) -> dict[str, Json]:
    return {"thinking": quote(*thoughts)} if thoughts else {}


def _call(part: CallPart) -> Json:
    function: Json = {"name": bodies.call_name(part), "arguments": bodies.arguments_as_object(part)}
    return {"id": part.call.id, "function": function}

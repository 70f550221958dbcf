"""The body of a Chat Completions request."""

from functools import partial

from actors.llm.wire import bodies
from actors.llm.wire.base import Json, Parameters, Wire
from actors.llm.wire.bodies import quote
from actors.llm.wire.chat.stream import ChatParser
from actors.llm.wire.chat.variants import cache_switch, call_id, reasoning_echo, reasoning_switch
from actors.llm.wire.options import USER_AFTER_RESULT
from events.content import CallPart, MediaPart, Message, ResultPart
from events.media import MP3, MP4, PDF, WAV
from events.model import Model
from events.requests import Span

_AUDIO_FORMATS = {MP3: "mp3", WAV: "wav"}


class ChatWire(Wire):
    path = "/chat/completions"
    parser = ChatParser

    def fields(self, parameters: Parameters) -> dict[str, Json]:
        return {
            "model": parameters.model.name,
            "stream": True,
            "stream_options": {"include_usage": True},
            **({"max_tokens": 1} if parameters.only_reads else {}),
            **reasoning_switch(parameters.model, parameters.thinking),
            **cache_switch(parameters.model),
            **_response_format(parameters),
            **bodies.function_tools(parameters),
        }

    def opening(self, parameters: Parameters) -> list[Json]:
        return bodies.system_items(parameters.system)

    def items(self, message: Message, model: Model) -> list[Json]:
        if message.role == "user":
            items = bodies.user_items(message, partial(_result, model), "text", _media_block)
            results = sum(isinstance(part, ResultPart) for part in message.parts)
            if USER_AFTER_RESULT in model.refused and 0 < results < len(items):
                items.insert(results, {"role": "assistant", "content": bodies.SILENCE})
            return items
        has_calls = any(isinstance(part, CallPart) for part in message.parts)
        echo = partial(reasoning_echo, model, has_calls)
        return [bodies.assistant_item(message, partial(_call, model), echo)]


WIRE = ChatWire()


def _response_format(parameters: Parameters) -> dict[str, Json]:
    """Many servers enforce it on every token, which would leave no way to call a tool."""
    if not (schema := parameters.schema_span) or parameters.offers_tools:
        return {}
    described = bodies.named_schema(schema)
    return {"response_format": {"type": "json_schema", "json_schema": described}}


def _result(model: Model, part: ResultPart) -> Json:
    return {"role": "tool", "tool_call_id": call_id(model, part.call_id), "content": quote(part)}


def _media_block(part: MediaPart) -> Json:
    data, data_url = bodies.as_base64(part), bodies.as_data_url(part)
    if part.media_type == PDF:
        return {"type": "file", "file": {"filename": bodies.file_name(part), "file_data": data_url}}
    if audio_format := _AUDIO_FORMATS.get(part.media_type):
        return {"type": "input_audio", "input_audio": {"data": data, "format": audio_format}}
    if part.media_type == MP4:
        return {"type": "input_video", "input_video": {"data": data}}
    return {"type": "image_url", "image_url": {"url": data_url}}


def _call(model: Model, part: CallPart) -> Json:
    function = {"name": bodies.call_name(part), "arguments": bodies.arguments_as_string(part)}
    signed = {"extra_content": Span(part.native.data, source=part.source)} if part.native else {}
    return {"id": call_id(model, part.call.id), "type": "function", "function": function, **signed}

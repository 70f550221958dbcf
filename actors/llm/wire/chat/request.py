"""The body of a Chat Completions request."""

from actors.llm.wire import bodies
from actors.llm.wire.base import Json, Parameters, Quoted, Wire, quote, quote_parts
from actors.llm.wire.chat.stream import ChatParser
from actors.llm.wire.chat.variants import cache_switch, reasoning_echo, reasoning_switch
from events.content import CallPart, MediaPart, Message, ReasoningPart, ResultPart
from events.media import MP3, MP4, PDF, WAV
from events.model import Model, Span

_AUDIO_FORMATS = {MP3: "mp3", WAV: "wav"}


class ChatWire:
    messages_key = "messages"
    binds_prefix = False

    def url(self, model: Model) -> str:
        return f"{model.base_url}/chat/completions"

    def headers(self, api_key: str) -> dict[str, str]:
        return bodies.json_headers(api_key)

    def fields(self, parameters: Parameters) -> dict[str, Json]:
        return {
            "model": parameters.model.name,
            "stream": True,
            "stream_options": {"include_usage": True},
            **reasoning_switch(parameters.model, parameters.thinking),
            **cache_switch(parameters.model),
            **bodies.function_tools(parameters),
        }

    def opening(self, parameters: Parameters) -> list[Json]:
        return bodies.system_items(parameters.system)

    def items(self, message: Message, model: Model) -> list[Json]:
        return _user_items(message) if message.role == "user" else [_assistant_item(message, model)]

    def parser(self) -> ChatParser:
        return ChatParser()


WIRE: Wire = ChatWire()


def _user_items(message: Message) -> list[Json]:
    items: list[Json] = [
        {"role": "tool", "tool_call_id": part.call_id, "content": quote(part.content, part.source)}
        for part in message.parts
        if isinstance(part, ResultPart)
    ]
    if any(isinstance(part, MediaPart) for part in message.parts):
        items.append(
            {"role": "user", "content": list(bodies.content_blocks(message, "text", _media_block))}
        )
    elif texts := bodies.texts_of(message):
        items.append({"role": "user", "content": quote_parts(texts)})
    return items


def _media_block(part: MediaPart) -> Json:
    encoded = bodies.base64_span(part)
    data_url = Quoted((Span(f"data:{part.media_type};base64,", encoding="json"), encoded))
    if part.media_type == PDF:
        name = bodies.file_name(part)
        return {"type": "file", "file": {"filename": name, "file_data": data_url}}
    if audio_format := _AUDIO_FORMATS.get(part.media_type):
        audio: Json = {"data": Quoted((encoded,)), "format": audio_format}
        return {"type": "input_audio", "input_audio": audio}
    if part.media_type == MP4:
        return {"type": "input_video", "input_video": {"data": Quoted((encoded,))}}
    return {"type": "image_url", "image_url": {"url": data_url}}


def _assistant_item(message: Message, model: Model) -> Json:
    texts = bodies.texts_of(message)
    calls = [_call(part) for part in message.parts if isinstance(part, CallPart)]
    thoughts = [part for part in message.parts if isinstance(part, ReasoningPart)]
    return {
        "role": "assistant",
        "content": quote_parts(texts) if texts or calls else bodies.SILENCE,
        **reasoning_echo(model, thoughts),
        **({"tool_calls": calls} if calls else {}),
    }


def _call(part: CallPart) -> Json:
    function = {
        "name": bodies.quote_text(part.call.name, part.source),
        "arguments": bodies.quote_text(bodies.valid_arguments(part), part.source),
    }
    return {"id": part.call.id, "type": "function", "function": function}

"""The model server's native Ollama dialect."""

import json

from tests.kit.server_rules import Entry, Malformed
from tests.kit.server_steps import Fail

CONTENT_TYPE = "application/x-ndjson"
KEEP_ALIVE = b"\n"


def serves(path):
    return path.endswith("/api/chat")


def discover(server, request):
    if request.path.endswith("/api/tags"):
        return {"models": [{"name": name, "model": name} for name in server.models]}
    if request.path.endswith("/api/ps"):
        return {"models": []}
    if request.path.endswith("/api/show") and request.json["model"] in server.models:
        window = {"llama.context_length": server.window_tokens} if server.window_tokens else {}
        return {
            "capabilities": server.models[request.json["model"]],
            "model_info": {"general.architecture": "llama", **window},
        }
    return None


def entries(request):
    return [_entry(message) for message in request.json["messages"]]


def _entry(message):
    calls = message.get("tool_calls", [])
    if not isinstance(message.get("content", ""), str):
        raise Malformed("content must be a string")
    if not all(isinstance(call["function"]["arguments"], dict) for call in calls):
        raise Malformed("a call's arguments must be an object")
    return Entry(
        message["role"],
        message.get("content", ""),
        sum(map(len, message.get("images", []))),
        tuple(call["id"] for call in calls),
        message.get("tool_call_id"),
    )


def overflow(tokens, window_tokens):
    return Fail(400, "the prompt is longer than the context length currently available")


def error(fail):
    return {"error": fail.message}


def frame(payload):
    return json.dumps(payload, ensure_ascii=False).encode() + b"\n"


def _message(**fields):
    return {"message": {"role": "assistant", "content": "", **fields}, "done": False}


class Writer:
    def __init__(self, request):
        """No frame depends on the request."""

    def reasoning(self, chunk):
        return frame(_message(thinking=chunk))

    def text(self, chunk):
        return frame(_message(content=chunk))

    def call(self, index, call, chunk_chars):
        try:
            arguments = json.loads(call.arguments_text)
        except ValueError:
            arguments = call.arguments_text
        whole = {"function": {"index": index, "name": call.name, "arguments": arguments}}
        yield frame(_message(tool_calls=[whole | ({"id": call.id} if call.id else {})]))

    def ending(self, say, usage):
        counts = {"prompt_eval_count": usage.input_tokens, "eval_count": usage.output_tokens}
        return frame(_message() | {"done": True, "done_reason": say.finish or "stop", **counts})

"""The model server's Chat Completions dialect."""

import json

from tests.kit.server_rules import Entry, Malformed
from tests.kit.server_steps import Fail

CONTENT_TYPE = "text/event-stream"
KEEP_ALIVE = b": keep-alive\n\n"


def serves(path):
    return path.endswith("/chat/completions")


def discover(server, request):
    if not request.path.endswith("/models"):
        return None
    window = {"max_model_len": server.window_tokens} if server.window_tokens else {}
    return {"object": "list", "data": [{"id": name, **window} for name in server.models]}


def entries(request):
    return [_entry(message) for message in request.json["messages"]]


def _entry(message):
    content = message.get("content") or ""
    if message["role"] == "tool" and not isinstance(message["content"], str):
        raise Malformed("a tool message holds only text")
    parts = [{"type": "text", "text": content}] if isinstance(content, str) else content
    calls = message.get("tool_calls", [])
    for call in calls:
        # Servers that render a chat template parse the arguments of earlier calls.
        if not isinstance(json.loads(call["function"]["arguments"]), dict):
            raise Malformed("a call's arguments must be a JSON object, as a string")
    return Entry(
        message["role"],
        "".join(part["text"] for part in parts if part["type"] == "text"),
        sum(len(data) for p in parts if p["type"] != "text" for data in p[p["type"]].values()),
        tuple(call["id"] for call in calls),
        message.get("tool_call_id"),
    )


def overflow(tokens, window_tokens):
    message = (
        f"This model's maximum context length is {window_tokens} tokens. "
        f"However, your messages resulted in {tokens} tokens."
    )
    return Fail(400, message, code="context_length_exceeded")


def error(fail):
    return {"error": {"message": fail.message, "code": fail.code or fail.status}}


def frame(payload):
    return b"data: " + json.dumps(payload, ensure_ascii=False).encode() + b"\n\n"


def _delta(delta, finish=None):
    choice = {"index": 0, "delta": delta, "finish_reason": finish}
    return frame({"object": "chat.completion.chunk", "choices": [choice]})


class Writer:
    def __init__(self, request):
        """No frame depends on the request."""

    def reasoning(self, chunk):
        return _delta({"reasoning_content": chunk})

    def text(self, chunk):
        return _delta({"content": chunk})

    def call(self, index, call, chunk_chars):
        function = {"name": call.name, "arguments": ""}
        opening = {"index": index, "type": "function", "function": function}
        yield _delta({"tool_calls": [opening | ({"id": call.id} if call.id else {})]})
        for fragment in call.fragments(chunk_chars):
            yield _delta({"tool_calls": [{"index": index, "function": {"arguments": fragment}}]})

    def ending(self, say, usage):
        counts = {
            "prompt_tokens": usage.input_tokens,
            "completion_tokens": usage.output_tokens,
            "prompt_tokens_details": {"cached_tokens": usage.cached_tokens},
        }
        finish = say.finish or ("tool_calls" if say.calls else "stop")
        return _delta({}, finish) + frame({"choices": [], "usage": counts}) + b"data: [DONE]\n\n"

"""The model server's Chat Completions dialect.

A model named after Kimi, Gemini, Claude or Mistral has that vendor's rules, and the path
`/openai/v1` has Groq's.
"""

import hashlib
import json
import re

from tests.kit.server_rules import Entry, Malformed, check_schema, require
from tests.kit.server_steps import Fail

CONTENT_TYPE = "text/event-stream"
KEEP_ALIVE = b": keep-alive\n\n"
_CALL_SIGNATURE = {"google": {"thought_signature": "c2lnbmVk"}}


def serves(path):
    return path.endswith("/chat/completions")


def discover(server, request):
    if not request.path.endswith("/models"):
        return None
    window = {"max_model_len": server.window_tokens} if server.window_tokens else {}
    return {"object": "list", "data": [{"id": name, **window} for name in server.models]}


def entries(request):
    body, is_groq = request.json, request.path.startswith("/openai/v1")
    model, tools = body.get("model", ""), body.get("tools", ())
    require(len(tools) <= 128 or not is_groq, "'tools' : maximum number of items is 128")
    for tool in tools:
        check_schema(tool["function"]["parameters"])
    for index, message in enumerate(body["messages"]):
        is_echoed = "reasoning_content" in message
        require(not (is_groq and is_echoed), "property 'reasoning_content' is unsupported")
        if calls := message.get("tool_calls"):
            require(is_echoed or "kimi" not in model, "reasoning_content is missing")
            is_signed = calls[0].get("extra_content") == _CALL_SIGNATURE
            require(is_signed or "gemini" not in model, "a thought_signature is missing")
        if "mistral" in model:
            _check_as_mistral(message, body["messages"][index - 1] if index else {})
        for detail in message.get("reasoning_details", ()):
            if detail.get("format") == "bound":
                is_bound = detail["signature"] == _sign(body, body["messages"][:index])
                require(is_bound, "thinking is bound to a different conversation")
    return [_entry(message) for message in body["messages"]]


def _check_as_mistral(message, before):
    roles = before.get("role"), message["role"]
    require(roles != ("tool", "user"), "Unexpected role 'user' after role 'tool'")
    for call in message.get("tool_calls", ()):
        rule = f"Tool call id was {call['id']} but must be a-z, A-Z, 0-9, with a length of 9."
        require(re.fullmatch("[a-zA-Z0-9]{9}", call["id"]), rule)


def _sign(body, messages):
    return hashlib.sha256(json.dumps([body.get("tools"), messages]).encode()).hexdigest()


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


def _detail(**fields):
    return {"type": "reasoning.text", "index": 0, "format": "bound", **fields}


class Writer:
    def __init__(self, request):
        self._body = request.json
        self._model = self._body.get("model", "")
        self._has_details = False

    def reasoning(self, chunk):
        if "claude" in self._model:
            self._has_details = True
            return _delta({"reasoning": chunk, "reasoning_details": [_detail(text=chunk)]})
        return _delta({"reasoning_content": chunk})

    def text(self, chunk):
        return _delta({"content": chunk})

    def call(self, index, call, chunk_chars):
        function = {"name": call.name, "arguments": ""}
        opening = {"index": index, "type": "function", "function": function}
        if "gemini" in self._model and not index:
            opening["extra_content"] = _CALL_SIGNATURE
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
        if usage.billed_usd is not None:
            counts["cost"] = usage.billed_usd
        last = {}
        if self._has_details:
            signature = _sign(self._body, self._body["messages"])
            last = {"reasoning_details": [_detail(signature=signature)]}
        return _delta(last, finish) + frame({"choices": [], "usage": counts}) + b"data: [DONE]\n\n"

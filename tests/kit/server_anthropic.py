"""The model server's Messages dialect. A signature is a digest of all that preceded it."""

import base64
import hashlib
import io
import json
import re

from PIL import Image

from tests.kit.server_rules import Entry, Malformed, check_schema, require
from tests.kit.server_steps import Fail

CONTENT_TYPE = "text/event-stream"
KEEP_ALIVE = b'event: ping\ndata: {"type": "ping"}\n\n'
MAX_TOKENS = 64_000
_FIELDS = {"model", "max_tokens", "stream", "messages", "system", "cache_control"}
_FIELDS |= {"tools", "tool_choice", "thinking", "output_config"}
_BLOCKS = {
    "user": ("text", "image", "document", "tool_result"),
    "assistant": ("text", "thinking", "redacted_thinking", "tool_use"),
}
_MEDIA = {
    "image": ("image/png", "image/jpeg", "image/gif", "image/webp"),
    "document": ("application/pdf",),
}
_STOPS = {"stop": "end_turn", "length": "max_tokens", "content_filter": "refusal"}
_ERRORS = {
    400: "invalid_request_error",
    401: "authentication_error",
    402: "billing_error",
    429: "rate_limit_error",
    529: "overloaded_error",
}


def serves(path):
    return path.endswith("/v1/messages")


def discover(server, request):
    if not (request.path.endswith("/v1/models") and request.headers["anthropic-version"]):
        return None
    yes, no = {"supported": True}, {"supported": False}
    thinking = {**yes, "types": {"adaptive": yes, "disabled": yes, "enabled": no}}
    facts = {
        "type": "model",
        "lifecycle": "active",
        "max_input_tokens": server.window_tokens,
        "max_tokens": MAX_TOKENS,
        "capabilities": {"image_input": yes, "pdf_input": yes, "thinking": thinking},
    }
    return {"data": [{"id": name, **facts} for name in server.models], "has_more": False}


def entries(request):
    body = request.json
    _check_fields(body)
    _check_images(body["messages"])
    found = []
    for index, message in enumerate(body["messages"]):
        role, blocks = message["role"], _blocks(message["content"])
        require(blocks, f"messages.{index}: content must not be empty")
        require("thinking" not in blocks[-1]["type"], "the final block cannot be `thinking`")
        for position, block in enumerate(blocks):
            _check_block(role, block)
            if block["type"] == "thinking":
                due = _sign(body, body["messages"][:index], blocks[:position], block["thinking"])
                require(block["signature"] == due, "thinking is bound to a different conversation")
        found += _entries(role, blocks)
    return found


def _blocks(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _check_fields(body):
    require(body.keys() <= _FIELDS, f"extra inputs: {sorted(body.keys() - _FIELDS)}")
    require(0 < body["max_tokens"] <= MAX_TOKENS, "max_tokens is out of range")
    require("tool_choice" not in body or body.get("tools"), "tool_choice needs tools")
    if body.get("thinking", {}).get("type") == "enabled":
        budget = body["thinking"]["budget_tokens"]
        require(1024 <= budget < body["max_tokens"], "budget_tokens is out of range")
    for block in _blocks(body.get("system", [])):
        _check_block("user", block)
    for tool in body.get("tools", ()):
        require(re.fullmatch(r"[\w-]{1,128}", tool["name"], re.ASCII), "invalid tool name")
        check_schema(tool["input_schema"])


def _check_images(messages):
    blocks = (block for message in messages for block in _blocks(message["content"]))
    images = [block["source"]["data"] for block in blocks if block["type"] == "image"]
    for data in images if len(images) > 20 else ():
        side = max(Image.open(io.BytesIO(base64.b64decode(data))).size)
        require(side <= 2000, "an image exceeds 2000 pixels, the most for many-image requests")


def _check_block(role, block):
    kind = block["type"]
    require(kind in _BLOCKS[role], f"a {role} message cannot hold {kind}")
    match kind:
        case "text":
            require(block["text"].strip(), "text blocks must contain non-whitespace text")
        case "tool_use":
            require(isinstance(block["input"], dict), "tool_use.input must be an object")
            require(re.fullmatch(r"[\w-]+", block["id"], re.ASCII), "invalid tool_use.id")
        case "tool_result":
            require(block.get("content") or not block.get("is_error"), "an error needs content")
        case "image" | "document":
            require(block["source"]["media_type"] in _MEDIA[kind], "unsupported media_type")
        case "redacted_thinking":
            raise Malformed("this server issued no redacted thinking")


def _entries(role, blocks):
    results = [block for block in blocks if block["type"] == "tool_result"]
    require(blocks[: len(results)] == results, "tool_result blocks must come first")
    yield from (Entry("tool", answers=block["tool_use_id"]) for block in results)
    if rest := blocks[len(results) :]:
        yield Entry(
            role,
            "".join(block["text"] for block in rest if block["type"] == "text"),
            sum(len(block["source"]["data"]) for block in rest if block["type"] in _MEDIA),
            tuple(block["id"] for block in rest if block["type"] == "tool_use"),
        )


def _sign(body, messages, blocks, thinking):
    bound = [body["model"], body.get("system"), body.get("tools"), messages, blocks, thinking]
    return hashlib.sha256(json.dumps(bound, sort_keys=True).encode()).hexdigest()


def overflow(tokens, window_tokens):
    return Fail(400, f"prompt is too long: {tokens} tokens > {window_tokens} maximum")


def error(fail):
    kind = fail.code or _ERRORS.get(fail.status, "api_error")
    return {"type": "error", "error": {"type": kind, "message": fail.message}}


def frame(payload):
    return f"event: {payload['type']}\ndata: {json.dumps(payload, ensure_ascii=False)}\n\n".encode()


class Writer:
    """One reply's frames. A block stays open until the next begins."""

    def __init__(self, request):
        self._body = request.json
        self._index = -1
        self._open = None
        self._thinking = ""

    def reasoning(self, chunk):
        start = self._continue({"type": "thinking", "thinking": "", "signature": ""})
        self._thinking += chunk
        return start + self._delta("thinking_delta", thinking=chunk)

    def text(self, chunk):
        return self._continue({"type": "text", "text": ""}) + self._delta("text_delta", text=chunk)

    def call(self, index, call, chunk_chars):
        yield self._start({"type": "tool_use", "id": call.id, "name": call.name, "input": {}})
        for fragment in call.fragments(chunk_chars):
            yield self._delta("input_json_delta", partial_json=fragment)

    def ending(self, say, usage):
        counts = {
            "input_tokens": usage.input_tokens - usage.cached_tokens - usage.cache_write_tokens,
            "cache_read_input_tokens": usage.cached_tokens,
            "cache_creation_input_tokens": usage.cache_write_tokens,
            "output_tokens": usage.output_tokens,
        }
        stop = _STOPS.get(say.finish, say.finish) or ("tool_use" if say.calls else "end_turn")
        last = {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": counts}
        return self._close() + frame(last) + frame({"type": "message_stop"})

    def _continue(self, block):
        return b"" if self._open == block["type"] else self._start(block)

    def _start(self, block):
        before = self._close()
        self._index, self._open = self._index + 1, block["type"]
        start = {"type": "content_block_start", "index": self._index, "content_block": block}
        return before + frame(start)

    def _close(self):
        """What must precede the next block: the end of the last, or the start of the message."""
        if self._open is None:
            message = {"id": "msg_1", "type": "message", "role": "assistant", "content": []}
            usage = {"input_tokens": 0, "output_tokens": 0}
            message |= {"model": self._body["model"], "usage": usage}
            return frame({"type": "message_start", "message": message})
        stop = frame({"type": "content_block_stop", "index": self._index})
        if self._open != "thinking":
            return stop
        signature = _sign(self._body, self._body["messages"], [], self._thinking)
        return self._delta("signature_delta", signature=signature) + stop

    def _delta(self, kind, **fields):
        delta = {"type": kind, **fields}
        return frame({"type": "content_block_delta", "index": self._index, "delta": delta})

"""The model server's generateContent dialect.

A signature is a hash of the model's name and of what was signed: the first call of a reply, or
else the end of its text. So one that is altered, moved or shown to another model fails.
"""

import base64
import json
import re
from hashlib import sha256

from tests.kit.server_rules import Entry, require
from tests.kit.server_steps import Fail

CONTENT_TYPE = "text/event-stream"
KEEP_ALIVE = b"\r\n"
PLACEHOLDER = "skip_thought_signature_validator"
_MODELS_PATH = "/v1beta/models"
_STREAM_PATH = re.compile(f"{_MODELS_PATH}/([^/]+):streamGenerateContent")
_FIELDS = {"contents", "generationConfig", "systemInstruction", "tools", "toolConfig"}
_PAYLOADS = {
    "user": {"text", "inlineData", "functionResponse"},
    "model": {"text", "functionCall"},
}
_MEDIA = re.compile(r"image/(png|jpeg|webp|heic|heif)|application/pdf|(audio|video)/.+")
_SIGNED_TAIL_CHARS = 8
_STATUSES = {400: "INVALID_ARGUMENT", 429: "RESOURCE_EXHAUSTED", 503: "UNAVAILABLE"}
_FINISHES = {None: "STOP", "stop": "STOP", "length": "MAX_TOKENS"}


def serves(path):
    return bool(_STREAM_PATH.fullmatch(path))


def discover(server, request):
    if request.path == _MODELS_PATH:
        return {"models": [_listed(server, name) for name in server.models]}
    folder, _, name = request.path.rpartition("/")
    return _listed(server, name) if folder == _MODELS_PATH else None


def _listed(server, name):
    chats = "completion" in server.models.get(name, ["completion"])
    return {
        "name": f"models/{name}",
        "supportedGenerationMethods": ["generateContent" if chats else "embedContent"],
        "thinking": chats,
        **({"inputTokenLimit": server.window_tokens} if server.window_tokens else {}),
    }


def entries(request):
    model = _model_of(request)
    require("alt=sse" in request.query.split("&"), "a stream needs alt=sse")
    _check_fields(model, request.json)
    found, called = [], []
    for turn in request.json["contents"]:
        role, parts = turn["role"], turn["parts"]
        _check_parts(role, parts)
        _check_signatures(model, parts)
        results = [part["functionResponse"] for part in parts if "functionResponse" in part]
        require([r["name"] for r in results] == called, "each call needs its response next")
        require(all(isinstance(r["response"], dict) for r in results), "response: no object")
        found += [Entry("tool", answers=result["id"]) for result in results]
        calls = [part["functionCall"] for part in parts if "functionCall" in part]
        require(all(isinstance(c.get("args", {}), dict) for c in calls), "args: no object")
        called = [call["name"] for call in calls]
        if len(parts) > len(results):
            text = "".join(part.get("text", "") for part in parts if not part.get("thought"))
            media_bytes = sum(len(p["inlineData"]["data"]) for p in parts if "inlineData" in p)
            side = "user" if role == "user" else "assistant"
            found.append(Entry(side, text, media_bytes, tuple(call["id"] for call in calls)))
    return found


def _model_of(request):
    return _STREAM_PATH.fullmatch(request.path)[1]


def _takes_levels(model):
    return not model.startswith("gemini-2")


def _check_fields(model, body):
    require(body.keys() <= _FIELDS, f"unknown fields: {sorted(body.keys() - _FIELDS)}")
    thinking = body.get("generationConfig", {}).get("thinkingConfig", {})
    require(_takes_levels(model) or "thinkingLevel" not in thinking, "this model has no levels")
    require(not {"thinkingLevel", "thinkingBudget"} <= thinking.keys(), "level and budget")


def _check_parts(role, parts):
    require(parts, "parts must not be empty")
    for part in parts:
        payloads = part.keys() - {"thought", "thoughtSignature"}
        require(len(payloads) == 1 and payloads <= _PAYLOADS[role], f"bad part: {payloads}")
        is_signed = part.get("thoughtSignature")
        require(part.get("text") != "" or is_signed, "a text part must not be empty")
        if media := part.get("inlineData"):
            require(_MEDIA.fullmatch(media["mimeType"]), "unsupported MIME type")


def _check_signatures(model, parts):
    said, has_called = "", False
    for part in parts:
        signature = part.get("thoughtSignature")
        said += part.get("text", "")
        if call := part.get("functionCall"):
            may_lack = has_called or not _takes_levels(model)
            require(signature or may_lack, "a function call is missing a thought signature")
            own = _sign(model, [call["name"], call.get("args", {})])
            valid = [] if has_called else [own, PLACEHOLDER]
            has_called = True
        else:
            tail = _tail(said)
            valid = [_sign(model, tail[start:].strip()) for start in range(len(tail) + 1)]
        require(signature in (None, *valid), "corrupted thought signature")


def _tail(text):
    return text.rstrip()[-_SIGNED_TAIL_CHARS:]


def _sign(model, subject):
    digest = sha256(json.dumps([model, subject], sort_keys=True).encode()).digest()
    return base64.b64encode(digest).decode()


def overflow(tokens, window_tokens):
    allowed = f"the maximum number of tokens allowed ({window_tokens})"
    return Fail(400, f"The input token count ({tokens}) exceeds {allowed}.")


def error(fail):
    status = fail.code or _STATUSES.get(fail.status, "INTERNAL")
    return {"error": {"code": fail.status, "message": fail.message, "status": status}}


def frame(payload):
    if "error" in payload:
        return json.dumps(payload, indent=2).encode() + b"\n"
    return b"data: " + json.dumps(payload, ensure_ascii=False).encode() + b"\r\n\r\n"


def _chunk(part, **candidate):
    return {"candidates": [{"content": {"role": "model", "parts": [part]}, **candidate}]}


class Writer:
    def __init__(self, request):
        self._model = _model_of(request)

    def reasoning(self, chunk):
        return frame(_chunk({"text": chunk, "thought": True}))

    def text(self, chunk):
        return frame(_chunk({"text": chunk}))

    def call(self, index, call, chunk_chars):
        try:
            arguments = json.loads(call.arguments_text or "{}")
        except ValueError:
            yield frame({"candidates": [{"finishReason": "MALFORMED_FUNCTION_CALL"}]})
            return
        whole = {"id": call.id, "name": call.name, "args": arguments}
        part = {"functionCall": {key: value for key, value in whole.items() if value}}
        if index == 0:
            part["thoughtSignature"] = _sign(self._model, [call.name, arguments])
        yield frame(_chunk(part))

    def ending(self, say, usage):
        part = {"text": ""}
        if not say.calls:
            part["thoughtSignature"] = _sign(self._model, _tail(say.text).strip())
        thought_tokens = usage.output_tokens // 2 if say.reasoning else 0
        counts = {
            "promptTokenCount": usage.input_tokens,
            "cachedContentTokenCount": usage.cached_tokens,
            "candidatesTokenCount": usage.output_tokens - thought_tokens,
            "thoughtsTokenCount": thought_tokens,
        }
        finish = _FINISHES.get(say.finish, say.finish)
        return frame(_chunk(part, finishReason=finish) | {"usageMetadata": counts})

"""The model server's Responses dialect. The Chat dialect's list of models serves it too.

An item's id is KIND_REPLY_INDEX, where REPLY ends in `r` if the reply began with reasoning.
"""

import hashlib
import itertools
import json

from tests.kit.server_rules import Entry, Malformed, check_schema, require
from tests.kit.server_steps import Fail

CONTENT_TYPE = "text/event-stream"
KEEP_ALIVE = b": keep-alive\n\n"
_PAYLOAD_KEYS = {"input_image": "image_url", "input_file": "file_data"}
_REFUSED_EFFORTS = {
    "gpt-6.2-sol": ("none",),
    "gpt-6.1-sol": ("none",),
    "gpt-5-pro": ("none", "low", "medium"),
}
_REPLY_NUMBERS = itertools.count(1)


def serves(path):
    return path.endswith("/responses")


def discover(server, request):
    return None


def entries(request):
    body = request.json
    if "reasoning" in body and body["model"].startswith("gpt-4"):
        raise Malformed("'reasoning' is not supported with this model")
    if not all("name" in tool for tool in body.get("tools", ())):
        raise Malformed("a tool's definition must be flat")
    for tool in body.get("tools", ()):
        check_schema(tool["parameters"])
    effort = body.get("reasoning", {}).get("effort")
    is_taken = effort not in _REFUSED_EFFORTS.get(body["model"], ())
    require(is_taken, f"reasoning.effort: {effort!r} is not supported with this model")
    _check_reasoning(body["model"], body["input"])
    found = []
    for entry in (_entry(item) for item in body["input"] if item.get("type") != "reasoning"):
        if found and found[-1].role == entry.role == "assistant":
            earlier = found.pop()
            entry = Entry("assistant", earlier.text + entry.text, calls=earlier.calls + entry.calls)
        found.append(entry)
    return found


def _seal(model, item):
    return hashlib.sha256(json.dumps([model, item["id"], item["summary"]]).encode()).hexdigest()


def _check_reasoning(model, items):
    seen = set()
    for item, following in itertools.pairwise([*items, {}]):
        if "id" not in item:
            continue
        kind, reply, _ = item["id"].split("_")
        if item["id"] in seen:
            raise Malformed(f"duplicate item {item['id']}")
        seen.add(item["id"])
        if kind != "rs":
            if reply.endswith("r") and f"rs_{reply}_0" not in seen:
                raise Malformed(f"{item['id']} was provided without its required reasoning item")
        elif item.get("encrypted_content") != _seal(model, item):
            raise Malformed(f"the encrypted content of {item['id']} could not be verified")
        elif not following.get("id", "").endswith(f"_{reply}_1"):
            raise Malformed(f"{item['id']} was provided without its required following item")


def _entry(item):
    match item.get("type", "message"):
        case "function_call":
            if not isinstance(json.loads(item["arguments"]), dict):
                raise Malformed("a call's arguments must be a JSON object, as a string")
            return Entry("assistant", calls=(item["call_id"],))
        case "function_call_output":
            return Entry("tool", item["output"], answers=item["call_id"])
    if isinstance(item["content"], str):
        return Entry(item["role"], item["content"])
    text_type = "output_text" if item["role"] == "assistant" else "input_text"
    media = [part for part in item["content"] if part["type"] != text_type]
    return Entry(
        item["role"],
        "".join(part["text"] for part in item["content"] if part["type"] == text_type),
        sum(len(part[_PAYLOAD_KEYS[part["type"]]]) for part in media),
    )


def overflow(tokens, window_tokens):
    message = "Your input exceeds the context window of this model."
    return Fail(400, message, code="context_length_exceeded")


def error(fail):
    return {"type": "error", "error": {"message": fail.message, "code": fail.code or fail.status}}


def frame(payload):
    data = json.dumps(payload, ensure_ascii=False)
    return f"event: {payload['type']}\ndata: {data}\n\n".encode()


class Writer:
    """The frames of one reply. Each item is closed when the next begins."""

    def __init__(self, request):
        self._model = request.json["model"]
        self._reply = str(next(_REPLY_NUMBERS))
        self._output = []
        self._sequence = itertools.count()

    def reasoning(self, chunk):
        frames = b""
        if not self._output:
            self._reply += "r"
            part = {"type": "summary_text", "text": ""}
            frames = self._open("rs", type="reasoning", summary=[], encrypted_content="partial")
            frames += self._progress("reasoning_summary_part.added", summary_index=0, part=part)
            self._output[-1]["summary"].append(part)
        self._output[-1]["summary"][0]["text"] += chunk
        return frames + self._progress("reasoning_summary_text.delta", summary_index=0, delta=chunk)

    def text(self, chunk):
        frames = b""
        if not self._output or self._output[-1]["type"] != "message":
            part = {"type": "output_text", "text": "", "annotations": []}
            item = {"type": "message", "role": "assistant", "content": [], "phase": "final_answer"}
            frames = self._open("msg", **item)
            frames += self._progress("content_part.added", content_index=0, part=part)
            self._output[-1]["content"].append(part)
        self._output[-1]["content"][0]["text"] += chunk
        delta = self._progress("output_text.delta", content_index=0, delta=chunk, logprobs=[])
        return frames + delta

    def call(self, index, call, chunk_chars):
        if self._output and self._output[-1]["type"] == "message":
            self._output[-1]["phase"] = "commentary"
        yield self._open("fc", type="function_call", call_id=call.id, name=call.name, arguments="")
        self._output[-1]["arguments"] = call.arguments_text
        for fragment in call.fragments(chunk_chars):
            yield self._progress("function_call_arguments.delta", delta=fragment)

    def ending(self, say, usage):
        reason = {"length": "max_output_tokens", "stop": None}.get(say.finish, say.finish)
        status = "incomplete" if reason else "completed"
        counts = {
            "input_tokens": usage.input_tokens,
            "input_tokens_details": {
                "cached_tokens": usage.cached_tokens,
                "cache_write_tokens": usage.cache_write_tokens,
            },
            "output_tokens": usage.output_tokens,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": usage.input_tokens + usage.output_tokens,
        }
        details = {"reason": reason} if reason else None
        frames = self._close(status)
        response = self._response(status) | {"usage": counts, "incomplete_details": details}
        return frames + self._event(status, response=response)

    def _open(self, kind, **fields):
        frames = self._close("completed")
        index = len(self._output)
        item = {"id": f"{kind}_{self._reply}_{index}", "status": "in_progress", **fields}
        self._output.append(item)
        return frames + self._event("output_item.added", output_index=index, item=item)

    def _close(self, status):
        """Before the first item, it opens the response instead."""
        if not self._output:
            return self._event("created", response=self._response("in_progress"))
        item = self._output[-1]
        item["status"] = status
        if item["type"] == "reasoning":
            item["encrypted_content"] = _seal(self._model, item)
        return self._event("output_item.done", output_index=len(self._output) - 1, item=item)

    def _response(self, status):
        return {
            "id": f"resp_{self._reply}",
            "object": "response",
            "created_at": 0,
            "model": self._model,
            "status": status,
            "output": self._output,
            "parallel_tool_calls": True,
            "tool_choice": "auto",
            "tools": [],
        }

    def _progress(self, name, **fields):
        index = len(self._output) - 1
        return self._event(name, item_id=self._output[index]["id"], output_index=index, **fields)

    def _event(self, name, **fields):
        number = next(self._sequence)
        return frame({"type": f"response.{name}", "sequence_number": number, **fields})

"""The property of every stream parser, and a valid stream of each protocol."""

import json

import msgspec

from actors.llm.wire import wire_for
from actors.llm.wire.base import ModelError, Reply
from tests.fuzz.splitting import splits


def _parse(protocol, chunks):
    parser, deltas = wire_for(protocol).parser(), []
    try:
        for chunk in chunks:
            deltas.extend(parser.feed(chunk))
        return deltas, parser.finish()
    except ModelError as error:
        return deltas, error.failure


def stream(protocol, data):
    deltas, ending = _parse(protocol, [data])
    for chunks in splits(data):
        assert _parse(protocol, chunks) == (deltas, ending)
    # What comes out goes into the log, and must come back from it.
    assert msgspec.json.decode(msgspec.json.encode(ending), type=type(ending)) == ending
    if isinstance(ending, Reply):
        assert ending.text.startswith("".join(delta.text for delta in deltas))
        assert all(call.name and call.arguments for call in ending.calls)
    return isinstance(ending, Reply)


def _lines(form, *events):
    return b"".join(form % json.dumps(event).encode() for event in events)


def _sse(*events):
    return _lines(b"data: %b\n\n", *events)


def _chat(finish=None, **delta):
    return {"choices": [{"delta": delta, "finish_reason": finish}]}


def _block(index, start, *deltas):
    yield {"type": "content_block_start", "index": index, "content_block": start}
    yield from ({"type": "content_block_delta", "index": index, "delta": each} for each in deltas)
    yield {"type": "content_block_stop", "index": index}


def _gemini(*parts, **rest):
    return {"candidates": [{"content": {"parts": parts}, **rest}]}


_FUNCTION = {"name": "f", "arguments": '{"a":1}'}
_ITEM = {"type": "function_call", "id": "i", "call_id": "c", **_FUNCTION}
_USAGE = {"input_tokens": 3, "output_tokens": 2}

SEEDS = {
    "chat": _sse(
        _chat(content="<think>hm</think>é😀"),
        _chat(reasoning_content="so"),
        _chat("tool_calls", tool_calls=[{"index": 0, "id": "c", "function": _FUNCTION}]),
        {"choices": [], "usage": {"prompt_tokens": 3, "completion_tokens": 2}},
    )
    + b": ping\r\n\r\ndata: [DONE]\n\n",
    "messages": _sse(
        {"type": "message_start", "message": {"usage": _USAGE}},
        *_block(
            0,
            {"type": "thinking"},
            {"type": "thinking_delta", "thinking": "hm"},
            {"type": "signature_delta", "signature": "s"},
        ),
        *_block(1, {"type": "text"}, {"type": "text_delta", "text": "é😀"}),
        *_block(
            2,
            {"type": "tool_use", "id": "c", "name": "f"},
            {"type": "input_json_delta", "partial_json": "{}"},
        ),
        {"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": _USAGE},
        {"type": "message_stop"},
    ),
    "gemini": _sse(
        _gemini({"text": "hm", "thought": True}, {"text": "é😀"}),
        _gemini({"functionCall": {"name": "f", "args": {"a": 1}}, "thoughtSignature": "s"}),
        _gemini(finishReason="STOP") | {"usageMetadata": {"promptTokenCount": 3}},
    ),
    "ollama": _lines(
        b"%b\n",
        {"message": {"thinking": "hm", "content": "é😀"}},
        {"message": {"tool_calls": [{"function": {"name": "f", "arguments": {"a": 1}}}]}},
        {"done": True, "done_reason": "stop", "prompt_eval_count": 3, "eval_count": 2},
    ),
    "responses": _sse(
        {"type": "response.reasoning_summary_text.delta", "output_index": 0, "delta": "hm"},
        {"type": "response.output_text.delta", "output_index": 1, "delta": "é😀"},
        {"type": "response.output_item.added", "output_index": 2, "item": _ITEM},
        {"type": "response.output_item.done", "output_index": 2, "item": _ITEM},
        {"type": "response.completed", "response": {"status": "completed", "usage": _USAGE}},
    ),
}

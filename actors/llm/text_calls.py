"""Reads tool calls out of a reply that is nothing but those calls, written as text.

Anything that is in doubt stays text: the turn then reminds the model to make the call itself.
"""

import ast
import json
import re
from collections.abc import Collection

from msgspec.structs import replace

from actors.llm.wire.base import Block, Reply
from events.content import ToolCall, repair
from events.regex import regex

_FENCED = regex(r"```(?:json|xml|tool\w*)?\n(.*)```", re.S)
_BETWEEN_CALLS = regex(r"(?:\s|</?tool_calls?>)*")
_ARGUMENT_KEYS = ("arguments", "parameters", "args")


def with_text_as_calls(reply: Reply, tools: Collection[str]) -> Reply:
    """The same reply, unless all of its text calls tools that the request offered."""
    blocks = reply.in_order()
    texts = [block for block in blocks if block.kind == "text"]
    # A provider's signature covers the text, so signed text must go back as it came.
    if reply.calls or reply.finish != "stop" or any(block.native for block in texts):
        return reply
    calls = _calls_in("".join(block.text for block in texts).strip())
    if not calls or any(call.name not in tools for call in calls):
        return reply
    kept = (block for block in blocks if block.kind != "text")
    made = (Block("call", call=call) for call in calls)
    return replace(reply, text="", calls=calls, blocks=(*kept, *made))


def _calls_in(text: str) -> tuple[ToolCall, ...]:
    try:
        # Alone in a fence, `read_file(file_path="a")` may be the very code that was asked for.
        if fenced := _FENCED.fullmatch(text):
            return _json_calls(fenced[1])
        return (_python_call(text),) if re.match(r"\w+\(", text) else _json_calls(text)
    except (ValueError, SyntaxError, TypeError, OverflowError, RecursionError, MemoryError):
        return ()


def _json_calls(text: str) -> tuple[ToolCall, ...]:
    calls: list[ToolCall] = []
    end = 0
    while (between := _BETWEEN_CALLS.match(text, end)) and between.end() < len(text):
        value, end = json.JSONDecoder().raw_decode(text, between.end())
        calls += map(_json_call, value if isinstance(value, list) else [value])
    return tuple(calls)


def _json_call(value: object) -> ToolCall:
    """Any further key, such as `description`, shows a tool's definition and not a call."""
    if not isinstance(value, dict) or set(value) - {"name", "tool", "id", "type", *_ARGUMENT_KEYS}:
        raise ValueError("not a call")
    (arguments,) = (value[key] for key in _ARGUMENT_KEYS if key in value)
    name = value.get("name") or value.get("tool")
    return _call(name, json.loads(arguments) if isinstance(arguments, str) else arguments)


def _python_call(text: str) -> ToolCall:
    match ast.parse(text, mode="eval").body:
        case ast.Call(ast.Name(name), args=[], keywords=named) if all(each.arg for each in named):
            return _call(name, {each.arg: ast.literal_eval(each.value) for each in named})
    raise ValueError("not a call with named arguments")


def _call(name: object, arguments: object) -> ToolCall:
    if not (isinstance(name, str) and isinstance(arguments, dict)):
        raise ValueError("not a call")
    return ToolCall("", name, repair(json.dumps(arguments, ensure_ascii=False, allow_nan=False)))

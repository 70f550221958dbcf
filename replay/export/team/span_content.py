"""The attributes that `--with-content` adds to spans. Messages go as JSON text."""

from itertools import groupby

import msgspec

from events.content import CallPart, ReasoningPart, TextPart
from replay.export.team.activity import Activity, Call, Exchange, ExportedTurn
from store.readable.parts import RequestPart

_NOT_SAID = ("parameter", "provider data")


def turn_content(activity: Activity, turn: ExportedTurn, last: Exchange | None) -> dict[str, str]:
    prompt = {"role": "user", "parts": [{"type": "text", "content": turn.prompt}]}
    return {
        "gen_ai.input.messages": _json([prompt]),
        "gen_ai.output.messages": _reply(activity, last) if last else "",
    }


def chat_content(activity: Activity, exchange: Exchange) -> dict[str, str]:
    """The input is only what is new, or a session's size would grow with its length squared."""
    parts = [part for part in activity.new_parts(exchange) if part.kind not in _NOT_SAID]
    system = [_sent(part) for part in parts if part.section == "system"]
    said = (part for part in parts if part.section == "messages")
    messages = [
        {"role": role or "user", "parts": [_sent(part) for part in own]}
        for (_, role), own in groupby(said, lambda part: (part.message, part.role))
    ]
    return {
        "gen_ai.system_instructions": _json(system) if system else "",
        "gen_ai.input.messages": _json(messages) if messages else "",
        "gen_ai.output.messages": _reply(activity, exchange),
    }


def call_content(activity: Activity, call: Call) -> dict[str, str]:
    return {
        "gen_ai.tool.call.arguments": call.asked.arguments,
        "gen_ai.tool.call.result": activity.text_of(call.result) if call.result else "",
    }


def _sent(part: RequestPart) -> dict[str, str]:
    match part.kind:
        case "call":
            return {"type": "tool_call", "name": part.name, "arguments": part.text}
        case "result":
            return {"type": "tool_call_response", "response": part.text}
    return {"type": "reasoning" if part.kind == "reasoning" else "text", "content": part.text}


def _reply(activity: Activity, exchange: Exchange) -> str:
    parts = []
    for part in exchange.reply:
        if isinstance(part, CallPart):
            call = part.call
            parts.append(
                {"type": "tool_call", "id": call.id, "name": call.name, "arguments": call.arguments}
            )
        elif isinstance(part, TextPart | ReasoningPart):
            kind = "text" if isinstance(part, TextPart) else "reasoning"
            parts.append({"type": kind, "content": activity.text_of(part.content)})
    message = {"role": "assistant", "parts": parts, "finish_reason": exchange.finish}
    return _json([message]) if parts else ""


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()

"""Where servers of Chat Completions differ: how reasoning is asked for, and how it goes back."""

from collections.abc import Sequence

from actors.llm.wire.base import Json
from actors.llm.wire.bodies import quote
from events.content import ReasoningPart
from events.model import Model
from events.requests import Span
from events.settings import Thinking


def reasoning_switch(model: Model, level: Thinking) -> dict[str, Json]:
    if level == "auto" or model.reasoning == "none":
        return {}
    is_on = level != "off"
    match model.provider, model.reasoning:
        case "openrouter", _:
            return {"reasoning": {"effort": level if is_on else "none"}}
        case "deepseek", _:
            return {"thinking": {"type": "enabled" if is_on else "disabled"}}
        case "groq", "levels":
            return {"reasoning_effort": level if is_on else "low"}  # These always reason.
        case "groq", "switch":
            return {"reasoning_effort": "default" if is_on else "none"}
        case "compat" | "local", _:
            # llama.cpp and vLLM switch it in the template; other servers take an effort.
            effort = {"reasoning_effort": level} if is_on else {}
            return {"chat_template_kwargs": {"enable_thinking": is_on}, **effort}
    return {}


def reasoning_echo(model: Model, thoughts: Sequence[ReasoningPart]) -> dict[str, Json]:
    """Fields of an assistant's message. Only a server that needs them gets any: Groq gives 400."""
    if model.provider == "deepseek":  # It demands the field beside calls, even if it is empty.
        return {"reasoning_content": quote(*thoughts)}
    if model.provider == "openrouter":
        # Each holds a list. Without their brackets, those of merged messages make one list.
        details = [Span(t.native.data[1:-1], source=t.source) for t in thoughts if t.native]
        return {"reasoning_details": details} if details else {}
    return {}


def cache_switch(model: Model) -> dict[str, Json]:
    """Claude caches only when asked. At the top level, the mark follows the last message."""
    if model.provider == "openrouter" and "anthropic/" in model.name:
        return {"cache_control": {"type": "ephemeral"}}
    return {}

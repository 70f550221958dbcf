"""Where servers of Chat Completions differ: mostly in how reasoning is asked for and goes back."""

from collections.abc import Sequence
from hashlib import sha256

from actors.llm.wire.base import Json
from actors.llm.wire.bodies import quote
from actors.llm.wire.options import BARE_CALLS, ECHO, LONG_IDS
from events.content import ReasoningPart
from events.model import Model
from events.requests import Span
from events.settings import Thinking

_EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")


def reasoning_switch(model: Model, level: Thinking) -> dict[str, Json]:
    if level == "auto" or model.reasoning == "none":
        return {}
    is_on = level != "off"
    nearest = _nearest_effort(level if is_on else "none", model.efforts)
    match model.provider, model.reasoning:
        case "openrouter", _:
            return {"reasoning": {"effort": nearest}}
        case "deepseek", _ if is_on and model.efforts:
            return {"thinking": {"type": "enabled"}, "reasoning_effort": nearest}
        case "deepseek", _:
            return {"thinking": {"type": "enabled" if is_on else "disabled"}}
        case _, "thinking" if model.efforts and nearest != "none":
            return {"thinking": {"type": "enabled"}, "reasoning_effort": nearest}
        case _, "thinking":
            return {"thinking": {"type": "enabled" if is_on else "disabled"}}
        case _, "enabled":
            return {"reasoning": {"enabled": is_on}}
        case _, "template":
            return {"chat_template_kwargs": {"enable_thinking": is_on}}
        case _, "effort":
            return {"reasoning_effort": nearest}
        case _ if model.efforts and model.provider != "deepseek":
            return {"reasoning_effort": nearest}
        case "groq", "levels":
            return {"reasoning_effort": level if is_on else "low"}  # These always reason.
        case "groq", "switch":
            return {"reasoning_effort": "default" if is_on else "none"}
        case "compat" | "local", _:
            # llama.cpp and vLLM switch it in the template; other servers take an effort.
            effort = {"reasoning_effort": level} if is_on else {}
            return {"chat_template_kwargs": {"enable_thinking": is_on}, **effort}
    return {}


def _nearest_effort(wanted: str, taken: Sequence[str]) -> str:
    """The least that is at least what was asked for, or else the most."""
    known = [effort for effort in _EFFORTS if effort in taken] or [wanted]
    return next((each for each in known if each in _EFFORTS[_EFFORTS.index(wanted) :]), known[-1])


def reasoning_echo(
    model: Model, has_calls: bool, thoughts: Sequence[ReasoningPart]
) -> dict[str, Json]:
    """Fields of an assistant's message. Reasoning goes back beside calls, in the field it came in.

    The native data of reasoning is a list of signed details, or else the name of that field.
    """
    if model.provider == "deepseek":  # It demands the field beside calls, even if it is empty.
        return {"reasoning_content": quote(*thoughts)}
    if has_calls and BARE_CALLS in model.refused:
        return {"reasoning_content": quote(*thoughts)}
    if ECHO in model.refused or not (model.revision or model.provider == "openrouter"):
        return {}
    natives = [(t.native.data, t.source) for t in thoughts if t.native]
    # Without their brackets, the lists of merged messages make one list.
    if details := [Span(data[1:-1], source=source) for data, source in natives if data[0] == "["]:
        return {"reasoning_details": details}
    if not (has_calls and thoughts) or model.provider in ("openrouter", "groq"):
        return {}
    return {natives[0][0].strip('"') if natives else "reasoning_content": quote(*thoughts)}


def call_id(model: Model, own: str) -> str:
    """Mistral's API and chat templates take only nine letters and digits."""
    if LONG_IDS not in model.refused or (len(own) == 9 and own.isascii() and own.isalnum()):
        return own
    return sha256(own.encode()).hexdigest()[:9]


def cache_switch(model: Model) -> dict[str, Json]:
    """Claude caches only when asked. At the top level, the mark follows the last message."""
    if model.provider == "openrouter" and "anthropic/" in model.name:
        return {"cache_control": {"type": "ephemeral"}}
    return {}

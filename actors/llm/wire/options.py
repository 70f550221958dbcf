"""The parts of a request that it can do without, and how a server's refusal of each is known.

`Model.refused` holds the names of those to leave out. A top-level field is named by its path.
"""

import hashlib
import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

from events.settings import Thinking

if TYPE_CHECKING:
    from actors.llm.wire.base import Json, Parameters

ECHO = "earlier reasoning"
BARE_CALLS = "calls without reasoning_content"
EAGER_INPUT = "eager_input_streaming"
CALL_STATUS = "the status of calls"
LONG_IDS = "call ids that are not nine letters and digits"
USER_AFTER_RESULT = "a user message straight after a tool result"
MANY_TOOLS = "over 128 tools"
TOOL_LIMIT = 128
ANSWER_SCHEMA = "the output schema"

_DEMAND = "missing|passed back|required"
_ECHO_FIELD = r"reasoning_(content|text|details)|messages\W{1,3}\d.{0,80}\breasoning\b"
_EFFORT = r"reasoning.?effort|reasoning is mandatory|(parameter|argument|field)\W+reasoning\b(?!\.)"


class _Option(NamedTuple):
    words: str
    """A pattern for what a server says when it refuses this."""
    is_by_level: bool = False
    """A model that refuses one level of `/thinking` may well take the others."""


_OPTIONS = {
    # It comes first, since a server may name the field that holds it, such as `output_config`.
    ANSWER_SCHEMA: _Option(r"schema|grammar|structured.output|response.?mime|(\b|_)format\b"),
    "stream_options": _Option("stream_options|include_usage"),
    "reasoning.summary": _Option(r"reasoning.summar|(parameter|argument|field)\W+summary"),
    "reasoning.effort": _Option(_EFFORT, is_by_level=True),
    "reasoning_effort": _Option(f"{_EFFORT}|think value|not support thinking", is_by_level=True),
    "chat_template_kwargs": _Option("chat_template_kwargs|enable_thinking"),
    "output_config": _Option("output_config|effort (parameter|level)", is_by_level=True),
    "thinking": _Option(
        r"thinking\.(type|adaptive|enabled|disabled|display)|adaptive thinking|not support thinking"
        r"|^thinking:|(parameter|argument|field|property)\W+thinking\b",
        is_by_level=True,
    ),
    "think": _Option("not support thinking|think value", is_by_level=True),
    "generationConfig.thinkingConfig": _Option(
        r"thinking.?(config|level|budget)|budget \d+ is invalid|thinking is not", is_by_level=True
    ),
    "cache_control": _Option("cache_control"),
    "prompt_cache_key": _Option("prompt_cache_key"),
    EAGER_INPUT: _Option(EAGER_INPUT),
    CALL_STATUS: _Option(r"input\[\d+\]\.status"),
    LONG_IDS: _Option(r"call.?ids?\b.{0,120}(length (of )?9\b|\b9.alphanumeric)"),
    USER_AFTER_RESULT: _Option(r"role .user. after role .tool."),
    MANY_TOOLS: _Option(rf"\b(tools|functions)\b.{{0,80}}\b{TOOL_LIMIT}\b|\b{TOOL_LIMIT} tools"),
    BARE_CALLS: _Option(f"reasoning_content.{{0,80}}({_DEMAND})|missing.{{0,9}}reasoning_content"),
    ECHO: _Option(f"^(?!.*({_DEMAND})).*({_ECHO_FIELD})"),
}
_SCAN_LIMIT_CHARS = 2000


def suspects_in(message: str) -> tuple[str, ...]:
    line = " ".join(message[:_SCAN_LIMIT_CHARS].split())
    return tuple(name for name, each in _OPTIONS.items() if re.search(each.words, line, re.I))


def schema_name(schema: str) -> str:
    """A server that refuses one schema may well take another."""
    return f"{ANSWER_SCHEMA} {hashlib.sha256(schema.encode()).hexdigest()[:8]}"


def refusal_name(option: str, level: Thinking, schema: str = "") -> str:
    """What goes into `Model.refused`."""
    if option == ANSWER_SCHEMA:
        return schema_name(schema)
    is_by_level = option in _OPTIONS and _OPTIONS[option].is_by_level
    return f"{option} for /thinking {level}" if is_by_level else option


def without_refused(fields: "dict[str, Json]", parameters: "Parameters") -> "dict[str, Json]":
    for option in _OPTIONS if parameters.model.refused else ():
        if refusal_name(option, parameters.thinking) in parameters.model.refused:
            fields = _without(fields, option)
    return fields


def _without(fields: "Mapping[str, Json]", path: str) -> "dict[str, Json]":
    key, _, rest = path.partition(".")
    kept = dict(fields)
    if not rest:
        kept.pop(key, None)
    elif isinstance(inner := kept.get(key), Mapping) and rest in inner:
        kept[key] = _without(inner, rest)
        if not kept[key]:
            del kept[key]
    return kept

"""The worked examples that open a small model's conversation.

A small model follows what it has seen done far better than what it is told, so they are sent as
real messages with real calls.
"""

import re
from collections.abc import Iterator

from events.content import CallPart, Content, Message, ResultPart, Source, ToolCall, text_part
from events.regex import regex
from store.views.excerpt import merge_neighbours
from store.views.harness import Harness

EXAMPLES = "examples-starter"
_SOURCE = Source("harness", EXAMPLES)
_STEP_START = regex(r"^(?=user:|answer:|call:)", re.M)
_CALL = regex(r"call: *([\w-]+) +(.*?)\nresult: *(.*)", re.S)


def examples(harness: Harness) -> list[Message]:
    """The entry holds `user:` and `answer:` steps, and `call:` steps that each have a `result:`."""
    steps = _STEP_START.split(harness.text(EXAMPLES))
    return merge_neighbours(
        [message for index, step in enumerate(steps) for message in _messages(index, step.strip())]
    )


def _messages(index: int, step: str) -> Iterator[Message]:
    label, _, text = step.partition(":")
    if called := _CALL.fullmatch(step):
        call = ToolCall(f"example_{index}", called[1], called[2])
        yield Message("assistant", (CallPart(_SOURCE, call),))
        yield Message("user", (ResultPart(_SOURCE, call.id, call.name, Content.inline(called[3])),))
    elif label in ("user", "answer"):
        yield Message(
            "user" if label == "user" else "assistant", (text_part(text.strip(), _SOURCE),)
        )

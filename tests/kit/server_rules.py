"""The shape of a conversation that every provider accepts. Each dialect reduces to `Entry`."""

from dataclasses import dataclass

ROLES = ("system", "user", "assistant", "tool")


class Malformed(Exception):
    """A request that a real provider would answer with 400."""


@dataclass(frozen=True)
class Entry:
    role: str
    text: str = ""
    media_bytes: int = 0
    calls: tuple[str, ...] = ()
    answers: str | None = None


def require(condition, complaint):
    if not condition:
        raise Malformed(complaint)


def check_schema(schema):
    """Anthropic and OpenAI refuse the whole request over one tool's schema."""
    require(schema.get("type") == "object", "a tool's schema must have the type object")
    refused = schema.keys() & {"oneOf", "anyOf", "allOf", "enum", "not"}
    require(not refused, f"a tool's schema does not support {sorted(refused)} at the top level")


def check_conversation(entries):
    if not entries or entries[-1].role in ("system", "assistant"):
        raise Malformed("the conversation must end with a user message or a tool result")
    _check_order(entries)
    _check_calls(entries)


def _check_order(entries):
    for index, entry in enumerate(entries):
        if entry.role not in ROLES:
            raise Malformed(f"messages[{index}] has the unknown role {entry.role!r}")
        if entry.role == "system" and index:
            raise Malformed(f"messages[{index}]: the system message must be first")
        if entry.role == "tool":
            continue
        if index and entries[index - 1].role == entry.role:
            raise Malformed(f"messages[{index}]: roles must alternate, but {entry.role} repeats")
        if not (entry.text or entry.media_bytes or entry.calls):
            raise Malformed(f"messages[{index}] is empty")


def _check_calls(entries):
    seen, waiting = set(), set()
    for index, entry in enumerate(entries):
        if entry.role == "tool":
            if entry.answers not in waiting:
                raise Malformed(f"messages[{index}] answers no open call: {entry.answers!r}")
            waiting.remove(entry.answers)
            continue
        if waiting:
            break
        for call_id in entry.calls:
            if not call_id or call_id in seen:
                raise Malformed(f"messages[{index}] has an empty or duplicate id: {call_id!r}")
            seen.add(call_id)
            waiting.add(call_id)
    if waiting:
        raise Malformed(f"tool calls were left unanswered: {sorted(waiting)}")

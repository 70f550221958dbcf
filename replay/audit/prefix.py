"""Where a request stopped repeating an earlier one, and what in the log caused that."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from events.base import Event, Record
from events.harness import HarnessLoaded, InstructionsLoaded, SkillsListed
from events.history import ChatCleared, MessageDropped, SummaryAdopted, SummaryUndone
from events.mcp import ServerToolsListed
from events.memory import MemoryIndexed
from events.model import ModelSelected
from events.requests import RequestPrepared
from events.rewind import ChatRewindUndone, ChatRewound
from events.settings import SettingChanged, SettingsLoaded
from events.tools import ToolsOffered
from replay.audit.diff import PartChange, changes, heading_of, unnumbered
from replay.audit.requests import Audit, Request
from store.pieces import common_prefix
from store.readable.parts import RequestPart, request_parts

_SUMMARIES_NOTE = "summaries-note"
_SUMMARISED = "the harness sections went to summaries (/efficiency prompt full keeps them whole)"
_REFILLED = "the harness sections were sent in full again"
_DERIVED_PARAMETER = "prompt_cache_key"
"""This parameter is computed from the system prompt, so it is never the cause of a change."""
_TRIMMING = ("older than", "tool calls")
_SETTINGS = {
    "thinking": "parameters",
    "disabled-sections": "harness",
    "efficiency": "harness",
    "effort": "harness",
    "context": "messages",
}
"""The area of a request that each setting shapes."""


@dataclass(frozen=True)
class Break:
    offset_bytes: int
    where: str
    causes: tuple[str, ...]


def broken_prefix(audit: Audit, first: int, second: int) -> Break | None:
    """Find where and why the later request stops repeating the earlier. None if it only appends."""
    old = request_parts(audit.labeller.pieces_of(first), audit.read_blob)
    new = request_parts(audit.labeller.pieces_of(second), audit.read_blob)
    if not (causes := causes_of_break(audit, first, second, old, new)):
        return None
    where = "the endpoint"
    if change := next(changes(old, new), None):
        origins = audit.labeller.origins(second if change.after else first)
        where = heading_of(_subject(change), origins)
    return Break(common_prefix(audit.body(first), audit.body(second)), where, causes)


def causes_of_break(
    audit: Audit, first: int, second: int, old: Sequence[RequestPart], new: Sequence[RequestPart]
) -> tuple[str, ...]:
    """Explain why the parts `new` do not start with `old`. The result is empty if they do."""
    earlier, later = audit.request(first), audit.request(second)
    if switch := _switch(earlier.prepared, later.prepared):
        return (switch,)
    if unnumbered(new[: len(old)]) == unnumbered(old):
        return ()
    changed = (part for part in map(_subject, changes(old, new)) if part.name != _DERIVED_PARAMETER)
    causes: list[str] = []
    if telling := next(changed, None):
        area = _area(telling)
        had_summaries, has_summaries = _has_summaries(old), _has_summaries(new)
        if area == "harness" and had_summaries != has_summaries:
            causes.append(_SUMMARISED if has_summaries else _REFILLED)
        if not causes or had_summaries:
            between = [each for each in audit.reshapings if earlier.seq < each.seq < later.seq]
            causes += _logged(area, between, is_refilled=had_summaries and not has_summaries)
        if area == "messages":
            causes += _trimming(earlier, later)
    return tuple(causes) or (_otherwise(later.prepared),)


def _subject(change: PartChange) -> RequestPart:
    return next(part for part in (change.after, change.before) if part)


def _switch(old: RequestPrepared, new: RequestPrepared) -> str:
    if old.purpose != new.purpose:
        return f"their purposes differ: {old.purpose} and {new.purpose}"
    if old.model.label != new.model.label:
        return f"a model switch, from {old.model.label} to {new.model.label}"
    return f"a switch of endpoint, from {old.url} to {new.url}" if old.url != new.url else ""


def _area(part: RequestPart) -> str:
    if part.section != "system" or not part.source:
        return part.section
    kind, name = part.source.kind, part.source.name
    if kind == "memory" or name.startswith("memory-index"):
        return "memory"
    if kind in ("project instructions", "skill") or name.startswith(("instructions-", "skills-")):
        return "project"
    return "harness"


def _has_summaries(parts: Sequence[RequestPart]) -> bool:
    return any(part.source and part.source.name == _SUMMARIES_NOTE for part in parts)


def _logged(area: str, between: list[Record], *, is_refilled: bool) -> Iterator[str]:
    for record in between:
        areas, words = _effect(record.event)
        # A summary also brings the sections back in full, ahead of the messages that it replaces.
        if area in areas or (is_refilled and isinstance(record.event, SummaryAdopted)):
            yield f"{words} (event {record.seq})"


def _effect(event: Event) -> tuple[tuple[str, ...], str]:
    """The areas that it can change, and what to call it."""
    match event:
        case HarnessLoaded():
            names = [*(entry.name for entry in event.entries), *event.removed]
            tools = ("tools",) if any(name.startswith("tool-") for name in names) else ()
            return ("harness", *tools), f"the harness changed: {', '.join(names)}"
        case InstructionsLoaded():
            return ("project",), "the project's instructions changed"
        case SkillsListed():
            return ("project", "tools"), "the list of skills changed"
        case MemoryIndexed():
            return ("memory",), "the memory index changed"
        case ToolsOffered() | ServerToolsListed():
            return ("tools",), "the tool list changed"
        case ModelSelected():
            return ("parameters", "tools"), f"{event.model.label} was selected again"
        case SettingsLoaded():
            return ("parameters", "harness"), "the settings were loaded again"
        case SettingChanged() if event.name in _SETTINGS:
            return (_SETTINGS[event.name],), f"the setting {event.name} became {event.value}"
    words = _cut(event)
    return ("messages",) if words else (), words


def _cut(event: Event) -> str:
    match event:
        case SummaryAdopted():
            return f"a {event.kind} replaced older messages"
        case SummaryUndone():
            return "a summary was undone"
        case MessageDropped():
            return f"/drop took from message {event.message}"
        case ChatCleared():
            return "/clear"
        case ChatRewound():
            return f"a rewind to before turn {event.turn}"
        case ChatRewindUndone():
            return "a rewind was undone"
    return ""


def _trimming(earlier: Request, later: Request) -> Iterator[str]:
    counts = {each.reason: each.messages for each in earlier.prepared.left_out}
    for each in later.prepared.left_out:
        if each.reason.startswith(_TRIMMING) and each.messages > counts.get(each.reason, 0):
            yield f"trimming of messages: {each.reason}"


def _otherwise(later: RequestPrepared) -> str:
    if later.purpose == "turn":
        return "no event between the two explains it"
    return f"each {later.purpose} request is written afresh"

"""Where a request stopped repeating an earlier one, and what in the log caused that."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from events.base import Record
from events.history import SummaryAdopted
from replay.audit.diff import PartChange, changes, heading_of, unnumbered
from store.pieces import common_prefix
from store.readable.audit import Audit, AuditedRequest
from store.readable.causes import CAUSES
from store.readable.parts import RequestPart

_SUMMARIES_NOTE = "summaries-note"
_SUMMARISED = "the harness sections went to summaries (/efficiency prompt full keeps them whole)"
_REFILLED = "the harness sections were sent in full again"
_DERIVED_PARAMETER = "prompt_cache_key"
"""This parameter is computed from the system prompt, so it is never the cause of a change."""
_TRIMMING = ("older than", "tool calls")


@dataclass(frozen=True)
class PrefixBreak:
    offset_bytes: int
    where: str
    causes: tuple[str, ...]


def broken_prefix(audit: Audit, first: int, second: int) -> PrefixBreak | None:
    """Find where and why the later request stops repeating the earlier. None if it only appends."""
    old, new = audit.parts(first), audit.parts(second)
    if not (causes := causes_of_break(audit, first, second, old, new)):
        return None
    where = place_of_break(audit, first, second, next(changes(old, new), None))
    return PrefixBreak(common_prefix(audit.body(first), audit.body(second)), where, causes)


def place_of_break(audit: Audit, first: int, second: int, change: PartChange | None) -> str:
    """`change` is the first between the two requests."""
    if not change:
        return "the endpoint"
    return heading_of(_subject(change), audit.request(second if change.after else first).origins)


def causes_of_break(
    audit: Audit, first: int, second: int, old: Sequence[RequestPart], new: Sequence[RequestPart]
) -> tuple[str, ...]:
    """Explain why the parts `new` do not start with `old`. The result is empty if they do."""
    earlier, later = audit.request(first), audit.request(second)
    if switch := _switch(earlier, later):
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
            seqs = range(earlier.record.seq, later.record.seq)
            between = [r for r in audit.causes if r.seq in seqs and _can_affect(r, later)]
            causes += _logged(area, between, is_refilled=had_summaries and not has_summaries)
        if area == "messages":
            causes += _trimming(earlier, later)
    if not causes and later.prepared.purpose != "turn":
        return (f"each {later.prepared.purpose} request is written afresh",)
    return tuple(causes) or ("no event between the two explains it",)


def _subject(change: PartChange) -> RequestPart:
    return next(part for part in (change.after, change.before) if part)


def _switch(earlier: AuditedRequest, later: AuditedRequest) -> str:
    old, new = earlier.prepared, later.prepared
    if earlier.record.agent != later.record.agent:
        return f"they belong to different agents: {earlier.record.agent} and {later.record.agent}"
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
    if kind == "MCP server" or name == "mcp-instructions":
        return "tools"
    if kind in ("project instructions", "skill") or name.startswith(("instructions-", "skills-")):
        return "project"
    return "harness"


def _has_summaries(parts: Sequence[RequestPart]) -> bool:
    return any(part.source and part.source.name == _SUMMARIES_NOTE for part in parts)


def _can_affect(record: Record, request: AuditedRequest) -> bool:
    """Each agent has its own messages, but all share what shapes the rest of a request."""
    areas, _ = CAUSES[type(record.event)](record.event)
    return record.concerns(request.record.agent) or "messages" not in areas


def _logged(area: str, between: list[Record], *, is_refilled: bool) -> Iterator[str]:
    for record in between:
        areas, words = CAUSES[type(record.event)](record.event)
        # A summary also brings the sections back in full, ahead of the messages that it replaces.
        if area in areas or (is_refilled and isinstance(record.event, SummaryAdopted)):
            yield f"{words} (event {record.seq})"


def _trimming(earlier: AuditedRequest, later: AuditedRequest) -> Iterator[str]:
    counts = {each.reason: each.messages for each in earlier.prepared.left_out}
    for each in later.prepared.left_out:
        if each.reason.startswith(_TRIMMING) and each.messages > counts.get(each.reason, 0):
            yield f"trimming of messages: {each.reason}"

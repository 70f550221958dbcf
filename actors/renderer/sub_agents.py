"""What the scrollback shows of a sub-agent: its warnings, and the calls that do more than read."""

from msgspec.structs import replace

from events.base import Event, Record
from events.requests import ReplyCompleted, RequestPrepared
from events.sandbox import ConnectionEvent
from events.session import NoticeRaised
from events.tools import CallInspected, ToolFinished, ToolReturned

_QUIET_TOOLS = ("read_file", "list_files", "search_local", "recall", "instruct", "load_skill")


def as_shown(record: Record) -> Record | None:
    """The record as if it were the main agent's, or None if it is not shown."""
    if record.concerns(0):
        return record
    event = _shown(record.event, f"#{record.agent}")
    return record._replace(event=event, agent=0) if event else None


def _shown(event: Event, label: str) -> Event | None:
    match event:
        case CallInspected() if event.plan.access not in ("read", "own") or not event.plan.inside:
            return event
        case ToolFinished() if event.tool not in _QUIET_TOOLS or event.outcome == "denied":
            return replace(event, tool=f"{label} {event.tool}")
        case NoticeRaised() if event.level != "info":
            return replace(event, text=f"{label}: {event.text}")
        case RequestPrepared():
            return replace(event, purpose="task")  # It counts in the turn's cost, and no more.
    return event if isinstance(event, ToolReturned | ReplyCompleted | ConnectionEvent) else None

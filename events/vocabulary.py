"""Every type of event that a log can hold."""

from importlib import import_module

from events.base import Event, SessionEvent

TOPICS = (
    *("session", "settings", "harness", "memory", "model", "mcp", "permissions", "sandbox"),
    *("turns", "commands", "questions", "references", "history", "requests", "tools", "stalls"),
    *("checks", "agents", "rewind", "workspace", "shell", "screen", "hooks", "runs"),
)
"""The modules of this package that define events."""

EVENT_TYPES: dict[str, type[Event]] = {
    member.type_name(): member
    for topic in TOPICS
    for member in vars(import_module(f"events.{topic}")).values()
    if isinstance(member, type) and issubclass(member, Event)
    if member not in (Event, SessionEvent)
}

"""Every type of event that a log can hold."""

from events import (
    checks,
    commands,
    harness,
    history,
    mcp,
    memory,
    model,
    permissions,
    questions,
    references,
    requests,
    rewind,
    screen,
    session,
    settings,
    shell,
    stalls,
    tools,
    turns,
)
from events.base import Event

_TOPICS = (
    rewind,
    checks,
    history,
    mcp,
    stalls,
    permissions,
    session,
    settings,
    harness,
    turns,
    commands,
    questions,
    model,
    requests,
    tools,
    screen,
    memory,
    references,
    shell,
)

EVENT_TYPES: dict[str, type[Event]] = {
    member.type_name(): member
    for topic in _TOPICS
    for member in vars(topic).values()
    if isinstance(member, type) and issubclass(member, Event) and member is not Event
}

"""What every event has in common."""

import re
from typing import NamedTuple

import msgspec


def _snake_case(class_name: str) -> str:
    return re.sub(r"(?<!^)(?=[A-Z])", "_", class_name).lower()


class Value(msgspec.Struct, frozen=True, omit_defaults=True):
    """Frozen data inside an event. A default is part of the log format, so it never changes."""


class Event(Value, frozen=True, tag_field="type", tag=_snake_case):
    """A fact that goes into the log. Its class name, in snake case, is its `type` there."""

    @classmethod
    def type_name(cls) -> str:
        return str(cls.__struct_config__.tag)


class SessionEvent(Event, frozen=True):
    """An event that every agent hears, whichever agent its record belongs to."""


class Transient(Value, frozen=True):
    """A passing state, such as the draft. It is never logged, and no decision sees it."""

    def slot(self) -> str:
        """A newer transient of the same type and slot replaces one that is still unread."""
        return ""


class Record(NamedTuple):
    """An event with its place in the log."""

    seq: int
    time: float
    actor: str
    cause: int | None
    """The `seq` that this decision answers. An observation has none."""
    event: Event
    agent: int = 0
    """The agent that it belongs to. The main agent is 0."""

    def concerns(self, agent: int) -> bool:
        return self.agent == agent or isinstance(self.event, SessionEvent)

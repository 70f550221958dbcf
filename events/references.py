"""Reading what a prompt refers to. An expansion is named by the `seq` of its `ExpansionWanted`."""

from events.base import Event, Value
from events.content import Part


class Attached(Value, frozen=True):
    label: str
    size_bytes: int


class ReadingWanted(Event, frozen=True):
    expansion: int


class ReferencesRead(Event, frozen=True):
    expansion: int
    parts: tuple[Part, ...] = ()
    attached: tuple[Attached, ...] = ()
    warnings: tuple[str, ...] = ()
    refusal: str = ""
    """Why the prompt must not be sent."""
    seen: tuple[tuple[str, str], ...] = ()
    """The resolved path and the hash of each text file that `parts` holds."""

"""What a conversation is made of: turns, their numbered messages, and the cuts in them."""

from functools import cached_property
from typing import NamedTuple

from msgspec import Struct, field

from events.content import (
    MediaPart,
    Message,
    Part,
    ResultPart,
    TextPart,
    part_tokens,
    without_native,
)
from events.history import SummaryAdopted
from events.tools import Outcome
from events.turns import TurnOutcome

_FRAMING_TOKENS = 10
"""An estimate of the syntax that a protocol puts around each part."""


class Entry(Struct, frozen=True, dict=True):
    """A message, with a number that stays its own through the session."""

    number: int
    turn: int
    message: Message

    @cached_property
    def tokens(self) -> int:
        return sum(part_tokens(part) + _FRAMING_TOKENS for part in self.message.parts)

    @cached_property
    def spoken(self) -> "Entry":
        """Only what the user and the model said to each other."""
        parts = self.message.parts
        said = (part for part in parts if isinstance(part, TextPart | MediaPart))
        is_round = isinstance(parts[0], ResultPart)
        return self.keeping(
            tuple(without_native(p) for p in said if p.content.size_bytes and not is_round)
        )

    def keeping(self, parts: tuple[Part, ...]) -> "Entry":
        if parts == self.message.parts:
            return self
        return Entry(self.number, self.turn, Message(self.message.role, parts))


class Cuts(Struct, frozen=True):
    """What the model no longer sees. It is frozen, so that a turn can remember it."""

    cleared_through: int = 0
    summaries: tuple[SummaryAdopted, ...] = ()
    """The latest summary is in force, and undoing it brings back the one before."""
    dropped: frozenset[tuple[int, int | None]] = frozenset()

    @property
    def through(self) -> int:
        """The last message that is cleared or summarised."""
        return self.summaries[-1].through if self.summaries else self.cleared_through


class CallSummary(Struct):
    """What a call was to do and how it went, which its messages hold only as free text."""

    access: str = ""
    subject: str = ""
    outcome: Outcome = "unknown"
    status: str = ""
    """Such as `exit 1`."""
    changed: tuple[str, ...] = ()
    job: str = ""
    """The id of the background job that it left running."""


class Turn(Struct):
    number: int
    cuts_before: Cuts
    entries: list[Entry] = field(default_factory=list)
    outcome: TurnOutcome | None = None
    call_summaries: dict[str, CallSummary] = field(default_factory=dict)
    spoken_cache: "tuple[Cuts, Spoken] | None" = None


class Spoken(NamedTuple):
    """A turn without its calls, results and reasoning."""

    entries: list[Entry]
    shortened: int
    """How many of the turn's messages lost something."""
    messages: int
    """How many messages are left once neighbours of one role are merged."""

"""Changes to the view that the model has of the conversation. The log keeps everything."""

from typing import Literal

from events.base import Event, Value
from events.content import Content, Message
from events.turns import TurnOutcome

SummaryKind = Literal["fold", "compaction"]


class ContextWanted(Event, frozen=True):
    """A turn is about to ask the model. `ContextReady` follows, after any summary that is due."""

    turn: int


class ContextReady(Event, frozen=True):
    turn: int
    tokens: int = 0
    """The estimate for the request that follows. 0 if its model or tools are not yet known."""


class SummaryStarted(Event, frozen=True):
    """A summary of the messages up to number `through` is being written."""

    kind: SummaryKind
    through: int
    command: int = 0
    """0 when the summary was started automatically."""
    focus: str = ""


class SummaryAdopted(Event, frozen=True):
    kind: SummaryKind
    through: int
    content: Content
    replaced_tokens: int = 0


class SummaryAbandoned(Event, frozen=True):
    kind: SummaryKind
    reason: str


class SummaryUndone(Event, frozen=True):
    kind: SummaryKind = "compaction"
    checkpoint: str = ""
    """When a fold is undone, the text of the fold before it, if there is one."""


class ChatCleared(Event, frozen=True):
    pass


class MessageDropped(Event, frozen=True):
    message: int
    part: int | None = None
    """Only this part of it, such as an attachment."""


class ImportedTurn(Value, frozen=True):
    messages: tuple[Message, ...]
    outcome: TurnOutcome = "answered"


class TurnsImported(Event, frozen=True):
    """A saved conversation begins this session, as turns 1 and on."""

    origin: str
    turns: tuple[ImportedTurn, ...]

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
    """Of the messages up to number `through`. A command asked for it, or else a turn waits."""

    kind: SummaryKind
    through: int
    command: int = 0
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
    """For a fold, the text of the one before it, if there is one."""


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

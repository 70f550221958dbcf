"""What each event follows from, so that a result can be traced back to its prompt.

A decision names its cause, but that is only what happened last: a request that waited for its
model is caused by the model's arrival. An observation names none. So events are also joined by
the ids that they share, of a call, a request, an ask or a turn.
"""

from collections.abc import Iterator

from events.base import Record
from events.checks import CodeDrawn, CodeWanted
from events.commands import CommandFinished, CommandIssued
from events.hooks import HookReturned, HooksFinished, HooksWanted, work_id
from events.mcp import ResourceRead, ServerPromptFetched
from events.model import ModelSelected, ModelUnavailable, ModelWanted
from events.questions import QuestionAnswered, QuestionAsked
from events.references import ReferencesRead
from events.requests import (
    AnswerRestarted,
    ChunkReceived,
    ModelAsked,
    ReplyCompleted,
    RequestFailed,
    RequestPrepared,
    RequestSent,
)
from events.sandbox import ConnectionClosed, ConnectionJudged, ConnectionWanted
from events.session import ActorFailed, AgentStarted, TimerFired, TimerSet
from events.shell import ShellReturned
from events.stalls import WorkFinished, WorkStarted
from events.tools import (
    ApprovalNeeded,
    CallInspected,
    FileBackedUp,
    InspectionWanted,
    ToolActive,
    ToolFinished,
    ToolReturned,
    ToolStarted,
)
from events.turns import SteeringTaken, TurnStarted
from events.workspace import CheckpointTaken

_Name = tuple[object, ...]


class Causes:
    """Give `of` every record of a log, in order."""

    def __init__(self) -> None:
        self._latest: dict[_Name, int] = {}
        """For each call, request and the like, the `seq` of the latest step in its life."""
        self._batch: dict[int, int] = {}
        """The cause of each decision since the last observation."""

    def of(self, record: Record) -> int:
        """The `seq` of the earlier event that this one follows from, or 0."""
        if record.cause is None:
            self._batch.clear()
        candidates = record.cause, self._by_id(record)
        named, by_id = (n if n and 0 < n < record.seq else 0 for n in candidates)
        # The named cause is the finer step, wherever it leads to the same place.
        reached = named
        while reached > by_id:
            reached = self._batch.get(reached, 0)
        cause = named if named and reached == by_id else by_id
        if record.cause is not None:
            self._batch[record.seq] = cause
        self._latest.update(dict.fromkeys(_names(record), record.seq))
        return cause

    def _by_id(self, record: Record) -> int | None:
        latest = self._latest.get
        match event := record.event:
            case ChunkReceived() | AnswerRestarted() | ReplyCompleted() | RequestFailed():
                return latest(("request", event.request))
            case RequestSent():
                return latest(("request", event.request))
            case RequestPrepared() | CodeDrawn():
                return latest(("ask", type(event) is CodeDrawn, event.ask))
            case ModelAsked(purpose="turn"):
                return latest(("turn", record.agent))
            case TurnStarted() | SteeringTaken():
                return event.line
            case InspectionWanted() | CallInspected() | ToolStarted() | ToolFinished():
                return latest(("call", event.call))
            case ToolReturned() | ToolActive() | ApprovalNeeded() | WorkFinished():
                return latest(("call", event.call))
            case FileBackedUp() | CheckpointTaken() | HooksWanted():
                return latest(("call", event.call)) if event.call else None
            case AgentStarted():
                return latest(("call", event.call) if event.call else ("command", "review"))
            case QuestionAnswered():
                return latest(("question", event.question))
            case TimerFired():
                return latest(("timer", event.timer))
            case CommandIssued():
                return event.command
            case CommandFinished() | ShellReturned() | ServerPromptFetched():
                return latest(("command", event.command))
            case ReferencesRead() | ResourceRead():
                return event.expansion
            case HookReturned() | HooksFinished():
                return event.run
            case ConnectionWanted():
                return latest(("subject", event.command))
            case ConnectionJudged() | ConnectionClosed():
                return latest(("connection", event.connection))
            case ModelSelected() | ModelUnavailable():
                return latest(("model",))
            case ActorFailed():
                return event.on
        return None


def _names(record: Record) -> Iterator[_Name]:
    """What the event is the latest step of."""
    match event := record.event:
        case RequestPrepared() | RequestSent():
            yield "request", event.request
        case ReplyCompleted():
            yield from (("call", call.id) for call in event.calls)
        case InspectionWanted() | CallInspected() | ToolReturned() | WorkStarted():
            yield "call", event.call
        case ToolStarted():
            yield from (("call", event.call), ("subject", event.subject))
        case HooksWanted():
            yield from (("call", work_id(record.seq, hook)) for hook in event.hooks)
        case ModelAsked() | CodeWanted():
            yield "ask", type(event) is CodeWanted, event.ask
        case TurnStarted():
            yield "turn", record.agent
        case QuestionAsked():
            yield "question", event.question
        case TimerSet():
            yield "timer", event.timer
        case CommandIssued():
            yield from (("command", event.command), ("command", event.name))
        case ConnectionWanted():
            yield "connection", event.connection
        case ModelWanted():
            yield ("model",)

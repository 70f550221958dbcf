"""Where each call of an agent's open round stands, built from events."""

from typing import Literal

from msgspec import Struct

from actors.tools.seen import Seen, learn
from events.content import Content, ToolCall
from events.history import ChatCleared
from events.hooks import HooksFinished, HooksWanted
from events.questions import QuestionAsked
from events.references import ReferencesRead
from events.requests import ReplyCompleted
from events.rewind import SessionBranched
from events.runtime.routing import Listener, applies
from events.tools import (
    ApprovalNeeded,
    CallInspected,
    InspectionWanted,
    Plan,
    RoundFinished,
    RoundStarted,
    SideRoundFinished,
    SideRoundStarted,
    StepJudged,
    ToolFinished,
    ToolReturned,
    ToolStarted,
    ToolStopWanted,
)
from events.turns import PromptResolved

_BeforeRunning = InspectionWanted | CallInspected | QuestionAsked | ToolStarted
_WhileRunning = ApprovalNeeded | StepJudged | ToolStopWanted | ToolFinished
Stage = Literal["waiting", "inspecting", "hooked", "asking", "running", "stopping"]


class OpenCall(Struct):
    call: ToolCall
    stage: Stage = "waiting"
    plan: Plan | None = None
    started: float | None = None
    arguments: Content | None = None
    hooks: HooksFinished | None = None
    """What its `PreToolUse` hooks said."""


class Round(Listener):
    def __init__(self) -> None:
        self.opening: RoundStarted | SideRoundStarted | None = None
        """The event that started the round. None between rounds."""
        self.calls: dict[str, OpenCall] = {}
        """By id, those that have no result yet, in the model's order."""
        self.seen: dict[str, Seen] = {}
        """By resolved path, each file that the model has read, written or been given with `@`."""
        self._attached: tuple[int, tuple[tuple[str, str], ...]] = 0, ()
        """The `seq` of the latest `ReferencesRead`, and its files."""
        self._last_calls: tuple[ToolCall, ...] = ()

    def call_at(self, stage: Stage, call_id: str) -> OpenCall | None:
        call = self.calls.get(call_id)
        return call if call and call.stage == stage else None

    @applies
    def _track_round(
        self,
        event: ReplyCompleted | RoundStarted | SideRoundStarted | RoundFinished | SideRoundFinished,
    ) -> None:
        match event:
            case ReplyCompleted():
                self._last_calls = event.calls
            case RoundStarted() | SideRoundStarted():
                wanted = self._last_calls if isinstance(event, RoundStarted) else event.calls
                self.opening, self.calls = event, {call.id: OpenCall(call) for call in wanted}
            case _:
                self.opening = None

    @applies
    def _track_seen(self, event: ToolReturned | SessionBranched | ChatCleared) -> None:
        match event:
            case ToolReturned() if event.call in self.calls and isinstance(
                self.opening, RoundStarted
            ):
                learn(self.seen, event.seen, event.unread)
            case SessionBranched(is_foreign=True) | ChatCleared():
                self.seen.clear()

    @applies
    def _track_attached(self, event: ReferencesRead | PromptResolved) -> None:
        """A reading that came too late, or whose prompt was refused, never reaches the model."""
        if isinstance(event, ReferencesRead):
            self._attached = self.seq, event.seen
        elif self.record.cause == self._attached[0]:
            learn(self.seen, self._attached[1], ())

    @applies
    def _track_call(self, event: _BeforeRunning | _WhileRunning) -> None:
        calls = self.calls
        match event:
            case InspectionWanted():
                calls[event.call].stage = "inspecting"
            case CallInspected() | ApprovalNeeded() if event.call in calls:
                calls[event.call].plan = event.plan
            case QuestionAsked() if event.question in calls:
                calls[event.question].stage = "asking"
            case ToolStarted():
                calls[event.call].stage, calls[event.call].started = "running", self.now
            case StepJudged():
                calls[event.call].stage = "running"
            case ToolStopWanted() if event.call in calls:
                calls[event.call].stage = "stopping"
            case ToolFinished():
                del calls[event.call]

    @applies
    def _track_hooks(self, event: CallInspected | HooksWanted | HooksFinished) -> None:
        if call := self.calls.get(event.call):
            match event:
                case CallInspected():
                    call.arguments = event.arguments
                case HooksWanted(moment="PreToolUse"):
                    call.stage = "hooked"
                case HooksFinished(moment="PreToolUse"):
                    call.hooks = event

"""The life of one turn.

    TurnStarted -> PromptResolved -> ContextReady -> ModelAsked -> ReplyCompleted -> TurnFinished
                         ^                ^                              | with calls
                   SteeringTaken <- RoundFinished <---------------- RoundStarted

If they are on, the handshake comes before `ModelAsked`, and the judges before `TurnFinished`. A
reminder or an objection to an answer adds a note, and the model is asked again.

A cancel, a failure or a crash leads from any state to `TurnStopping`, and on to `TurnFinished`
once no round is open. So every turn ends, and every call has its result before it does.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

from actors.turns.budget import Budget
from actors.turns.lines import Lines
from actors.turns.reminders import NOTICES, Reminders
from actors.turns.usage import TurnUsage
from events.base import Event
from events.checks import HandshakeFinished, HandshakeWanted, ReviewFinished, ReviewWanted
from events.content import Source, TextPart
from events.history import ContextReady, ContextWanted
from events.mcp import Listing
from events.questions import QuestionAnswered
from events.requests import AskFailed, ModelAsked, ReplyCompleted
from events.session import NoticeRaised
from events.settings import Settings
from events.stalls import BudgetChanged
from events.tools import (
    RoundFinished,
    RoundStarted,
    SideRoundFinished,
    SideRoundStarted,
    ToolsOffered,
)
from events.turns import (
    ExpansionWanted,
    NoteAdded,
    PromptRefused,
    PromptResolved,
    SteeringTaken,
    TurnFinished,
    TurnOutcome,
    TurnStarted,
    TurnStopping,
)
from store.views.harness import Harness


@dataclass
class Surroundings:
    """The state of the turns actor that outlasts a turn."""

    lines: Lines = field(default_factory=Lines)
    harness: Harness = field(default_factory=Harness)
    settings: Settings = field(default_factory=Settings)
    listing: Listing = field(default_factory=Listing)
    offered: ToolsOffered = field(default_factory=lambda: ToolsOffered(()))
    interactive: bool = False

    @property
    def tool_names(self) -> list[str]:
        of_servers = (tool.spec for tool in self.listing.listed.tools)
        return [tool.name for tool in (*self.offered.tools, *of_servers)]


class Turn:
    def __init__(self, number: int, started: float, surroundings: Surroundings) -> None:
        self.number = number
        self._started = started
        self._around = surroundings
        self._budget = Budget(number, surroundings.settings.rounds)
        self._usage = TurnUsage()
        self._reminders = Reminders()
        self._asked: ModelAsked | None = None
        self._asks = 0
        self._in_round = False
        self._stopping: TurnStopping | None = None

    def apply(self, event: Event) -> None:
        self._budget.apply(event)
        self._usage.apply(event)
        self._reminders.apply(event)
        match event:
            case ModelAsked(purpose="turn"):
                self._asked = event
                self._asks += 1
            case RoundStarted() | SideRoundStarted():
                self._in_round = True
            case RoundFinished() | SideRoundFinished():
                self._in_round = False
            case TurnStopping():
                self._stopping = event

    def decide(self, event: Event, now: float) -> Iterator[Event]:
        if self._stopping:
            if not self._in_round:
                yield self._finished(self._stopping.outcome, self._stopping.reason, now)
            return
        match event:
            case TurnStarted() if event.parts:
                yield PromptResolved(self.number, event.parts)
            case SteeringTaken():
                yield ExpansionWanted(self.number, event.text, Source("typed", turn=self.number))
            case PromptRefused(turn=self.number) if not self._asked:
                yield TurnStopping(self.number, "failed", event.reason)
            case PromptRefused(turn=self.number):
                yield NoticeRaised(event.reason, "error")
                yield from self._go_on()
            case PromptResolved(turn=self.number) | RoundFinished() | BudgetChanged():
                yield from self._go_on()
            case ContextReady(turn=self.number) if self._around.settings.handshake:
                yield HandshakeWanted(self.number)
            case ContextReady(turn=self.number) | HandshakeFinished(turn=self.number):
                ask = f"turn-{self.number}-{self._asks + 1}"
                yield ModelAsked(ask, self.number, may_call=not self._budget.is_spent)
            case ReviewFinished(turn=self.number) if event.objections:
                yield from self._send_back(event.objections)
            case ReviewFinished(turn=self.number):
                yield self._finished("answered", "", now)
            case QuestionAnswered():
                yield from self._budget.heed(event)
            case ReplyCompleted() if self._asked and event.ask == self._asked.ask:
                yield from self._take_reply(event, self._asked, now)
            case AskFailed() if self._asked and event.ask == self._asked.ask:
                yield TurnStopping(self.number, "failed", event.failure.message)

    def stop(
        self, outcome: TurnOutcome, reason: str, now: float, *, is_final: bool
    ) -> Iterator[Event]:
        """`is_final` says that the tool runner may be gone, so the turn must not wait for it."""
        if not self._stopping:
            yield from self._budget.withdraw()
            yield TurnStopping(self.number, outcome, reason)
        elif is_final:
            yield self._finished(outcome, reason, now)

    def _go_on(self) -> Iterator[Event]:
        around, budget = self._around, self._budget
        if reason := self._usage.reason_to_stop(around.settings):
            yield TurnStopping(self.number, "failed", reason)
        elif budget.is_low:
            yield from budget.replenish(around.settings, interactive=around.interactive)
        elif steering := around.lines.steer(self.number):
            yield steering
        else:
            if budget.is_spent:
                yield NoticeRaised("The budget of tool rounds is spent.", "warning")
                yield NoteAdded(self.number, (around.harness.part("budget-spent"),))
            yield ContextWanted(self.number)

    def _take_reply(self, reply: ReplyCompleted, asked: ModelAsked, now: float) -> Iterator[Event]:
        if reply.calls:
            yield RoundStarted(self.number)
            if not asked.may_call:
                yield TurnStopping(self.number, "failed", "The model went on calling tools.")
            return
        if reply.finish != "stop" or not reply.parts:
            yield NoticeRaised(_about_finish(reply), "warning")
            yield self._finished("answered", "", now)
        else:
            yield from self._check_answer(asked, now)

    def _check_answer(self, asked: ModelAsked, now: float) -> Iterator[Event]:
        around = self._around
        if self._usage.reason_to_stop(around.settings):  # It could not be asked again.
            if around.settings.judges:
                yield NoticeRaised("The turn is at its token limit, so the answer is not reviewed.")
            yield self._finished("answered", "", now)
        elif asked.may_call and (reminder := self._reminders.due(around.tool_names)):
            yield NoticeRaised(NOTICES[reminder])
            yield from self._send_back((around.harness.part(reminder),))
        elif around.settings.judges:
            yield ReviewWanted(self.number)
        else:
            yield self._finished("answered", "", now)

    def _send_back(self, note: tuple[TextPart, ...]) -> Iterator[Event]:
        yield NoteAdded(self.number, note)
        yield from self._go_on()

    def _finished(self, outcome: TurnOutcome, reason: str, now: float) -> TurnFinished:
        elapsed_s = 0.0 if outcome == "crashed" else round(now - self._started, 3)
        return TurnFinished(self.number, outcome, reason, elapsed_s)


def _about_finish(reply: ReplyCompleted) -> str:
    if reply.finish == "length":
        return "The answer was cut off at the model's output limit. Say `continue` for the rest."
    if reply.finish == "stop":
        return "The model's answer was empty."
    return f"The model stopped early: {reply.finish}."

"""The life of one turn.

    TurnStarted -> PromptResolved -> ContextReady -> ModelAsked -> ReplyCompleted -> TurnFinished
                         ^                ^                              | with calls
                   SteeringTaken <- RoundFinished <---------------- RoundStarted

If they are on, the handshake comes before `ModelAsked`, and the judges before `TurnFinished`. A
reminder or an objection to an answer adds a note, and the model is asked again. Hooks may hold
back a prompt, and have the last word on an answer.

A cancel, a failure or a crash leads from any state to `TurnStopping`, and on to `TurnFinished`
once no round is open. So every turn ends, and every call has its result before it does.
"""

from actors.base import Component
from actors.turns.budget import Budget
from actors.turns.ending import Ending, why_incomplete
from actors.turns.lines import Lines
from actors.turns.loops import STOP_AT, WARN_AT, Loops
from actors.turns.reminders import NOTICES, Reminders
from actors.turns.stop_hooks import StopHooks
from events.agents import PlanProposed, PlanSettled
from events.base import Event
from events.checks import HandshakeFinished, HandshakeWanted, ReviewFinished, ReviewWanted
from events.content import Source, TextPart
from events.history import ContextReady, ContextWanted, TurnsImported
from events.hooks import HooksFinished
from events.logic import EARLY_STEERING
from events.questions import QuestionAnswered, QuestionWithdrawn
from events.requests import AskFailed, AskWithdrawn, ModelAsked, ReplyCompleted
from events.runs import AnswerChecked, AnswerCheckWanted
from events.runtime.routing import Decisions, applies, decides
from events.session import NoticeRaised, TimerCancelled, TimerSet
from events.stalls import BudgetChanged
from events.tools import (
    RoundFinished,
    RoundStarted,
    SideRoundFinished,
    SideRoundStarted,
    ToolFinished,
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
from events.workspace import FolderLost

_OfPrompt = TurnStarted | SteeringTaken | PromptRefused | PromptResolved
_BeforeRequest = RoundFinished | BudgetChanged | QuestionAnswered | ContextReady | HandshakeFinished
_AfterRequest = ReplyCompleted | AskFailed | ReviewFinished | PlanSettled | AnswerChecked
_CalledOff = AskWithdrawn | QuestionWithdrawn | TimerSet | TimerCancelled | ToolFinished
_OfStopping = TurnStopping | _CalledOff | RoundFinished | SideRoundFinished


class LatestTurn(Component):
    """An agent's latest turn."""

    def __init__(self, lines: Lines) -> None:
        self.number = 0
        self.is_open = False
        self._lines = lines
        self._budget, self._reminders = Budget(), Reminders()
        self._loops, self._stop_hooks, self._ending = Loops(), StopHooks(), Ending()
        self._prompt: TurnStarted | SteeringTaken | None = None
        """The latest prompt, until it is on its way to the model."""
        self._has_prompt = False
        """Whether the turn's first prompt is in the conversation."""
        self._started = 0.0
        self._asked: ModelAsked | None = None
        self._asks = 0
        self._in_round = False
        self._stopping: TurnStopping | None = None
        self._folder_problem = ""

    @applies
    def _track(
        self, event: TurnsImported | TurnStarted | ModelAsked | TurnStopping | TurnFinished
    ) -> None:
        match event:
            case TurnsImported():
                self.number = len(event.turns)
            case TurnStarted():
                self.number, self.is_open, self._started = event.turn, True, self.now
                self._asked, self._asks, self._in_round, self._stopping = None, 0, False, None
            case ModelAsked(purpose="turn"):
                self._asked = event
                self._asks += 1
            case TurnStopping():
                self._stopping = event
            case TurnFinished():
                self.is_open = False

    @applies
    def _track_round(
        self, event: RoundStarted | SideRoundStarted | RoundFinished | SideRoundFinished
    ) -> None:
        self._in_round = isinstance(event, RoundStarted | SideRoundStarted)

    @applies
    def _track_prompt(self, event: _OfPrompt | ExpansionWanted) -> None:
        self._prompt = event if isinstance(event, TurnStarted | SteeringTaken) else None
        if isinstance(event, TurnStarted | PromptResolved):
            self._has_prompt = isinstance(event, PromptResolved)

    @applies
    def _track_folder(self, event: TurnStarted | FolderLost) -> None:
        self._folder_problem = event.reason if isinstance(event, FolderLost) else ""

    @decides
    def _finish_when_stopped(self, _: _OfStopping) -> Decisions:
        if self.is_open and self._stopping and not self._in_round:
            yield self._finished(self._stopping.outcome, self._stopping.reason, self.now)

    @decides
    def _take_step(
        self, event: _OfPrompt | _BeforeRequest | _AfterRequest | HooksFinished
    ) -> Decisions:
        if not self.is_open or self._stopping:
            return
        match event:
            case HooksFinished(moment="Stop" | "SubagentStop", was_stopped=False):
                yield from self._heed_stop_hooks(event)
            case TurnStarted() | SteeringTaken() | HooksFinished():
                yield from self._pass_on_prompt()
            case PromptRefused(turn=self.number) if not self._outlives_refusal():
                yield TurnStopping(self.number, "failed", event.reason)
            case PromptRefused(turn=self.number):
                yield NoticeRaised(event.reason, "error")
                yield from self._go_on()
            case PromptResolved(turn=self.number) | RoundFinished() | BudgetChanged():
                yield from self._go_on()
            case ContextReady(turn=self.number) if self._settings.handshake and not self.views.kind:
                yield HandshakeWanted(self.number)
            case ContextReady(turn=self.number) | HandshakeFinished(turn=self.number):
                yield self._next_ask()
            case ReviewFinished(turn=self.number) if event.objections:
                yield from self._send_back(event.objections)
            case PlanSettled(turn=self.number) if event.note:
                yield from self._send_back(event.note)
            case ReviewFinished(turn=self.number):
                yield self._concluded()
            case PlanSettled(turn=self.number):
                yield self._finished("answered", "", self.now)
            case QuestionAnswered():
                yield from self._budget.heed(event)
            case ReplyCompleted() if self._asked and event.ask == self._asked.ask:
                yield from self._take_reply(event, self._asked)
            case AnswerChecked() if self._asked and self._ending.is_current(event):
                yield from self._take_verdict(event, self._asked)
            case AskFailed() if self._asked and event.ask == self._asked.ask:
                yield TurnStopping(self.number, "failed", event.failure.message)

    def stop(self, outcome: TurnOutcome, reason: str, now: float, *, is_final: bool) -> Decisions:
        """`is_final` says that the tool runner may be gone, so the turn must not wait for it."""
        if not self._stopping:
            yield from self._budget.withdraw()
            yield TurnStopping(self.number, outcome, reason)
        elif is_final:
            yield self._finished(outcome, reason, now)

    @property
    def _stops_runaways(self) -> bool:
        """Older logs lack this entry, and replay with no limit on loops or on a reply's tokens."""
        return "loop-warning" in self._harness.entries

    def _next_ask(self) -> ModelAsked:
        views = self.views
        return ModelAsked(
            views.unique(f"turn-{self.number}-{self._asks + 1}"),
            self.number,
            may_call=not (self._budget.is_spent or self._ending.is_mending),
            model=views.kind.model if views.kind else "",
            limit_tokens=views.usage.left_tokens(self._settings) if self._stops_runaways else 0,
        )

    def _outlives_refusal(self) -> bool:
        """Whether the refused prompt only steered the turn, which can go on without it."""
        is_early = self._has_prompt and self.views.session.has_passed(EARLY_STEERING)
        return is_early or bool(self._asked)

    def _pass_on_prompt(self) -> Decisions:
        """The refiner passes on a turn's first prompt, unless that comes with its parts."""
        match None if self.views.hooks.holds_prompt else self._prompt:
            case TurnStarted(parts=parts) if parts:
                yield PromptResolved(self.number, parts)
            case SteeringTaken(text=text):
                yield ExpansionWanted(self.number, text, Source("typed", turn=self.number))

    def _go_on(self) -> Decisions:
        budget, loops = self._budget, self._loops
        repeats = loops.repeats if self._stops_runaways else 0
        if reason := self._folder_problem or self.views.usage.reason_to_stop(self._settings):
            yield TurnStopping(self.number, "failed", reason)
        elif repeats >= STOP_AT and not self._lines.steer(self.number):
            reason = (
                f"The model is in a loop: {repeats} identical {loops.tool} calls, with one result."
            )
            yield TurnStopping(self.number, "failed", f"{reason} Tell it what to do instead.")
        elif budget.is_low:
            yield from budget.replenish()
        elif steering := self._lines.steer(self.number):
            yield steering
        else:
            if budget.is_spent:
                yield NoticeRaised("The budget of tool rounds is spent.", "warning")
                yield NoteAdded(self.number, (self._harness.part("budget-spent"),))
            elif repeats == WARN_AT:
                yield NoticeRaised("The model is repeating itself. Telling it so.", "warning")
                warning = self._harness.part("loop-warning", tool=loops.tool, count=repeats)
                yield NoteAdded(self.number, (warning,))
            if briefing := self._ending.briefing():
                yield NoteAdded(self.number, (briefing,))
            yield ContextWanted(self.number)

    def _take_reply(self, reply: ReplyCompleted, asked: ModelAsked) -> Decisions:
        if reply.calls:
            yield RoundStarted(self.number)
            if not asked.may_call:
                yield TurnStopping(self.number, "failed", "The model went on calling tools.")
            return
        if fault := self._ending.fault_of(reply):
            if note := self._ending.second_chance(reply):
                yield NoticeRaised(f"{fault} Asking once more.", "warning")
                yield from self._send_back((note,))
            else:
                yield self._finished("failed", fault, self.now)
        elif reply.finish != "stop" or not reply.parts:
            advice = " Say `continue` for the rest." if reply.finish == "length" else ""
            yield NoticeRaised(why_incomplete(reply) + advice, "warning")
            yield self._concluded()
        elif self._ending.needs_check and not self._due_reminder(asked):
            yield AnswerCheckWanted(reply.request)
        else:
            yield from self._check_answer(asked)

    def _take_verdict(self, checked: AnswerChecked, asked: ModelAsked) -> Decisions:
        if not checked.problem:
            yield from self._check_answer(asked)
            return
        reason = f"The answer does not fit --output-schema: {checked.problem}."
        if note := self._ending.correction(checked):
            yield NoticeRaised(f"{reason} Sending it back.", "warning")
            yield from self._send_back((note,))
        else:
            yield self._finished("failed", reason, self.now)

    def _due_reminder(self, asked: ModelAsked) -> str | None:
        tools = [tool.name for tool in self.views.tools.specs]
        return self._reminders.due(tools, self.views.session.mode) if asked.may_call else None

    def _check_answer(self, asked: ModelAsked) -> Decisions:
        if self.views.usage.reason_to_stop(self._settings):  # It could not be asked again.
            if self._settings.judges:
                yield NoticeRaised("The turn is at its token limit, so the answer is not reviewed.")
            yield self._concluded()
        elif reminder := self._due_reminder(asked):
            yield NoticeRaised(NOTICES[reminder])
            yield from self._send_back((self._harness.part(reminder),))
        elif self.views.session.is_planning and not self.views.agent:
            yield PlanProposed(self.number)
        elif self._settings.judges and not self.views.kind:
            yield ReviewWanted(self.number)
        else:
            yield self._concluded()

    def _concluded(self) -> Event:
        return self._stop_hooks.wanted() or self._finished("answered", "", self.now)

    def _heed_stop_hooks(self, hooks: HooksFinished) -> Decisions:
        if hooks.verdict != "block":
            yield self._finished("answered", "", self.now)
        elif reason := self._stop_hooks.reason_to_give_up(hooks):
            yield TurnStopping(self.number, "failed", reason)
        else:
            yield from self._go_on()

    def _send_back(self, note: tuple[TextPart, ...]) -> Decisions:
        yield NoteAdded(self.number, note)
        yield from self._go_on()

    def _finished(self, outcome: TurnOutcome, reason: str, now: float) -> TurnFinished:
        """`self.now` would be stale in `stop`, which follows events that a turn does not hear."""
        if outcome == "answered" and (shortfall := self._ending.shortfall(self._budget)):
            outcome, reason = "failed", shortfall
        elapsed_s = 0.0 if outcome == "crashed" else round(now - self._started, 3)
        return TurnFinished(self.number, outcome, reason, elapsed_s)

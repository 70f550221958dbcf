"""A turn's budget of tool rounds."""

from actors.base import Component
from events.questions import Choice, QuestionAnswered, QuestionAsked, QuestionWithdrawn
from events.runtime.routing import Decisions, applies
from events.session import NoticeRaised
from events.settings import UNATTENDED_INCREASES
from events.stalls import BudgetChanged
from events.tools import RoundFinished
from events.turns import TurnStarted
from events.units import counted, parse_size

INCREMENT_ROUNDS = 100
_CHOICES = (
    Choice("i", f"(i)ncrease by {INCREMENT_ROUNDS}"),
    Choice("c", "(c)hange", follow_up="rounds"),
    Choice("g", "i(g)nore"),
)


class Budget(Component):
    def __init__(self) -> None:
        self._reset(0, 0)

    def _reset(self, turn: int, rounds: int) -> None:
        self._turn, self._rounds = turn, rounds
        self._asked = 0
        self._answer: QuestionAnswered | None = None
        """The answer that arrived while the question was still open. Any other is late."""
        self._used = 0
        self._increases = 0
        self._final = False

    @property
    def _question(self) -> str:
        return self.views.unique(f"budget-{self._turn}-{self._asked}")

    @property
    def is_spent(self) -> bool:
        return 0 < self._rounds <= self._used

    @property
    def is_low(self) -> bool:
        return self._used > 0 and 0 < self._rounds <= self._used + 1 and not self._final

    @applies
    def _track(
        self,
        event: TurnStarted | RoundFinished | BudgetChanged | QuestionAnswered | QuestionWithdrawn,
    ) -> None:
        match event:
            case TurnStarted():
                self._reset(event.turn, self._settings.rounds)
            case RoundFinished():
                self._used += 1
            case BudgetChanged():
                self._rounds, self._final = event.rounds, event.final
                self._increases += event.automatic
            case _ if event.question == self._question:
                self._asked += 1
                self._answer = event if isinstance(event, QuestionAnswered) else None

    def replenish(self) -> Decisions:
        may_increase = self.views.session.attended or self._increases < UNATTENDED_INCREASES
        if self._settings.auto_rounds and may_increase:
            rounds = self._rounds + INCREMENT_ROUNDS
            change = f"tool rounds increased by {INCREMENT_ROUNDS}. New budget: {rounds}."
            yield NoticeRaised(f"[Auto-rounds allocation: {change}]")
            yield BudgetChanged(rounds, automatic=True)
        else:
            yield self._ask()

    def heed(self, answer: QuestionAnswered) -> Decisions:
        if answer is not self._answer:
            return
        if answer.key == "i":
            yield BudgetChanged(self._rounds + INCREMENT_ROUNDS)
        elif answer.key != "c":
            yield BudgetChanged(self._rounds, final=True)
        else:
            try:
                rounds = parse_size(answer.text.strip())
                yield BudgetChanged(rounds, final=0 < rounds <= self._used + 1)
            except ValueError as error:
                yield NoticeRaised(f"The budget must be {error}, not {answer.text!r}.", "error")
                yield self._ask()

    def withdraw(self) -> Decisions:
        if self._question in self.views.questions.waiting:
            yield QuestionWithdrawn(self._question)

    def _ask(self) -> QuestionAsked:
        title = f"This turn has used {self._used} of its {counted(self._rounds, 'tool round')}."
        return self.views.signed(QuestionAsked(self._question, title, _CHOICES, safe="g"))

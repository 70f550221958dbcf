"""What a script needs of an answer: that it is whole, and that it fits the run's schema.

A person can see that an answer is cut short, and say so. A script has only the exit status.
"""

from actors.base import Component
from actors.turns.budget import Budget
from events.content import TextPart
from events.requests import ModelAsked, ReplyCompleted
from events.runs import AnswerChecked, Terms
from events.runtime.routing import applies
from events.turns import NoteAdded, TurnStarted

_SENT_BACK_AT_MOST = 2
_NO_TERMS = Terms()


class Ending(Component):
    """Only the main agent answers to the script. A sub-agent answers to the model."""

    def __init__(self) -> None:
        self._reset()

    def _reset(self) -> None:
        self._ask = ""
        self._reply: ReplyCompleted | None = None
        self._verdict: AnswerChecked | None = None
        """On the latest reply."""
        self._notes: list[str] = []
        """The names of the harness entries that this turn has been sent."""

    @applies
    def _track(
        self, event: TurnStarted | ModelAsked | ReplyCompleted | AnswerChecked | NoteAdded
    ) -> None:
        match event:
            case TurnStarted():
                self._reset()
            case ModelAsked(purpose="turn"):
                self._ask = event.ask
            case ReplyCompleted(ask=self._ask):
                self._reply, self._verdict = event, None
            case AnswerChecked() if self._reply and event.request == self._reply.request:
                self._verdict = self._verdict or event
            case NoteAdded():
                self._notes += (p.source.name for p in event.parts if p.source.kind == "harness")

    @property
    def terms(self) -> Terms:
        return _NO_TERMS if self.views.agent else self.views.session.opened.terms

    @property
    def is_mending(self) -> bool:
        """Whether the next reply only has to put the last one into the schema's form."""
        return bool(self._verdict and self._verdict.problem)

    @property
    def needs_check(self) -> bool:
        return bool(self.terms.answer_schema) and not self._verdict

    def is_current(self, checked: AnswerChecked) -> bool:
        return checked is self._verdict

    def briefing(self) -> TextPart | None:
        """The model is shown the schema once in each turn."""
        if self.terms.answer_schema and "output-schema" not in self._notes:
            return self._harness.part("output-schema", schema=self.terms.answer_schema)
        return None

    def second_chance(self, reply: ReplyCompleted) -> TextPart | None:
        """For a reply that `fault_of` finds fault with."""
        is_first_empty = reply.finish == "stop" and "answer-empty" not in self._notes
        return self._harness.part("answer-empty") if is_first_empty else None

    def correction(self, checked: AnswerChecked) -> TextPart | None:
        if self._notes.count("output-schema-missed") >= _SENT_BACK_AT_MOST:
            return None
        schema = self.terms.answer_schema
        return self._harness.part("output-schema-missed", problem=checked.problem, schema=schema)

    def fault_of(self, reply: ReplyCompleted) -> str:
        """Why a script cannot use this reply as an answer. Empty if it can."""
        if not self.terms.is_script:
            return ""
        said = (part.content for part in reply.parts if isinstance(part, TextPart))
        has_words = any(content.blob or content.text.strip() for content in said)
        return "" if has_words and reply.finish == "stop" else why_incomplete(reply)

    def shortfall(self, budget: Budget) -> str:
        """Why a turn fails although it has a whole answer. Empty if it does not."""
        if self.needs_check or self.is_mending:
            return "The answer is not known to fit --output-schema."
        if budget.is_spent and self.terms.is_script:
            return (
                "The budget of tool rounds was spent, so the work may be unfinished."
                " The setting `rounds` raises it."
            )
        return ""


def why_incomplete(reply: ReplyCompleted) -> str:
    """What to tell the user of a reply that is known to be empty or to have ended early."""
    if reply.finish == "length":
        return "The answer was cut off at the model's output limit."
    if reply.finish == "stop":
        return "The model's answer was empty."
    return f"The model stopped early: {reply.finish}. {reply.finish_detail}".rstrip()

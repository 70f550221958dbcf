"""Has an answer reviewed, by one judge after another. Only a clear objection sends it back.

ReviewWanted -> roster -> judge -> VerdictGiven -> (next judge) -> ReviewFinished
                          |   ^
                        side round
"""

from collections.abc import Iterator

from actors.base import Actor
from actors.judges.dossier import dossier
from actors.judges.replies import read_verdict, wants_no_review
from actors.judges.review import Review
from actors.switches import answer_switch
from events.base import Event
from events.checks import ReviewFinished, ReviewWanted, VerdictGiven
from events.commands import CommandIssued
from events.content import Message, Source, ToolSpec, text_part
from events.model import Model, ModelSelected
from events.requests import AskFailed, ModelAsked, ReplyCompleted
from events.session import NoticeRaised
from events.settings import Settings, apply_setting
from events.tools import SideRoundFinished, SideRoundStarted, ToolsOffered
from events.turns import TurnStarted, TurnStopping
from harness.system import describe_tools
from store.views.conversation import Conversation
from store.views.excerpt import merge_neighbours
from store.views.harness import Harness

MAX_RETURNS = 2
MAX_ROUNDS = 4
TOOLS = ("read_file", "list_files", "search_local", "sql_query")
_DOSSIER_SHARE = 0.4
"""Of the window. The rest is for what the judge reads."""


class Judges(Actor):
    name = "judges"
    hears_chunks = True

    def __init__(self) -> None:
        self._settings = Settings()
        self._harness = Harness()
        self._conversation = Conversation()
        self._model: Model | None = None
        self._tools: tuple[ToolSpec, ...] = ()
        self._review: Review | None = None
        self._returns = 0

    def apply(self, event: Event) -> None:
        self._settings = apply_setting(self._settings, event)
        self._harness.apply(event)
        self._conversation.apply(event)
        if self._review:
            self._review.apply(event)
        match event:
            case ModelSelected():
                self._model = event.model
            case ToolsOffered():
                self._tools = tuple(tool for tool in event.tools if tool.name in TOOLS)
            case TurnStarted():
                self._returns = 0
            case ReviewWanted():
                self._review = Review(event.turn)
            case ReviewFinished():
                self._review = None
                self._returns += bool(event.objections)
            case TurnStopping():
                self._review = None

    def decide(self, event: Event) -> Iterator[Event]:
        if isinstance(event, CommandIssued) and event.name == "judges":
            yield from answer_switch(event, is_on=self._settings.judges)
        review, model = self._review, self._model
        if not (review and model):
            return
        match event:
            case ReviewWanted() if self._returns >= MAX_RETURNS:
                yield NoticeRaised("The answer was sent back twice, so this one stands unreviewed.")
                yield ReviewFinished(review.turn)
            case ReviewWanted():
                system = (self._harness.part("judge-roster-system"),)
                ask = f"judge-roster-{self.seq}"
                yield ModelAsked(ask, review.turn, "judge-roster", system, (self._dossier(model),))
            case ReplyCompleted(ask=review.ask) if review.is_picking:
                yield from self._take_roster(review, model, event.text)
            case AskFailed(ask=review.ask) if review.is_picking:
                yield from _without_judges(review, event.failure.message)
            case ReplyCompleted(ask=review.ask) if event.calls and review.rounds < MAX_ROUNDS:
                yield SideRoundStarted(review.ask, event.calls, TOOLS)
            case ReplyCompleted(ask=review.ask):
                yield read_verdict(review.waiting[0].name, event)
            case AskFailed(ask=review.ask):
                yield VerdictGiven(review.waiting[0].name, "none", event.failure.message)
            case SideRoundFinished(ask=review.ask):
                yield self._ask_judge(review, model)
            case VerdictGiven():
                yield _notice_of(event)
                yield from (
                    [self._ask_judge(review, model)] if review.waiting else self._conclude(review)
                )

    def _dossier(self, model: Model) -> Message:
        return dossier(self._conversation, int(model.window_tokens * _DOSSIER_SHARE))

    def _take_roster(self, review: Review, model: Model, text: str) -> Iterator[Event]:
        if review.waiting:
            yield NoticeRaised(f"Judges: {', '.join(judge.name for judge in review.waiting)}")
            yield self._ask_judge(review, model)
        elif wants_no_review(text):
            yield NoticeRaised("The judges see nothing to review. The answer stands.")
            yield ReviewFinished(review.turn)
        else:
            yield from _without_judges(review, "The roster was unclear.")

    def _ask_judge(self, review: Review, model: Model) -> ModelAsked:
        harness, judge = self._harness, review.waiting[0]
        messages = [self._dossier(model), *review.exchange]
        may_call = review.rounds < MAX_ROUNDS
        if not may_call:
            messages.append(Message("user", (harness.part("judge-conclude"),)))
        return ModelAsked(
            f"judge-{self.seq}",
            review.turn,
            "judge",
            (harness.part("judge-system", name=judge.name, focus=judge.focus),),
            tuple(merge_neighbours(messages)),
            may_call,
            describe_tools(harness, self._tools if model.tools else (), briefly=model.small),
        )

    def _conclude(self, review: Review) -> Iterator[Event]:
        objections = [
            text_part(
                f"\n\n{verdict.judge}: {verdict.reasons}",
                Source("judge", verdict.judge, review.turn),
            )
            for verdict in review.verdicts
            if verdict.ruling == "revise"
        ]
        if objections:
            count = f"{self._returns + 1} of {MAX_RETURNS}"
            yield NoticeRaised(f"The judges send the answer back ({count}).")
            yield ReviewFinished(review.turn, (self._harness.part("judge-objections"), *objections))
        else:
            yield NoticeRaised("The answer stands.")
            yield ReviewFinished(review.turn)


def _without_judges(review: Review, why: str) -> Iterator[Event]:
    yield NoticeRaised(f"No judges could be picked, so the answer stands. {why}", "warning")
    yield ReviewFinished(review.turn)


def _notice_of(verdict: VerdictGiven) -> NoticeRaised:
    if verdict.ruling == "none":
        return NoticeRaised(f"Judge {verdict.judge} gave no verdict. {verdict.reasons}", "warning")
    return NoticeRaised(f"Judge {verdict.judge}: {verdict.ruling}. {verdict.reasons}".rstrip())

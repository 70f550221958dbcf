"""Has an answer reviewed, by one judge after another. Only a clear objection sends it back.

ReviewWanted -> roster -> judge -> VerdictGiven -> (next judge) -> ReviewFinished
                          |   ^
                        side round
"""

from actors.base import Actor, answers
from actors.judges.dossier import dossier, unsigned
from actors.judges.replies import read_verdict, wants_no_review
from actors.judges.review import Review
from events.checks import ReviewFinished, ReviewWanted, VerdictGiven
from events.commands import CommandIssued
from events.content import Message, Source, text_part
from events.logic import UNSIGNED_DOSSIER
from events.model import Model
from events.requests import AskFailed, ModelAsked, ReplyCompleted
from events.runtime.routing import Decisions, decides
from events.session import NoticeRaised
from events.tools import SideRoundFinished, SideRoundStarted
from harness.system import describe_tools
from store.views.excerpt import merge_neighbours

MAX_RETURNS = 2
MAX_ROUNDS = 4
TOOLS = ("read_file", "list_files", "search_local", "sql_query")
_DOSSIER_SHARE = 0.4
"""The share of the window that the dossier may fill. The rest is for what the judge reads."""


class Judges(Actor):
    name = "judges"
    serves = "each agent"

    def __init__(self) -> None:
        self._review = Review()

    @answers("judges")
    def _switch(self, command: CommandIssued) -> Decisions:
        return command.switch(is_on=self._settings.judges)

    @decides
    def _go_on(
        self, event: ReviewWanted | ReplyCompleted | AskFailed | SideRoundFinished | VerdictGiven
    ) -> Decisions:
        review, model = self._review, self._status.latest
        if not (review.turn and model):
            return
        match event:
            case ReviewWanted() if review.returns >= MAX_RETURNS:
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
        shown = dossier(self.views.conversation, int(model.window_tokens * _DOSSIER_SHARE))
        return unsigned(shown) if self.views.session.has_passed(UNSIGNED_DOSSIER) else shown

    def _take_roster(self, review: Review, model: Model, text: str) -> Decisions:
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
        tools = (tool for tool in self.views.tools.offered.tools if tool.name in TOOLS)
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
            describe_tools(harness, tools if model.tools else (), briefly=model.small),
        )

    def _conclude(self, review: Review) -> Decisions:
        objections = [
            text_part(
                f"\n\n{verdict.judge}: {verdict.reasons}",
                Source("judge", verdict.judge, review.turn),
            )
            for verdict in review.verdicts
            if verdict.ruling == "revise"
        ]
        if objections:
            count = f"{review.returns + 1} of {MAX_RETURNS}"
            yield NoticeRaised(f"The judges send the answer back ({count}).")
            yield ReviewFinished(review.turn, (self._harness.part("judge-objections"), *objections))
        else:
            yield NoticeRaised("The answer stands.")
            yield ReviewFinished(review.turn)


def _without_judges(review: Review, why: str) -> Decisions:
    yield NoticeRaised(f"No judges could be picked, so the answer stands. {why}", "warning")
    yield ReviewFinished(review.turn)


def _notice_of(verdict: VerdictGiven) -> NoticeRaised:
    if verdict.ruling == "none":
        return NoticeRaised(f"Judge {verdict.judge} gave no verdict. {verdict.reasons}", "warning")
    return NoticeRaised(f"Judge {verdict.judge}: {verdict.ruling}. {verdict.reasons}".rstrip())

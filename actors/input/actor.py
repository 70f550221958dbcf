"""The session's side of input: when it wants a line, and what answers when nobody can."""

from actors.base import Actor
from events.questions import QuestionAnswered, QuestionAsked, QuestionWithdrawn
from events.runtime.routing import Decisions, applies, decides
from events.session import AttendanceChanged, ExitRequested, SessionOpened
from events.turns import LineSubmitted, SessionIdled


class Input(Actor):
    name = "input"
    wants_line = False
    """Whether a line would run at once. A piped client holds its next line back until then."""

    @applies
    def _track(self, event: SessionOpened | SessionIdled | LineSubmitted | ExitRequested) -> None:
        self.wants_line = isinstance(event, SessionIdled)

    @decides
    def _answer_unattended(self, asked: QuestionAsked) -> Decisions:
        if not self.views.session.attended:
            yield QuestionAnswered(asked.question, asked.safe, unattended=True)

    @decides
    def _answer_abandoned(self, changed: AttendanceChanged) -> Decisions:
        if not changed.attended:
            for asked in self.views.questions.waiting.values():
                yield QuestionAnswered(asked.question, asked.safe, unattended=True)

    @decides
    def _withdraw_stale(self, _: SessionOpened) -> Decisions:
        yield from map(QuestionWithdrawn, self.views.questions.waiting)

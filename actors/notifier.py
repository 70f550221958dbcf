"""Decides when the user, who may be in another window, should be called back."""

from actors.base import Actor
from events.questions import QuestionAsked
from events.runtime.routing import Decisions, decides
from events.screen import AlertRaised
from events.turns import TurnFinished


class Notifier(Actor):
    name = "notifier"

    @decides
    def _alert_if_slow(self, finished: TurnFinished) -> Decisions:
        settings = self.views.settings
        # Whoever cancelled a turn is looking at it already.
        is_news = finished.outcome in ("answered", "failed")
        if settings.notify and is_news and finished.elapsed_s >= settings.notify_min_s:
            yield AlertRaised("response ready")

    @decides
    def _alert_of_question(self, _: QuestionAsked) -> Decisions:
        if self.views.settings.notify and self.views.session.attended:
            yield AlertRaised("waiting for your answer")

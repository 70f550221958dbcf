"""Ends a run at its limit of cost, time or rounds, whichever agent reaches it.

A limit is seen in the very batch that passes it, so no further request or call starts.
"""

from actors.base import Actor
from events.requests import ReplyCompleted, RequestFailed
from events.runs import LimitReached
from events.runtime.routing import Decisions, decides
from events.session import ExitRequested, SessionOpened, TimerFired, TimerSet
from events.tools import RoundStarted
from events.units import counted, format_cost, format_duration
from store.views.spending import Spending

_TIMER = "max-time"
_MayPassLimit = ReplyCompleted | RequestFailed | RoundStarted | TimerFired


class Limits(Actor):
    name = "limits"
    serves = "all agents"

    def __init__(self) -> None:
        self._spent = Spending()

    @decides
    def _start_timer(self, opened: SessionOpened) -> Decisions:
        if opened.terms.max_time_s is not None:
            yield TimerSet(_TIMER, opened.terms.max_time_s)

    @decides
    def _stop_at_limit(self, event: _MayPassLimit) -> Decisions:
        if not self.views.session.exit and (reached := self._reached(event)):
            yield reached
            yield ExitRequested("failure")

    def _reached(self, event: _MayPassLimit) -> LimitReached | None:
        terms, spent = self.views.session.opened.terms, self._spent
        if isinstance(event, TimerFired) and event.timer == _TIMER:
            limit = format_duration(terms.max_time_s or 0)
            return LimitReached("time", f"Stopped by --max-time: the run has taken {limit}.")
        if terms.max_cost_usd is not None and spent.why_unknown:
            reason = f"the cost is unknown, as {spent.why_unknown}"
            return LimitReached("cost", f"Stopped by --max-cost: {reason}.")
        if terms.max_cost_usd is not None and spent.cost_usd >= terms.max_cost_usd:
            cost, limit = format_cost(spent.cost_usd), format_cost(terms.max_cost_usd)
            return LimitReached("cost", f"Stopped by --max-cost: the run cost {cost} of {limit}.")
        if terms.max_rounds is not None and spent.rounds > terms.max_rounds:
            reason = f"the model wanted more than {counted(terms.max_rounds, 'tool round')}"
            return LimitReached("rounds", f"Stopped by --max-rounds: {reason}.")
        return None

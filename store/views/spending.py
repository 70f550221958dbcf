"""What one run has used: every reply of every agent, side calls included."""

from events.model import Model, Prices
from events.requests import (
    AskWithdrawn,
    ChunkReceived,
    ReplyCompleted,
    RequestFailed,
    RequestPrepared,
    RequestSent,
    Usage,
)
from events.runtime.routing import Listener, applies
from events.session import SessionOpened
from events.tools import RoundStarted


class Spending(Listener):
    def __init__(self) -> None:
        self._reset()

    def _reset(self) -> None:
        self.usage = Usage()
        self.rounds = 0
        self.cost_usd = 0.0
        self.why_unknown = ""
        """Why `cost_usd` is less than the whole cost, if it is."""
        self._in_flight: dict[str, RequestPrepared] = {}
        self._begun: set[int] = set()
        """The requests in flight whose reply has begun to arrive."""
        self._unsettled: dict[int, bool] = {}
        """For each request to a paid model with no reply or failure yet, whether it was sent."""

    @property
    def is_cost_known(self) -> bool:
        """A request that troupe stopped may be billed too, and never tells its usage.

        That is kept out of `why_unknown`, as cancelling a reply must not end a run with a limit.
        """
        return not (self.why_unknown or any(self._unsettled.values()))

    @applies
    def _count_rounds(self, event: SessionOpened | RoundStarted) -> None:
        if isinstance(event, SessionOpened):
            self._reset()
        else:
            self.rounds += 1

    @applies
    def _track_request(self, event: RequestPrepared | RequestSent | ChunkReceived) -> None:
        if isinstance(event, ChunkReceived):
            self._begun.add(event.request)
        elif isinstance(event, RequestPrepared):
            self._in_flight[event.ask] = event
            if not _is_free(event.model.prices):
                self._unsettled[event.request] = False
        elif event.request in self._unsettled:
            self._unsettled[event.request] = True

    @applies
    def _count_reply(self, event: ReplyCompleted | RequestFailed | AskWithdrawn) -> None:
        if not (request := self._in_flight.pop(event.ask, None)):
            return
        model = request.model
        broke_off = isinstance(event, RequestFailed) and request.request in self._begun
        if isinstance(event, ReplyCompleted):
            self._add(event.usage, model)
        elif broke_off and not _is_free(model.prices):
            self.why_unknown = f"a reply of {model.label} broke off before it told its usage"
        self._begun.discard(request.request)
        if not isinstance(event, AskWithdrawn):
            self._unsettled.pop(request.request, None)

    def _add(self, usage: Usage, model: Model) -> None:
        self.usage = Usage(
            self.usage.input_tokens + usage.input_tokens,
            self.usage.cached_tokens + usage.cached_tokens,
            self.usage.output_tokens + usage.output_tokens,
            self.usage.cache_write_tokens + usage.cache_write_tokens,
        )
        cost_usd = usage.cost_usd(model.prices)
        if cost_usd is None:
            self.why_unknown = f"the prices of {model.label} are not known"
        elif usage.billed_usd is None and not (usage.input_tokens or _is_free(model.prices)):
            self.why_unknown = f"a reply of {model.label} did not tell its usage"
        self.cost_usd += max(cost_usd or 0, 0)


def _is_free(prices: Prices | None) -> bool:
    return prices is not None and not (prices.input or prices.output)

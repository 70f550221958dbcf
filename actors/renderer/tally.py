"""What a turn used, for the line after it."""

from events.base import Event, Transient
from events.model import Model
from events.requests import ReplyCompleted, RequestPrepared, Usage
from events.turns import TurnStarted
from events.units import format_cost, format_count, format_share


class Tally:
    def __init__(self) -> None:
        self._request: RequestPrepared | None = None
        self._usages: list[Usage] = []
        self._context_tokens = 0
        self._models: dict[int, Model] = {}
        self._costs: list[float | None] = []

    def apply(self, event: Event | Transient) -> None:
        match event:
            case TurnStarted():
                self._request, self._usages, self._context_tokens = None, [], 0
                self._models, self._costs = {}, []
            case RequestPrepared():
                self._models[event.request] = event.model
                self._request = event if event.purpose == "turn" else self._request
            case ReplyCompleted() if event.request in self._models:
                self._costs.append(event.usage.cost_usd(self._models[event.request].prices))
                self._usages.append(event.usage)
                if self._request and event.request == self._request.request:
                    self._context_tokens = event.usage.input_tokens + event.usage.output_tokens

    def line(self) -> str:
        if not self._request or not self._context_tokens:
            return ""
        model = self._request.model
        taken = sum(usage.input_tokens for usage in self._usages)
        given = sum(usage.output_tokens for usage in self._usages)
        cached = sum(usage.cached_tokens for usage in self._usages)
        cost_usd = 0 if None in self._costs else sum(filter(None, self._costs))
        facts = [
            model.label,
            f"{format_count(taken)} in, {format_count(given)} out",
            f"{format_share(cached, taken)} cached",
            *([format_cost(cost_usd)] if cost_usd else []),
            f"{format_share(self._context_tokens, model.window_tokens)} of context",
        ]
        return " · ".join(facts)

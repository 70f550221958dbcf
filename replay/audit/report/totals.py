"""Requests, bytes, tokens and cost, by destination, model, folder and day."""

from collections.abc import Callable
from datetime import date
from functools import lru_cache
from typing import NamedTuple

import msgspec

from events.requests import RequestSent
from events.units import capped
from replay.audit.period import ALWAYS, Period
from replay.audit.reading import OUTCOMES, Kinds
from replay.audit.report.coverage import Coverage, Sessions
from replay.audit.report.reached import REACHING, Reached, Reaching
from store.readable.audit import AuditedRequest
from store.sessions import Session

GROUPINGS = ("destination", "model", "folder", "day")
_KINDS: Kinds = (*OUTCOMES, *REACHING)


class Totals(msgspec.Struct):
    """Of requests that were sent, retries included. Tokens are as the servers reported them."""

    requests: int = 0
    size_bytes: int = 0
    input_tokens: int = 0
    cached_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float = 0.0
    """The sum of the costs that are known."""
    unpriced_requests: int = 0
    """Those whose cost is unknown, for want of prices or of a reported usage."""

    def add_request(self, request: AuditedRequest) -> None:
        if not request.sent:
            return
        self.requests += 1
        self.size_bytes += capped(request.sent.size_bytes)
        if usage := request.usage:
            self.input_tokens += capped(usage.input_tokens)
            self.cached_tokens += capped(usage.cached_tokens)
            self.output_tokens += capped(usage.output_tokens)
        cost_usd = known_cost_usd(request)
        self.cost_usd += cost_usd or 0
        self.unpriced_requests += cost_usd is None

    def add(self, other: "Totals") -> None:
        self.requests += other.requests
        self.size_bytes += other.size_bytes
        self.input_tokens += other.input_tokens
        self.cached_tokens += other.cached_tokens
        self.output_tokens += other.output_tokens
        self.cost_usd += other.cost_usd
        self.unpriced_requests += other.unpriced_requests


class SessionTotals(NamedTuple):
    """A session's own share of a report."""

    session: Session
    folder: str
    totals: Totals
    first_time: float | None
    problem: str


class Report(msgspec.Struct):
    coverage: Coverage
    total: Totals
    by: dict[str, dict[str, Totals]]
    """For each of `GROUPINGS`, its rows: days in order, and the others by most bytes."""
    reached: Reached


def build_report(
    sessions: Sessions,
    period: Period = ALWAYS,
    on_session: Callable[[SessionTotals], None] = lambda _: None,
) -> Report:
    report = Report(Coverage(period), Totals(), {name: {} for name in GROUPINGS}, Reached())
    for reading, claims in report.coverage.read(sessions, _KINDS, with_pieces=False):
        reaching = Reaching(report.reached, period, claims)
        groups: dict[tuple[str, ...], list[AuditedRequest]] = {}
        for record in reading.records():
            if type(event := record.event) in REACHING:
                reaching.apply(record)
            elif isinstance(event, RequestSent):
                request = reading.audit.requests[event.request]
                if report.coverage.count(request, claims):
                    groups.setdefault(_names(request, reading.folder), []).append(request)
        reaching.finish()
        own = Totals()
        for names, requests in groups.items():
            totals = Totals()
            for request in requests:
                totals.add_request(request)
            own.add(totals)
            for rows, name in zip(report.by.values(), names, strict=True):
                rows.setdefault(name, Totals()).add(totals)
        report.total.add(own)
        first_time = min((requests[0].record.time for requests in groups.values()), default=None)
        on_session(SessionTotals(reading.session, reading.folder, own, first_time, reading.problem))
    for grouping, rows in report.by.items():
        weight = 0 if grouping == "day" else -1
        order = sorted((weight * totals.size_bytes, name) for name, totals in rows.items())
        report.by[grouping] = {name: rows[name] for _, name in order}
    return report


@lru_cache(maxsize=256)
def destination_of(url: str) -> str:
    """The scheme, host and port. Some protocols put the model's name in the path."""
    return "/".join(url.split("/")[:3])


def _names(request: AuditedRequest, folder: str) -> tuple[str, ...]:
    day = date.fromtimestamp(request.record.time).isoformat()
    return destination_of(request.prepared.url), request.prepared.model.label, folder, day


def known_cost_usd(request: AuditedRequest) -> float | None:
    usage, prices = request.usage, request.prepared.model.prices
    if usage and (usage.input_tokens or usage.output_tokens or usage.billed_usd is not None):
        return request.cost_usd
    failure = request.ending.removeprefix("failed: ")
    was_refused = failure != request.ending and (failure.isdigit() or not request.arrived)
    return 0.0 if was_refused or (prices and not (prices.input or prices.output)) else None

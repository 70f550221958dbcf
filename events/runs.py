"""A run is one process's part of a session. These are the terms that its command line sets."""

from typing import Literal

from events.base import Event, SessionEvent, Value


class Terms(Value, frozen=True):
    """They hold until the process ends. A resume starts with those of its own command line."""

    is_script: bool = False
    """Nobody types the lines, so an answer that is cut short or missing fails its turn."""
    max_cost_usd: float | None = None
    max_time_s: float | None = None
    max_rounds: int | None = None
    allowed: tuple[str, ...] = ()
    """Permission rules."""
    answer_schema: str = ""
    """The JSON Schema that each of the main agent's answers must fit, as JSON text."""


class LimitReached(SessionEvent, frozen=True):
    """All work stops, and the session closes with status 1."""

    limit: Literal["cost", "time", "rounds"]
    reason: str


class AnswerCheckWanted(Event, frozen=True):
    """The reply to this request is to be held against the run's schema."""

    request: int


class AnswerChecked(Event, frozen=True):
    request: int
    problem: str = ""
    """Empty if the answer fits."""
    json: str = ""
    """An answer that fits, on one line and without a code fence."""

"""The terms of an unattended run, and what they promise."""

from events.requests import RequestSent
from events.runs import AnswerChecked, LimitReached, Terms
from events.session import SessionClosed, SessionOpened
from events.tools import RoundStarted, ToolStarted
from events.turns import TurnFinished, TurnStarted


def draw_terms(rng):
    return Terms(
        is_script=True,
        max_cost_usd=rng.choice([None, None, None, 0.02]),
        max_time_s=rng.choice([None, None, None, 30 * rng.random()]),
        max_rounds=rng.choice([None, None, 0, 1]),
        allowed=rng.choice([(), ("edit .",)]),
        answer_schema=rng.choice(["", "", "", '{"type":"object"}']),
    )


def check_terms(records):
    terms, rounds, is_at_limit, fits = Terms(), 0, False, False
    for record in records:
        match event := record.event:
            case SessionOpened():
                terms, rounds, is_at_limit = event.terms, 0, False
            case LimitReached():
                is_at_limit = True
                yield f"limit of {event.limit}"
            case RoundStarted():
                rounds += 1
                is_within = terms.max_rounds is None or rounds <= terms.max_rounds + 1
                assert is_within, "the model was asked again past the limit of rounds"
            case ToolStarted() | RequestSent():
                assert not is_at_limit, f"work began past a limit: {record}"
            case SessionClosed() if is_at_limit:
                assert event.status == 1, "a limit did not fail the run"
            case TurnStarted() | AnswerChecked() if not record.agent:
                fits = isinstance(event, AnswerChecked) and not event.problem
            case TurnFinished(outcome="answered") if terms.answer_schema and not record.agent:
                assert fits, "an answer that does not fit the schema was accepted"

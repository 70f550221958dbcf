"""Reads the roster and the verdicts that the model writes."""

import re
from typing import NamedTuple

from events.checks import VerdictGiven
from events.regex import regex
from events.requests import ReplyCompleted

MAX_JUDGES = 3
_REASONS_LIMIT_CHARS = 4000
_REVIEWER = regex(r"^[-*\d.) ]{0,8}REVIEWER\W{1,4}(\w[^|\n]{0,40})\|(.+)$", re.I | re.M)
_VERDICT = regex(r"^[*#` ]{0,8}VERDICT[*: ]{1,6}(PASS|REVISE)[*`. \r]*$", re.I | re.M)


class Reviewer(NamedTuple):
    name: str
    focus: str


def read_roster(text: str) -> list[Reviewer]:
    found = _REVIEWER.findall(text)[:MAX_JUDGES]
    return [Reviewer(name.strip("* "), focus.strip()) for name, focus in found]


def wants_no_review(text: str) -> bool:
    return text.strip("*`. \n").upper() == "NONE"


def read_verdict(judge: str, reply: ReplyCompleted) -> VerdictGiven:
    """An objection without reasons gives the model nothing to act on, so it is unclear."""
    rulings = {ruling.lower() for ruling in _VERDICT.findall(reply.text)}
    reasons = _VERDICT.sub("", reply.text).strip()[:_REASONS_LIMIT_CHARS]
    if rulings == {"pass"}:
        return VerdictGiven(judge, "pass", reasons)
    if rulings == {"revise"} and reasons:
        return VerdictGiven(judge, "revise", reasons)
    return VerdictGiven(judge, "none", "Its reply was unclear.")

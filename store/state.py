"""What a session is doing at this moment, as its log shows."""

from pathlib import Path
from typing import Literal

from events.questions import QuestionAsked, track_open_questions
from events.session import SessionOpened
from events.turns import LineSubmitted, SessionIdled
from store.errors import TroupeError
from store.log import LogReader, is_being_written


def state_of(log: Path) -> Literal["working", "waiting", "idle", "closed"]:
    if not is_being_written(log):
        return "closed"
    questions: dict[str, QuestionAsked] = {}
    is_idle = False
    try:
        for record in LogReader(log).records():
            track_open_questions(questions, record.event)
            if isinstance(record.event, SessionOpened | LineSubmitted | SessionIdled):
                is_idle = isinstance(record.event, SessionIdled)
    except TroupeError:
        pass  # One damaged log must not hide the other sessions.
    return "waiting" if questions else "idle" if is_idle else "working"

"""Questions for the user."""

from typing import Literal

from events.base import Event, SessionEvent, Value


class Choice(Value, frozen=True):
    key: str
    label: str
    """With the key in brackets, such as `(k)ill`."""
    follow_up: str = ""
    """If set, this prompt asks for a line of text that goes with the choice."""


class QuestionAsked(SessionEvent, frozen=True):
    question: str
    title: str
    choices: tuple[Choice, ...]
    safe: str
    """The key that is taken when nobody can answer."""
    detail: str = ""
    detail_syntax: Literal["text", "diff", "bash"] = "text"


class QuestionAnswered(SessionEvent, frozen=True):
    question: str
    key: str
    text: str = ""
    unattended: bool = False
    by: str = ""
    """The attached client that sent it. Empty for the main window."""


class QuestionWithdrawn(SessionEvent, frozen=True):
    question: str


def track_open_questions(questions: dict[str, QuestionAsked], event: Event) -> None:
    """Keeps `questions` equal to those that wait for an answer, oldest first."""
    match event:
        case QuestionAsked():
            questions[event.question] = event
        case QuestionAnswered() | QuestionWithdrawn():
            questions.pop(event.question, None)


QuestionEvent = QuestionAsked | QuestionAnswered | QuestionWithdrawn

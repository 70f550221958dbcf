"""The questions that wait for an answer."""

from collections.abc import Iterator

from events.questions import QuestionAnswered, QuestionAsked, QuestionEvent, track_open_questions
from events.runtime.routing import Listener, applies


class OpenQuestions(Listener):
    name = "questions"

    def __init__(self) -> None:
        self.waiting: dict[str, QuestionAsked] = {}
        """The open questions by id, oldest first."""
        self.timely_answer: QuestionAnswered | None = None
        """The latest event about a question, if it answered one that was still open."""
        self._seqs: dict[str, int] = {}

    def __iter__(self) -> Iterator[tuple[int, QuestionAsked]]:
        """Each open question, with the `seq` at which it was asked."""
        return ((self._seqs[name], question) for name, question in self.waiting.items())

    @applies
    def _track(self, event: QuestionEvent) -> None:
        self.timely_answer = None
        if isinstance(event, QuestionAsked):
            self._seqs[event.question] = self.seq
        elif self._seqs.pop(event.question, 0) and isinstance(event, QuestionAnswered):
            self.timely_answer = event
        track_open_questions(self.waiting, event)

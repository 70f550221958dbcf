"""Where a session stands, and what a window that arrives late is shown of it."""

from collections.abc import Iterator
from itertools import islice

from actors.renderer.recap import Recap
from events.base import Record
from events.session import SessionOpened
from events.settings import Settings, apply_setting
from events.turns import LineSubmitted, SessionIdled
from store.sessions import Session
from store.views.questions import OpenQuestions


class Standing:
    def __init__(self) -> None:
        self.settings = Settings()
        self.questions = OpenQuestions()
        self.is_idle = False

    def apply(self, record: Record) -> None:
        event = record.event
        self.settings = apply_setting(self.settings, event)
        self.questions.hear(record)
        if isinstance(event, SessionOpened | LineSubmitted | SessionIdled):
            self.is_idle = isinstance(event, SessionIdled)

    def catch_up(self, session: Session, head_seq: int) -> Iterator[Record]:
        """Folds the log up to `head_seq`. Gives its last turns, and the questions that wait.

        They come from the file, which is far quicker than the socket for a long session.
        """
        recap = Recap()
        for record in islice(session.reader().records(), head_seq):
            self.apply(record)
            recap.hear(record)
        return self._shown(session, head_seq, recap, recap.first_seq or recap.opened_seq)

    def _shown(
        self, session: Session, head_seq: int, recap: Recap, first_seq: int
    ) -> Iterator[Record]:
        selection, waiting = recap.selection(), dict(self.questions)
        for record in islice(session.reader().records(), head_seq):
            if record.seq in waiting:
                yield record
            elif record.seq >= first_seq and (shown := selection.shown(record)):
                yield shown

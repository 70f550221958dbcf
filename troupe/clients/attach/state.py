"""An attached client's copy of the session's state, and the earlier records that it shows."""

from itertools import islice

from actors.renderer.recap import Recap
from actors.renderer.standing import Standing
from actors.renderer.sub_agents import as_shown
from events.base import Record
from events.session import SessionOpened
from events.settings import Settings, apply_setting
from events.turns import LineSubmitted, SessionIdled
from store.sessions import Session
from store.views.questions import OpenQuestions


class RemoteState:
    def __init__(self) -> None:
        self.settings = Settings()
        self.standing = Standing()
        self.questions = OpenQuestions()
        self.is_idle = self.is_caught_up = False

    def apply(self, record: Record) -> None:
        event = record.event
        self.settings = apply_setting(self.settings, event)
        self.questions.hear(record)
        self.standing.hear(record)
        if isinstance(event, SessionOpened | LineSubmitted | SessionIdled) and not record.agent:
            self.is_idle = isinstance(event, SessionIdled)

    def catch_up(self, session: Session, head_seq: int) -> list[Record]:
        """Reads the log up to `head_seq`, and gives its last turns, and the questions that wait.

        They come from the file, which is far quicker than the socket for a long session.
        """
        recap = Recap()
        for record in islice(session.reader().records(), head_seq):
            self.apply(record)
            if record.concerns(0):
                recap.hear(record)
        self.is_caught_up = True
        first_seq = recap.first_seq or recap.opened_seq
        selection, waiting = recap.selection(), dict(self.questions)
        shown = (
            record if record.seq in waiting else selection.shown(record)
            for record in islice(session.reader().records(), head_seq)
            if record.seq in waiting or (record.seq >= first_seq and as_shown(record))
        )
        return list(filter(None, shown))

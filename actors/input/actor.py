"""Chooses how input is read, and answers questions when nobody else can."""

from actors.base import Actor, Host
from actors.input.keyboard import WATCHED, Keyboard
from actors.input.lines import LineFeeder, Progress
from events.questions import QuestionAnswered, QuestionAsked, QuestionWithdrawn
from events.runtime.bus import Port
from events.runtime.routing import Decisions, decides
from events.session import SessionOpened
from events.settings import SettingsLoaded


class Input(Actor):
    name = "input"
    watches = WATCHED

    def __init__(self) -> None:
        self._progress = Progress()
        self._feeder: LineFeeder | None = None
        """It outlives a failure of the task, as it holds input that cannot be read again."""

    @decides
    def _answer_unattended(self, asked: QuestionAsked) -> Decisions:
        if not self.views.session.attended:
            yield QuestionAnswered(asked.question, asked.safe, unattended=True)

    @decides
    def _withdraw_stale(self, _: SessionOpened) -> Decisions:
        yield from map(QuestionWithdrawn, self.views.questions.waiting)

    async def run(self, port: Port, host: Host) -> None:
        if host.terminal is None:
            self._feeder = self._feeder or LineFeeder(
                port, host, self.views.questions.waiting, self._progress
            )
            await self._feeder.run()
            self._feeder = None
            return
        keyboard = Keyboard(port, host.terminal, host.folder, host.project, host.environment)
        # After a failure this task starts again, and the port does not repeat these.
        for event in (SettingsLoaded(self._settings), *self.views.questions.waiting.values()):
            keyboard.observe(event)
        await keyboard.run()

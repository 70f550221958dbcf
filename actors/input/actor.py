"""Chooses how input is read, and answers questions when nobody else can."""

from collections.abc import Iterator

from actors.base import Actor, Host
from actors.input.keyboard import WATCHED, Keyboard
from actors.input.lines import LineFeeder, Progress
from events.base import Event
from events.questions import (
    QuestionAnswered,
    QuestionAsked,
    QuestionWithdrawn,
    track_open_questions,
)
from events.runtime.bus import Port
from events.session import SessionOpened
from events.settings import Settings, SettingsLoaded, apply_setting


class Input(Actor):
    name = "input"
    watches = WATCHED

    def __init__(self) -> None:
        self._interactive = False
        self._questions: dict[str, QuestionAsked] = {}
        self._settings = Settings()
        self._progress = Progress()
        self._feeder: LineFeeder | None = None
        """It outlives a failure of the task, as it holds input that cannot be read again."""

    def apply(self, event: Event) -> None:
        track_open_questions(self._questions, event)
        self._settings = apply_setting(self._settings, event)
        self._progress.apply(event)
        if isinstance(event, SessionOpened):
            self._interactive = event.interactive

    def decide(self, event: Event) -> Iterator[Event]:
        match event:
            case QuestionAsked() if not self._interactive:
                yield QuestionAnswered(event.question, event.safe, unattended=True)
            case SessionOpened():
                yield from map(QuestionWithdrawn, self._questions)

    async def run(self, port: Port, host: Host) -> None:
        if host.terminal is None:
            self._feeder = self._feeder or LineFeeder(port, host, self._questions, self._progress)
            await self._feeder.run()
            self._feeder = None  # No snapshot can hold it.
            return
        keyboard = Keyboard(port, host.terminal, host.folder, host.project, host.environment)
        # After a failure this task starts again, and the port does not repeat these.
        for event in (SettingsLoaded(self._settings), *self._questions.values()):
            keyboard.observe(event)
        await keyboard.run()

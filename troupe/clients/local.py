"""The link of a client that runs in the session's own process. Nothing is encoded or copied."""

from collections.abc import AsyncIterator, Iterable
from typing import TYPE_CHECKING

from actors.input.actor import Input
from actors.renderer.actor import Renderer
from actors.renderer.status import Status
from actors.stage import Stage
from events.base import Event, Record, Transient
from events.harness import TemplatesLoaded
from events.model import ProgressMade
from events.requests import CallArriving
from events.screen import CompletionsOffered, JobsCounted
from events.session import AppendFailed
from events.settings import SettingsLoaded

if TYPE_CHECKING:
    from troupe.clients.terminal.window import Window

_ITEMS_PER_PAINT = 256


class LocalLink:
    """Input and output have a mailbox each, so keys still work while the screen is stuck."""

    name = ""

    def __init__(self, stage: Stage) -> None:
        self.stage, self.views = stage, stage.actor(Input).views
        self.input = stage.bus.open_port(Input.name, (AppendFailed, CompletionsOffered))
        self.output = stage.bus.open_port(
            Renderer.name, (AppendFailed, CallArriving, ProgressMade, JobsCounted)
        )
        self._standing = stage.actor(Status).standing.copy()
        self.post, self.retry_append = self.input.post, self.input.retry_append

    def __aiter__(self) -> AsyncIterator[Event | Transient]:
        return self.input

    def state_events(self) -> Iterable[Event]:
        templates = TemplatesLoaded(tuple(self.views.harness.templates.values()))
        return (
            SettingsLoaded(self.views.settings),
            templates,
            *self.views.questions.waiting.values(),
        )

    async def feed(self, window: "Window") -> None:
        port, recap = self.output, self.stage.actor(Renderer).recap
        selection, unpainted = recap.selection(), 0
        if recap.first_seq and port.seq < recap.opened_seq:
            port.seq = min(port.seq, recap.first_seq - 1)  # A resume shows the last turns again.
        window.screen.transcript.standing = self._standing
        window.show(Record(0, 0, self.name, None, SettingsLoaded(self.views.settings)))
        while (item := await port.receive()) is not None:
            if not isinstance(item, Record) or item.seq > recap.opened_seq:
                window.show(item)
            elif earlier := selection.shown(item):
                window.show(earlier, alerts=False)
            if port.caught_up or (unpainted := unpainted + 1) >= _ITEMS_PER_PAINT:
                unpainted = 0
                await window.paint()

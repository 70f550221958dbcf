"""The link of an attached window: its events become messages to the gateway."""

import time
from collections.abc import AsyncIterator, Iterable
from functools import partial
from pathlib import Path

import msgspec
import trio

from actors.gateway.protocol import (
    Abort,
    Answer,
    Background,
    Cancel,
    ClientMessage,
    Error,
    Flash,
    Perform,
    Prompt,
    Retry,
    Welcome,
    means_leaving,
)
from actors.world.tasks import open_tasks
from events.base import Event, Record, Transient
from events.questions import QuestionAnswered
from events.screen import FOR_WINDOWS
from events.session import ExitRequested, NoticeRaised
from events.settings import SettingChanged, SettingsLoaded
from events.tools import BackgroundWanted
from events.turns import CancelRequested, LineSubmitted, LineWithdrawn, SessionIdled
from troupe.clients.attach.connection import Connection, Delivery, Interrupted
from troupe.clients.attach.lending import perform
from troupe.clients.attach.state import RemoteState
from troupe.clients.terminal.window import Window

_TRANSIENTS: dict[str, type[Transient]] = {kind.__name__: kind for kind in FOR_WINDOWS}


class RemoteLink:
    def __init__(self, connection: Connection, window: Window, folder: Path) -> None:
        self.name = connection.name
        self.has_detached = trio.Event()
        self._connection, self._window = connection, window
        self._state, self._folder = RemoteState(), folder
        self._seq = 0
        self._due: list[Perform] = []
        """What the session wants done, once the records that lead up to it are shown."""
        self._to_keyboard, self._for_keyboard = trio.open_memory_channel[Event | Transient](0)

    async def feed(self, window: Window) -> None:
        with self._to_keyboard:
            async with open_tasks() as self._tasks:
                with trio.CancelScope() as following:
                    self._tasks.start("detaching", partial(self._await_detaching, following))
                    await self._connection.follow(self._deliver)

    async def _await_detaching(self, following: trio.CancelScope) -> None:
        await self.has_detached.wait()
        await self._connection.flush()
        following.cancel()

    def state_events(self) -> Iterable[Event]:
        state = self._state
        activity = SessionIdled() if state.is_idle else LineSubmitted("")
        return SettingsLoaded(state.settings), activity, *state.questions.waiting.values()

    def post(self, event: Event) -> None:
        match event:
            case ExitRequested():
                self.has_detached.set()
            case LineSubmitted() if means_leaving(event.text):
                self.has_detached.set()
            case LineSubmitted():
                self._send(Prompt(event.text, event.shown))
            case SettingChanged():
                self._send(Prompt(f"/{event.name} {event.value}"))
            case QuestionAnswered():
                seqs = {asked.question: seq for seq, asked in self._state.questions}
                self._send(Answer(seqs.get(event.question, 0), event.key, event.text))
            case CancelRequested():
                self._send(Cancel())
            case BackgroundWanted():
                self._send(Background())
            case NoticeRaised():
                self._show(event)

    def retry_append(self) -> None:
        self._send(Retry())

    def __aiter__(self) -> AsyncIterator[Event | Transient]:
        return self._for_keyboard

    def _send(self, message: ClientMessage) -> None:
        if problem := self._connection.send(message):
            self._show(NoticeRaised(problem, "error"))

    def _show(self, event: Event) -> None:
        self._window.show(Record(0, time.time(), "attach", None, event))

    async def _deliver(self, delivery: Delivery) -> None:
        match delivery:
            case Record():
                self._seq = delivery.seq
                self._state.apply(delivery)
                self._window.show(self._as_own(delivery))
                if delivery.concerns(0):
                    await self._tell_keyboard(delivery.event)
            case Flash() if kind := _TRANSIENTS.get(delivery.kind):
                self._window.show(transient := msgspec.json.decode(delivery.value, type=kind))
                await self._tell_keyboard(transient)
            case Perform():
                self._due.append(delivery)
            case Abort():
                self._due = [wanted for wanted in self._due if wanted.job != delivery.job]
                self._tasks.cancel(delivery.job)
            case Welcome():
                self._seq = delivery.after
                if self._state.is_caught_up:
                    self._show(NoticeRaised("Connected again."))
                else:
                    self._catch_up(delivery.after)
                await self._tell_keyboard(*self.state_events())
            case Error():
                self._show(NoticeRaised(delivery.message, "error"))
                if delivery.text:
                    await self._tell_keyboard(LineWithdrawn(0, delivery.text))
                # The keyboard assumes that what it sent took effect, so it must be corrected.
                await self._tell_keyboard(*self.state_events())
            case Interrupted():
                self._show(NoticeRaised("The connection broke. Trying again.", "warning"))
        while self._due and self._due[0].after <= self._seq:
            wanted, send = self._due.pop(0), self._connection.send
            self._tasks.start(
                wanted.job, partial(perform, wanted, self._window.abilities, self._folder, send)
            )
        await self._window.paint()

    def _as_own(self, record: Record) -> Record:
        """What was typed here is shown as in a main window, without this window's name."""
        event = record.event
        if isinstance(event, LineSubmitted | QuestionAnswered) and event.by == self.name:
            return record._replace(event=msgspec.structs.replace(event, by=""))
        return record

    def _catch_up(self, head_seq: int) -> None:
        session = self._connection.session
        earlier = self._state.catch_up(session, head_seq)
        self._show(SettingsLoaded(self._state.settings))
        self._window.screen.transcript.standing = self._state.standing
        self._window.screen.transcript.divide(
            f"attached to {session.id} as {self._connection.name}"
        )
        for record in earlier:
            self._window.show(record, alerts=False)

    async def _tell_keyboard(self, *events: Event | Transient) -> None:
        for event in () if self._connection.read_only else events:
            await self._to_keyboard.send(event)

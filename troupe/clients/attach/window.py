"""The attached window: the main window's keyboard and screen, on a connection."""

import math
import signal
import time
from collections.abc import AsyncIterator, Mapping, Sequence
from functools import partial
from pathlib import Path

import trio

from actors.gateway.protocol import (
    Answer,
    Background,
    Cancel,
    ClientMessage,
    Error,
    Prompt,
    Welcome,
    means_leaving,
)
from actors.input.answers import AnswerGate, Chosen
from actors.input.keyboard import Keyboard
from actors.input.strokes import read_strokes
from actors.renderer.activity import SPINNER_INTERVAL_S
from actors.renderer.screen import Screen
from actors.terminal.device import Terminal
from actors.terminal.keys.decoder import Stroke
from actors.terminal.keys.names import Key, Typed
from actors.terminal.text import Segment
from events.base import Event, Record, Transient
from events.questions import QuestionAnswered
from events.session import ExitRequested, Level, NoticeRaised
from events.settings import SettingChanged, Settings, SettingsLoaded
from events.tools import BackgroundWanted
from events.turns import CancelRequested, LineSubmitted, LineWithdrawn, SessionIdled
from store.blobs import text_or_problem
from store.home import Home
from troupe.clients.attach.connection import Connection, Delivery, Interrupted
from troupe.clients.attach.standing import Standing

_LEAVING_KEYS = (Typed("q"), Key("ctrl+c"), Key("ctrl+d"))


class Window:
    """It is also its keyboard's `Link`."""

    def __init__(
        self, connection: Connection, terminal: Terminal, home: Home, environment: Mapping[str, str]
    ) -> None:
        self._connection, self._terminal = connection, terminal
        session = connection.session
        read_text = partial(text_or_problem, session.blobs)
        self._screen = Screen(
            lambda: terminal.size, Settings(), home.themes, environment, read_text
        )
        folder = Path(session.overview().folder)
        project_dir = session.folder.parent.parent
        self._keyboard = Keyboard(self, terminal, folder, project_dir, environment, connection.name)
        self._standing = Standing()
        self._to_keyboard, self._for_keyboard = trio.open_memory_channel[Event](0)
        self._caught_up, self._changed = trio.Event(), trio.Event()
        self._painting = trio.Lock()
        self._staying = trio.CancelScope()

    async def run(self, signals: AsyncIterator[int]) -> bool:
        """Says whether the session closed. If not, the user left."""
        try:
            async with trio.open_nursery() as nursery:
                nursery.start_soon(self._paint)
                nursery.start_soon(self._heed_signals, signals)
                nursery.start_soon(self._take_keys, nursery.cancel_scope)
                await self._connection.follow(self._deliver)
                nursery.cancel_scope.cancel()
        finally:
            await self._terminal.paint_parting(self._screen.frame(time.time(), last=True))
        return not self._staying.cancel_called

    def post(self, event: Event) -> None:
        match event:
            case ExitRequested():
                self._staying.cancel()
            case LineSubmitted() if means_leaving(event.text):
                self._staying.cancel()
            case LineSubmitted():
                self._send(Prompt(event.text, event.shown))
            case SettingChanged():
                self._send(Prompt(f"/{event.name} {event.value}"))
            case QuestionAnswered():
                seqs = {asked.question: seq for seq, asked in self._standing.questions}
                self._send(Answer(seqs.get(event.question, 0), event.key, event.text))
            case CancelRequested():
                self._send(Cancel())
            case BackgroundWanted():
                self._send(Background())
            case NoticeRaised():
                self._say(event.text, event.level)

    def flash(self, transient: Transient) -> None:
        self._screen.show(transient)
        self._changed.set()

    def retry_append(self) -> None:
        """Only the main window hears that the log cannot be written."""

    def __aiter__(self) -> AsyncIterator[Event]:
        return self._for_keyboard

    def _send(self, message: ClientMessage) -> None:
        if problem := self._connection.send(message):
            self._say(problem, "error")

    def _say(self, text: str, level: Level = "info") -> None:
        self._show(NoticeRaised(text, level))

    def _show(self, event: Event) -> None:
        self._screen.show(Record(0, time.time(), "attach", None, event))
        self._changed.set()

    async def _deliver(self, delivery: Delivery) -> None:
        async with self._painting:  # While the screen is stuck or lent, nothing piles up.
            self._changed.set()
        match delivery:
            case Record():
                self._standing.apply(delivery)
                self._screen.show(delivery)
                self._changed.set()
                await self._tell_keyboard(delivery.event)
            case Welcome():
                if self._caught_up.is_set():
                    self._say("Connected again.")
                else:
                    self._catch_up(delivery.after)
                await self._remind_keyboard()
            case Error():
                self._say(delivery.message, "error")
                if delivery.text:
                    await self._tell_keyboard(LineWithdrawn(0, delivery.text))
                await self._remind_keyboard()
            case Interrupted():
                self._say("The connection broke. Trying again.", "warning")

    def _catch_up(self, head_seq: int) -> None:
        session = self._connection.session
        earlier = self._standing.catch_up(session, head_seq)
        self._show(SettingsLoaded(self._standing.settings))
        self._screen.divide(f"attached to {session.id} as {self._connection.name}")
        for record in earlier:
            self._screen.show(record, alerts=False)
        self._caught_up.set()

    async def _remind_keyboard(self) -> None:
        """It takes what it sends as done, which a refusal or a broken connection makes untrue."""
        standing = self._standing
        activity = SessionIdled() if standing.is_idle else LineSubmitted("")
        questions = [question for _, question in standing.questions]
        for event in (SettingsLoaded(standing.settings), activity, *questions):
            await self._tell_keyboard(event)

    async def _tell_keyboard(self, event: Event) -> None:
        if not self._connection.read_only:
            await self._to_keyboard.send(event)

    async def _paint(self) -> None:
        while True:
            is_moving = self._screen.activity.is_moving
            with trio.move_on_after(SPINNER_INTERVAL_S if is_moving else math.inf):
                await self._changed.wait()
            self._changed = trio.Event()
            async with self._painting:
                # A frame's finished lines are in no later frame, so leaving lets it end.
                with trio.CancelScope(shield=not self._terminal.is_lent):
                    await self._terminal.paint(*self._screen.frame(time.time()))

    async def _take_keys(self, window: trio.CancelScope) -> None:
        with self._staying:
            if self._connection.read_only:
                self._screen.footer = [Segment("read-only: q leaves", "muted")]
                await read_strokes(self._terminal, AnswerGate(), lambda: None, self._watch_keys)
                self._staying.cancel()
            else:
                await self._keyboard.run()
        await self._connection.flush()
        window.cancel()

    async def _watch_keys(self, strokes: Sequence[Stroke | Chosen]) -> None:
        if any(stroke in _LEAVING_KEYS for stroke in strokes):
            self._staying.cancel()
        elif Key("ctrl+z") in strokes:
            await self._terminal.suspend()

    async def _heed_signals(self, signals: AsyncIterator[int]) -> None:
        async for number in signals:
            is_lent = self._terminal.is_lent
            if number == signal.SIGWINCH:
                self._changed.set()
            elif number == signal.SIGTSTP and is_lent:
                signal.raise_signal(signal.SIGSTOP)
            elif number == signal.SIGTSTP:
                await self._terminal.suspend()
            elif not (is_lent and number in (signal.SIGINT, signal.SIGQUIT)):  # For the editor.
                self._staying.cancel()

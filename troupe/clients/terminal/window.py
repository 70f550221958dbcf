"""The window on a session. The main terminal and `troupe attach` differ only in their link."""

import math
import time
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Protocol

import trio

from actors.base import Abilities
from actors.renderer.activity import SPINNER_INTERVAL_S
from actors.renderer.screen import Screen
from actors.terminal.clipboard import copy
from actors.terminal.device import Terminal
from actors.terminal.editor import edit_file
from actors.terminal.keys.names import Key, Typed
from actors.terminal.pty_command import PtyCommand
from actors.terminal.relay import Relay
from actors.terminal.text import Segment
from actors.world.tasks import open_tasks
from events.base import Record, Transient
from events.commands import CommandIssued
from events.session import ExitRequested
from store.config.session_secrets import keys_in, session_secrets
from store.home import Home
from store.sessions import Session
from troupe.clients.terminal.keyboard import Keyboard
from troupe.clients.terminal.state import KeyboardLink

_ECHO_TIMEOUT_S = 5
_FRAME_S = 1 / 120
"""No screen shows more frames, and making one would hold up the request that follows Enter."""
_LEAVING_KEYS = (Typed("q"), Key("ctrl+c"), Key("ctrl+d"))


class Link(KeyboardLink, Protocol):
    """A window's connection to its session."""

    async def feed(self, window: "Window") -> None:
        """Shows the session's records in the window, until it closes or the user detaches."""


class Window:
    def __init__(
        self,
        terminal: Terminal,
        home: Home,
        folder: Path,
        session: Session,
        environment: Mapping[str, str],
    ) -> None:
        self._terminal, self._folder, self._environment = terminal, folder, environment
        self._project_dir = session.folder.parent.parent
        keys = keys_in(home, folder, environment)
        self._secrets = partial(session_secrets, keys, home, folder, detects=True)
        self._new_screen = partial(Screen, session, lambda: terminal.size, home.themes, environment)
        self.screen = self._new_screen()
        self.first_prompt = ""
        """A prompt from the command line, which is sent as if it had been typed."""
        self.abilities = Abilities(
            answers=True,
            prompts=True,
            switches=True,
            pty=self._run_on_pty,
            clipboard=partial(copy, terminal=terminal, environment=environment),
            editor=partial(edit_file, terminal=terminal, folder=folder, environment=environment),
        )
        self._changed, self._painted = trio.Event(), trio.Event()
        self._is_closing = False
        self._relay: Relay | None = None
        self._last_echoed_command = 0

    async def read(self, link: Link) -> None:
        """Turns keys into lines and answers, until the link ends."""
        first_prompt, self.first_prompt = self.first_prompt, ""
        await Keyboard(
            link,
            self.show,
            self._terminal,
            self._folder,
            self._project_dir,
            self._environment,
            self._secrets,
            lambda: self.screen.transcript.standing.prompts,
        ).run(first_prompt)

    async def watch(self, link: Link) -> None:
        """Takes the place of `read` in a read-only window, where keys only leave or suspend."""
        self.screen.footer = [Segment("read-only: q leaves", "muted")]
        while (keys := await self._terminal.read_keys()) is not None:
            if any(key in _LEAVING_KEYS for key in keys):
                break
            if Key("ctrl+z") in keys:
                await self._terminal.suspend()
        link.post(ExitRequested("asked"))

    async def display(self, link: Link) -> None:
        """Paints the session until the link ends, and then leaves only the scrollback."""
        if self._is_closing:  # This is a restart after a failure, which may have broken the screen.
            self._is_closing, self.screen = False, self._new_screen()
        async with open_tasks() as tasks:
            tasks.start("paint", self._keep_painting)
            try:
                await link.feed(self)
            finally:
                self._is_closing = True
                await self.paint()

    def show(self, item: Record | Transient, *, alerts: bool = True) -> None:
        if isinstance(item, Record) and isinstance(item.event, CommandIssued):
            self._last_echoed_command = max(self._last_echoed_command, item.event.command)
        self.screen.show(item, alerts=alerts)
        self._changed.set()

    def resize(self) -> None:
        self._changed.set()
        if self._relay:
            self._relay.resize()

    async def paint(self) -> None:
        """Waits until the screen is up to date, so that a slow terminal holds its link back."""
        self._changed.set()
        await self._painted.wait()

    async def _keep_painting(self) -> None:
        while True:
            is_moving = self.screen.activity.is_moving
            with trio.move_on_after(SPINNER_INTERVAL_S if is_moving else math.inf):
                await self._changed.wait()
            painted, self._changed, self._painted = self._painted, trio.Event(), trio.Event()
            await self._terminal.paint(*self.screen.frame(time.time(), last=self._is_closing))
            painted.set()
            await trio.sleep(_FRAME_S)

    async def _run_on_pty(self, command: PtyCommand) -> int | None:
        # The command's output must come under its line. If the screen has failed, it runs anyway.
        with trio.move_on_after(_ECHO_TIMEOUT_S):
            while self._last_echoed_command < command.id:
                await self._painted.wait()
            await self.paint()
        self.screen.transcript.relayed.add(command.id)
        self._relay = Relay(self._terminal, command, ascii=self.screen.transcript.ascii)
        return await self._relay.run()

"""The keyboard with nothing but a pty and a link, as a second window has it."""

import math
import os
from contextlib import asynccontextmanager

import trio

from actors.terminal.device import Terminal
from events.screen import DraftChanged
from events.session import AppendFailed, ExitRequested, NoticeRaised
from events.turns import LineSubmitted, PromptRefused
from store.config.secrets import Secrets
from troupe.clients.terminal.keyboard import Keyboard

PASTE = b"\x1b[200~!one\rtwo\x1b[201~"


class Window:
    name = ""
    state_events = tuple

    def __init__(self, keys):
        self.keys = keys
        self.incoming, self._events = trio.open_memory_channel(math.inf)
        self._sent, self._outgoing = trio.open_memory_channel(math.inf)
        self.post = self.flash = self._sent.send_nowait

    def retry_append(self):
        self.post(AppendFailed("retried"))

    def __aiter__(self):
        return self._events

    async def next(self, kind, after=b""):
        if after:
            self.keys.write(after)
        with trio.fail_after(20):
            async for item in self._outgoing:
                if isinstance(item, kind):
                    return item


@asynccontextmanager
async def open_window(folder, project):
    master, slave = os.openpty()
    with os.fdopen(master, "wb", buffering=0) as keys, os.fdopen(slave):
        window, terminal = Window(keys), Terminal(slave, slave, {})
        with terminal.taken():
            async with trio.open_nursery() as nursery:
                nursery.start_soon(
                    Keyboard(
                        window,
                        window.flash,
                        terminal,
                        folder,
                        project,
                        {},
                        lambda: Secrets({}, detects=True),
                        lambda: (),
                    ).run
                )
                await window.next(DraftChanged)
                yield window
                window.incoming.close()


async def test_a_paste_is_text_only_in_a_typed_shell_line(tmp_path):
    async with open_window(tmp_path, tmp_path / "project") as window:
        line = await window.next(LineSubmitted, PASTE + b"\r")
        assert line.text.startswith("@paste:") and line.shown == "!one\ntwo"
        line = await window.next(LineSubmitted, b"! echo " + PASTE + b"\r")
        assert line.text == "! echo !one\ntwo"


async def test_a_paste_that_cannot_be_saved_stays_as_text(tmp_path):
    (tmp_path / "project").write_text("not a folder")
    async with open_window(tmp_path, tmp_path / "project") as window:
        assert "History" in (await window.next(NoticeRaised)).text
        assert "stays as text" in (await window.next(NoticeRaised, PASTE)).text
        assert (await window.next(LineSubmitted, b"\r")).text == "\\!one\ntwo"


async def test_a_failed_log_or_a_refusal_loses_no_text(tmp_path):
    async with open_window(tmp_path, tmp_path / "project") as window:
        await window.next(DraftChanged, b"new")
        window.incoming.send_nowait(AppendFailed("No space left on device"))
        assert (await window.next(DraftChanged)).text == "new"
        window.incoming.send_nowait(PromptRefused(1, "old", "too long"))
        assert (await window.next(DraftChanged)).text == "old\nnew"
        await window.next(AppendFailed, b"\r")
        assert (await window.next(DraftChanged)).text == "old\nnew"
        window.keys.close()
        assert await window.next(ExitRequested) == ExitRequested("hung up")

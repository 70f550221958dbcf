"""Plays the main agent's part of a recorded session back on the screen."""

import os
from collections.abc import Mapping
from functools import partial

from actors.renderer.screen import Screen
from actors.renderer.sub_agents import as_shown
from actors.terminal.device import Terminal, has_terminal
from events.base import Record
from events.text import printable
from replay.player.console import run_console
from replay.player.playback import Playback
from replay.player.tape import DEFAULT_SIZE, read_tape
from store.home import Home
from store.sessions import Session


def play(
    session: Session, *, speed: float, until: int | None, home: Home, environment: Mapping[str, str]
) -> int:
    """Play the session and return the exit status. A damaged log plays up to the damage first."""
    with read_tape(session, until) as tape:
        records = list(filter(None, map(as_shown, tape)))
        if not has_terminal(environment):
            _print_transcript(session, records, home)
            return 0
        terminal = Terminal(0, 1, environment)
        new_screen = partial(Screen, session, lambda: terminal.size, home.themes, environment)
        return run_console(Playback(records, new_screen, speed), terminal)


def _print_transcript(session: Session, records: list[Record], home: Home) -> None:
    size = os.get_terminal_size(1) if os.isatty(1) else DEFAULT_SIZE
    screen = Screen(session, lambda: size if all(size) else DEFAULT_SIZE, home.themes, {})
    for record in records:
        screen.show(record, alerts=False)
    for line in screen.frame(0, last=True).finished:
        print(printable(line))

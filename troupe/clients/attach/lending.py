"""Lends an attached window's terminal, clipboard and editor to its session."""

import os
from collections.abc import Callable
from pathlib import Path

import trio

from actors.base import Abilities
from actors.gateway.protocol import ClientMessage, Output, Perform, Performed
from actors.terminal.pty_command import PtyCommand
from events.content import repair
from store.errors import TroupeError, explain

_OF_THE_WINDOW = (
    *("TERM", "COLORTERM", "TERM_PROGRAM", "TMUX", "TMUX_PANE", "GPG_TTY"),
    *("DISPLAY", "WAYLAND_DISPLAY", "SSH_AUTH_SOCK", "SSH_TTY", "SSH_CONNECTION"),
)
"""These come from the window, as a detached session's describe the terminal that started it."""
_OUTPUT_INTERVAL_S = 0.1
_MESSAGE_BYTES = 4 * 2**20
_UNSENT_LIMIT_BYTES = 32 * 2**20


async def perform(
    wanted: Perform, abilities: Abilities, folder: Path, send: Callable[[ClientMessage], str]
) -> None:
    """The session always hears how it ended, also if it was called off."""
    assert abilities.pty and abilities.clipboard and abilities.editor
    outcome, output = Performed(wanted.job), _Outgoing(wanted.job, send)
    try:
        if wanted.ability == "clipboard":
            outcome = Performed(wanted.job, text=await abilities.clipboard(wanted.text))
        elif wanted.ability == "editor":
            await abilities.editor(Path(wanted.text))
        else:
            command = PtyCommand(
                *(wanted.command, wanted.text, wanted.arguments, folder),
                *(_environment(wanted), output.add),
            )
            outcome = Performed(wanted.job, status=await abilities.pty(command))
    except* (TroupeError, OSError) as errors:
        outcome = Performed(wanted.job, error=repair(explain(errors.exceptions[0])))
    finally:
        output.flush()
        send(outcome)


def _environment(wanted: Perform) -> dict[str, str]:
    kept = {name: value for name, value in wanted.environment.items() if name not in _OF_THE_WINDOW}
    return kept | {name: os.environ[name] for name in _OF_THE_WINDOW if name in os.environ}


class _Outgoing:
    """Gathers output, so that a flood makes few messages."""

    def __init__(self, job: int, send: Callable[[ClientMessage], str]) -> None:
        self._job, self._send = job, send
        self._unsent = bytearray()
        self._sent_at = -_OUTPUT_INTERVAL_S

    def add(self, data: bytes) -> None:
        self._unsent += data
        del self._unsent[:-_UNSENT_LIMIT_BYTES]
        if trio.current_time() - self._sent_at >= _OUTPUT_INTERVAL_S:
            self.flush()

    def flush(self) -> None:
        self._sent_at = trio.current_time()
        while self._unsent and not self._send(
            Output(self._job, bytes(self._unsent[:_MESSAGE_BYTES]))
        ):
            del self._unsent[:_MESSAGE_BYTES]

"""Signals become observations, so that every way out goes through the log."""

import signal
from collections.abc import AsyncIterator

import trio

from actors.base import SessionAbandoned
from actors.terminal.device import Terminal
from events.runtime.bus import Port
from events.screen import ScreenResized
from events.session import ExitReason, ExitRequested
from events.turns import CancelRequested

_REASONS: dict[int, ExitReason] = {
    signal.SIGINT: "interrupted",
    signal.SIGQUIT: "terminated",
    signal.SIGTERM: "terminated",
    signal.SIGHUP: "hung up",
}
_CLOSING_TIMEOUT_S = 4


def wanted_signals(terminal: Terminal | None) -> tuple[int, ...]:
    numbers = (*_REASONS, signal.SIGWINCH, signal.SIGTSTP) if terminal else tuple(_REASONS)
    under_nohup = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
    return tuple(number for number in numbers if not (under_nohup and number == signal.SIGHUP))


async def watch_signals(
    signals: AsyncIterator[int], port: Port, terminal: Terminal | None, *, prompts: bool
) -> None:
    """It outlasts every actor, so that the terminal is restored whenever a signal comes."""
    ending = 0
    with trio.CancelScope() as closing:
        async for number in signals:
            if number == signal.SIGWINCH:
                port.flash(ScreenResized())
            elif number == signal.SIGTSTP and terminal:
                if not terminal.is_lent:
                    await terminal.suspend()
                else:  # The child that has the terminal stops too, and the shell takes it back.
                    signal.raise_signal(signal.SIGSTOP)
            elif number in (signal.SIGINT, signal.SIGQUIT) and terminal and terminal.is_lent:
                pass  # It was meant for the child.
            elif number == signal.SIGINT and prompts:
                port.post(CancelRequested())
            elif not ending:
                ending = number
                port.post(ExitRequested(_REASONS[number]))
                # Closing needs the log and the screen. If one is stuck, the process must still end.
                closing.relative_deadline = _CLOSING_TIMEOUT_S
    raise SessionAbandoned("troupe was stopped before the session had closed.", 128 + ending)

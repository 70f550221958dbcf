"""The signals that a program at a terminal must handle, so that it always restores the modes."""

import signal
from collections.abc import AsyncIterator, Callable

from actors.terminal.device import Terminal

_FROM_KEYS = (signal.SIGINT, signal.SIGQUIT)


def wanted_signals(terminal: Terminal | None) -> list[signal.Signals]:
    under_nohup = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
    numbers = [*_FROM_KEYS, signal.SIGTERM] + ([] if under_nohup else [signal.SIGHUP])
    return [*numbers, signal.SIGWINCH, signal.SIGTSTP] if terminal else numbers


async def next_stop_signal(
    signals: AsyncIterator[int], terminal: Terminal | None, redraw: Callable[[], None]
) -> int:
    """Handles resizing and suspending, and gives the first signal that asks us to stop."""
    while True:
        number = await anext(signals)
        if number == signal.SIGWINCH:
            redraw()
        elif terminal is None:
            return number
        elif number == signal.SIGTSTP and terminal.is_lent:
            signal.raise_signal(signal.SIGSTOP)  # The child stops too, and the shell takes over.
        elif number == signal.SIGTSTP:
            await terminal.suspend()
            redraw()
        elif not (number in _FROM_KEYS and terminal.is_lent):  # Those were meant for the child.
            return number

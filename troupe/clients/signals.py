"""Signals become observations, so that every way out goes through the log."""

import signal
from collections.abc import AsyncIterator, Callable

import trio

from actors.base import SessionAbandoned
from actors.terminal.device import Terminal
from actors.terminal.signals import next_stop_signal
from events.base import Event
from events.session import ExitReason, ExitRequested
from events.turns import CancelRequested

_REASONS: dict[int, ExitReason] = {
    signal.SIGINT: "interrupted",
    signal.SIGQUIT: "terminated",
    signal.SIGTERM: "terminated",
    signal.SIGHUP: "hung up",
}
_CLOSING_TIMEOUT_S = 4


async def watch_signals(
    signals: AsyncIterator[int],
    post: Callable[[Event], None],
    terminal: Terminal | None,
    redraw: Callable[[], None],
    interrupt_cancels: bool = False,
) -> None:
    """Must outlast every actor, so that the terminal is restored whenever a signal comes."""
    ending = 0
    with trio.CancelScope() as closing:
        while number := await next_stop_signal(signals, terminal, redraw):
            if number == signal.SIGINT and interrupt_cancels:
                post(CancelRequested())
            elif not ending:
                ending = number
                post(ExitRequested(_REASONS[number]))
                # Closing needs the log and the screen. If one is stuck, the process must still end.
                closing.relative_deadline = _CLOSING_TIMEOUT_S
    raise SessionAbandoned("troupe was stopped before the session had closed.", 128 + ending)

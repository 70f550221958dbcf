"""`troupe attach`: follow an open session from another window."""

import os
import sys
from argparse import Namespace
from collections.abc import AsyncIterator

import trio

from actors.gateway.address import read_address
from actors.input.signals import wanted_signals
from actors.terminal.device import Frame, Live, Terminal
from store.errors import TroupeError
from store.log import is_being_written
from store.sessions import Session, list_sessions
from troupe.clients.attach.connection import Connection
from troupe.clients.attach.piped import Piped
from troupe.clients.attach.window import Window
from troupe.commands.common import home, named_session, working_folder


def run(arguments: Namespace) -> int:
    session = _open_session(arguments.id, read_only=arguments.read_only)
    return trio.run(_attach, session, arguments.read_only)


async def _attach(session: Session, read_only: bool) -> int:
    if not (os.isatty(0) and os.isatty(1)) or os.environ.get("TERM") == "dumb":
        has_closed = await Piped(_connection(session, read_only)).run()
        print(_parting(session, has_closed), file=sys.stderr)
        return 0
    terminal = Terminal(0, 1, os.environ)
    with trio.open_signal_receiver(*wanted_signals(terminal)) as signals, terminal.taken():
        return await join(session, terminal, signals, read_only=read_only)


async def join(
    session: Session, terminal: Terminal, signals: AsyncIterator[int], *, read_only: bool
) -> int:
    window = Window(_connection(session, read_only), terminal, home(), os.environ)
    has_closed = await window.run(signals)
    await terminal.paint_parting(Frame(["", _parting(session, has_closed)], Live()))
    return 0


def _connection(session: Session, read_only: bool) -> Connection:
    return Connection(session, f"attach-{os.getpid()}", read_only=read_only)


def _parting(session: Session, has_closed: bool) -> str:
    if has_closed:
        return f"Session {session.id} has closed."
    return f"Detached. Session {session.id} goes on."


def _open_session(name: str | None, *, read_only: bool) -> Session:
    """One that listens, if there is one. Any other can only be watched."""
    candidates = [named_session(name)] if name else list_sessions(home(), working_folder())
    open_ones = [session for session in candidates if is_being_written(session.log)]
    if listening := next(filter(read_address, open_ones), None):
        return listening
    if open_ones and read_only:
        return open_ones[0]
    if open_ones:
        raise TroupeError(
            f"Session {open_ones[0].id} is not listening, as it was started without "
            "`troupe --listen`. `troupe attach --read-only` watches it."
        )
    if name:
        raise TroupeError(
            f"Session {candidates[0].id} is not open. "
            f"Open it with `troupe --resume {candidates[0].id} --listen`."
        )
    raise TroupeError("No session of this folder is open. Start one with `troupe --listen`.")

"""`troupe attach`: follow an open session from another window."""

import os
import sys
from argparse import Namespace
from collections.abc import AsyncIterator
from functools import partial
from pathlib import Path

import trio

from actors.gateway.address import read_address
from actors.terminal.device import Terminal, has_terminal
from actors.terminal.signals import wanted_signals
from actors.world.tasks import open_tasks
from store.errors import TroupeError
from store.log import is_being_written
from store.sessions import Session, list_sessions
from troupe.clients.attach.connection import Connection
from troupe.clients.attach.link import RemoteLink
from troupe.clients.attach.piped import AttachedPipe
from troupe.clients.signals import watch_signals
from troupe.clients.terminal.window import Window
from troupe.commands.common import environment_with_keys, home, named_session, working_folder

_NAME = f"attach-{os.getpid()}"


def run(arguments: Namespace) -> int:
    session = _open_session(arguments.id, read_only=arguments.read_only)
    return trio.run(_attach, session, arguments.read_only)


async def _attach(session: Session, read_only: bool) -> int:
    if not has_terminal(os.environ):
        has_closed = await AttachedPipe(Connection(session, _NAME, read_only=read_only)).run()
        print(_parting(session, not has_closed), file=sys.stderr)
        return 0
    terminal = Terminal(0, 1, os.environ)
    with trio.open_signal_receiver(*wanted_signals(terminal)) as signals, terminal.taken():
        return await join(session, terminal, signals, read_only=read_only)


async def join(
    session: Session,
    terminal: Terminal,
    signals: AsyncIterator[int],
    *,
    read_only: bool,
    prompt: str = "",
) -> int:
    folder = Path(session.overview().folder)
    window = Window(terminal, home(), folder, session, environment_with_keys())
    window.first_prompt = prompt
    connection = Connection(
        session, _NAME, read_only=read_only, answers=not read_only, is_window=True
    )
    link = RemoteLink(connection, window, folder)
    async with open_tasks() as tasks:
        tasks.start("signals", partial(watch_signals, signals, link.post, terminal, window.resize))
        tasks.start("keys", partial(window.watch if read_only else window.read, link))
        await window.display(link)
    if window.screen.transcript.standing.switch and not link.has_detached.is_set():
        from troupe.detached import successor

        if following := await successor(session):
            return await join(following, terminal, signals, read_only=read_only)
    await terminal.say_parting(_parting(session, link.has_detached.is_set()))
    return 0


def _parting(session: Session, has_detached: bool) -> str:
    if has_detached:
        return f"Detached. Session {session.id} goes on. `troupe stop {session.id}` ends it."
    return f"Session {session.id} has closed."


def _open_session(name: str | None, *, read_only: bool) -> Session:
    """Prefers a session that listens, since any other can only be watched."""
    candidates = [named_session(name)] if name else list_sessions(home(), working_folder())
    open_ones = [session for session in candidates if is_being_written(session.log)]
    if listening := next(filter(read_address, open_ones), None):
        return listening
    if open_ones and read_only:
        return open_ones[0]
    if open_ones:
        raise TroupeError(
            f"Session {open_ones[0].id} is not listening, as it was started without "
            "--detach or --listen. `troupe attach --read-only` watches it."
        )
    if name:
        raise TroupeError(
            f"Session {candidates[0].id} is not open. "
            f"Open it with `troupe --resume {candidates[0].id} --listen`."
        )
    raise TroupeError(
        "No session of this folder is open. Start one with `troupe --detach`, or `troupe --listen`."
    )

"""`troupe stop`: end a session that runs without its window."""

import os
from argparse import Namespace

import trio

from actors.gateway.address import read_address
from actors.gateway.protocol import Stop, Welcome
from store.errors import TroupeError
from store.log import is_being_written
from store.sessions import Session, list_sessions
from troupe.clients.attach.connection import Connection, Delivery
from troupe.commands.common import home, named_session, working_folder

_TIMEOUT_S = 20
_POLL_S = 0.02


def run(arguments: Namespace) -> int:
    session = named_session(arguments.id) if arguments.id else _only_open_session()
    if not is_being_written(session.log):
        print(f"Session {session.id} is already closed.")
        return 0
    if not read_address(session):
        raise TroupeError(f"Session {session.id} runs in a terminal. Leave it there, with /exit.")
    trio.run(_stop, session)
    print(f"Stopped. To go on: troupe --resume {session.id}")
    return 0


def _only_open_session() -> Session:
    """Stopping ends a turn and its jobs, so this never guesses among several sessions."""
    sessions = list_sessions(home(), working_folder())
    open_ones = [session for session in sessions if is_being_written(session.log)]
    candidates = list(filter(read_address, open_ones)) or open_ones[:1]
    if not candidates:
        raise TroupeError("No session of this folder is open. `troupe sessions --all` lists all.")
    if len(candidates) > 1:
        ids = ", ".join(session.id for session in candidates)
        raise TroupeError(f"Several sessions are open here: {ids}. Name one: `troupe stop ID`.")
    return candidates[0]


async def _stop(session: Session) -> None:
    connection = Connection(session, f"stop-{os.getpid()}", read_only=False)

    async def deliver(delivery: Delivery) -> None:
        if isinstance(delivery, Welcome):
            connection.send(Stop())

    with trio.move_on_after(_TIMEOUT_S):
        await connection.follow(deliver)
        while is_being_written(session.log):
            await trio.sleep(_POLL_S)
        return
    raise TroupeError(f"Session {session.id} has not closed after {_TIMEOUT_S} s.")

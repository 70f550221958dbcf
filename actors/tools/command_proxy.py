"""Accepts confined commands' connections, has each one judged, and logs how it ended.

All commands share one listening socket. Each gets a random user name in its proxy address, which
says whose a connection is. A command that was given none, such as a read-only one, gets nowhere.
"""

import re
import secrets
import socket
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from functools import partial

import trio
from msgspec import Struct, field

from actors.world.sandbox.passage import Admit, Passage, Refused
from actors.world.tasks import Tasks
from events.regex import regex
from events.runtime.bus import Sender, SessionOver
from events.sandbox import ConnectionClosed, ConnectionJudged, ConnectionWanted, JobDisconnected

_CONNECTIONS_LIMIT = 200
"""Any further ones wait to be accepted."""
_ACCEPT_PAUSE_S = 0.1
_COMMAND_CHARACTERS = 500
_OWN_SERVERS = "localhost,.localhost,127.0.0.1,::1,0.0.0.0"
_PROXY_VARIABLE = regex(
    r"(https?|all|ftp|no|pip|cargo_http|(npm_config|yarn)(_https?)?)_proxy", re.IGNORECASE
)

Serve = Callable[[Passage, Admit], Awaitable[None]]


class ProxyClient(Struct):
    """A running command that may use the proxy."""

    job: str
    command: str
    mask: Callable[[str], str]
    on_failure: Callable[[str, str], None]
    """Given the host and port of a connection that was not made, and the reason."""
    has_called: bool = False
    connections: dict[trio.CancelScope, trio.Event] = field(default_factory=dict)
    """For each open one, what stops it and what is set once its end has been reported."""


class _Verdict(Struct):
    given: trio.Event = field(default_factory=trio.Event)
    refusal: str = ""


class CommandProxy:
    def __init__(self, port: Sender, tasks: Tasks) -> None:
        self._port, self._tasks = port, tasks
        self._callers: dict[str, ProxyClient] = {}
        """By the user name in their proxy address."""
        self._verdicts: dict[str, _Verdict] = {}
        self._listening: socket.socket | None = None

    @asynccontextmanager
    async def environment_for(
        self, caller: ProxyClient, listening: socket.socket | None, inherited: Mapping[str, str]
    ) -> AsyncIterator[dict[str, str]]:
        """The variables to run a command with. Without a socket, it gets no proxy at all."""
        # The user's own proxy cannot be reached from the sandbox, and may name a password.
        kept = {name: inherited[name] for name in inherited if not _PROXY_VARIABLE.fullmatch(name)}
        if listening is None:
            yield kept
            return
        if listening is not self._listening:
            self._listening = listening
            self._tasks.start(self, partial(self._accept, listening))
        async with self.open_to(caller) as user:
            yield kept | _proxy_variables(user, *listening.getsockname())

    @asynccontextmanager
    async def open_to(self, caller: ProxyClient) -> AsyncIterator[str]:
        """Gives the command's user name. At the block's end, its connections are cut and logged."""
        user = secrets.token_hex(16)
        self._callers[user] = caller
        try:
            yield user
        finally:
            del self._callers[user]
            with trio.CancelScope(shield=True):
                for scope, ended in list(caller.connections.items()):
                    scope.cancel()
                    await ended.wait()
            if caller.has_called:
                self._port.post(JobDisconnected(caller.job))

    def hear(self, judged: ConnectionJudged) -> None:
        if verdict := self._verdicts.get(judged.connection):
            verdict.refusal = judged.refusal
            verdict.given.set()

    async def _accept(self, listening: socket.socket) -> None:
        places = trio.Semaphore(_CONNECTIONS_LIMIT)

        async def take(client: trio.socket.SocketType) -> None:
            from actors.world.sandbox.proxy import serve

            try:
                with client:
                    await self.carry(partial(serve, trio.SocketStream(client)))
            finally:
                places.release()

        with trio.socket.from_stdlib_socket(listening.dup()) as listener:
            async with trio.open_nursery() as nursery:
                while True:
                    await places.acquire()
                    try:
                        nursery.start_soon(take, (await listener.accept())[0])
                    except OSError:  # The client has gone, or descriptors have run out for now.
                        places.release()
                        await trio.sleep(_ACCEPT_PAUSE_S)

    async def carry(self, serve: Serve) -> None:
        """Takes one connection from its request to its end."""
        name, passage = f"connection-{secrets.token_hex(6)}", Passage()
        scope, ended, verdict = trio.CancelScope(), trio.Event(), _Verdict()
        caller: ProxyClient | None = None
        wanted: ConnectionWanted | None = None

        async def admit(private: tuple[str, ...]) -> None:
            nonlocal caller, wanted, verdict
            if not (caller := caller or self._callers.get(passage.user)):
                raise Refused("Use the proxy address in $HTTPS_PROXY, with its user name.", 407)
            caller.has_called, caller.connections[scope] = True, ended
            command, host = _shortened(caller.command), caller.mask(passage.host)
            wanted = ConnectionWanted(name, caller.job, command, host, passage.port, private)
            self._verdicts[name] = verdict = _Verdict()
            await self._port.publish(wanted)
            await verdict.given.wait()
            if verdict.refusal:
                raise Refused(f"No connection to {wanted.target}: {verdict.refusal}")

        try:
            with scope, suppress(SessionOver):
                await serve(passage, admit)
        finally:
            self._verdicts.pop(name, None)
            ended.set()
            if caller and wanted:
                del caller.connections[scope]
                self._report(caller, wanted, verdict, passage)

    def _report(
        self, caller: ProxyClient, wanted: ConnectionWanted, verdict: _Verdict, passage: Passage
    ) -> None:
        if verdict.refusal:
            caller.on_failure(wanted.target, verdict.refusal)
            return
        error = caller.mask(passage.error)
        if not passage.address:
            step = "it was made" if verdict.given.is_set() else "it was approved"
            error = error or f"the command ended before {step}"
        if error:
            caller.on_failure(wanted.target, f"{error}.")
        sizes = passage.sent_bytes, passage.received_bytes
        self._port.post(ConnectionClosed(wanted.connection, passage.address, *sizes, error))


def _proxy_variables(user: str, host: str, port: int) -> dict[str, str]:
    """Programs disagree on which case they read. Some ask for a password if there is none."""
    proxy = f"http://{user}:x@{host}:{port}"
    variables = {"http_proxy": proxy, "https_proxy": proxy, "no_proxy": _OWN_SERVERS}
    return variables | {name.upper(): text for name, text in variables.items()}


def _shortened(command: str) -> str:
    """Every connection repeats it in the log, and the call's own record has all of it."""
    return command if len(command) <= _COMMAND_CHARACTERS else f"{command[:_COMMAND_CHARACTERS]}…"

"""The WebSocket server. Each client has its own cursor, and waits on its own socket alone."""

from contextlib import suppress
from http import HTTPStatus
from itertools import count

import trio
from trio_websocket import (
    ConnectionClosed,
    WebSocketConnection,
    WebSocketRequest,
    wrap_server_stream,
)
from wsproto.utilities import ProtocolError

from actors.base import Host
from actors.gateway.address import LOOPBACK, Address, advertised
from actors.gateway.admission import NotAdmitted, Ticket, admit
from actors.gateway.messages import observation_of, parse
from actors.gateway.protocol import (
    MESSAGE_LIMIT_BYTES,
    Error,
    Prompt,
    Welcome,
    encode,
    means_leaving,
)
from events.base import Record
from events.runtime.bus import Port, SessionOver
from events.session import AttendanceChanged, NoticeRaised
from store.lines import record_json
from store.views.questions import OpenQuestions

CLIENT_LIMIT = 32
_SOCKET_LIMIT = 2 * CLIENT_LIMIT
_HANDSHAKE_TIMEOUT_S = 5
_PARTING_TIMEOUT_S = 0.5
_RECEIVE_BYTES = 2**16


class Server:
    def __init__(self, port: Port, host: Host, questions: OpenQuestions) -> None:
        self._port, self._host, self._questions = port, host, questions
        self._sockets = trio.CapacityLimiter(_SOCKET_LIMIT)
        self._clients = trio.CapacityLimiter(CLIENT_LIMIT)
        self._numbers = count(1)
        self._answering = int(host.client.answers)
        """How many clients can answer a question, with the one in this process."""

    async def run(self) -> None:
        """Serves clients until the session is over."""
        (listener,) = await trio.open_tcp_listeners(0, host=LOOPBACK)
        self._address = Address.fresh(listener.socket.getsockname()[1])
        session = self._host.session
        async with listener, trio.open_nursery() as clients:
            with advertised(session, self._address):
                notice = f"Listening. In another window: troupe attach {session.id}"
                self._port.post(NoticeRaised(notice))
                async with trio.open_nursery() as door:
                    door.start_soon(self._accept, listener, clients)
                    async for _ in self._port:
                        pass
                    door.cancel_scope.cancel()
            clients.cancel_scope.relative_deadline = _PARTING_TIMEOUT_S

    async def _accept(self, listener: trio.SocketListener, clients: trio.Nursery) -> None:
        await trio.serve_listeners(self._connect, [listener], handler_nursery=clients)

    async def _connect(self, stream: trio.SocketStream) -> None:
        try:
            self._sockets.acquire_nowait()
        except trio.WouldBlock:
            return
        try:
            async with trio.open_nursery() as nursery:
                nursery.cancel_scope.relative_deadline = _HANDSHAKE_TIMEOUT_S
                request = await wrap_server_stream(
                    nursery, stream, 0, MESSAGE_LIMIT_BYTES, _RECEIVE_BYTES
                )
                await self._answer(request, nursery)
                nursery.cancel_scope.cancel()
        except* (ConnectionClosed, ProtocolError, ValueError):
            pass  # One client's broken connection or request must not fail the user's turn.
        finally:
            self._sockets.release()

    async def _answer(self, request: WebSocketRequest, nursery: trio.Nursery) -> None:
        host = request._event.host  # The library leaves this header out of `headers`.
        try:
            ticket = admit(self._address, host, request.path, request.headers, self._port.head_seq)
            if not self._clients.available_tokens:
                reason = f"The session has its limit of {CLIENT_LIMIT} clients. Detach one."
                raise NotAdmitted(HTTPStatus.SERVICE_UNAVAILABLE, reason)
        except NotAdmitted as refusal:
            await request.reject(refusal.status, body=str(refusal).encode())
            return
        async with self._clients:
            socket = await request.accept()
            nursery.cancel_scope.deadline = float("inf")
            ticket = ticket._replace(name=ticket.name or f"client-{next(self._numbers)}")
            welcome = Welcome(
                self._host.session.id, ticket.name, ticket.read_only, ticket.after_seq
            )
            await socket.send_message(encode(welcome))
            self._count_answering(ticket.answers)
            try:
                nursery.start_soon(self._hear, socket, ticket, nursery.cancel_scope)
                await self._feed(socket, ticket.after_seq)
            finally:
                self._count_answering(-ticket.answers)

    def _count_answering(self, change: int) -> None:
        before, self._answering = self._answering, self._answering + change
        if bool(before) != bool(self._answering):
            self._port.post(AttendanceChanged(attended=not before))

    async def _feed(self, socket: WebSocketConnection, after_seq: int) -> None:
        with self._port.cursor(after_seq) as cursor:
            while isinstance(record := await cursor.receive(), Record):
                await socket.send_message(record_json(record).decode())
        await socket.aclose(reason="The session has closed.")

    async def _hear(
        self, socket: WebSocketConnection, ticket: Ticket, connection: trio.CancelScope
    ) -> None:
        while True:
            message = parse(await socket.get_message())
            if isinstance(message, Prompt) and means_leaving(message.text):
                break
            if ticket.read_only:
                message = Error("This client is read-only, so it cannot send.")
            at_terminal = self._host.client.answers
            outcome = observation_of(message, ticket.name, self._questions, at_terminal=at_terminal)
            if isinstance(outcome, Error):
                await socket.send_message(encode(outcome))
            else:
                # Nothing waits between the check and the record, so one answer comes first.
                with suppress(SessionOver):
                    await self._port.publish(outcome)
        with trio.move_on_after(_PARTING_TIMEOUT_S):
            await socket.aclose(reason="Detached.")
        connection.cancel()

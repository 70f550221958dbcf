"""The WebSocket server. Each client has its own cursor, and waits on its own socket alone."""

import math
from contextlib import suppress
from functools import partial
from http import HTTPStatus
from itertools import count

import msgspec
import trio
from trio_websocket import (
    ConnectionClosed,
    WebSocketConnection,
    WebSocketRequest,
    wrap_server_stream,
)
from wsproto.utilities import ProtocolError

from actors.base import Host, Views
from actors.gateway.address import LOOPBACK, Address, advertised
from actors.gateway.admission import NotAdmitted, Ticket, admit
from actors.gateway.borrowing import Borrowed
from actors.gateway.messages import observation_of, parse
from actors.gateway.protocol import (
    MESSAGE_LIMIT_BYTES,
    Answer,
    Error,
    Flash,
    Output,
    Performed,
    Prompt,
    Request,
    Retry,
    ServerMessage,
    Welcome,
    encode,
    means_leaving,
)
from events.base import Record, Transient
from events.runtime.bus import Port, SessionOver
from events.screen import FOR_WINDOWS
from events.session import AttendanceChanged, ExitRequested, NoticeRaised
from events.turns import LineSubmitted, SessionIdled
from store.config.secret_question import question_about
from store.lines import record_json

CLIENT_LIMIT = 32
_SOCKET_LIMIT = 2 * CLIENT_LIMIT
_HANDSHAKE_TIMEOUT_S = 5
_PARTING_TIMEOUT_S = 0.5
_RECEIVE_BYTES = 2**16
_LISTENING = "Listening. In another window: troupe attach {0}"
_DETACHED = "This session outlives its window. `troupe attach {0}` rejoins it."


class Server:
    def __init__(self, port: Port, host: Host, views: Views) -> None:
        self._port, self._host, self._views = port, host, views
        self._latest: dict[tuple[type, str], Transient] = {}
        """For a window that attaches later."""
        self._is_idle = False
        self._unwatched = trio.CancelScope()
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
                is_detached = self._host.launch.detached
                self._port.post(
                    NoticeRaised((_DETACHED if is_detached else _LISTENING).format(session.id))
                )
                async with trio.open_nursery() as door:
                    door.start_soon(self._accept, listener, clients)
                    if is_detached:
                        door.start_soon(self._close_when_unwatched)
                    async for event in self._port:
                        if isinstance(event, Transient):
                            self._latest[type(event), event.slot()] = event
                        elif isinstance(event, SessionIdled | LineSubmitted):
                            self._is_idle = isinstance(event, SessionIdled)
                            self._note_presence()
                    door.cancel_scope.cancel()
            clients.cancel_scope.relative_deadline = _PARTING_TIMEOUT_S

    async def _close_when_unwatched(self) -> None:
        with self._unwatched:
            await trio.sleep_forever()
        self._port.post(NoticeRaised("The session was idle with no window, so it has closed."))
        self._port.post(ExitRequested("asked"))

    def _note_presence(self) -> None:
        is_alone = self._is_idle and not self._clients.borrowed_tokens
        timeout_s = self._views.settings.unwatched_timeout_s if is_alone else 0
        self._unwatched.deadline = trio.current_time() + (timeout_s or math.inf)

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
            self._note_presence()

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
            nursery.cancel_scope.deadline = math.inf
            ticket = ticket._replace(name=ticket.name or f"client-{next(self._numbers)}")
            welcome = Welcome(
                self._host.session.id, ticket.name, ticket.read_only, ticket.after_seq
            )
            await socket.send_message(encode(welcome))
            self._count_answering(ticket.answers)
            self._note_presence()
            borrowed = Borrowed(
                partial(_send, socket),
                lambda: self._port.head_seq,
                switches=self._host.launch.detached,
            )
            if ticket.is_window and ticket.answers:
                self._host.windows[ticket.name] = borrowed.abilities
            try:
                nursery.start_soon(self._hear, socket, ticket, borrowed, nursery.cancel_scope)
                await self._feed(socket, ticket)
            finally:
                # It stays listed, so that a command which it queued never takes another's terminal.
                borrowed.close()
                self._count_answering(-ticket.answers)

    def _count_answering(self, change: int) -> None:
        before, self._answering = self._answering, self._answering + change
        if bool(before) != bool(self._answering):
            self._port.post(AttendanceChanged(attended=not before))

    async def _feed(self, socket: WebSocketConnection, ticket: Ticket) -> None:
        with self._port.cursor(ticket.after_seq, FOR_WINDOWS * ticket.is_window) as cursor:
            for transient in self._latest.values():
                cursor.offer(transient)
            while (item := await cursor.receive()) is not None:
                if isinstance(item, Record):
                    await socket.send_message(record_json(item).decode())
                else:
                    value = msgspec.Raw(msgspec.json.encode(item))
                    await socket.send_message(encode(Flash(type(item).__name__, value)))
        await socket.aclose(reason="The session has closed.")

    async def _hear(
        self,
        socket: WebSocketConnection,
        ticket: Ticket,
        borrowed: Borrowed,
        connection: trio.CancelScope,
    ) -> None:
        while True:
            message = parse(await socket.get_message())
            if isinstance(message, Prompt) and means_leaving(message.text):
                break
            if ticket.read_only:
                message = Error("This client is read-only, so it cannot send.")
            if isinstance(message, Output | Performed):
                borrowed.hear(message)
                continue
            if isinstance(message, Retry):
                self._port.retry_append()
                continue
            # A window has asked its user already.
            warning = "" if ticket.is_window else await self._about_secrets(message)
            outcome = observation_of(
                *(message, ticket.name, self._views.questions),
                at_terminal=self._host.client.answers and not self._host.launch.detached,
                lends=ticket.is_window and ticket.answers,
            )
            if isinstance(outcome, Error):
                await socket.send_message(encode(outcome))
            else:
                if warning:
                    self._port.post(NoticeRaised(warning, "warning"))
                # Nothing waits between the check and the record, so one answer comes first.
                with suppress(SessionOver):
                    await self._port.publish(outcome)
        with trio.move_on_after(_PARTING_TIMEOUT_S):
            await socket.aclose(reason="Detached.")
        connection.cancel()

    async def _about_secrets(self, message: Request | Error) -> str:
        settings = self._views.settings
        if not (isinstance(message, Prompt | Answer) and message.text and settings.secrets):
            return ""
        secrets = self._host.secrets(settings)
        with trio.CancelScope(shield=True):  # A client may hang up as soon as it has sent.
            question = await trio.to_thread.run_sync(question_about, message.text, (), secrets)
        return question.warning if question else ""


async def _send(socket: WebSocketConnection, message: ServerMessage) -> None:
    """For another actor's task, which must not fail because a window has gone."""
    with suppress(ConnectionClosed):
        await socket.send_message(encode(message))

"""The client's end of the gateway. It takes each record once, however often it reconnects."""

from collections.abc import Awaitable, Callable
from typing import NamedTuple

import msgspec
import trio
from trio_websocket import (
    ConnectionClosed,
    ConnectionRejected,
    WebSocketConnection,
    wrap_client_stream,
)

from actors.gateway.address import LOOPBACK, Address, read_address
from actors.gateway.protocol import (
    MESSAGE_LIMIT_BYTES,
    ClientMessage,
    ServerMessage,
    Welcome,
    encode,
)
from events.base import Record
from events.session import SessionClosed
from store.errors import TroupeError
from store.lines import decode_line
from store.log import LogReader, is_being_written
from store.sessions import Session

_OUTBOX_MESSAGES = 64
_HANDSHAKE_TIMEOUT_S = 10
_RETRY_DELAY_S = 0.25
_RETRIES = 120
_WATCH_INTERVAL_S = 0.05
# A record has no limit of its own: it may hold a whole prompt twice, or an imported chat.
_RECORD_LIMIT_BYTES = 2**30


class Interrupted(NamedTuple):
    """The connection broke, and another is being made."""


Delivery = ServerMessage | Record | Interrupted
Deliver = Callable[[Delivery], Awaitable[None]]


class _Numbered(msgspec.Struct):
    seq: int | None = None


_decode_numbered = msgspec.json.Decoder(_Numbered).decode
_other: msgspec.json.Decoder[ServerMessage] = msgspec.json.Decoder(ServerMessage)


class Connection:
    def __init__(
        self,
        session: Session,
        name: str,
        *,
        read_only: bool,
        answers: bool = False,
        is_window: bool = False,
    ) -> None:
        """`answers` tells the session that questions may wait for this client."""
        self._query = f"name={name}" + "&answers=1" * answers + "&window=1" * is_window
        self.session, self.name, self.read_only = session, name, read_only
        self._seq: int | None = None
        """The `seq` of the last record delivered. The first welcome sets it."""
        self._is_up = self._has_closed = False
        self._outbox, self._outgoing = trio.open_memory_channel[str](_OUTBOX_MESSAGES)
        self._unsent = 0

    def send(self, message: ClientMessage) -> str:
        """Queues the message. Gives the reason if it cannot be sent, and otherwise nothing."""
        text = encode(message)
        if len(text.encode()) > MESSAGE_LIMIT_BYTES:
            return "The message is over the limit of 16 MB, so it was not sent."
        if self._unsent >= _OUTBOX_MESSAGES:
            return "The session is not taking messages, so that was not sent."
        self._unsent += 1
        self._outbox.send_nowait(text)
        return ""

    async def flush(self) -> None:
        """A line typed just before leaving must still go."""
        with trio.move_on_after(1):
            while self._unsent:
                await trio.sleep(0.01)

    async def follow(self, deliver: Deliver) -> None:
        """Delivers what the session sends, until it closes."""
        reader = self.session.reader()
        if self.read_only and not read_address(self.session):
            await self._watch_log(reader, deliver)
        else:
            await self._follow_gateway(deliver)
        if self._has_closed:
            return
        # The session does not wait for a slow client, but its log has the rest.
        await self._take_new(reader, deliver)
        if not self._has_closed:
            raise TroupeError(
                f"The session stopped without closing. `troupe --resume {self.session.id}` goes on."
            )

    async def _watch_log(self, reader: LogReader, deliver: Deliver) -> None:
        """A session that does not listen can still be read."""
        await self._take_new(reader, deliver)
        self._seq = reader.last_seq
        await deliver(Welcome(self.session.id, self.name, read_only=True, after=self._seq))
        while is_being_written(self.session.log) and not self._has_closed:
            await trio.sleep(_WATCH_INTERVAL_S)
            await self._take_new(reader, deliver)

    async def _take_new(self, reader: LogReader, deliver: Deliver) -> None:
        for record in reader.records():
            self._has_closed = isinstance(record.event, SessionClosed)
            if self._seq is not None and record.seq > self._seq:
                await self._take(record, deliver)

    async def _follow_gateway(self, deliver: Deliver) -> None:
        failures = 0
        while is_being_written(self.session.log):
            # Read anew, as a gateway that starts again has another port and other tokens.
            if address := read_address(self.session):
                await self._try(address, deliver)
            if self._has_closed:
                return
            if self._is_up:
                self._is_up, failures = False, 0
                await deliver(Interrupted())
            if (failures := failures + 1) > _RETRIES:
                raise TroupeError(f"Session {self.session.id} does not answer. Attach again later.")
            await trio.sleep(_RETRY_DELAY_S)

    async def _try(self, address: Address, deliver: Deliver) -> None:
        token = address.read_only_token if self.read_only else address.token
        target = f"/?{self._query}" + ("" if self._seq is None else f"&after={self._seq}")
        try:
            stream = await trio.open_tcp_stream(LOOPBACK, address.port)
        except OSError:
            return
        try:
            async with stream, trio.open_nursery() as nursery:
                with trio.fail_after(_HANDSHAKE_TIMEOUT_S):
                    socket = await wrap_client_stream(
                        nursery,
                        stream,
                        address.host,
                        target,
                        extra_headers=[(b"authorization", f"Bearer {token}".encode())],
                        max_message_size=_RECORD_LIMIT_BYTES,
                    )
                nursery.start_soon(self._write, socket)
                await self._read(socket, deliver)
                nursery.cancel_scope.cancel()
        except* (ConnectionClosed, trio.TooSlowError):
            pass
        except* ConnectionRejected as rejections:
            rejection = rejections.exceptions[0]
            assert isinstance(rejection, ConnectionRejected)
            reason = (rejection.body or b"").decode(errors="replace")
            raise TroupeError(f"The session refused the connection. {reason}") from None

    async def _write(self, socket: WebSocketConnection) -> None:
        async for text in self._outgoing:
            try:
                await socket.send_message(text)
            except ConnectionClosed:
                return  # The reader still has records to deliver, and then ends the connection.
            finally:
                self._unsent -= 1

    async def _read(self, socket: WebSocketConnection, deliver: Deliver) -> None:
        while not self._has_closed:
            message = await socket.get_message()
            data = message.encode() if isinstance(message, str) else message
            if _decode_numbered(data).seq is not None:
                await self._take(decode_line(data)[0], deliver)
                continue
            other = _other.decode(data)
            if isinstance(other, Welcome):
                self._seq, self._is_up = other.after, True
            await deliver(other)

    async def _take(self, record: Record, deliver: Deliver) -> None:
        self._seq, self._has_closed = record.seq, isinstance(record.event, SessionClosed)
        await deliver(record)

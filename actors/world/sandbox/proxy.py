"""The HTTP proxy through which a confined command reaches a host.

A connection carries one tunnel or one plain request, so it cannot move on to a host that was
not judged. A name is looked up only once it is allowed, since a look-up tells the name's owner
whatever the name spells. The connection then goes to an address from that one answer.
"""

import base64
import re
import socket
from contextlib import suppress
from http import HTTPStatus
from urllib.parse import SplitResult, unquote, urlsplit

import h11
import trio

from actors.world.http.addresses import basic_authorization, is_private, literal_address
from actors.world.http.client import resolve
from actors.world.http.connections import WebError, proxy_for
from actors.world.sandbox.passage import Admit, Passage, Refused
from actors.world.sandbox.upstream import is_socks, open_direct, open_proxy
from events.regex import regex

_HEAD_TIMEOUT_S = 30
_LINGER_S = 1
_READ_BYTES = 2**16
_NAME = regex(r"[a-z0-9_-]{1,63}(\.[a-z0-9_-]{1,63})*")
_NAME_LIMIT = 253
_FOR_ONE_HOP = b"connection keep-alive proxy-authorization proxy-connection upgrade host".split()
_BROKEN = (OSError, trio.BrokenResourceError, trio.ClosedResourceError, h11.ProtocolError)

_Headers = list[tuple[bytes, bytes]]


class _Peer:
    """One side of a passage, with the count of its bytes."""

    def __init__(self, stream: trio.abc.Stream, role: type[h11.CLIENT] | type[h11.SERVER]) -> None:
        self.stream, self.http = stream, h11.Connection(role)
        self.sent_bytes = self.received_bytes = 0

    async def write(self, data: bytes) -> None:
        self.sent_bytes += len(data)  # Counted first, as a write that fails may be partly done.
        await self.stream.send_all(data)

    async def read(self) -> bytes:
        data = bytes(await self.stream.receive_some(_READ_BYTES))
        self.received_bytes += len(data)
        return data

    async def send(self, event: h11.Event) -> None:
        if data := self.http.send(event):
            await self.write(data)

    async def receive(self) -> object:
        while (event := self.http.next_event()) is h11.NEED_DATA:
            self.http.receive_data(await self.read())
        return event


async def serve(stream: trio.abc.Stream, passage: Passage, admit: Admit) -> None:
    """Serves one client to the end, and fills in `passage` even if it is cancelled."""
    client = _Peer(stream, h11.SERVER)
    try:
        try:
            await _serve(client, passage, admit)
        except* _BROKEN:
            if client.http.our_state is h11.SEND_RESPONSE:
                passage.error = "the connection dropped before an answer came"
                await _refuse(client, Refused(f"{passage.host}: {passage.error}.", 502))
            elif client.http.our_state is h11.SEND_BODY:
                passage.error = "the connection dropped before the answer was complete"
    except Refused as refused:
        await _refuse(client, refused)
    except WebError as error:
        passage.error = str(error)
        await _refuse(client, Refused(f"{passage.host} could not be reached: {error}.", 502))
    finally:
        await trio.aclose_forcefully(stream)


async def _serve(client: _Peer, passage: Passage, admit: Admit) -> None:
    request = None
    try:
        with trio.move_on_after(_HEAD_TIMEOUT_S):
            request = await client.receive()
        if not isinstance(request, h11.Request):
            return
        url = _read_target(request, passage)
    except (h11.RemoteProtocolError, ValueError):
        raise Refused("This proxy takes CONNECT HOST:PORT, or an http:// URL.", 400) from None
    proxy, addresses = await _route(url, passage, admit)
    if await _has_hung_up(client.stream):
        passage.error = "the command had stopped waiting for it"
        return
    if proxy:
        stream, passage.address = await open_proxy(proxy, passage.host, passage.port)
        proxy = None if is_socks(proxy) else proxy
    else:
        stream, passage.address = await open_direct(addresses, passage.port)
    server = _Peer(stream, h11.CLIENT)
    try:
        if request.method == b"CONNECT":
            await _tunnel(client, server, url, proxy)
        else:
            await _forward(client, server, request, url, proxy)
    finally:
        passage.sent_bytes, passage.received_bytes = server.sent_bytes, server.received_bytes
        await trio.aclose_forcefully(stream)


def _read_target(request: h11.Request, passage: Passage) -> SplitResult:
    """The URL, with its host spelled as it is judged. A tunnel counts as https."""
    target, is_tunnel = request.target.decode("ascii"), request.method == b"CONNECT"
    url = urlsplit(f"https://{target}" if is_tunnel else target)
    host = (url.hostname or "").removesuffix(".")
    if literal := literal_address(host):
        host = host if ":" in host else str(literal)
    elif len(host) > _NAME_LIMIT or not _NAME.fullmatch(host):
        raise ValueError(target)
    if "%" in host or url.port == 0 or not (url.port if is_tunnel else url.scheme == "http"):
        raise ValueError(target)
    passage.host, passage.port = host, url.port or 80
    credentials = dict(request.headers).get(b"proxy-authorization", b"").rpartition(b" ")[2]
    with suppress(ValueError):
        passage.user = base64.b64decode(credentials).decode().partition(":")[0]
    name = f"[{host}]" if ":" in host else host
    return url._replace(netloc=f"{name}:{url.port}" if url.port else name, fragment="")


async def _route(
    url: SplitResult, passage: Passage, admit: Admit
) -> tuple[SplitResult | None, list[str]]:
    """Has the passage judged. Gives the user's own proxy if one applies, and the addresses."""
    is_plainly_private = is_private(passage.host)
    await admit((passage.host,) if is_plainly_private else ())
    origin = f"{url.scheme}://{url.netloc}"
    proxy = await trio.to_thread.run_sync(proxy_for, origin, abandon_on_cancel=True)
    addresses = await resolve(passage.host, is_needed=proxy is None)
    if not is_plainly_private and (private := sorted(filter(is_private, addresses))):
        await admit(tuple(private))
    return urlsplit(proxy) if proxy else None, addresses


async def _has_hung_up(stream: trio.abc.Stream) -> bool:
    """An answer can take minutes, and a request that its client gave up on must not be sent."""
    if isinstance(stream, trio.SocketStream) and stream.socket.is_readable():
        with suppress(OSError):
            return not await stream.socket.recv(1, socket.MSG_PEEK)
        return True
    return False


def _greeting(url: SplitResult, proxy: SplitResult | None) -> _Headers:
    headers = [(b"Host", url.netloc.encode())]
    if proxy and proxy.username is not None:
        login = basic_authorization(unquote(proxy.username), unquote(proxy.password or ""))
        headers.append((b"Proxy-Authorization", login.encode()))
    return headers


async def _tunnel(
    client: _Peer, server: _Peer, url: SplitResult, proxy: SplitResult | None
) -> None:
    if proxy:
        headers = _greeting(url, proxy)
        await server.send(h11.Request(method="CONNECT", target=url.netloc, headers=headers))
        await server.send(h11.EndOfMessage())
        answer = None
        with trio.move_on_after(_HEAD_TIMEOUT_S):
            answer = await server.receive()
        if server.http.their_state is not h11.SWITCHED_PROTOCOL:
            status = f"status {answer.status_code}" if isinstance(answer, h11.Response) else ""
            raise WebError(f"the user's own proxy refused the tunnel ({status or 'no answer'})")
    await client.send(h11.Response(status_code=200, headers=[], reason="Connection established"))
    async with trio.open_nursery() as nursery:
        nursery.start_soon(_pump, client, server)
        await _pump(server, client)
        # The client may still be sending, but one that never hangs up must not keep its place.
        nursery.cancel_scope.relative_deadline = _HEAD_TIMEOUT_S


async def _pump(source: _Peer, sink: _Peer) -> None:
    data = source.http.trailing_data[0] or await source.read()
    while data:
        await sink.write(data)
        data = await source.read()
    await _end_sending(sink.stream)


async def _end_sending(stream: trio.abc.Stream) -> None:
    if isinstance(stream, trio.SocketStream):
        with suppress(*_BROKEN):
            await stream.send_eof()
    else:
        await trio.aclose_forcefully(stream)  # TLS cannot close one direction alone.


async def _forward(
    client: _Peer, server: _Peer, request: h11.Request, url: SplitResult, proxy: SplitResult | None
) -> None:
    async def upload(scope: trio.CancelScope) -> None:
        while isinstance(event := await client.receive(), h11.Data | h11.EndOfMessage):
            try:
                await server.send(event)
            except trio.BrokenResourceError:  # The server may have answered without reading it all.
                return
            if isinstance(event, h11.EndOfMessage):
                break
        while await client.read():  # A further request is dropped unread.
            pass
        scope.relative_deadline = _HEAD_TIMEOUT_S

    path = (url.path or "/") + f"?{url.query}" * bool(url.query)
    target = f"http://{url.netloc}{path}" if proxy else path
    headers = [*_greeting(url, proxy), *_passed_on(request)]
    await server.send(h11.Request(method=request.method, target=target, headers=headers))
    async with trio.open_nursery() as nursery:
        nursery.start_soon(upload, nursery.cancel_scope)
        while client.http.our_state in (h11.SEND_RESPONSE, h11.SEND_BODY):
            match event := await server.receive():
                case h11.Response(status_code=status, reason=reason):
                    headers = _passed_on(event)
                    await client.send(
                        h11.Response(status_code=status, headers=headers, reason=reason)
                    )
                case h11.InformationalResponse() | h11.Data():
                    await client.send(event)
                case h11.EndOfMessage():
                    await client.send(h11.EndOfMessage())
                case _:
                    raise trio.BrokenResourceError
        nursery.cancel_scope.cancel()


def _passed_on(message: h11.Request | h11.Response) -> _Headers:
    """A length beside chunks is dropped, or the two ends could disagree on where the body ends."""
    is_chunked = b"transfer-encoding" in dict(message.headers)
    dropped = [*_FOR_ONE_HOP, *[b"content-length"] * is_chunked]
    kept = [each for each in message.headers.raw_items() if each[0].lower() not in dropped]
    return [*kept, (b"Connection", b"close")]


async def _refuse(client: _Peer, refused: Refused) -> None:
    """Many clients show only the status line of a tunnel that failed, so it says why too."""
    body = f"troupe: {refused}\n".encode(errors="replace")
    reason = re.sub(rb"[^ -~]+", b" ", body).strip()[:300].decode()
    challenge = 'Proxy-Authenticate: Basic realm="troupe"\r\n' * (refused.status == 407)
    head = (
        f"HTTP/1.1 {refused.status} {HTTPStatus(refused.status).phrase} ({reason})\r\n"
        f"{challenge}Content-Type: text/plain; charset=utf-8\r\n"
        f"Content-Length: {len(body)}\r\nConnection: close\r\n\r\n"
    )
    with suppress(*_BROKEN), trio.move_on_after(_LINGER_S):
        await client.write(head.encode() + body)
        await _end_sending(client.stream)
        while await client.read():  # Closing on unread bytes would reset, and lose the answer.
            pass

"""Sends a request and follows its redirects, with each step judged before it is taken.

A name is looked up once for each step, and the connection goes to an address from that answer,
so a name cannot be public when it is judged and private when it is used. Only a proxy, which
looks names up itself, escapes that.
"""

import socket
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import aclosing, asynccontextmanager, suppress
from typing import TYPE_CHECKING

import trio
from msgspec.structs import replace

from actors.world.http.addresses import is_private, literal_address
from actors.world.http.connections import BASE_HEADERS, Pools, WebError, connection_error, proxy_for
from actors.world.http.messages import Request, Response, TooLarge
from events.media import ATTACHMENT_LIMIT_BYTES
from events.units import format_bytes

if TYPE_CHECKING:
    import httpx2

REDIRECTS_LIMIT = 5
_ADDRESSES_LIMIT = 8
CONNECT_TIMEOUT_S = 15
"""The only time limit: once connected, silence is for the watchdog to judge."""
_DEFAULT_HEADERS = {"accept": "*/*", "accept-encoding": "gzip", **BASE_HEADERS}
_FRAMING_HEADERS = ("content-length", "transfer-encoding")

Admit = Callable[[Request, bool], Awaitable[None]]
"""Given a step and whether it reaches a private address. It raises to forbid the step."""


async def fetch(
    request: Request,
    admit: Admit,
    progress: Callable[[int], None],
    check_head: Callable[[Response], None] = lambda head: None,
) -> Response:
    """Raises `WebError`. `progress` gets the bytes so far; `check_head` may refuse a body."""
    import httpx2

    for _ in range(REDIRECTS_LIMIT + 1):
        try:
            async with _open(request, admit) as answer:
                if answer.has_redirect_location:
                    request = request.redirected(answer.status_code, answer.headers["location"])
                    continue
                status, reason = answer.status_code, answer.reason_phrase
                head = Response(request, status, reason, answer.headers, answer.charset_encoding)
                check_head(head)
                if request.method == "HEAD":
                    return head
                return replace(head, body=await _read(answer, progress))
        except (httpx2.HTTPError, OSError) as error:
            raise connection_error(error, request.origin) from None
    raise WebError(f"it redirects more than {REDIRECTS_LIMIT} times")


@asynccontextmanager
async def _open(request: Request, admit: Admit) -> AsyncIterator["httpx2.Response"]:
    """Has one step judged, sends it, and yields the answer as soon as its headers have come."""
    proxy = await trio.to_thread.run_sync(proxy_for, request.origin, abandon_on_cancel=True)
    addresses = await resolve(request.host, is_needed=proxy is None)
    await admit(request, any(map(is_private, (request.host, *addresses))))
    async with aclosing(Pools()) as pools:
        transport = await pools.for_origin(request.origin)
        async with aclosing(await _send(transport, request, () if proxy else addresses)) as answer:
            yield answer


async def resolve(host: str, *, is_needed: bool) -> list[str]:
    if literal := literal_address(host):
        return [host if ":" in host else str(literal)]
    try:
        found = await trio.socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        found = []
    if is_needed and not found:
        raise WebError(f"the host {host} was not found")
    return list(dict.fromkeys(str(entry[4][0]) for entry in found))[:_ADDRESSES_LIMIT]


async def _send(
    transport: "httpx2.AsyncHTTPTransport", request: Request, addresses: Sequence[str]
) -> "httpx2.Response":
    """Sends to the first address that accepts a connection, or by name if none is given."""
    import httpx2

    given = {name: text for name, text in request.headers.items() if name not in _FRAMING_HEADERS}
    headers = {"host": request.url.netloc.decode(), **_DEFAULT_HEADERS, **given}
    extensions = {"sni_hostname": request.host, "timeout": {"connect": CONNECT_TIMEOUT_S}}

    async def send_to(url: httpx2.URL) -> httpx2.Response:
        outgoing = httpx2.Request(
            request.method, url, headers=headers, content=request.body, extensions=extensions
        )
        return await transport.handle_async_request(outgoing)

    *others, last = [request.url.copy_with(host=each) for each in addresses] or [request.url]
    for url in others:
        with suppress(httpx2.ConnectError, httpx2.ConnectTimeout):
            return await send_to(url)
    return await send_to(last)


async def _read(answer: "httpx2.Response", progress: Callable[[int], None]) -> bytes:
    announced = answer.headers.get("content-length", "")
    _check_size(int(announced) if announced.isdecimal() else 0)
    body = bytearray()
    async for chunk in answer.aiter_bytes():
        body += chunk
        _check_size(len(body))
        progress(len(body))
    return bytes(body)


def _check_size(size_bytes: int) -> None:
    if size_bytes > ATTACHMENT_LIMIT_BYTES:
        limit = format_bytes(ATTACHMENT_LIMIT_BYTES)
        raise TooLarge(f"the download is over the limit of {limit}", size_bytes)

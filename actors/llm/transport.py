"""Sends a request's exact bytes over HTTP, and streams the response through a parser."""

import math
import time
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Mapping
from contextlib import aclosing, asynccontextmanager, suppress
from copy import copy
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

import trio
from msgspec.structs import replace

from actors.llm.addresses import Credentials, split_credentials
from actors.llm.wire.base import Delta, ModelError, Reply
from actors.llm.wire.errors import http_failure
from actors.llm.wire.parsing import EventParser
from actors.world.http.addresses import is_loopback, origin_of
from actors.world.http.connections import (
    BASE_HEADERS,
    NetworkError,
    Pools,
    WebError,
    connection_error,
)
from events.requests import Failure

if TYPE_CHECKING:
    import httpx2

_ERROR_LIMIT_BYTES = 2**16
_ERROR_TIMEOUT_S = 5
_PAGE_LIMIT_BYTES = 16 * 2**20
_STREAM_LIMIT_MB = 256
_LINGER_S = 0.5
_KEEP_ALIVE_PATIENCE = 4
"""For how many idle time-outs a reply that has begun may send nothing but keep-alives.

A server may hold back a tool call until it is whole, which takes minutes for a long file.
"""

Chunks = AsyncIterator[bytes]
OnDelta = Callable[[Delta], Awaitable[None] | None]
"""Takes each delta. If it cannot keep up, it returns something for the stream to wait for."""


class Transport(Pools, trio.abc.AsyncResource):
    """Its own errors are all `ModelError`, and no credential appears in their messages."""

    def __init__(self) -> None:
        super().__init__()
        self._credentials: dict[str, Credentials] = {}

    def keep_credentials(self, url: str) -> str:
        """Returns `url` fit for the log. Its userinfo and query go with requests to its origin."""
        address, credentials = split_credentials(url)
        if credentials != Credentials():
            self._credentials[origin_of(address)] = credentials
        return address

    def only_for(self, url: str) -> "Transport":
        """The same connections with only this URL's credentials, as endpoints may share a host."""
        apart = copy(self)
        apart._credentials = {}
        apart.keep_credentials(url)
        return apart

    async def stream(
        self,
        url: str,
        headers: Mapping[str, str],
        body: bytes,
        parser: EventParser,
        *,
        idle_timeout_s: float,
        on_delta: OnDelta,
    ) -> Reply:
        idle, last_chance = trio.move_on_after(idle_timeout_s), -math.inf
        async with self._exchange(url, headers, body, idle) as chunks:
            try:
                async for chunk in chunks:
                    has_progressed = False
                    for delta in parser.feed(chunk):
                        has_progressed = True
                        if catching_up := on_delta(delta):
                            idle.deadline = math.inf  # A slow consumer is not an idle server.
                            await catching_up
                    if parser.done:
                        break
                    now = trio.current_time()
                    if has_progressed:
                        last_chance = now + idle_timeout_s * _KEEP_ALIVE_PATIENCE
                    if now < last_chance:
                        idle.deadline = min(now + idle_timeout_s, last_chance)
            except ModelError:
                await _linger(chunks, idle)
                raise
            await _linger(chunks, idle)
            for delta in parser.read_rest():
                if catching_up := on_delta(delta):
                    await catching_up
            return parser.finish()

    async def fetch(
        self, url: str, headers: Mapping[str, str], body: bytes | None = None, *, timeout_s: float
    ) -> bytes:
        """A small response, whole: a GET, or a POST if there is a body."""
        async with self._exchange(url, headers, body, trio.move_on_after(timeout_s)) as chunks:
            return await _read(chunks, _PAGE_LIMIT_BYTES)

    @asynccontextmanager
    async def _exchange(
        self, url: str, headers: Mapping[str, str], body: bytes | None, patience: trio.CancelScope
    ) -> AsyncIterator[Chunks]:
        """The body of a successful response. `patience` starts once the slow imports are over."""
        address, own = split_credentials(url)
        origin = origin_of(address)
        kept = self._credentials.get(origin, Credentials())
        query = "&".join(filter(None, (own.query, kept.query)))
        credentials = Credentials(own.userinfo or kept.userinfo, query)
        try:
            pool = await self.for_origin(origin)
        except WebError as error:
            raise ModelError(_failure_of(error)) from None
        import httpx2

        request = _request(address, credentials, headers, body)
        timeout_s = patience.relative_deadline
        try:
            with patience:
                response = await pool.handle_async_request(request)
                async with aclosing(response), aclosing(_chunks(response)) as chunks:
                    if not response.is_success:
                        raise ModelError(await _refusal(response, chunks))
                    yield chunks
                    return
            message = f"{origin} was idle for {timeout_s:g}s. Try again, or check the server."
            failure = Failure("transient", message)
        except ModelError as error:
            failure = error.failure
        except httpx2.HTTPError as error:
            failure = _failure_of(connection_error(error, origin))
        raise ModelError(replace(failure, message=credentials.redact(failure.message, headers)))


def _failure_of(error: WebError) -> Failure:
    sentence = f"{str(error)[0].upper()}{str(error)[1:]}."
    return Failure("transient" if isinstance(error, NetworkError) else "rejected", sentence)


def keeps_alive(origin: str) -> bool:
    """False for plain loopback, where connecting is free and llama.cpp drops idle connections.

    A request that met such a drop could not be sent again unseen: the audit shows every one.
    """
    parts = urlsplit(origin)
    return parts.scheme == "https" or not is_loopback(parts.hostname or "")


def _request(
    address: str, credentials: Credentials, headers: Mapping[str, str], body: bytes | None
) -> "httpx2.Request":
    import httpx2

    if not all(value.isascii() and value.isprintable() for value in headers.values()):
        message = "The API key holds a character that HTTP cannot send. Copy the key again."
        raise ModelError(Failure("auth", message))
    url = f"{address}?{credentials.query}" if credentials.query else address
    lowered = {name.lower(): value for name, value in headers.items()}
    all_headers = BASE_HEADERS | {"accept-encoding": "identity"} | lowered | credentials.headers()
    if not keeps_alive(address):
        all_headers["connection"] = "close"
    try:
        method = "GET" if body is None else "POST"
        return httpx2.Request(method, url, headers=all_headers, content=body)
    except (httpx2.InvalidURL, UnicodeError):
        message = f"{address} is not a valid address. Check --base-url."
        raise ModelError.rejected(message) from None


async def _chunks(response: "httpx2.Response") -> AsyncGenerator[bytes, None]:
    size_bytes = 0
    async with aclosing(response.aiter_bytes()) as chunks:
        async for chunk in chunks:
            size_bytes += len(chunk)
            if size_bytes > _STREAM_LIMIT_MB * 2**20:
                message = f"The answer passed the {_STREAM_LIMIT_MB} MB limit. Ask for less."
                raise ModelError.rejected(message)
            yield chunk


async def _read(chunks: Chunks, limit_bytes: int) -> bytes:
    body = bytearray()
    async for chunk in chunks:
        body += chunk
        if len(body) >= limit_bytes:
            break
    return bytes(body)


async def _read_rest(chunks: Chunks, timeout_s: float) -> bytes:
    """The rest of a body whose outcome is already known, so that losing it is no error."""
    import httpx2

    with trio.move_on_after(timeout_s), suppress(httpx2.HTTPError):
        return await _read(chunks, _ERROR_LIMIT_BYTES)
    return b""


async def _linger(chunks: Chunks, idle: trio.CancelScope) -> None:
    """After the last event, wait briefly for the body's end: it keeps the connection reusable."""
    idle.deadline = math.inf
    await _read_rest(chunks, _LINGER_S)


async def _refusal(response: "httpx2.Response", chunks: Chunks) -> Failure:
    body = await _read_rest(chunks, _ERROR_TIMEOUT_S)
    return http_failure(response.status_code, response.headers, body, time.time())

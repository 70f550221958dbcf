"""The two HTTP transports, over troupe's own connections."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import httpx2
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client

from actors.tools.mcp.sdk.stdio import MESSAGE_LIMIT_BYTES
from actors.world.http.addresses import origin_of
from actors.world.http.connections import BASE_HEADERS, Pools, connection_error
from store.config.mcp_servers import ServerConfig
from store.errors import TroupeError

_CONNECT_TIMEOUT_S = 30


class HttpLink:
    """The way to one remote server."""

    def __init__(self, name: str, config: ServerConfig, auth: httpx2.Auth | None) -> None:
        self._name, self._config, self._auth = name, config, auth
        self.last_status = 0
        """How the latest POST was answered. The SDK's errors do not name the status."""

    @asynccontextmanager
    async def streamable(self) -> AsyncIterator[Any]:
        async with (
            self._client() as client,
            streamable_http_client(
                self._config.url, http_client=client, max_sse_event_size=MESSAGE_LIMIT_BYTES
            ) as streams,
        ):
            yield streams

    @asynccontextmanager
    async def sse(self) -> AsyncIterator[Any]:
        async with sse_client(
            self._config.url,
            httpx_client_factory=self._client,
            max_sse_event_size=MESSAGE_LIMIT_BYTES,
        ) as streams:
            yield streams

    def _client(self, *_: object, **__: object) -> httpx2.AsyncClient:
        client = new_client()
        client.headers.update(self._config.headers)
        client.event_hooks["response"].append(self._check)
        if self._auth:
            client.auth = self._auth
        return client

    async def _check(self, response: httpx2.Response) -> None:
        status, method = response.status_code, response.request.method
        if method == "POST":
            self.last_status = status
        # Any other GET opens a stream for notifications, which a server need not allow.
        opens_session = method == "GET" and not self.last_status
        if status in (401, 403) and not self._auth and (method == "POST" or opens_session):
            advice = "check its `headers`"
            if not self._config.sends_own_credentials:
                advice = f"run `troupe login mcp:{self._name}` and /mcp reload, or {advice}"
            raise TroupeError(f"it answered {status}, so {advice}")
        if opens_session and response.is_error and status not in (401, 403):
            raise TroupeError(f"it answered {status}, so check its `url` and `type`")


def new_client() -> httpx2.AsyncClient:
    # A slow call is the watchdog's to judge, so reading has no time limit.
    timeout = httpx2.Timeout(_CONNECT_TIMEOUT_S, read=None)
    return httpx2.AsyncClient(transport=_Transport(), headers=BASE_HEADERS, timeout=timeout)


class _Transport(Pools, httpx2.AsyncBaseTransport):
    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        origin = origin_of(request.url)
        try:
            return await (await self.for_origin(origin)).handle_async_request(request)
        except httpx2.TransportError as error:  # The type is kept, since the SDK acts on it.
            raise type(error)(str(connection_error(error, origin))) from error

"""The one place where httpx2 is set up, for models, web tools, downloads and MCP servers.

They all share its rules for proxies and certificates, and its words for a failed connection.
httpx2 is slow to import, so it is imported in a thread when the first connection is wanted.
"""

from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

import trio

from actors.world.http.addresses import is_loopback, origin_of

if TYPE_CHECKING:
    import httpx2

BASE_HEADERS = {"user-agent": "troupe"}
_KEEP_ALIVE_S = 60
_CAUSES_LIMIT = 8
_PROXY_SCHEMES = {
    **{"": "http", "http": "http", "https": "https"},
    # Desktops write `socks`. With `socks5h`, every client leaves looking names up to the proxy.
    **dict.fromkeys(("socks", "socks5", "socks5h"), "socks5h"),
}


class WebError(Exception):
    """The message is a clause, such as `the connection dropped`, and quotes no credential."""


class NetworkError(WebError):
    """The network or the server failed, so the same request may succeed later."""


class Pools:
    """A pool of connections for each origin (scheme, host and port), made on first use.

    They are bare transports, since an httpx2 client would add cookies and a log of each URL.
    """

    def __init__(self) -> None:
        self._by_origin: dict[str, httpx2.AsyncHTTPTransport] = {}

    async def for_origin(self, origin: str) -> "httpx2.AsyncHTTPTransport":
        """Raises `WebError` if the proxy or the trusted certificates are set up wrongly."""
        if origin not in self._by_origin:
            pool = await trio.to_thread.run_sync(_new_pool, origin, abandon_on_cancel=True)
            self._by_origin.setdefault(origin, pool)  # Another task may have made one meanwhile.
        return self._by_origin[origin]

    async def aclose(self) -> None:
        with trio.CancelScope(shield=True):
            while self._by_origin:
                await self._by_origin.popitem()[1].aclose()


def _new_pool(origin: str) -> "httpx2.AsyncHTTPTransport":
    import h11
    import httpx2
    import socksio

    # With any other version, streaming is only slower.
    if h11.__version__.startswith("0.16."):  # type: ignore[attr-defined]
        from actors.world.http.chunked import join_chunks

        join_chunks()

    class Pool(httpx2.AsyncHTTPTransport):
        async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
            try:
                return await super().handle_async_request(request)
            except socksio.SOCKSError as error:  # httpx2 lets this one through as it is.
                raise httpx2.ProxyError("the proxy does not speak SOCKS5") from error

    try:
        return Pool(
            # Loading the trusted certificates is slow, and an http origin never uses them.
            verify=not origin.startswith("http:"),
            proxy=proxy_for(origin),
            limits=httpx2.Limits(keepalive_expiry=_KEEP_ALIVE_S),
        )
    except OSError as error:
        problem = f"the trusted certificates did not load: {error} (check SSL_CERT_FILE)"
        raise WebError(problem) from None
    except (ValueError, httpx2.InvalidURL):
        raise _unusable_proxy(origin) from None


def _unusable_proxy(origin: str) -> WebError:
    advice = "set an http, https or socks5 one, or NO_PROXY"
    return WebError(f"the proxy for {origin} is unusable ({advice})")


def proxy_for(origin: str) -> str | None:
    """The proxy that the environment names for this origin. Loopback never goes through one.

    Raises `WebError` for one that cannot be used, since going round it could be a leak.
    """
    parts = urlsplit(origin)
    if is_loopback(parts.hostname or ""):
        return None
    from urllib.request import getproxies, proxy_bypass

    proxies = getproxies()
    proxy = proxies.get(parts.scheme) or proxies.get("all")
    if not proxy or proxy_bypass(parts.netloc):
        return None
    if usable := _spelled_out(proxy):
        return usable
    raise _unusable_proxy(origin)


def proxy_variables() -> dict[str, str]:
    """The same rule, for a child process whose library reads the variables itself."""
    from urllib.request import getproxies

    proxies = getproxies()
    variables = {
        f"{scheme}_proxy": _spelled_out(proxy) or proxy
        for scheme in ("http", "https", "all")
        if (proxy := proxies.get(scheme))
    }
    direct = proxies.get("no", "")
    if direct != "*":
        direct = f"{direct},localhost,127.0.0.1,::1".lstrip(",")
    return variables | {"no_proxy": direct}


def _spelled_out(proxy: str) -> str | None:
    written, _, rest = proxy.rpartition("://")
    with suppress(ValueError):
        address = urlsplit(f"//{rest}")
        if (scheme := _PROXY_SCHEMES.get(written.lower())) and address.hostname:
            needs_port = address.port is None and scheme == "socks5h"
            return f"{scheme}://{address.netloc}{':1080' * needs_port}"
    return None


def connection_error(error: Exception, origin: str) -> WebError:
    """Puts an error of httpx2 in our own words, since its own can quote a header or a URL."""
    import ssl

    import httpx2

    causes = list(_causes(error))
    if any(isinstance(cause, ssl.SSLCertVerificationError) for cause in causes):
        advice = "check the address, or name its authority's certificate in SSL_CERT_FILE"
        return WebError(f"the certificate of {origin} is not trusted ({advice})")
    match error:
        case httpx2.ProxyError():
            return NetworkError(f"the proxy refused to connect to {origin}")
        case httpx2.ConnectError() | httpx2.ConnectTimeout():
            reason = getattr(causes[-1], "strerror", None) or "no answer"
            if proxy := proxy_for(origin):
                way = f"{origin} through the proxy {origin_of(proxy)}"
                return NetworkError(f"could not connect to {way}: {reason}")
            advice = "check that the server is running and the address is right"
            return NetworkError(f"could not connect to {origin}: {reason} ({advice})")
        case httpx2.DecodingError():
            return NetworkError(f"the body that {origin} sent is damaged")
    return NetworkError(f"the connection to {origin} dropped before the answer was complete")


def _causes(error: BaseException) -> Iterator[BaseException]:
    """The error, then what led to it, down to the root."""
    yield error
    for _ in range(_CAUSES_LIMIT):
        if isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        elif cause := error.__cause__ or error.__context__:
            error = cause
        else:
            return
        yield error

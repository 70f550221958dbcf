"""Pools of kept-alive connections, each made on first use, and the words for their failures."""

from typing import TYPE_CHECKING
from urllib.parse import urlsplit

import trio

from actors.llm.wire.base import ModelError
from actors.world.http.addresses import is_loopback
from actors.world.http.connections import causes, is_about_certificate, proxy_for
from events.requests import Failure

if TYPE_CHECKING:
    import httpx2

_KEEP_ALIVE_S = 60


class Pools:
    """Bare httpx2 transports: a client would add cookies, redirects and a log of each URL."""

    def __init__(self) -> None:
        self._by_origin: dict[str, httpx2.AsyncHTTPTransport] = {}

    def for_origin(self, origin: str) -> "httpx2.AsyncHTTPTransport":
        if origin not in self._by_origin:
            self._by_origin[origin] = _new_pool(origin)
        return self._by_origin[origin]

    async def aclose(self) -> None:
        with trio.CancelScope(shield=True):
            while self._by_origin:
                await self._by_origin.popitem()[1].aclose()


def keeps_alive(origin: str) -> bool:
    """Not on plain loopback, where connecting is free and llama.cpp drops idle connections.

    A request that met such a drop could not be sent again unseen: the audit shows every one.
    """
    parts = urlsplit(origin)
    return parts.scheme == "https" or not is_loopback(parts.hostname or "")


def _new_pool(origin: str) -> "httpx2.AsyncHTTPTransport":
    import httpx2

    try:
        return httpx2.AsyncHTTPTransport(
            # Loading the trusted certificates is slow, and an http origin never uses them.
            verify=origin.startswith("https:"),
            proxy=proxy_for(origin),
            limits=httpx2.Limits(keepalive_expiry=_KEEP_ALIVE_S),
        )
    except OSError as error:
        message = f"The trusted certificates did not load: {error}. Check SSL_CERT_FILE."
    except (ValueError, ImportError, httpx2.InvalidURL):
        message = f"The proxy for {origin} is unusable. Set an http or https proxy, or NO_PROXY."
    raise ModelError.rejected(message)


def network_failure(error: Exception, origin: str) -> Failure:
    import httpx2

    if is_about_certificate(error):
        message = (
            f"The certificate of {origin} is not trusted. "
            "Check the address, or name its authority's certificate in SSL_CERT_FILE."
        )
        return Failure("rejected", message)
    if isinstance(error, httpx2.ConnectError | httpx2.ProxyError):
        *_, root = causes(error)
        reason = getattr(root, "strerror", None) or str(error) or "no answer"
        message = (
            f"Could not connect to {origin}: {reason}. "
            "Check that the server is running and the address is right."
        )
        return Failure("transient", message)
    return Failure("transient", f"The connection to {origin} dropped. Try again.")

"""What model requests and web requests share: proxies, passwords, and why a connection failed."""

import base64
from collections.abc import Iterator
from urllib.parse import urlsplit

from actors.world.http.addresses import is_loopback

_CAUSES_LIMIT = 8


def proxy_for(origin: str) -> str | None:
    parts = urlsplit(origin)
    if is_loopback(parts.hostname or ""):
        return None
    from urllib.request import getproxies, proxy_bypass

    proxies = getproxies()
    proxy = proxies.get(parts.scheme) or proxies.get("all")
    if not proxy or proxy_bypass(parts.netloc):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def basic_authorization(user: str, password: str) -> str:
    return "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()


def causes(error: BaseException) -> Iterator[BaseException]:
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


def is_about_certificate(error: BaseException) -> bool:
    import ssl

    return any(isinstance(cause, ssl.SSLCertVerificationError) for cause in causes(error))

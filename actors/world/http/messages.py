"""A request, its answer, and how a redirect turns one request into the next."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING

import trio
from msgspec import field
from msgspec.structs import replace

from actors.world.http.addresses import Unprinted, basic_authorization, origin_of, shown_url
from actors.world.http.connections import WebError
from events.content import repair
from events.regex import regex
from store.textfile import FILE_ENCODINGS, decode, guess_encoding

if TYPE_CHECKING:
    import httpx2

_SAFE_ANYWHERE = ("accept", "accept-language", "content-type", "range", "user-agent")
"""Any other header may be a credential, whatever its name."""
_PAGE_ENCODINGS = (*FILE_ENCODINGS, "cp1257", "iso8859-1", "iso8859-2", "iso8859-7", "iso8859-15")
"""chardet follows a page's `<meta charset>` only if it is a candidate, so pages have more."""
_PORTS = range(1, 2**16)
_HEADER_NAME = regex(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_HEADER_VALUE = regex(r"[\t -~]*")


class TooLarge(WebError):
    def __init__(self, message: str, size_bytes: int) -> None:
        super().__init__(message)
        self.size_bytes = size_bytes


class Request(Unprinted, frozen=True):
    url: "httpx2.URL"
    """It holds no user or password: those have been moved into `headers`."""
    method: str = "GET"
    headers: Mapping[str, str] = field(default_factory=dict)
    """Names are in lower case."""
    body: bytes = b""

    @property
    def host(self) -> str:
        """In ASCII, as it is looked up, so that no name can pass for another."""
        return self.url.raw_host.decode()

    @property
    def origin(self) -> str:
        return origin_of(self.url)

    @property
    def shown(self) -> str:
        return shown_url(str(self.url))

    def redirected(self, status: int, location: str) -> "Request":
        following = replace(self, url=_parse(location, self.url).copy_with(userinfo=b""))
        headers = dict(self.headers)
        if following.origin != self.origin:
            headers = {name: headers[name] for name in headers if name in _SAFE_ANYWHERE}
        if (status == 303 and self.method != "HEAD") or (status < 303 and self.method == "POST"):
            headers.pop("content-type", None)
            following = replace(following, method="GET", body=b"")
        return replace(following, headers=headers)


class Response(Unprinted, frozen=True):
    request: Request
    """The request that got this answer, which is the last one if there were redirects."""
    status: int
    reason: str
    headers: "httpx2.Headers"
    charset: str | None
    body: bytes = b""

    @property
    def is_success(self) -> bool:
        return 200 <= self.status < 300

    @property
    def status_line(self) -> str:
        return f"{self.status} {self.reason}".strip()

    @property
    def media_type(self) -> str:
        return str(self.headers.get("content-type", "")).partition(";")[0].strip().lower()

    def text(self) -> str:
        """Raises `NotText`. Guessing an encoding can be slow, so call it in a thread."""
        if self.charset:
            with suppress(LookupError, ValueError):
                return repair(self.body.decode(self.charset))
        return decode(self.body, guess_encoding(self.body, _PAGE_ENCODINGS)).text


async def prepare(
    url: str, method: str = "GET", headers: Mapping[str, str] | None = None, body: bytes = b""
) -> Request:
    """Checks a request without touching the network. A missing scheme is https."""
    url = url.strip()
    if not re.match(r"[a-zA-Z][\w+.-]*:(?!\d)", url):
        url = f"https://{url}"
    # In a thread because the first call imports httpx2.
    parsed = await trio.to_thread.run_sync(_parse, url, abandon_on_cancel=True)
    given = {name.strip().lower(): value.strip() for name, value in (headers or {}).items()}
    for name, value in given.items():
        if not (_HEADER_NAME.fullmatch(name) and _HEADER_VALUE.fullmatch(value)):
            raise WebError("a header needs a one-word name, and a value of one line in ASCII")
    if parsed.userinfo:
        given.setdefault("authorization", basic_authorization(parsed.username, parsed.password))
    return Request(parsed.copy_with(userinfo=b""), method, given, body)


def _parse(text: str, base: "httpx2.URL | None" = None) -> "httpx2.URL":
    import httpx2

    # The parser's own message can quote the URL, credentials and all.
    with suppress(httpx2.InvalidURL, ValueError):
        url = httpx2.URL(text) if base is None else base.join(text)
        has_valid_port = url.port is None or url.port in _PORTS
        if url.scheme in ("http", "https") and url.host and has_valid_port:
            return url.copy_with(fragment=None)
    subject = "the address" if base is None else "the address that it redirects to"
    raise WebError(f"{subject} is not a valid http or https URL")

"""Serves pages on loopback, to whoever has the address's token. It writes nothing."""

import secrets
import sys
from collections.abc import Callable
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import TCPServer
from typing import NamedTuple

import msgspec

from store.errors import TroupeError, explain

POLL_TIMEOUT_S = 20
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
_TEXT = "text/plain"


class Reply(NamedTuple):
    body: bytes
    media_type: str = "application/json"

    @classmethod
    def of(cls, value: object) -> "Reply":
        return cls(msgspec.json.encode(value))


class Inspector(ThreadingHTTPServer):
    def __init__(self, answer: Callable[[str], Reply | None]) -> None:
        """`answer` is given what follows the token in a path. None means that nothing is there."""
        super().__init__(("127.0.0.1", 0), _Handler)
        self.answer = answer
        self.host = f"127.0.0.1:{self.server_address[1]}"
        self.token = secrets.token_urlsafe(24)
        self.address = f"http://{self.host}/{self.token}/"

    def server_bind(self) -> None:
        TCPServer.server_bind(self)  # `HTTPServer` also looks up a name, which can take seconds.

    def handle_error(self, request: object, client_address: object) -> None:
        if not isinstance(error := sys.exception(), OSError):  # An OSError only means a closed tab.
            print(f"troupe: a request of the page failed: {error!r}", file=sys.stderr)


class _Handler(BaseHTTPRequestHandler):
    server: Inspector
    timeout = POLL_TIMEOUT_S

    def do_GET(self) -> None:
        token, slash, rest = self.path.removeprefix("/").partition("/")
        status, reply = HTTPStatus.FORBIDDEN, None
        if slash and self._is_admitted(token):
            try:
                reply = self.server.answer(rest)
                status = HTTPStatus.OK if reply else HTTPStatus.NOT_FOUND
            except (TroupeError, OSError) as error:
                why = explain(error).encode(errors="replace")
                status, reply = HTTPStatus.CONFLICT, Reply(why, _TEXT)
        self._send(status, reply or Reply(b"", _TEXT))

    def log_message(self, format: str, *args: object) -> None:
        """Log nothing, because every path contains the secret token."""

    def _is_admitted(self, token: str) -> bool:
        origin = f"http://{self.server.host}"
        return (
            secrets.compare_digest(token.encode(), self.server.token.encode())
            and self.headers["Host"] == self.server.host
            and self.headers.get("Origin", origin) == origin
        )

    def _send(self, status: HTTPStatus, reply: Reply) -> None:
        self.send_response(status)
        self.send_header("Content-Type", f"{reply.media_type}; charset=utf-8")
        self.send_header("Content-Length", str(len(reply.body)))
        for name, value in _HEADERS.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(reply.body)

"""Serves the page on loopback, and the log's updates by long poll. It writes nothing."""

import re
import secrets
import sys
import threading
import time
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import TCPServer

import msgspec

from replay.inspector.document import document
from replay.inspector.feed import Feed
from store.log import is_being_written
from store.sessions import BundledSession, Session

_FOLLOW_INTERVAL_S = 0.1
_POLL_TIMEOUT_S = 20
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class Inspector(ThreadingHTTPServer):
    def __init__(self, session: Session) -> None:
        self._session = session
        self.feed = Feed(session, defers_prose=True)
        self._was_running = False
        self._updates: list[bytes] = []
        self._changed = threading.Condition()
        self._read_log()
        super().__init__(("127.0.0.1", 0), _Handler)
        self.host = f"127.0.0.1:{self.server_address[1]}"
        self.token = secrets.token_urlsafe(24)
        self.address = f"http://{self.host}/{self.token}/"

    def follow(self) -> None:
        """Serves until it is interrupted, or the log cannot be read."""
        threading.Thread(target=self.serve_forever, daemon=True).start()
        try:
            while True:
                time.sleep(_FOLLOW_INTERVAL_S)
                # A bundle never grows, and to find its end is to unpack it all again.
                if not isinstance(self._session, BundledSession):
                    self._read_log()
        finally:
            self.shutdown()

    def updates_after(self, count: int) -> list[bytes]:
        with self._changed:
            self._changed.wait_for(lambda: len(self._updates) > count, _POLL_TIMEOUT_S)
            return self._updates[count:]

    def server_bind(self) -> None:
        TCPServer.server_bind(self)  # `HTTPServer` also looks up a name, which can take seconds.

    def handle_error(self, request: object, client_address: object) -> None:
        if not isinstance(error := sys.exception(), OSError):  # An OSError only means a closed tab.
            print(f"troupe: a request of the page failed: {error!r}", file=sys.stderr)

    def _read_log(self) -> None:
        update = self.feed.read(is_running=is_being_written(self._session.log))
        if update.events or update.is_running != self._was_running or not self._updates:
            self._was_running = update.is_running
            with self._changed:
                self._updates.append(msgspec.json.encode(update))
                self._changed.notify_all()


class _Handler(BaseHTTPRequestHandler):
    server: Inspector
    timeout = _POLL_TIMEOUT_S

    def do_GET(self) -> None:
        token, slash, rest = self.path.removeprefix("/").partition("/")
        if not (slash and self._is_admitted(token)):
            self._send(HTTPStatus.FORBIDDEN)
        elif not rest:
            page = document(self.server.updates_after(0), is_live=True)
            self._send(HTTPStatus.OK, page, "text/html")
        elif poll := re.fullmatch(r"updates\?after=([0-9]{1,9})", rest):
            updates = self.server.updates_after(int(poll[1]))
            self._send(HTTPStatus.OK, b"[%b]" % b",".join(updates), "application/json")
        elif asked := re.fullmatch(r"prose/([0-9]{1,9})", rest):
            tree = self.server.feed.deferred_prose(int(asked[1]))
            self._send(HTTPStatus.OK, msgspec.json.encode(tree), "application/json")
        else:
            self._send(HTTPStatus.NOT_FOUND)

    def log_message(self, format: str, *args: object) -> None:
        """Log nothing, because every path contains the secret token."""

    def _is_admitted(self, token: str) -> bool:
        origin = f"http://{self.server.host}"
        return (
            secrets.compare_digest(token.encode(), self.server.token.encode())
            and self.headers["Host"] == self.server.host
            and self.headers.get("Origin", origin) == origin
        )

    def _send(self, status: HTTPStatus, body: bytes = b"", media_type: str = "text/plain") -> None:
        self.send_response(status)
        self.send_header("Content-Type", f"{media_type}; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        for name, value in _HEADERS.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

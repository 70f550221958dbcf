"""A web site on loopback, and names that lead to it without a real look-up."""

import os
import socket
import threading
from contextlib import contextmanager

import trio

from tests.kit.server_http import Listener


class Site:
    """A page is a status, headers and a body, or a function of the exchange."""

    def __init__(self):
        self.pages = {}
        self.requests = []
        self.closing = threading.Event()
        self.listener = Listener(self._answer)
        self.port = self.listener.address[1]
        self.url = f"http://127.0.0.1:{self.port}"

    def trickle(self, exchange):
        """The start of an image, and then silence."""
        exchange.start_stream("image/png")
        exchange.send_chunk(b"x" * 2000)
        self.closing.wait(30)

    def _answer(self, request, exchange):
        self.requests.append(request)
        page = self.pages.get(request.path, (404, {}, b""))
        page(exchange) if callable(page) else exchange.send_whole(*page)


@contextmanager
def open_site():
    site = Site()
    try:
        yield site
    finally:
        site.closing.set()
        site.listener.close()


class Names:
    """Stands in for DNS in this trio run: `home.test` is loopback, and no other name exists."""

    def __init__(self):
        self.asked = []
        trio.socket.set_custom_hostname_resolver(self)

    async def getaddrinfo(self, host, port, *options):
        name = host.decode() if isinstance(host, bytes) else host
        self.asked.append(name)
        if name not in ("home.test", "127.0.0.1"):
            raise socket.gaierror(socket.EAI_NONAME, "unknown")
        return [(socket.AF_INET, socket.SOCK_STREAM, 0, "", ("127.0.0.1", port or 0))]


def moved(location, status=302):
    return status, {"location": location}, b""


def set_proxies(monkeypatch, **variables):
    """These proxy variables alone, whatever the machine has."""
    for name in list(os.environ):
        if name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    for name, value in variables.items():
        monkeypatch.setenv(name, value)


def closed_port():
    with socket.create_server(("127.0.0.1", 0)) as closed:
        return closed.getsockname()[1]

"""The proxy's protocol, between a client and servers of the test's own."""

import base64

import pytest
import trio
import trio.testing

from actors.world.sandbox.passage import Passage, Refused
from actors.world.sandbox.proxy import serve
from tests.actors.world.http.site import Names, closed_port, open_site, set_proxies
from tests.actors.world.http.socks import open_socks

GET = b"GET / HTTP/1.1\r\nHost: a\r\nConnection: close\r\n\r\n"


@pytest.fixture
async def site(monkeypatch):
    set_proxies(monkeypatch)
    with open_site() as site:
        site.names = Names()
        site.pages["/"] = site.pages["http://a.test/"] = 200, {}, b"otters"
        yield site


async def exchange(request, refusal=""):
    """What the client got, the passage, and what it was judged on each time."""
    near, far = (trio.SocketStream(each) for each in trio.socket.socketpair())
    passage, judged, answer = Passage(), [], b""

    async def admit(private):
        judged.append((passage.host, passage.port, private))
        if refusal:
            raise Refused(refusal)

    async with trio.open_nursery() as nursery, near:
        nursery.start_soon(serve, far, passage, admit)
        await near.send_all(request.encode() if isinstance(request, str) else request)
        async for data in near:
            answer += data
    return answer.decode(), passage, judged


def tunnel(target):
    return f"CONNECT {target} HTTP/1.1\r\nHost: {target}\r\n\r\n".encode()


def plain(url, more="\r\n", method="GET"):
    return f"{method} {url} HTTP/1.1\r\nHost: other.test\r\n{more}"


async def test_a_tunnel_counts_its_bytes_exactly(site):
    answer, passage, judged = await exchange(tunnel(f"127.0.0.1:{site.port}") + GET)
    head, _, inner = answer.partition("\r\n\r\n")
    assert head == "HTTP/1.1 200 Connection established" and inner.endswith("otters")
    assert (passage.sent_bytes, passage.received_bytes) == (len(GET), len(inner))
    assert judged == [("127.0.0.1", site.port, ("127.0.0.1",))] and not passage.error


async def test_a_plain_request_names_the_judged_host_and_carries_no_second_one(site):
    more = "Proxy-Authorization: Basic eDp5\r\nContent-Length: 2\r\n\r\nhi" + plain(site.url)
    answer, passage, _ = await exchange(plain(f"{site.url}/?q=1", more, "POST"))
    [request] = site.requests
    assert (request.query, request.body) == ("q=1", b"hi") and answer.count("otters") == 1
    assert request.headers["host"] == f"127.0.0.1:{site.port}"
    assert "proxy-authorization" not in request.headers and passage.received_bytes


async def test_a_large_download_arrives_whole(site):
    site.pages["/"] = 200, {}, b"x" * 3_000_000
    answer, passage, _ = await exchange(plain(site.url))
    assert answer.endswith("\r\n\r\n" + "x" * 3_000_000) and passage.received_bytes > 3_000_000


async def test_a_refused_name_is_not_even_looked_up(site):
    answer, passage, _ = await exchange(tunnel(f"Home.Test.:{site.port}"), "no\r\nX: y")
    assert answer.startswith("HTTP/1.1 403 Forbidden (troupe: no X: y)\r\n")
    assert passage.host == "home.test" and not site.names.asked and not site.listener.accepted


async def test_a_name_that_proves_private_is_judged_again(site):
    answer, passage, judged = await exchange(plain(f"http://home.test:{site.port}/"))
    assert [private for *_, private in judged] == [(), ("127.0.0.1",)]
    assert answer.endswith("otters") and site.names.asked.count("home.test") == 1
    assert passage.address == "127.0.0.1"


@pytest.mark.parametrize("host", ["2130706433", "0x7f.1", "[::ffff:127.0.0.1]", "a.localhost"])
async def test_loopback_is_private_however_it_is_spelled(site, host):
    *_, [(_, _, private)] = await exchange(tunnel(f"{host}:{site.port}"), "no")
    assert private


@pytest.mark.parametrize(
    "request_text",
    [
        *(plain(url) for url in ("/", "ftp://a.test/", "http://a.test:x/", "http://a..test/")),
        *(tunnel(target) for target in ("a.test", "a.test:0", "a.test:99999", "*.test:1")),
        "hello\r\n\r\n",
    ],
)
async def test_a_request_that_names_no_clear_host_is_refused(site, request_text):
    answer, _, judged = await exchange(request_text)
    assert answer.startswith("HTTP/1.1 400") and not judged


async def test_each_failure_names_its_cause(site):
    site.pages["/"] = lambda exchange: setattr(exchange, "close_connection", True)
    for url, cause in [
        (f"http://127.0.0.1:{closed_port()}/", "connection refused"),
        ("http://none.test/", "the host none.test was not found"),
        (site.url, "the connection dropped before an answer came"),
    ]:
        answer, passage, _ = await exchange(plain(url))
        assert answer.startswith("HTTP/1.1 502") and cause in answer and passage.error == cause


async def test_a_download_that_is_cut_short_is_not_logged_as_a_success(site):
    def cut(exchange):
        exchange.start_stream("text/plain")
        exchange.send_chunk(b"half")
        exchange.close_connection = True

    site.pages["/"] = cut
    answer, passage, _ = await exchange(plain(site.url))
    assert not answer.endswith("0\r\n\r\n") and "dropped" in passage.error


async def test_the_users_own_http_proxy_is_used(site, monkeypatch):
    set_proxies(monkeypatch, ALL_PROXY=f"http://pat:sesame@127.0.0.1:{site.port}")
    answer, passage, _ = await exchange(plain("http://a.test/"))
    assert answer.endswith("otters") and passage.address == "proxy 127.0.0.1"
    login = site.requests[0].headers["proxy-authorization"].removeprefix("Basic ")
    assert base64.b64decode(login) == b"pat:sesame"
    answer, *_ = await exchange(tunnel("a.test:443"))
    assert "own proxy refused the tunnel (status 501)" in answer and "sesame" not in answer


@pytest.mark.parametrize("request_text", [plain("http://a.test/"), tunnel("a.test:80") + GET])
async def test_the_users_own_socks_proxy_is_used(site, monkeypatch, request_text):
    async with open_socks(site.port, password="sesame") as socks:
        set_proxies(monkeypatch, ALL_PROXY=f"socks://pat:sesame@{socks.address}")
        assert (await exchange(request_text))[0].endswith("otters")
        set_proxies(monkeypatch, ALL_PROXY=f"socks://pat:wrong@{socks.address}")
        assert "refused the login" in (await exchange(request_text))[0]
    assert socks.asked == [("a.test", 80)]

import subprocess
import sys

import pytest
import trio

from actors.world.http.connections import WebError, proxy_for
from events.tools import ToolFinished
from tests.actors.tools.mcp.test_servers import SCRIPT, call, configure
from tests.actors.tools.test_web import get, run
from tests.actors.world.http.site import Names, closed_port, open_site, set_proxies
from tests.actors.world.http.socks import open_socks


@pytest.mark.parametrize(
    ("written", "used"),
    [
        ("socks://p.test:9/", "socks5h://p.test:9"),
        ("SOCKS5://pat:a%40b@p.test", "socks5h://pat:a%40b@p.test:1080"),
        ("p.test:9", "http://p.test:9"),
        ("https://p.test", "https://p.test"),
    ],
)
def test_all_proxy_is_read_as_people_write_it(monkeypatch, written, used):
    set_proxies(monkeypatch, ALL_PROXY=written, NO_PROXY="direct.test")
    assert proxy_for("https://a.test") == used
    assert proxy_for("https://direct.test") is proxy_for("http://localhost:1") is None


@pytest.mark.parametrize(
    "written", ["socks4://pat:sesame@p.test", "http://", "p.test:x", "http://["]
)
def test_an_unusable_proxy_is_not_gone_round(monkeypatch, written):
    set_proxies(monkeypatch, ALL_PROXY=written)
    with pytest.raises(WebError, match="unusable") as raised:
        proxy_for("https://a.test")
    assert "sesame" not in str(raised.value)
    assert proxy_for("http://127.0.0.1:1") is None


async def test_a_model_is_reached_through_socks(user, server, monkeypatch):
    Names()
    user.env["TROUPE_BASE_URL"] = "http://model.test/v1"
    server.script("hello")
    async with open_socks(int(server.url.rpartition(":")[2])) as socks:
        set_proxies(monkeypatch, ALL_PROXY=f"socks5://{socks.address}")
        async with user.live() as live:
            await live.say("hi")
    assert set(socks.asked) == {("model.test", 80)} and user.sent() == [("user", "hi")]


async def test_an_mcp_server_is_reached_through_socks(user, monkeypatch):
    Names()
    with subprocess.Popen([sys.executable, SCRIPT, "http"], stdout=subprocess.PIPE) as process:
        try:
            port = int(process.stdout.readline())
            headers = {"Host": f"127.0.0.1:{port}"}  # The SDK's server refuses any other name.
            configure(user, s={"url": "http://mcp.test/mcp", "headers": headers})
            async with open_socks(port) as socks:
                set_proxies(monkeypatch, ALL_PROXY=f"socks://{socks.address}")
                await run(user, call("add", a=1, b=1))
        finally:
            process.kill()
    assert set(socks.asked) == {("mcp.test", 80)}
    assert [each.outcome for each in user.events(ToolFinished)] == ["ok"]


async def test_a_web_tool_logs_in_to_socks(user, monkeypatch):
    Names()
    with open_site() as site:
        site.pages["/"] = 200, {}, b"otters"
        async with open_socks(site.port, password="s@me") as socks:
            set_proxies(monkeypatch, ALL_PROXY=f"socks5://pat:s%40me@{socks.address}")
            [result] = await run(user, get("http://a.test/"))
    assert result.endswith("otters") and socks.asked == [("a.test", 80)]


async def test_a_proxy_that_is_down_is_named_without_its_password(user, monkeypatch):
    Names()
    address = f"127.0.0.1:{closed_port()}"
    set_proxies(monkeypatch, ALL_PROXY=f"socks5://pat:sesame@{address}")
    [result] = await run(user, get("http://a.test/"))
    assert f"through the proxy socks5h://{address}" in result and "sesame" not in result


async def test_a_proxy_that_does_not_speak_socks_is_a_plain_failure(user, monkeypatch, nursery):
    async def refuse(stream):
        await stream.receive_some()
        await stream.send_all(b"HTTP/1.1 400 Bad Request\r\n\r\n")

    Names()
    listeners = await trio.open_tcp_listeners(0, host="127.0.0.1")
    nursery.start_soon(trio.serve_listeners, refuse, listeners)
    set_proxies(monkeypatch, ALL_PROXY=f"socks5://127.0.0.1:{listeners[0].socket.getsockname()[1]}")
    [result] = await run(user, get("http://a.test/"))
    assert result == "The request failed: the proxy refused to connect to http://a.test."

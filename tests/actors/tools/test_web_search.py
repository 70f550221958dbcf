"""The default search, with a site of the test's own in DuckDuckGo's place."""

from urllib.parse import parse_qs

import pytest

from events.questions import QuestionAsked
from tests.actors.tools.test_web import run
from tests.actors.world.http.site import closed_port, moved, open_site, set_proxies
from tests.actors.world.http.socks import open_socks
from tests.kit.server_steps import Call

SEARCH = Call("web_search", {"query": "sea otter"})
PAGE = """<div class="result__body"><h2>Buy</h2><a href="https://duckduckgo.com/y.js?ad">Ad</a></div>
<div class="links_main result__body"><h2><a href="https://a.test/">Café <b>A</b></a></h2>
<a class="result__snippet" href="https://a.test/">About <b>otters</b></a></div>""".encode()
HTML = {"content-type": "text/html; charset=utf-8"}


@pytest.fixture
def site(monkeypatch):
    set_proxies(monkeypatch)
    with open_site() as site:
        yield site


def make_default(url, user, monkeypatch):
    monkeypatch.setattr("actors.tools.web_search._DUCKDUCKGO_URL", url)
    user.env |= {"TROUPE_SEARXNG_URL": "", "TROUPE_DUCKDUCKGO_URL": url}


async def test_it_asks_as_a_browser_and_only_the_host_that_was_allowed(user, site, monkeypatch):
    make_default(f"{site.url}/html/", user, monkeypatch)
    pages = iter(
        [(202, HTML, b"<p>Robot?"), moved("/other", 307), (200, HTML, b"<p>"), (200, HTML, PAGE)]
    )
    site.pages["/html/"] = lambda exchange: exchange.send_whole(*next(pages))
    blocked, redirected, empty, found, cached = await run(user, *[SEARCH] * 5, answers="a")
    assert "searxng-url" in blocked and redirected == blocked and "No results" in empty
    assert found == cached == "1. Café A\nhttps://a.test/\nAbout otters"
    assert [request.path for request in site.requests] == ["/html/"] * 4
    assert parse_qs(site.requests[0].query or site.requests[0].body.decode())["q"] == ["sea otter"]
    assert site.requests[0].headers["user-agent"].startswith("Mozilla/")
    assert user.events(QuestionAsked)[0].detail == "The query goes to 127.0.0.1."


async def test_it_goes_through_the_proxy_that_all_else_uses(user, site, monkeypatch):
    make_default("http://search.test/html/", user, monkeypatch)
    site.pages["/html/"] = 200, HTML, PAGE
    async with open_socks(site.port) as socks:
        set_proxies(monkeypatch, ALL_PROXY=f"socks://{socks.address}")
        [found] = await run(user, SEARCH)
    assert "otters" in found and socks.asked == [("search.test", 80)]


async def test_no_proxy_holds_for_it_too(user, site, monkeypatch):
    make_default(f"{site.url}/html/", user, monkeypatch)
    site.pages["/html/"] = 200, HTML, PAGE
    set_proxies(monkeypatch, HTTP_PROXY=f"http://127.0.0.1:{closed_port()}", NO_PROXY="127.0.0.1")
    assert "otters" in (await run(user, SEARCH))[0]


async def test_a_failure_does_not_quote_the_proxys_password(user, site, monkeypatch):
    make_default("http://search.test/html/", user, monkeypatch)
    set_proxies(monkeypatch, HTTP_PROXY=f"http://pat:sesame@127.0.0.1:{closed_port()}")
    assert await run(user, SEARCH) == [
        "The request failed: http://search.test was not reached through the proxy."
    ]

"""The web tools in real sessions, against the test's own sites."""

import gzip
import json

import pytest

from events.questions import QuestionAsked
from events.tools import CallInspected, ToolActive, ToolFinished, ToolReturned, ToolStarted
from events.turns import CancelRequested
from tests.actors.world.http.site import Names, moved, open_site
from tests.kit.server import Call, Say

HTML = {"content-type": "text/html; charset=utf-8"}
TEXT = 200, {"content-type": "text/plain"}, b"hello"
PROSE = "Otters hold hands while they sleep, so that the café’s tide does not part them. " * 5
ARTICLE = f"""<html><body><nav><a href="/">Site menu</a></nav><article><h1>Otters</h1>
<p>{PROSE}</p><p>See <a href="/more">more</a> about them.</p></article></body></html>"""
DUCKDUCKGO = """<div class="result result--ad"><a class="result__a" href="//ad.test">Buy</a></div>
<div class="result web-result"><h2><a class="result__a"
href="//duckduckgo.com/l/?uddg=https%3A%2F%2Fa.test%2F%3Fx%3D1&amp;rut=0">Café <b>A</b></a></h2>
<a class="result__snippet">About
<b>otters</b></a></div>"""


@pytest.fixture
def site():
    with open_site() as site:
        yield site


async def run(user, *calls, answers=None):
    """Each call in a round of its own, and their results. With no `answers`, at full access."""
    user.env["TROUPE_PERMISSION"] = "full-access" if answers is None else "ask"
    user.server.script(*(Say(calls=[call]) for call in calls))
    async with user.live() as live:
        live.submit("go")
        for key in answers or "":
            await live.answer(key)
        await live.idle()
    return [text for role, text in user.sent() if role == "tool"]


def get(url):
    return Call("http_request", {"url": url})


def scrape(url):
    return Call("web_scraper", {"url": url})


def outcomes(user):
    return [event.outcome for event in user.events(ToolFinished)]


async def test_a_page_comes_as_markdown_and_is_fetched_once(user, site):
    site.pages["/"] = 200, HTML | {"content-encoding": "gzip"}, gzip.compress(ARTICLE.encode())
    first, second = await run(user, scrape(site.url), scrape(f"{site.url}#top"))
    assert first == second and first.startswith("# Otters") and "café’s" in first
    assert f"[more]({site.url}/more)" in first and "Site menu" not in first
    assert ["cached" in event.summary for event in user.events(ToolReturned)] == [False, True]
    assert len(site.requests) == 1


async def test_failures_and_empty_pages_are_tried_again(user, site):
    site.pages = {"/empty": (200, HTML, b"<html></html>"), "/zip": (200, {}, b"PK\3\4\0\0\1\0" * 9)}
    results = await run(user, *(scrape(site.url + path) for path in ("/a", "/empty", "/zip") * 2))
    assert "404" in results[0] and "no text" in results[1] and "not a page" in results[2]
    assert len(site.requests) == 6


async def test_searxng_is_searched_under_an_always_rule_though_it_is_on_loopback(user, site):
    user.env["TROUPE_SEARXNG_URL"] = site.url
    hits = [{"url": "https://a.test/", "title": "A", "content": None, "score": 1}]
    site.pages["/search"] = 200, {}, json.dumps({"results": hits}).encode()
    calls = [Call("web_search", {"query": query}) for query in ("a&b", "c", "a&b")]
    assert await run(user, *calls, answers="a") == ["1. A\nhttps://a.test/"] * 3
    assert [request.query for request in site.requests] == [
        "q=a%26b&format=json",
        "q=c&format=json",
    ]


async def test_duckduckgo_gives_results_without_ads_and_its_challenge_is_an_error(user, site):
    user.env |= {"TROUPE_SEARXNG_URL": "", "TROUPE_DUCKDUCKGO_URL": f"{site.url}/html/"}
    pages = iter([(202, HTML, b"<p>Robot?"), (200, HTML, b"<p>"), (200, HTML, DUCKDUCKGO.encode())])
    site.pages["/html/"] = lambda exchange: exchange.send_whole(*next(pages))
    refused, empty, found = await run(user, *[Call("web_search", {"query": "sea otter"})] * 3)
    assert "searxng-url" in refused and "No results" in empty
    assert found == "1. Café A\nhttps://a.test/?x=1\nAbout otters"
    assert site.requests[0].body == b"q=sea+otter"


async def test_wolfram_needs_an_id_that_never_reaches_the_log(user, site):
    call = Call("wolfram_alpha", {"query": "2+2"})
    assert "no tool named" in (await run(user, call))[0]
    user.env |= {"WOLFRAM_APP_ID": "AB-123", "TROUPE_WOLFRAM_URL": site.url}
    pages = iter([(501, {}, b"Try: 2, AB-123"), (403, {}, b""), (200, {}, b"Result:\n4")])
    site.pages["/"] = lambda exchange: exchange.send_whole(*next(pages))
    unclear, refused, *answers = await run(user, *[call] * 4)
    assert "Try: 2" in unclear and "WOLFRAM_APP_ID" in refused and answers == ["Result:\n4"] * 2
    assert site.requests[0].query == "input=2%2B2"
    assert site.requests[0].headers["authorization"] == "Bearer AB-123"
    assert b"AB-123" not in user.session.log.read_bytes() + user.server.requests[-1].body


async def test_a_question_shows_the_request_without_its_credentials(user, site):
    site.pages["/"] = 422, {"set-cookie": "id=sesame"}, b"no name"
    headers = {"Authorization": "Bearer sesame", "X-Page": 2}
    arguments = {"method": "post", "url": f"{site.url}/?token=sesame", "headers": headers}
    (result,) = await run(user, Call("http_request", arguments | {"body": {"a": 1}}), answers="y")
    assert user.events(QuestionAsked)[0].detail == (
        f"POST {site.url}/?token=***\nauthorization: ***\nx-page: 2\n"
        'content-type: application/json\n\n{"a":1}'
    )
    (request,) = site.requests
    assert (request.json, request.headers["authorization"]) == ({"a": 1}, "Bearer sesame")
    assert result.startswith("HTTP 422") and result.endswith("\n\nno name")
    assert "sesame" not in repr(user.events((CallInspected, ToolStarted, ToolReturned)))
    assert outcomes(user) == ["error"]


async def test_a_private_address_asks_every_time_and_after_a_redirect(user, site):
    site.pages = {"/a": moved("/b"), "/b": TEXT}
    decimal = f"http://2130706433:{site.port}/a"
    await run(user, get(f"{site.url}/a"), get(decimal), get(decimal), answers="yyynn")
    assert outcomes(user) == ["ok", "denied", "denied"]
    assert [request.path for request in site.requests] == ["/a", "/b", "/a"]
    for question in user.events(QuestionAsked):
        assert "private" in question.title and [each.key for each in question.choices] == ["y", "n"]


async def test_a_name_is_looked_up_once_approved_and_its_judged_address_is_used(user, site):
    names = Names()
    site.pages["/"] = TEXT
    await run(user, *[get(f"http://home.test:{site.port}")] * 3, answers="nany")
    assert outcomes(user) == ["denied", "denied", "ok"]
    assert names.asked.count("home.test") == 2
    assert [request.headers["host"] for request in site.requests] == [f"home.test:{site.port}"]


async def test_through_a_proxy_a_redirect_is_judged_if_it_changes_host(user, site, monkeypatch):
    Names()
    monkeypatch.setenv("http_proxy", site.url)
    monkeypatch.setenv("no_proxy", "none.test")
    site.pages = {
        "http://a.test/": moved("/on"),
        "http://a.test/on": moved("http://b.test/"),
        "http://b.test/": moved(site.url),
    }
    await run(user, get("http://pat:sesame@a.test/"), answers="yyn")
    assert [question.title for question in user.events(QuestionAsked)] == [
        "Allow http_request: http://a.test/?",
        "Allow http_request: http://b.test/?",
        f"Allow http_request: {site.url} (a private address)?",
    ]
    assert ["authorization" in request.headers for request in site.requests] == [True, True, False]


async def test_each_failure_names_its_cause(user, site):
    Names()
    packed = gzip.compress(bytes(50_000_001), 1)
    site.pages = {
        "/large": (200, {"content-length": 50_000_001}, b""),
        "/packed": (200, {"content-encoding": "gzip"}, packed),
        "/loop": moved("/loop"),
        "/ftp": moved("ftp://home.test/"),
        "/cut": (200, {"content-length": 9, "connection": "close"}, b"abc"),
    }
    results = await run(user, *(get(site.url + path) for path in site.pages))
    causes = "50 MB", "50 MB", "more than 5 times", "not a valid", "dropped"
    assert all(cause in result for cause, result in zip(causes, results, strict=True)), results


async def test_a_download_reports_its_progress_and_can_be_cancelled(user, server, site):
    user.env["TROUPE_PERMISSION"] = "full-access"
    site.pages["/"] = site.trickle
    server.script(Say(calls=[scrape(site.url)]))
    async with user.live() as live:
        live.submit("go")
        assert (await live.until(ToolActive)).last_line.startswith(f"{site.url} · 2")
        live.post(CancelRequested())
        await live.idle()
    assert outcomes(user) == ["interrupted"]


def test_scraping_in_a_real_process_leaves_no_library_s_warning_on_the_screen(user, server, site):
    site.pages["/"] = 200, HTML, ARTICLE.encode()
    server.script(Say(calls=[scrape(site.url)]))
    done = user.run("--permission", "full-access", "-p", "go")
    assert outcomes(user) == ["ok"] and "Warning" not in done.err

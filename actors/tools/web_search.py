"""Searches the web through DuckDuckGo, a page of the user's in its form, or SearXNG's JSON."""

import os
from urllib.parse import parse_qs, urlencode

import msgspec
import trio
from msgspec.structs import replace

from actors.tools import network
from actors.tools.base import Output, Tool, ToolContext, ToolError
from actors.tools.cache import Cache
from actors.tools.network import QueryArguments
from actors.world.http.client import CONNECT_TIMEOUT_S
from actors.world.http.connections import WebError, proxy_for
from actors.world.http.messages import Request, Response
from events.settings import Settings
from events.tools import Plan
from events.units import counted

_RESULTS_LIMIT = 10
_SNIPPET_CHARACTERS = 500
_FORM = {"content-type": "application/x-www-form-urlencoded"}
_DUCKDUCKGO_URL = Settings().duckduckgo_url
_BLOCKED = "it limits automated searches. Try later, or ask the user to set `searxng-url`."


class _Hit(msgspec.Struct, frozen=True):
    url: str | None = None
    title: str | None = None
    content: str | None = None


class _SearxngAnswer(msgspec.Struct, frozen=True):
    results: list[_Hit]


class WebSearch(Tool[QueryArguments]):
    name = "web_search"
    read_only = True
    arguments = QueryArguments

    async def inspect(self, arguments: QueryArguments, context: ToolContext) -> Plan:
        request = await _request(arguments.query, context.settings)
        plan = network.plan_query(arguments.query, request, context)
        return msgspec.structs.replace(plan, detail=f"The query goes to {request.host}.")

    async def run(self, arguments: QueryArguments, plan: Plan, context: ToolContext) -> Output:
        settings = context.settings
        request = await _request(arguments.query, settings)

        async def find() -> list[_Hit]:
            if not settings.searxng_url and settings.duckduckgo_url == _DUCKDUCKGO_URL:
                return await trio.to_thread.run_sync(
                    _library_hits, arguments.query, request, abandon_on_cancel=True
                )
            parse = _searxng_hits if settings.searxng_url else _duckduckgo_hits
            response = await network.send(request, plan, context, is_endpoint=True)
            return await trio.to_thread.run_sync(parse, response, abandon_on_cancel=True)

        async def search() -> Output | None:
            found = await find()
            hits = [hit for hit in found if hit.url][:_RESULTS_LIMIT]
            text = "\n\n".join(_entry(number, hit) for number, hit in enumerate(hits, 1))
            return Output(text, summary=counted(len(hits), "result")) if hits else None

        key = self.name, request.url, request.body
        output = await context.resources.of(Cache).get(key, search)
        return output or Output("No results. Try other words.")


async def _request(query: str, settings: Settings) -> Request:
    if not settings.searxng_url:
        service = await network.endpoint("duckduckgo-url", settings.duckduckgo_url, _FORM)
        return replace(service, method="POST", body=urlencode({"q": query}).encode())
    service = await network.endpoint("searxng-url", settings.searxng_url)
    path = service.url.path.rstrip("/").removesuffix("/search") + "/search"
    url = service.url.copy_with(path=path).copy_merge_params({"q": query, "format": "json"})
    return replace(service, url=url)


def _library_hits(query: str, service: Request) -> list[_Hit]:
    """DuckDuckGo turns plain HTTP clients away, and ddgs connects as a browser does.

    Its one engine is used, since its front door falls back on other companies' search engines.
    For the same reason no redirect is followed: the query goes only to the host that was allowed.
    """
    from ddgs.engines.duckduckgo import Duckduckgo
    from ddgs.exceptions import DDGSException, TimeoutException

    try:
        proxy, certificates = proxy_for(service.origin), os.environ.get("SSL_CERT_FILE")
        engine = Duckduckgo(proxy, CONNECT_TIMEOUT_S, verify=certificates or True)
        engine.search_url = str(service.url)
        engine.http_client.client.follow_redirects = False
        found = engine.search(query, region="wt-wt")
    except WebError as error:
        raise ToolError(f"The request failed: {error}.") from error
    except DDGSException as error:  # Its own words can quote the proxy's password.
        problem = "did not answer" if isinstance(error, TimeoutException) else "was not reached"
        way = " through the proxy" if proxy else ""
        raise ToolError(f"The request failed: {service.origin} {problem}{way}.") from None
    if found is None:
        raise ToolError(f"DuckDuckGo refused the search; {_BLOCKED}")
    return [_Hit(_destination(each.href), each.title, each.body) for each in found]


def _searxng_hits(response: Response) -> list[_Hit]:
    if response.status == 403:
        raise ToolError("SearXNG answered 403. Its owner must add `json` to `search.formats`.")
    if not response.is_success:
        raise ToolError(f"SearXNG answered {response.status_line}.")
    try:
        return msgspec.json.decode(response.body, type=_SearxngAnswer).results
    except (msgspec.DecodeError, UnicodeError) as error:
        message = "The answer is not SearXNG's. The user must check `searxng-url`."
        raise ToolError(message) from error


def _duckduckgo_hits(response: Response) -> list[_Hit]:
    from lxml import html

    if response.status != 200:  # Its challenge to a suspected robot is a 202.
        status = response.status_line
        raise ToolError(f"DuckDuckGo answered {status} and gave no results; {_BLOCKED}")
    if not response.body.strip():
        return []
    page = html.document_fromstring(response.body, html.HTMLParser(encoding="utf-8"))
    return [
        _Hit(
            _destination(link.get("href", "")),
            link.text_content(),
            " ".join(each.text_content() for each in result.find_class("result__snippet")),
        )
        for result in page.find_class("result")
        if "result--ad" not in result.classes
        for link in result.find_class("result__a")[:1]
    ]


def _destination(link: str) -> str:
    """A link may go through DuckDuckGo's own redirect."""
    base, _, query = link.partition("?")
    return parse_qs(query).get("uddg", [link])[0] if base.endswith("/l/") else link


def _entry(number: int, hit: _Hit) -> str:
    title, snippet = (" ".join((text or "").split()) for text in (hit.title, hit.content))
    return f"{number}. {title}\n{hit.url}\n{snippet[:_SNIPPET_CHARACTERS]}".rstrip()

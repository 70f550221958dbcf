"""Searches the web through DuckDuckGo's HTML page, or SearXNG's JSON."""

from dataclasses import replace
from urllib.parse import parse_qs, urlencode

import msgspec
import trio

from actors.tools import network
from actors.tools.base import Output, Tool, ToolContext, ToolError
from actors.tools.cache import Cache
from actors.tools.network import QueryArguments
from actors.world.http.messages import Request, Response
from events.settings import Settings
from events.tools import Plan
from events.units import counted

_RESULTS_LIMIT = 10
_SNIPPET_CHARACTERS = 500
_FORM = {"content-type": "application/x-www-form-urlencoded"}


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
        return network.plan_query(arguments.query, request, context)

    async def run(self, arguments: QueryArguments, plan: Plan, context: ToolContext) -> Output:
        request = await _request(arguments.query, context.settings)
        parse = _searxng_hits if context.settings.searxng_url else _duckduckgo_hits

        async def search() -> Output | None:
            response = await network.send(request, plan, context, is_endpoint=True)
            found = await trio.to_thread.run_sync(parse, response, abandon_on_cancel=True)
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
        raise ToolError(
            f"DuckDuckGo answered {response.status_line} and gave no results; it limits automated"
            " searches. Try later, or ask the user to set `searxng-url`."
        )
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

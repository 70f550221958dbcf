"""Reads a page's main text as markdown."""

import warnings

import trio
from msgspec.structs import replace

from actors.tools import network
from actors.tools.base import Arguments, Output, Tool, ToolContext, ToolError
from actors.tools.cache import Cache
from actors.world.http.messages import Response
from events.tools import Plan
from events.units import format_bytes
from store.textfile import NotText

_HTML_LIMIT_BYTES = 5_000_000
"""Extraction cannot be interrupted, so what a cancelled call leaves running must be short."""
_HTML_TYPES = ("text/html", "application/xhtml+xml")
_HTML_STARTS = (b"<!doctype html", b"<html")
_NO_TEXT = "The page has no text. It may need JavaScript; http_request shows its source."


class ScrapeArguments(Arguments, frozen=True):
    url: str


class WebScraper(Tool[ScrapeArguments]):
    name = "web_scraper"
    read_only = True
    arguments = ScrapeArguments

    async def inspect(self, arguments: ScrapeArguments, context: ToolContext) -> Plan:
        return network.plan_request(await network.request_for(arguments.url), context)

    async def run(self, arguments: ScrapeArguments, plan: Plan, context: ToolContext) -> Output:
        async def scrape() -> Output | None:
            page = await network.send(await network.request_for(arguments.url), plan, context)
            if not page.is_success:
                raise ToolError(f"{page.request.shown} answered {page.status_line}.")
            text = await trio.to_thread.run_sync(_main_text, page, abandon_on_cancel=True)
            return Output(text, summary=format_bytes(len(text.encode()))) if text else None

        key = self.name, arguments.url.partition("#")[0]
        output = await context.resources.of(Cache).get(key, scrape)
        return output or Output(_NO_TEXT)


def _main_text(page: Response) -> str:
    starts_as_html = page.body[:256].lstrip().lower().startswith(_HTML_STARTS)
    try:
        if page.media_type in _HTML_TYPES or (starts_as_html and not page.media_type):
            return _extract(page)
        if page.media_type != "application/pdf":  # It can pass for text.
            return page.text().strip()
    except NotText:
        pass
    raise ToolError(
        f"{page.request.shown} is {page.media_type or 'binary'}, not a page of text."
        " bash_exec can download it."
    )


def _extract(page: Response) -> str:
    # Its downloader, which is not used, would write a warning over the screen when imported.
    warnings.filterwarnings("ignore", message="SOCKS support in urllib3")
    import trafilatura

    start = replace(page, body=page.body[:_HTML_LIMIT_BYTES])
    text = trafilatura.extract(
        start.text(),
        url=page.request.shown,
        output_format="markdown",
        include_links=True,
    )
    if text and len(page.body) > _HTML_LIMIT_BYTES:
        text += f"\n\n[Only the page's first {format_bytes(_HTML_LIMIT_BYTES)} were read.]"
    return (text or "").strip()

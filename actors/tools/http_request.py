"""Sends one HTTP request, and gives back the answer as it came."""

from typing import Annotated, Any

import msgspec
import trio

from actors.tools import network
from actors.tools.base import Arguments, Output, Tool, ToolContext, refuse_new_masks
from actors.world.http.addresses import shown_headers
from actors.world.http.messages import Request, Response
from events.tools import Plan
from events.units import format_bytes
from store.textfile import NotText


class RequestArguments(Arguments, frozen=True, kw_only=True):
    method: Annotated[str, msgspec.Meta(pattern=r"^[A-Za-z]+\Z")] = "GET"
    url: str
    headers: dict[str, str | int] = msgspec.field(default_factory=dict)
    body: str | dict[str, Any] | list[Any] = ""
    """Offered as a string, but models often give JSON itself."""


class HttpRequest(Tool[RequestArguments]):
    name = "http_request"
    arguments = RequestArguments

    async def inspect(self, arguments: RequestArguments, context: ToolContext) -> Plan:
        refuse_new_masks("", msgspec.json.encode(arguments).decode())
        return network.plan_request(await _request(arguments), context)

    async def run(self, arguments: RequestArguments, plan: Plan, context: ToolContext) -> Output:
        request = await _request(arguments)
        response = await network.send(request, plan, context)
        lines = [f"HTTP {response.status_line}", *shown_headers(response.headers.multi_items())]
        if response.request is not request:
            lines.insert(0, f"[Redirected to {response.request.shown}]")
        if response.body:
            lines += "", await trio.to_thread.run_sync(_body, response, abandon_on_cancel=True)
        summary = f"{response.status_line}, {format_bytes(len(response.body))}"
        return Output("\n".join(lines), failed=response.status >= 400, summary=summary)


async def _request(arguments: RequestArguments) -> Request:
    headers = {name.lower(): str(value) for name, value in arguments.headers.items()}
    given = arguments.body
    body = given.encode() if isinstance(given, str) else msgspec.json.encode(given)
    if _is_json(body):
        headers.setdefault("content-type", "application/json")
    return await network.request_for(arguments.url, arguments.method.upper(), headers, body)


def _is_json(body: bytes) -> bool:
    try:
        return isinstance(msgspec.json.decode(body), dict | list)
    except (msgspec.DecodeError, RecursionError):
        return False


def _body(response: Response) -> str:
    try:
        return response.text()
    except NotText:
        return f"[{format_bytes(len(response.body))} that are not text. bash_exec can save them.]"

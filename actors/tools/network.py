"""What the web tools share: the plan of a request, and sending it under the user's permissions."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Annotated

import msgspec

from actors.tools.base import Arguments, ToolContext, ToolError
from actors.world.http.addresses import is_private, shown_headers
from actors.world.http.client import fetch
from actors.world.http.connections import WebError
from actors.world.http.messages import Request, Response, prepare
from events.tools import Plan
from events.units import format_bytes


class QueryArguments(Arguments, frozen=True):
    query: Annotated[str, msgspec.Meta(pattern=r"\S", max_length=2000)]


async def request_for(
    url: str, method: str = "GET", headers: Mapping[str, str] | None = None, body: bytes = b""
) -> Request:
    with _as_tool_error("Nothing was sent"):
        return await prepare(url, method, headers, body)


async def endpoint(setting: str, url: str, headers: Mapping[str, str] | None = None) -> Request:
    with _as_tool_error(f"The user must correct the `{setting}` setting"):
        return await prepare(url, headers=headers)


def plan_request(request: Request, context: ToolContext, *, private: bool = False) -> Plan:
    """Looks no name up: that alone would tell the name's owner whatever the name spells."""
    lines = [f"{request.method} {request.shown}", *shown_headers(request.headers.items())]
    if request.body:
        lines += "", request.body.decode(errors="replace")
    is_bare_get = request.method == "GET" and len(lines) == 1
    return Plan(
        "outside",
        context.secrets.mask(request.shown),
        inside=False,
        harmless=request.method in ("GET", "HEAD"),
        detail="" if is_bare_get else context.secrets.mask("\n".join(lines)),
        host=request.host,
        private=private or is_private(request.host),
    )


def plan_query(query: str, service: Request, context: ToolContext) -> Plan:
    """The user chose the service, so it never counts as private."""
    subject = context.secrets.mask(query)
    return Plan("outside", subject, inside=False, harmless=True, host=service.host)


async def send(
    request: Request, plan: Plan, context: ToolContext, *, is_endpoint: bool = False
) -> Response:
    """Asks about each step that `plan` did not cover: another host, or a private address."""
    approved_hosts = {plan.host}

    async def admit(step: Request, private: bool) -> None:
        if is_endpoint and step.origin == request.origin:
            return
        was_asked_about = step is request and plan.private
        if step.host not in approved_hosts or (private and not was_asked_about):
            await context.approve(plan_request(step, context, private=private))
            approved_hosts.add(step.host)

    def progress(size_bytes: int) -> None:
        context.progress(f"{plan.subject} · {format_bytes(size_bytes)}")

    with _as_tool_error("The request failed"):
        return await fetch(request, admit, progress)


@contextmanager
def _as_tool_error(lead: str) -> Iterator[None]:
    try:
        yield
    except WebError as error:
        raise ToolError(f"{lead}: {error}.") from error

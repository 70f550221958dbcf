"""Asks Wolfram|Alpha through its LLM API, which answers in plain text."""

from collections.abc import Mapping

from msgspec.structs import replace

from actors.tools import network
from actors.tools.base import Output, Tool, ToolContext, ToolError
from actors.tools.cache import Cache
from actors.tools.network import QueryArguments
from actors.world.http.messages import Request, Response
from events.tools import Plan
from events.units import counted
from store.config.secrets import HIDDEN

_ID_VARIABLE = "WOLFRAM_APP_ID"
_NOT_UNDERSTOOD = 501


class WolframAlpha(Tool[QueryArguments]):
    name = "wolfram_alpha"
    read_only = True
    arguments = QueryArguments
    needed_variable = _ID_VARIABLE

    async def inspect(self, arguments: QueryArguments, context: ToolContext) -> Plan:
        request = await _request(arguments.query, context)
        return network.plan_query(arguments.query, request, context)

    async def run(self, arguments: QueryArguments, plan: Plan, context: ToolContext) -> Output:
        request = await _request(arguments.query, context)

        async def ask() -> Output | None:
            response = await network.send(request, plan, context, is_endpoint=True)
            return _output_of(response, _app_id(context.environment))

        output = await context.resources.of(Cache).get((self.name, request.url), ask)
        return output or Output("No answer. Rephrase the query.")


def _output_of(response: Response, app_id: str) -> Output | None:
    text = response.body.decode(errors="replace").strip().replace(app_id, HIDDEN)
    if response.status in (401, 403):
        raise ToolError(f"Wolfram|Alpha refused the id. The user must check {_ID_VARIABLE}.")
    if response.status == _NOT_UNDERSTOOD:  # The body suggests other queries.
        raise ToolError(f"Wolfram|Alpha did not understand. Rephrase the query.\n{text}")
    if not response.is_success:
        raise ToolError(f"Wolfram|Alpha answered {response.status_line}.")
    return Output(text, summary=counted(text.count("\n") + 1, "line")) if text else None


def _app_id(environment: Mapping[str, str]) -> str:
    return environment.get(_ID_VARIABLE, "").strip()


async def _request(query: str, context: ToolContext) -> Request:
    # In a header, the id is in no URL that could be shown, and follows no redirect elsewhere.
    headers = {"authorization": f"Bearer {_app_id(context.environment)}"}
    service = await network.endpoint("wolfram-url", context.settings.wolfram_url, headers)
    return replace(service, url=service.url.copy_merge_params({"input": query}))

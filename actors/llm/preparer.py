"""What goes into a request. When one is sent, and how often, is for the actor to decide."""

from collections import defaultdict

from msgspec.structs import replace

from actors.base import Component
from actors.llm.pieces import RequestBuilder
from actors.llm.wire import wire_for
from actors.llm.wire.base import Parameters
from actors.llm.wire.options import MANY_TOOLS, TOOL_LIMIT, refusal_name
from events.content import native_of
from events.model import (
    Model,
)
from events.requests import (
    WARM_UP,
    Failure,
    ModelAsked,
    Piece,
    RequestPrepared,
)
from events.runtime.routing import Decisions, applies
from events.session import (
    NoticeRaised,
)
from events.settings import Thinking
from harness.prompt import Composed
from store.pieces import Layout
from store.views.excerpt import merge_neighbours


class Preparer(Component):
    def __init__(self) -> None:
        self._signed_from: dict[str, int] = {}
        """For each purpose, the first request whose signed reasoning still holds."""
        self._tool_limit_told: object = None
        self._builder_cache: defaultdict[str, RequestBuilder] = defaultdict(RequestBuilder)

    @applies
    def _track_request(self, prepared: RequestPrepared) -> None:
        if prepared.purpose == "turn":
            self._tool_limit_told = self._tool_limit(prepared.model)
        self._signed_from[prepared.purpose] = prepared.signed_from

    def prepare(self, asked: ModelAsked, model: Model, attempt: int) -> RequestPrepared:
        wire = wire_for(model.protocol)
        system, tools, messages, left_out = self._compose(asked, model)
        model, thinking = self._status.with_refusals(model), self._thinking(asked)
        only_reads, schema = asked.purpose == WARM_UP, self._answer_schema(asked)
        parameters = Parameters(model, system, tools, thinking, asked.may_call, only_reads, schema)
        requests, builder = self.views.requests, self._builder_cache[asked.purpose]

        def lay_out(signed_from: int) -> Layout:
            pieces = builder.build(parameters, messages, signed_from)
            return requests.pieces.lay_out(pieces, asked.purpose, self.views.agent)

        layout = lay_out(signed_from := self._signed_from.get(asked.purpose, 0))
        if (wire.binds_prefix or model.binds_prefix) and not requests.pieces.extends(layout):
            signed_from = requests.last_number + 1
            if any(native_of(part) for message in messages for part in message.parts):
                layout = lay_out(signed_from)
        return RequestPrepared(
            requests.last_number + 1,
            asked.ask,
            asked.turn,
            asked.purpose,
            replace(model, prices=model.prices.at(self.now)) if model.prices else model,
            wire.url(model),
            attempt,
            *layout,
            left_out,
            signed_from,
        )

    def _thinking(self, asked: ModelAsked) -> Thinking:
        return self._settings.thinking if asked.purpose == "turn" else "auto"

    def _answer_schema(self, asked: ModelAsked) -> str:
        is_for_script = asked.purpose == "turn" and not self.views.agent
        return self.views.session.opened.terms.answer_schema if is_for_script else ""

    def _compose(self, asked: ModelAsked, model: Model) -> Composed:
        if not asked.messages:
            return self.views.prompt.compose(model)
        if not asked.after_conversation:
            return Composed(asked.system, asked.tools, list(asked.messages))
        turn = self.views.prompt.compose(model)
        messages = merge_neighbours([*turn.messages, *asked.messages])
        return Composed(turn.system + asked.system, asked.tools, messages, turn.left_out)

    def callable_tools(self, asked: ModelAsked, model: Model) -> set[str]:
        if asked.purpose != "turn" or not asked.may_call:
            return set()
        return {tool.name for tool in self.views.prompt.fixed(model).tools}

    def refused_option(self, asked: ModelAsked, model: Model, failure: Failure) -> str:
        """The first that the error points at and that the request really held, if any."""
        if not failure.suspects:
            return ""
        system, tools, messages, _ = self._compose(asked, model)
        thinking, schema = self._thinking(asked), self._answer_schema(asked)

        def build(*refused: str) -> list[Piece]:
            changed = replace(model, refused=(*model.refused, *refused))
            parameters = Parameters(
                changed, system, tools, thinking, asked.may_call, answer_schema=schema
            )
            return RequestBuilder().build(parameters, messages)

        sent = build()
        names = (refusal_name(suspect, thinking, schema) for suspect in failure.suspects)
        return next((name for name in names if build(name) != sent), "")

    def _tool_limit(self, model: Model) -> object:
        """All that decides which tools are left out."""
        return MANY_TOOLS in model.refused and (model.route, self.views.tools.listed)

    def warn_of_tool_limit(self, model: Model) -> Decisions:
        if (limit := self._tool_limit(model)) and limit != self._tool_limit_told:
            tools = self.views.prompt.fixed(model).tools
            if len(tools) > TOOL_LIMIT:
                yield NoticeRaised(
                    f"{model.label} takes {TOOL_LIMIT} of the {len(tools)} tools, so those from"
                    f" {tools[TOOL_LIMIT].name} on are left out. Turn off an MCP server to choose.",
                    "warning",
                )

"""The one door to the model. An ask becomes one request, or more if it must be retried."""

from collections import defaultdict
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from msgspec.structs import replace

from actors.base import Actor, Host
from actors.llm.pieces import RequestBuilder
from actors.llm.wire import wire_for
from actors.llm.wire.base import Parameters
from actors.llm.wire.options import MANY_TOOLS, TOOL_LIMIT, refusal_name
from actors.world.tasks import Tasks, import_aside, open_tasks
from events.base import Event, Transient
from events.content import Message, native_of
from events.mcp import ListingAwaited, ListingClosed
from events.model import (
    Model,
    ModelListWanted,
    ModelSelected,
    ModelUnavailable,
    ModelWanted,
    OptionRefused,
    SearchOutcome,
    SideModelFound,
    SideModelWanted,
)
from events.questions import QuestionAnswered
from events.requests import (
    WARM_UP,
    AskFailed,
    AskResumed,
    AskWithdrawn,
    Failure,
    ModelAsked,
    Piece,
    ReplyCompleted,
    RequestFailed,
    RequestPrepared,
    RetryScheduled,
)
from events.runtime.bus import Port
from events.runtime.routing import Decisions, applies, decides
from events.session import (
    ActorFailed,
    ExitRequested,
    NoticeRaised,
    SessionOpened,
    TimerCancelled,
    TimerFired,
    TimerSet,
)
from events.settings import Thinking
from events.turns import CancelRequested, TurnStopping
from harness.prompt import Composed
from store.pieces import Layout
from store.views.excerpt import merge_neighbours

if TYPE_CHECKING:
    from actors.llm.finder import Finder

_DOUBLINGS_LIMIT = 8


@dataclass
class _Ask:
    asked: ModelAsked
    attempts: int = 0
    retries: int = 0
    in_flight: RequestPrepared | None = None
    latest: RequestPrepared | None = None
    backing_off: bool = False

    def is_for_another(self, model: Model) -> bool:
        return self.asked.model not in ("", model.label)


class Llm(Actor):
    name = "llm"
    serves = "each agent"

    def __init__(self) -> None:
        self._asks: dict[str, _Ask] = {}
        self._signed_from: dict[str, int] = {}
        self._has_lost_model = False
        """Whether the embedded model's server may have died, so that a retry must start another."""
        self._tool_limit_told: object = None
        self._builder_cache: defaultdict[str, RequestBuilder] = defaultdict(RequestBuilder)

    @property
    def _model(self) -> Model | None:
        return None if self._has_lost_model else self._status.model

    @applies
    def _track_model(self, event: RequestFailed | ModelSelected) -> None:
        model = self._model
        if isinstance(event, ModelSelected):
            self._has_lost_model = False
        elif model and model.provider == "local" and (ask := self._asks.get(event.ask)):
            is_unreachable = event.failure.kind == "transient" and not event.failure.status
            self._has_lost_model = is_unreachable and not ask.is_for_another(model)

    @applies
    def _close_ask(self, event: ReplyCompleted | AskFailed | AskWithdrawn) -> None:
        self._asks.pop(event.ask, None)

    @applies
    def _track_ask(
        self, event: ModelAsked | RequestPrepared | RequestFailed | RetryScheduled | TimerFired
    ) -> None:
        match event:
            case ModelAsked():
                self._asks[event.ask] = _Ask(event)
            case RequestPrepared():
                ask = self._asks[event.ask]
                ask.attempts, ask.in_flight, ask.latest = event.attempt, event, event
                if event.purpose == "turn":
                    self._tool_limit_told = self._tool_limit(event.model)
                self._signed_from[event.purpose] = event.signed_from
            case RequestFailed() if event.ask in self._asks:
                self._asks[event.ask].in_flight = None
            case RetryScheduled():
                ask = self._asks[event.ask]
                ask.retries, ask.backing_off = event.retry, True
            case TimerFired() if event.timer in self._asks:
                # Its retry may yet have to wait for a model or a listing, as a parked ask does.
                self._asks[event.timer].backing_off = False

    @decides
    def _attempt_if_parked(self, event: ModelAsked | AskResumed | TimerFired) -> Decisions:
        name = event.timer if isinstance(event, TimerFired) else event.ask
        if name in self._parked():
            yield from self._attempt(self._asks[name])

    @decides
    def _warm_up(self, selected: ModelSelected) -> Decisions:
        """An embedded model reads slowly, so it reads the prompt's fixed part as the user types."""
        is_idle = self.views.session.attended and not (self._asks or self.views.agent)
        if is_idle and selected.model.provider == "local" and WARM_UP in self._harness.entries:
            system, tools, examples, _ = self.views.prompt.fixed(selected.model)
            messages = (*examples, Message("user", (self._harness.part(WARM_UP),)))
            ask = f"{WARM_UP}-{self.seq}"
            yield ModelAsked(ask, 0, WARM_UP, system, messages, tools=tools, may_retry=False)

    @decides
    def _resume_parked(self, event: SearchOutcome | SideModelFound | ListingClosed) -> Decisions:
        for name in self._parked():
            match event:
                case SideModelFound(model=None):
                    if self._asks[name].asked.model == event.name:
                        yield AskFailed(name, Failure("rejected", event.problem))
                case ModelUnavailable() if not self._model:
                    yield AskFailed(name, Failure("rejected", event.reason))
                case _:  # A failed switch also resumes them, since the old model stays.
                    yield AskResumed(name)

    @decides
    def _withdraw(
        self, event: TurnStopping | CancelRequested | ExitRequested | ActorFailed | SessionOpened
    ) -> Decisions:
        for name, ask in self._asks.items():
            yield AskWithdrawn(name)
            if ask.backing_off:
                yield TimerCancelled(name)
        if isinstance(event, SessionOpened) and not self.views.agent:
            yield self._wanted()

    def _parked(self) -> list[str]:
        """The asks that wait for a model or for the tools of MCP servers."""
        return [name for name, ask in self._asks.items() if not (ask.in_flight or ask.backing_off)]

    def _wanted(self) -> ModelWanted:
        return ModelWanted(self._settings.model, self._settings.base_url)

    def _attempt(self, ask: _Ask) -> Decisions:
        asked, model = ask.asked, self._model
        if self._status.finding or self.views.session.is_at_limit:
            return
        if model is None:
            yield self._wanted()
            return
        offers_server_tools = not asked.messages and model.tools and not model.small
        if ask.is_for_another(model):
            yield from self._attempt_on_side_model(ask, model)
        elif offers_server_tools and self.views.tools.is_listing:
            yield ListingAwaited(asked.ask)
        else:
            if offers_server_tools:
                yield from self._warn_of_tool_limit(self._status.with_refusals(model))
            yield self._prepare(ask, model)

    def _tool_limit(self, model: Model) -> object:
        """All that decides which tools are left out."""
        return MANY_TOOLS in model.refused and (model.route, self.views.tools.listed)

    def _warn_of_tool_limit(self, model: Model) -> Decisions:
        if (limit := self._tool_limit(model)) and limit != self._tool_limit_told:
            tools = self.views.prompt.fixed(model).tools
            if len(tools) > TOOL_LIMIT:
                yield NoticeRaised(
                    f"{model.label} takes {TOOL_LIMIT} of the {len(tools)} tools, so those from"
                    f" {tools[TOOL_LIMIT].name} on are left out. Turn off an MCP server to choose.",
                    "warning",
                )

    def _attempt_on_side_model(self, ask: _Ask, own: Model) -> Decisions:
        name = ask.asked.model
        if side_model := self._status.side_models.get(name):
            yield self._prepare(ask, side_model)
        elif name not in self._status.side_models:
            is_same_provider = name.partition("/")[0] == own.provider
            yield SideModelWanted(name, self._settings.base_url if is_same_provider else "")

    def _prepare(self, ask: _Ask, model: Model) -> RequestPrepared:
        asked, wire = ask.asked, wire_for(model.protocol)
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
            ask.attempts + 1,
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

    @decides
    def _recover(self, failed: RequestFailed) -> Decisions:
        name, failure, settings = failed.ask, failed.failure, self._settings
        if not (ask := self._asks.get(name)):
            return
        has_own_model = self.views.kind and self.views.kind.model
        if (
            failure.kind == "no-tools"
            and not has_own_model
            and (model := self._model)
            and model.tools
        ):
            yield NoticeRaised(f"{model.label} cannot call tools, so it will only chat.", "warning")
            yield ModelSelected(replace(model, tools=False))
        elif ask.latest and (option := self._refused_option(ask.asked, ask.latest.model, failure)):
            refuser = ask.latest.model
            yield NoticeRaised(f"{refuser.label} does not take {option}, so it is asked without.")
            yield OptionRefused(refuser.route, option)
            yield AskResumed(name)
        elif failure.kind == "transient" and ask.asked.may_retry and ask.retries < settings.retries:
            backoff_s = settings.retry_delay_s * 2 ** min(ask.retries, _DOUBLINGS_LIMIT)
            delay_s = float(max(backoff_s, failure.retry_after_s))
            yield RetryScheduled(name, ask.retries + 1, settings.retries, delay_s, failure.message)
            yield TimerSet(name, delay_s)
        else:
            yield AskFailed(name, failure)

    def _callable_tools(self, request: RequestPrepared) -> set[str]:
        if request.purpose != "turn" or not self._asks[request.ask].asked.may_call:
            return set()
        return {tool.name for tool in self.views.prompt.fixed(request.model).tools}

    def _refused_option(self, asked: ModelAsked, model: Model, failure: Failure) -> str:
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

    def _is_wanted(self, request: RequestPrepared, agent: int) -> bool:
        ask = self.peers[agent]._asks.get(request.ask) if agent in self.peers else None
        return ask is not None and ask.in_flight == request

    async def run(self, port: Port, host: Host) -> None:
        await import_aside("actors.llm.caller", "actors.llm.finder")
        from actors.llm.access import Access
        from actors.llm.caller import Caller
        from actors.llm.finder import Finder
        from actors.llm.transport import Transport

        async with Transport() as transport, open_tasks() as tasks:
            access = Access(host.keys, transport)
            finder = Finder(port, host, access, tasks)
            blobs, requests = host.session.blobs, self.views.requests
            caller = Caller(blobs, access, requests, host.home.refusal_cache)
            async for event in port:
                match event:
                    case RequestPrepared() if self._is_wanted(event, port.agent):
                        sender, idle_timeout_s = port.of(port.agent), self._settings.idle_timeout_s
                        tools = self.peers[port.agent]._callable_tools(event)
                        limit = self.peers[port.agent]._asks[event.ask].asked.limit_tokens
                        call = partial(caller.call, sender, event, idle_timeout_s, tools, limit)
                        tasks.start(event.ask, call)
                    case AskWithdrawn():
                        tasks.cancel(event.ask)
                    case CancelRequested() if self._status.finding and not port.agent:
                        finder.cancel()
                    case _:
                        self._direct_finder(event, finder, tasks, host)

    def _direct_finder(
        self, event: Event | Transient, finder: "Finder", tasks: Tasks, host: Host
    ) -> None:
        model, base_url = self._model, self._settings.base_url
        match event:
            case ModelWanted():
                finder.start(event, downloads_agreed=self.views.session.opened.downloads_agreed)
            case ModelListWanted():
                tasks.start(event, partial(finder.list_models, event.command, model, base_url))
            case ModelSelected() if host.client.prompts:
                tasks.start("names", partial(finder.offer_names, event.model, base_url))
            case SideModelWanted():
                tasks.start(event, partial(finder.find_side_model, event))
            case QuestionAnswered():
                finder.hear(event)

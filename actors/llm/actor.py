"""The one door to the model. An ask becomes one request, or more if it must be retried."""

from functools import partial
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from actors.base import Actor, Host
from actors.llm.preparer import Preparer
from actors.world.tasks import Tasks, import_aside, open_tasks
from events.base import Event, Transient
from events.content import Message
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
from events.turns import CancelRequested, TurnStopping

if TYPE_CHECKING:
    from actors.llm.finder import ModelFinder

_DOUBLINGS_LIMIT = 8


class _Ask(Struct):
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
        self._preparer = Preparer()
        self._has_lost_model = False
        """Whether the embedded model's server may have died, so that a retry must start another."""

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
                yield from self._preparer.warn_of_tool_limit(self._status.with_refusals(model))
            yield self._preparer.prepare(asked, model, ask.attempts + 1)

    def _attempt_on_side_model(self, ask: _Ask, own: Model) -> Decisions:
        name = ask.asked.model
        if side_model := self._status.side_models.get(name):
            yield self._preparer.prepare(ask.asked, side_model, ask.attempts + 1)
        elif name not in self._status.side_models:
            is_same_provider = name.partition("/")[0] == own.provider
            yield SideModelWanted(name, self._settings.base_url if is_same_provider else "")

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
        elif ask.latest and (
            option := self._preparer.refused_option(ask.asked, ask.latest.model, failure)
        ):
            refuser = ask.latest.model
            yield NoticeRaised(f"{refuser.label} does not take {option}, so it is asked without.")
            yield OptionRefused(refuser.route, option)
            yield AskResumed(name)
        elif failure.has_new_key:
            yield NoticeRaised(failure.message)
            yield AskResumed(name)
        elif failure.kind == "transient" and ask.asked.may_retry and ask.retries < settings.retries:
            backoff_s = settings.retry_delay_s * 2 ** min(ask.retries, _DOUBLINGS_LIMIT)
            delay_s = float(max(backoff_s, failure.retry_after_s))
            yield RetryScheduled(name, ask.retries + 1, settings.retries, delay_s, failure.message)
            yield TimerSet(name, delay_s)
        else:
            yield AskFailed(name, failure)

    def _is_wanted(self, request: RequestPrepared, agent: int) -> bool:
        ask = self.peers[agent]._asks.get(request.ask) if agent in self.peers else None
        return ask is not None and ask.in_flight == request

    async def run(self, port: Port, host: Host) -> None:
        await import_aside("actors.llm.caller", "actors.llm.finder")
        from actors.llm.access import ModelAccess
        from actors.llm.caller import Caller
        from actors.llm.finder import ModelFinder
        from actors.llm.transport import Transport

        async with Transport() as transport, open_tasks() as tasks:
            access = ModelAccess(host.keys, transport)
            finder = ModelFinder(port, host, access, tasks)
            blobs, requests = host.session.blobs, self.views.requests
            caller = Caller(blobs, access, requests, host.home.refusal_cache)
            async for event in port:
                match event:
                    case RequestPrepared() if self._is_wanted(event, port.agent):
                        sender, idle_timeout_s = port.of(port.agent), self._settings.idle_timeout_s
                        peer = self.peers[port.agent]
                        asked = peer._asks[event.ask].asked
                        tools = peer._preparer.callable_tools(asked, event.model)
                        limit = asked.limit_tokens
                        call = partial(caller.call, sender, event, idle_timeout_s, tools, limit)
                        tasks.start(event.ask, call)
                    case AskWithdrawn():
                        tasks.cancel(event.ask)
                    case CancelRequested() if self._status.finding and not port.agent:
                        finder.cancel()
                    case _:
                        self._direct_finder(event, finder, tasks, host)

    def _direct_finder(
        self, event: Event | Transient, finder: "ModelFinder", tasks: Tasks, host: Host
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

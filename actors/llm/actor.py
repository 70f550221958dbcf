"""The one door to the model. An ask becomes one request, or more if it must be retried."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from msgspec.structs import replace

from actors.base import Actor, Host
from actors.llm.caller import Caller
from actors.llm.finder import Finder
from actors.llm.pieces import RequestBuilder
from actors.llm.transport import Transport
from actors.llm.wire import wire_for
from actors.llm.wire.base import Parameters
from actors.world.tasks import Tasks, open_tasks
from events.base import Event, Transient
from events.content import native_of
from events.mcp import ListingAwaited, ListingClosed
from events.model import (
    Model,
    ModelListWanted,
    ModelSelected,
    ModelStatus,
    ModelUnavailable,
    ModelWanted,
    SideModelFound,
    SideModelWanted,
)
from events.questions import QuestionAnswered
from events.requests import (
    AskFailed,
    AskResumed,
    AskWithdrawn,
    ChunkReceived,
    Failure,
    ModelAsked,
    ReplyCompleted,
    RequestFailed,
    RequestPrepared,
    RetryScheduled,
)
from events.runtime.bus import Port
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
from harness.prompt import Composed, Prompt
from store.pieces import PieceStore
from store.views.excerpt import merge_neighbours

_DOUBLINGS_LIMIT = 8


@dataclass
class _Ask:
    asked: ModelAsked
    attempts: int = 0
    retries: int = 0
    in_flight: RequestPrepared | None = None
    backing_off: bool = False

    def is_for_another(self, model: Model) -> bool:
        return self.asked.model not in ("", model.label)


class Llm(Actor):
    name = "llm"
    hears_chunks = True

    def __init__(self) -> None:
        self._prompt = Prompt()
        self._pieces = PieceStore()
        self._builder = RequestBuilder()
        self._status = ModelStatus()
        self._side_models: dict[str, Model | None] = {}
        """None while it is being looked for."""
        self._downloads_agreed = False
        self._asks: dict[str, _Ask] = {}
        self._requests = 0
        self._signed_from: dict[str, int] = {}
        self._call_ids: set[str] = set()

    def apply(self, event: Event) -> None:
        self._prompt.apply(event)
        self._status.apply(event)
        if not isinstance(event, ChunkReceived):  # By far the most common, and of no use below.
            self._apply_to_models(event)
            self._apply_to_requests(event)
            self._apply_to_asks(event)

    def _apply_to_models(self, event: Event) -> None:
        match event:
            case SessionOpened():
                self._downloads_agreed = event.downloads_agreed
                self._side_models.clear()
            case ActorFailed(failed="llm", stage="run"):  # Any search ended with the task.
                self._side_models.clear()
            case SideModelWanted():
                self._side_models[event.name] = None
            case SideModelFound() if event.model:
                self._side_models[event.name] = event.model
            case SideModelFound():
                self._side_models.pop(event.name, None)
            case RequestFailed() if self._lost_embedded_model(event):
                self._status.model = None  # Its server may have died, so the retry starts another.

    def _lost_embedded_model(self, failed: RequestFailed) -> bool:
        model, ask = self._status.model, self._asks.get(failed.ask)
        if not (ask and model and model.provider == "local"):
            return False
        is_lost = failed.failure.kind == "transient" and not failed.failure.status
        return is_lost and not ask.is_for_another(model)

    def _apply_to_requests(self, event: Event) -> None:
        match event:
            case RequestPrepared():
                self._requests = event.request
                self._pieces.add(event)
                self._signed_from[event.purpose] = event.signed_from
            case ReplyCompleted():
                self._call_ids.update(call.id for call in event.calls)

    def _apply_to_asks(self, event: Event) -> None:
        match event:
            case ModelAsked():
                self._asks[event.ask] = _Ask(event)
            case RequestPrepared():
                ask = self._asks[event.ask]
                ask.attempts, ask.in_flight = event.attempt, event
            case RequestFailed() if event.ask in self._asks:
                self._asks[event.ask].in_flight = None
            case RetryScheduled():
                ask = self._asks[event.ask]
                ask.retries, ask.backing_off = event.retry, True
            case TimerFired() if event.timer in self._asks:
                # Its retry may yet have to wait for a model or a listing, as a parked ask does.
                self._asks[event.timer].backing_off = False
            case ReplyCompleted() | AskFailed() | AskWithdrawn():
                self._asks.pop(event.ask, None)

    def decide(self, event: Event) -> Iterator[Event]:
        match event:
            case ModelAsked() | AskResumed() if event.ask in self._parked():
                yield from self._attempt(self._asks[event.ask])
            case TimerFired() if event.timer in self._parked():
                yield from self._attempt(self._asks[event.timer])
            case RequestFailed() if event.ask in self._asks:
                yield from self._recover(self._asks[event.ask], event.failure)
            case TurnStopping() | CancelRequested() | ExitRequested() | ActorFailed():
                yield from self._withdraw()
            case SessionOpened():
                yield from self._withdraw()
                yield self._wanted()
            case SideModelFound(model=None):
                for name in self._parked():
                    if self._asks[name].asked.model == event.name:
                        yield AskFailed(name, Failure("rejected", event.problem))
            case ModelSelected() | SideModelFound() | ListingClosed():
                yield from (AskResumed(name) for name in self._parked())
            case ModelUnavailable() if self._status.model:  # A switch failed; the old one stays.
                yield from (AskResumed(name) for name in self._parked())
            case ModelUnavailable():
                for name in self._parked():
                    yield AskFailed(name, Failure("rejected", event.reason))

    def _parked(self) -> list[str]:
        return [name for name, ask in self._asks.items() if not (ask.in_flight or ask.backing_off)]

    def _wanted(self) -> ModelWanted:
        return ModelWanted(self._prompt.settings.model, self._prompt.settings.base_url)

    def _attempt(self, ask: _Ask) -> Iterator[Event]:
        asked, model = ask.asked, self._status.model
        if self._status.finding:
            return
        if model is None:
            yield self._wanted()
            return
        offers_server_tools = not asked.messages and model.tools and not model.small
        if ask.is_for_another(model):
            yield from self._attempt_on_side_model(ask, model)
        elif offers_server_tools and self._prompt.listing.is_open:
            yield ListingAwaited(asked.ask)
        else:
            yield self._prepare(ask, model)

    def _attempt_on_side_model(self, ask: _Ask, own: Model) -> Iterator[Event]:
        name = ask.asked.model
        if side_model := self._side_models.get(name):
            yield self._prepare(ask, side_model)
        elif name not in self._side_models:
            is_same_provider = name.partition("/")[0] == own.provider
            yield SideModelWanted(name, self._prompt.settings.base_url if is_same_provider else "")

    def _prepare(self, ask: _Ask, model: Model) -> RequestPrepared:
        asked, wire = ask.asked, wire_for(model.protocol)
        system, tools, messages, left_out = self._compose(asked, model)
        thinking = self._prompt.settings.thinking if asked.purpose == "turn" else "auto"
        parameters = Parameters(model, system, tools, thinking, asked.may_call)
        signed_from = self._signed_from.get(asked.purpose, 0)
        pieces = self._builder.build(parameters, messages, signed_from)
        if wire.binds_prefix and not self._pieces.extends(asked.purpose, pieces):
            signed_from = self._requests + 1
            if any(native_of(part) for message in messages for part in message.parts):
                pieces = self._builder.build(parameters, messages, signed_from)
        return RequestPrepared(
            self._requests + 1,
            asked.ask,
            asked.turn,
            asked.purpose,
            model,
            wire.url(model),
            ask.attempts + 1,
            *self._pieces.lay_out(asked.purpose, pieces),
            left_out,
            signed_from,
        )

    def _compose(self, asked: ModelAsked, model: Model) -> Composed:
        if not asked.messages:
            return self._prompt.compose(model)
        if not asked.after_conversation:
            return Composed(asked.system, asked.tools, list(asked.messages))
        turn = self._prompt.compose(model)
        messages = merge_neighbours([*turn.messages, *asked.messages])
        return Composed(turn.system + asked.system, asked.tools, messages, turn.left_out)

    def _recover(self, ask: _Ask, failure: Failure) -> Iterator[Event]:
        name, settings = ask.asked.ask, self._prompt.settings
        if failure.kind == "no-tools" and (model := self._status.model) and model.tools:
            yield NoticeRaised(f"{model.label} cannot call tools, so it will only chat.", "warning")
            yield ModelSelected(replace(model, tools=False))
        elif failure.kind == "transient" and ask.asked.may_retry and ask.retries < settings.retries:
            backoff_s = settings.retry_delay_s * 2 ** min(ask.retries, _DOUBLINGS_LIMIT)
            delay_s = float(max(backoff_s, failure.retry_after_s))
            yield RetryScheduled(name, ask.retries + 1, settings.retries, delay_s, failure.message)
            yield TimerSet(name, delay_s)
        else:
            yield AskFailed(name, failure)

    def _withdraw(self) -> Iterator[Event]:
        for name, ask in self._asks.items():
            yield AskWithdrawn(name)
            if ask.backing_off:
                yield TimerCancelled(name)

    def _is_wanted(self, request: RequestPrepared) -> bool:
        return request.ask in self._asks and self._asks[request.ask].in_flight == request

    def _is_call_id_taken(self, call_id: str) -> bool:
        return call_id in self._call_ids

    async def run(self, port: Port, host: Host) -> None:
        async with Transport() as transport, open_tasks() as tasks:
            finder = Finder(port, host, transport, tasks)
            blobs = host.session.blobs
            caller = Caller(port, blobs, transport, finder.api_key, self._is_call_id_taken)
            async for event in port:
                self._direct_caller(event, caller, tasks)
                self._direct_finder(event, finder, tasks, host)

    def _direct_caller(self, event: Event | Transient, caller: Caller, tasks: Tasks) -> None:
        match event:
            case RequestPrepared() if self._is_wanted(event):
                pieces = self._pieces.pieces_of(event.request)
                idle_timeout_s = self._prompt.settings.idle_timeout_s
                tasks.start(event.ask, partial(caller.call, event, pieces, idle_timeout_s))
            case AskWithdrawn():
                tasks.cancel(event.ask)

    def _direct_finder(
        self, event: Event | Transient, finder: Finder, tasks: Tasks, host: Host
    ) -> None:
        model, base_url = self._status.model, self._prompt.settings.base_url
        match event:
            case ModelWanted():
                finder.start(event, downloads_agreed=self._downloads_agreed)
            case ModelListWanted():
                tasks.start(event, partial(finder.list_models, event.command, model, base_url))
            case ModelSelected() if host.terminal:
                tasks.start("names", partial(finder.offer_names, event.model, base_url))
            case SideModelWanted():
                tasks.start(event, partial(finder.find_side_model, event))
            case QuestionAnswered():
                finder.hear(event)
            case CancelRequested() if self._status.finding:
                finder.cancel()

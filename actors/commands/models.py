"""Answers `/model` and `/cost`."""

from msgspec import Struct

from actors.base import Actor, answers
from events.commands import CommandFinished, CommandIssued
from events.model import (
    Model,
    ModelListWanted,
    ModelSelected,
    ModelUnavailable,
    ModelWanted,
    SearchOutcome,
)
from events.regex import regex
from events.requests import ReplyCompleted, RequestPrepared, Usage
from events.runtime.routing import Decisions, applies, decides
from events.session import SessionOpened
from events.settings import SettingChanged, SettingsLoaded
from events.units import counted, format_cost, format_count, format_share
from store.config.endpoints import BUILT_IN
from store.config.presets import PRESETS
from store.config.secrets import without_credentials

_LOOPBACK = regex(r"(?:https?://)?(?:localhost|127(?:\.\d+){3}|\[::1\])(?:[:/]|$)")
"""Narrower than `is_loopback`: it decides where a key may go, and old logs must replay alike."""


class _Spent(Struct):
    requests: int = 0
    input_tokens: int = 0
    cached_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float | None = 0

    def add(self, usage: Usage, model: Model) -> None:
        self.requests += 1
        self.input_tokens += usage.input_tokens
        self.cached_tokens += usage.cached_tokens
        self.output_tokens += usage.output_tokens
        cost_usd = usage.cost_usd(model.prices)
        self.cost_usd = (
            None if cost_usd is None or self.cost_usd is None else self.cost_usd + cost_usd
        )


class Models(Actor):
    name = "models"
    serves = "all agents"

    def __init__(self) -> None:
        self._switch: CommandIssued | None = None
        self._wanted = ModelWanted()
        self._endpoints: dict[str, str] = {}
        """Each provider's endpoint, so that a switch back to it finds it again."""
        self._shared_endpoint = ""
        self._in_flight: dict[str, Model] = {}
        self._spent: dict[str, _Spent] = {}

    @applies
    def _track_switch(self, event: CommandIssued | CommandFinished) -> None:
        if isinstance(event, CommandFinished):
            if self._switch and event.command == self._switch.command:
                self._switch = None
        elif event.name == "model" and event.words[:1] not in ([], ["tool"], ["default"]):
            self._switch = event

    @applies
    def _track_endpoints(
        self, event: SettingsLoaded | ModelWanted | SearchOutcome | SessionOpened
    ) -> None:
        settings = self._settings
        match event:
            case SettingsLoaded() if "base-url" in event.from_flags:
                # Another provider's key may follow the flag only as far as this machine.
                self._shared_endpoint = (
                    settings.base_url if _LOOPBACK.match(settings.base_url) else ""
                )
            case ModelWanted():
                self._wanted = event
            case ModelSelected():
                self._endpoints[event.model.provider] = self._wanted.base_url
            case ModelUnavailable():
                self._wanted = ModelWanted(settings.model, settings.base_url)
            case SessionOpened():
                self._endpoints.clear()
                if self._shared_endpoint != settings.base_url:
                    self._shared_endpoint = ""

    @applies
    def _count(self, event: RequestPrepared | ReplyCompleted) -> None:
        if isinstance(event, RequestPrepared):
            self._in_flight[event.ask] = event.model
        elif model := self._in_flight.pop(event.ask, None):
            self._spent.setdefault(model.label, _Spent()).add(event.usage, model)

    @decides
    def _finish_switch(self, event: SearchOutcome) -> Decisions:
        settings, wanted = self._settings, self._wanted
        if isinstance(event, ModelSelected):
            if wanted.is_switch and settings.model != event.model.label:
                yield SettingChanged("model", event.model.label)
            if wanted.is_switch and settings.base_url != wanted.base_url:
                yield SettingChanged("base-url", wanted.base_url)
            if self._switch:
                yield self._switch.finish(f"model: {event.model.describe()}")
        elif self._switch:
            yield self._switch.fail(event.reason)

    @answers("model")
    def _command(self, command: CommandIssued) -> Decisions:
        model = self._status.model
        match command.words:
            case ["tool", *_]:
                pass
            case []:
                yield ModelListWanted(command.command)
            case ["default"] if model:
                yield SettingChanged("model", model.label, persist=True)
                yield SettingChanged("base-url", self._settings.base_url, persist=True)
                yield command.finish(f"New sessions will start with {model.label}.")
            case ["default", *_]:
                yield command.fail(
                    "Switch with /model PROVIDER/NAME; /model default then saves it."
                )
            case [_, url] if url != without_credentials(url):
                yield command.fail(
                    "What you type is logged. Give an address with credentials by --base-url."
                )
            case [name, url]:
                yield ModelWanted(name, "" if url == "default" else url, is_switch=True)
            case [name]:
                provider = name.partition("/")[0]
                shared = self._shared_endpoint if provider in (*BUILT_IN, *PRESETS) else ""
                yield ModelWanted(name, self._endpoints.get(provider, shared), is_switch=True)
            case _:
                yield command.fail_with_usage()

    @answers("cost")
    def _cost(self, command: CommandIssued) -> Decisions:
        rows = [
            f"{label}: {counted(spent.requests, 'request')}, {format_count(spent.input_tokens)} in"
            f" ({format_share(spent.cached_tokens, spent.input_tokens)} cached),"
            f" {format_count(spent.output_tokens)} out, cost {format_cost(spent.cost_usd)}"
            for label, spent in self._spent.items()
        ]
        known = [spent.cost_usd for spent in self._spent.values() if spent.cost_usd is not None]
        if len(rows) > 1 and known:
            unknown = "" if len(known) == len(rows) else ", without the unknown costs"
            rows.append(f"total: {format_cost(sum(known))}{unknown}")
        yield command.finish("\n".join(rows) or "No request has been answered yet.")

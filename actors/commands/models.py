"""Answers `/model` and `/cost`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from actors.base import Actor
from events.base import Event
from events.commands import CommandFinished, CommandIssued
from events.model import (
    Model,
    ModelListWanted,
    ModelSelected,
    ModelStatus,
    ModelUnavailable,
    ModelWanted,
)
from events.requests import ReplyCompleted, RequestPrepared
from events.session import SessionOpened
from events.settings import SettingChanged, Settings, SettingsLoaded, apply_setting
from events.units import counted, format_cost, format_count
from store.config.secrets import without_credentials

_LOOPBACK = re.compile(r"(?:https?://)?(?:localhost|127(?:\.\d+){3}|\[::1\])(?:[:/]|$)")
"""Narrower than `is_loopback`: it decides where a key may go, and old logs must replay alike."""


@dataclass
class _Spent:
    requests: int = 0
    input_tokens: int = 0
    cached_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float | None = 0


class Models(Actor):
    name = "models"

    def __init__(self) -> None:
        self._settings = Settings()
        self._status = ModelStatus()
        self._switch: CommandIssued | None = None
        self._wanted = ModelWanted()
        self._endpoints: dict[str, str] = {}
        """Each provider's, so that a switch back finds it again."""
        self._shared_endpoint = ""
        self._in_flight: dict[str, Model] = {}
        self._spent: dict[str, _Spent] = {}

    def apply(self, event: Event) -> None:
        self._settings = apply_setting(self._settings, event)
        self._status.apply(event)
        match event:
            case RequestPrepared():
                self._in_flight[event.ask] = event.model
            case ReplyCompleted() if model := self._in_flight.pop(event.ask, None):
                self._count(model, event)
            case SettingsLoaded() if "base-url" in event.from_flags:
                # Another provider's key may follow the flag only as far as this machine.
                url = event.settings.base_url
                self._shared_endpoint = url if _LOOPBACK.match(url) else ""
            case CommandIssued(name="model") if event.words[:1] not in ([], ["tool"], ["default"]):
                self._switch = event
            case CommandFinished() if self._switch and event.command == self._switch.command:
                self._switch = None
            case ModelWanted():
                self._wanted = event
            case ModelSelected():
                self._endpoints[event.model.provider] = self._wanted.base_url
            case ModelUnavailable():
                self._wanted = ModelWanted(self._settings.model, self._settings.base_url)
            case SessionOpened():
                self._endpoints.clear()
                if self._shared_endpoint != self._settings.base_url:
                    self._shared_endpoint = ""

    def _count(self, model: Model, reply: ReplyCompleted) -> None:
        spent, usage = self._spent.setdefault(model.label, _Spent()), reply.usage
        spent.requests += 1
        spent.input_tokens += usage.input_tokens
        spent.cached_tokens += usage.cached_tokens
        spent.output_tokens += usage.output_tokens
        cost_usd = usage.cost_usd(model.prices)
        spent.cost_usd = (
            None if None in (cost_usd, spent.cost_usd) else (spent.cost_usd or 0) + (cost_usd or 0)
        )

    def decide(self, event: Event) -> Iterator[Event]:
        match event:
            case CommandIssued(name="cost"):
                yield event.finish(self._cost())
            case CommandIssued(name="model"):
                yield from self._command(event)
            case ModelSelected():
                if self._wanted.is_switch and self._settings.model != event.model.label:
                    yield SettingChanged("model", event.model.label)
                if self._wanted.is_switch and self._settings.base_url != self._wanted.base_url:
                    yield SettingChanged("base-url", self._wanted.base_url)
                if self._switch:
                    yield self._switch.finish(f"model: {event.model.describe()}")
            case ModelUnavailable() if self._switch:
                yield self._switch.fail(event.reason)

    def _command(self, command: CommandIssued) -> Iterator[Event]:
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
                url = self._endpoints.get(name.partition("/")[0], self._shared_endpoint)
                yield ModelWanted(name, url, is_switch=True)
            case _:
                yield command.fail_with_usage()

    def _cost(self) -> str:
        rows = [
            f"{label}: {counted(spent.requests, 'request')}, {format_count(spent.input_tokens)} in"
            f" ({spent.cached_tokens / max(spent.input_tokens, 1):.0%} cached),"
            f" {format_count(spent.output_tokens)} out, cost {format_cost(spent.cost_usd)}"
            for label, spent in self._spent.items()
        ]
        known = [spent.cost_usd for spent in self._spent.values() if spent.cost_usd is not None]
        if len(rows) > 1 and known:
            unknown = "" if len(known) == len(rows) else ", without the unknown costs"
            rows.append(f"total: {format_cost(sum(known))}{unknown}")
        return "\n".join(rows) or "No request has been answered yet."

"""Brings the settings into the log, and saves those that a command changes."""

from collections.abc import Iterator
from functools import partial
from itertools import chain
from typing import Any, get_args

import msgspec
import trio
from msgspec.structs import replace

from actors.base import Actor, Host
from actors.settings.default_mode import DefaultMode, default_mode
from actors.settings.layers import saved_layer, settings_loaded, with_endpoint
from actors.settings.trust import TRUST_QUESTION, TrustDialogue
from actors.world.endpoints import Endpoints, read_layers
from events.base import Event
from events.commands import CommandIssued
from events.content import repair
from events.hooks import HooksLoaded
from events.model import ModelSelected, ModelWanted
from events.questions import QuestionWithdrawn
from events.rewind import SessionBranched
from events.runtime.bus import Port
from events.runtime.routing import Decisions, applies, decides
from events.session import NoticeRaised
from events.settings import Permission, SettingChanged, Settings, SettingsLoaded, TrustChanged
from events.turns import CancelRequested, TurnStarted
from store.config.mcp_files import Servers
from store.config.settings import Layer, combine, require_guards, save_setting
from store.config.trust import Repository, load_repository
from store.errors import TroupeError
from store.saved_format import SavedSettings


class SettingsKeeper(Actor):
    name = "settings"

    def __init__(self) -> None:
        self._resumable = Layer("session")
        self._from_repository: set[str] = set()
        self._foreign: SavedSettings | None = None
        """What a bundle asks for, until it has been weighed against the user's own settings."""

    @applies
    def _track(
        self, event: SessionBranched | SettingsLoaded | SettingChanged | ModelSelected
    ) -> None:
        match event:
            case SessionBranched(is_foreign=True):
                # Not its model, which could pick one of the user's keys or start a download.
                asked = self._settings
                self._foreign = SavedSettings(
                    mode=asked.permission, effort=asked.effort, template=asked.template, model=""
                )
                self._resumable = Layer("session")
            case SettingsLoaded():
                self._foreign = None
                self._from_repository = set(event.from_repository)
                self._remember(_of_session(self._settings))
            case SettingChanged():
                self._from_repository.discard(event.name)
                self._remember(_of_session(self._settings))
                if event.name == "base-url":
                    self._remember({"base-url": event.value})
            case ModelSelected():
                self._remember({"model": event.model.label, "base-url": self._settings.base_url})

    def _remember(self, values: dict[str, Any]) -> None:
        """What a repository gave is read from it anew at a resume, so it ends with the trust."""
        self._resumable.values |= values
        for name in with_endpoint(self._from_repository):
            self._resumable.values.pop(name, None)

    @decides
    def _withdraw_question(self, event: TurnStarted | CancelRequested | CommandIssued) -> Decisions:
        """Left open, it would take a `y` that is meant for one of the turn's questions."""
        is_moot = not isinstance(event, CommandIssued) or event.name == "trust"
        if is_moot and TRUST_QUESTION in self.views.questions.waiting:
            yield QuestionWithdrawn(TRUST_QUESTION)

    def survey(self, host: Host) -> Iterator[Event]:
        repository = load_repository(host.home, host.folder)
        saved = host.launch.saved.settings if host.launch.saved else self._foreign
        resumed = saved_layer(saved, host, repository) if saved else self._resumable
        layers = read_layers(host, repository, resumed)
        require_guards(layers)
        default = DefaultMode()
        if host.client.prompts and not any("permission" in layer.values for layer in layers):
            default = default_mode(combine(layers)[0], host.folder, host.home, host.environment)
        yield settings_loaded([Layer("default", {"permission": default.mode}), *layers], repository)
        yield from self._hooks_in(layers, host)
        if default.notice:
            yield NoticeRaised(default.notice)
        own_servers = Servers()
        own_servers.read(host.home.settings, host.folder)
        own_problems = own_servers.problems + host.keys.endpoints.problems
        for problem in chain(*(layer.problems for layer in layers), own_problems):
            yield NoticeRaised(repair(problem), "warning")
        if repository.needs_trust and not repository.is_trusted:
            why = "have changed since you trusted them" if repository.agreed else "are not trusted"
            left_out = ", ".join(repository.guarded_names())
            text = f"This repository's settings {why}. Left out until /trust: {left_out}."
            yield NoticeRaised(repair(text), "warning")

    async def run(self, port: Port, host: Host) -> None:
        trust = TrustDialogue(port, host, partial(self._follow_trust, port, host))
        async for event in port:
            if isinstance(event, SettingChanged) and event.persist:
                await _save(event, port, host)
            else:
                await trust.hear(event)

    async def _follow_trust(self, port: Port, host: Host, repository: Repository) -> None:
        layers = await trio.to_thread.run_sync(read_layers, host, repository)
        await trio.to_thread.run_sync(host.keys.read_again)
        before, loaded = (
            self._settings,
            self._reloaded(settings_loaded(layers, repository), repository),
        )
        if unread := [problem for layer in layers for problem in layer.unread_guards]:
            loaded = replace(loaded, settings=_no_wider(loaded.settings, before))
            text = f"{unread[0]}. The deny list stays as it was, and the mode is not widened."
            port.post(NoticeRaised(repair(text), "warning"))
        port.post(loaded)
        for event in self._hooks_after_trust(layers, host, is_trusted=repository.is_trusted):
            port.post(event)
        port.post(TrustChanged(repository.is_trusted))
        after = loaded.settings
        if (after.model, after.base_url) != (before.model, before.base_url):
            port.post(ModelWanted(after.model, after.base_url))

    def _hooks_in(self, layers: list[Layer], host: Host) -> Iterator[HooksLoaded]:
        """Also when they have not changed, so that each process reads their commands."""
        own, of_repository, *_ = layers
        if own.hooks or of_repository.hooks or self.views.session.hooks:
            from actors.world.hook_files import hooks_loaded

            yield hooks_loaded(own, of_repository, host)

    def _hooks_after_trust(
        self, layers: list[Layer], host: Host, *, is_trusted: bool
    ) -> Iterator[Event]:
        """A file that has become unreadable must not cost the session a hook that guards it."""
        unread = [problem for layer in layers for problem in layer.unread_hooks]
        if unread:
            text = f"{unread[0]}. The hooks that are in force stay, unless their trust has ended."
            yield NoticeRaised(repair(text), "warning")
        keeps = unread or any(layer.unread_guards for layer in layers)
        earlier = self.views.session.hooks if keeps else ()
        kept = (hook for hook in earlier if is_trusted or not hook.is_from_repository)
        for loaded in self._hooks_in(layers, host):
            yield HooksLoaded(tuple(dict.fromkeys((*loaded.hooks, *kept))))

    def _reloaded(self, fresh: SettingsLoaded, repository: Repository) -> SettingsLoaded:
        """Only what the repository gave, or gives now, changes; the session keeps the rest."""
        gained = set(fresh.from_repository).intersection(repository.guarded)
        values, changed = msgspec.to_builtins(self._settings), gained | self._from_repository
        fresh_values = msgspec.to_builtins(fresh.settings)
        values |= {name: fresh_values[name] for name in with_endpoint(changed)}
        still_given = tuple(name for name in fresh.from_repository if name in changed)
        return SettingsLoaded(msgspec.convert(values, Settings), from_repository=still_given)


def _no_wider(settings: Settings, before: Settings) -> Settings:
    mode = min(settings.permission, before.permission, key=get_args(Permission).index)
    return replace(settings, permission=mode, deny=before.deny)


def _of_session(settings: Settings) -> dict[str, str]:
    """What a resume restores, beside the model."""
    return {
        "permission": settings.permission,
        "effort": settings.effort,
        "template": settings.template,
    }


async def _save(changed: SettingChanged, port: Port, host: Host) -> None:
    try:
        value = (
            Endpoints(host).as_written(changed.value)
            if changed.name == "base-url"
            else changed.value
        )
        await trio.to_thread.run_sync(save_setting, host.home.settings, changed.name, value)
    except (TroupeError, OSError) as error:
        text = f"`{changed.name}` holds for this session, but was not saved: {error}"
        port.post(NoticeRaised(text, "warning"))

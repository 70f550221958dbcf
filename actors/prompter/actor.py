"""`/harness`, `/instruct`, and templates as commands."""

from collections.abc import Iterator

import trio

from actors.base import Actor, Host, answers
from actors.prompter.files import edit_entry, read_changes
from actors.prompter.situation import situation_of
from events.base import Event
from events.commands import CommandIssued
from events.content import Source, repair, text_part
from events.harness import HarnessEntry
from events.runtime.bus import Port
from events.runtime.routing import Decisions, decides
from events.screen import CompletionsOffered
from events.settings import SettingChanged
from events.turns import LineSubmitted, NoteAdded
from harness.templates import fill
from store.errors import TroupeError, explain
from store.views.harness import in_full, not_among


class Prompter(Actor):
    name = "prompter"

    @decides
    def _run_template(self, command: CommandIssued) -> Decisions:
        template = self._harness.templates.get(command.name)
        if not template or self.views.is_built_in(command.name):
            return
        if text := fill(template, command.arguments).strip():
            yield LineSubmitted(text, follows_command=True)
            yield command.finish()
        else:
            yield command.fail(f"/{command.name} needs text after it.")

    @answers("harness")
    def _manage(self, command: CommandIssued) -> Decisions:
        entries = self._harness.entries
        match _verb_and_name(command):
            case ("" | "list", ""):
                yield command.finish(self._list())
            case ("show", name) if name in entries:
                entry = entries[name]
                origin = entry.path or "built-in"
                yield command.finish(f"{name} ({entry.kind}, {origin})\n{entry.body}")
            case ("show", name) if name:
                yield command.fail(f"The harness has no `{name}`. /harness list names them all.")
            case ("enable" | "disable" as verb, name) if name:
                yield from self._toggle(command, name, enable=verb == "enable")
            case (verb, name):
                if not _needs_disk(verb, name):
                    yield command.fail_with_usage()

    def _list(self) -> str:
        sections = self._harness.sections()
        width = max((len(section.name) for section in sections), default=0)
        lines = [f"{each.name:{width}}  {self._marks(each)}{each.summary}" for each in sections]
        entries = sorted(self._harness.entries.items())
        marks = {name: self._marks(entry) for name, entry in entries if entry.kind == "standalone"}
        built_in = ", ".join(name for name, mark in marks.items() if not mark)
        own = (f"{name} {mark}".strip() for name, mark in marks.items() if mark)
        return "\n".join([*lines, "", f"Standalone: {built_in}", *own])

    def _marks(self, entry: HarnessEntry) -> str:
        marks = []
        if entry.path:
            marks.append("override" if entry.replaces else "yours")
        if entry.kind == "preamble-section":
            if entry.name in self._settings.disabled_sections:
                marks.append("disabled")
        elif entry.path and entry.replaces != "standalone":
            of_servers = (f"tool-{tool.spec.name}" for tool in self.views.tools.listed.tools)
            if entry.name not in of_servers:
                marks.append("no effect: nothing uses this name")
        return f"[{'; '.join(marks)}] " if marks else ""

    def _toggle(self, command: CommandIssued, name: str, *, enable: bool) -> Decisions:
        disabled = self._settings.disabled_sections
        names = [section.name for section in self._harness.sections()]
        if name not in (*names, *disabled):
            yield command.fail(not_among("section", name, names))
            return
        others = [each for each in disabled if each != name]
        yield SettingChanged("disabled-sections", others if enable else [*others, name], True)
        yield command.finish(f"{name}: {'enabled' if enable else 'disabled'}")

    @answers("instruct")
    def _instruct(self, command: CommandIssued) -> Decisions:
        """A disabled section is given only when it is named."""
        name = command.arguments
        sections = self._harness.sections(() if name else self._settings.disabled_sections)
        chosen = [section for section in sections if name in ("", section.name)]
        if not chosen:
            yield command.fail(not_among("section", name, (each.name for each in sections)))
            return
        parts = [text_part(f"\n\n{in_full(each)}", Source("harness", each.name)) for each in chosen]
        yield NoteAdded(0, (self._harness.part("instruct-preface"), *parts))
        names = ", ".join(section.name for section in chosen)
        yield command.finish(f"Added to the conversation: {names}")

    @answers("template")
    def _pick_template(self, command: CommandIssued) -> Decisions:
        name = command.arguments.lower()
        if name not in ("", "off", *self._harness.templates):
            yield command.fail(not_among("template", name, self._harness.templates))
            return
        if name:
            yield SettingChanged("template", "" if name == "off" else name)
        yield command.finish(f"template: {name or self._settings.template or 'off'}")

    def survey(self, host: Host) -> Iterator[Event]:
        yield from read_changes(self._harness, self._settings, host)
        yield from self.glance(host)

    def glance(self, host: Host) -> Iterator[Event]:
        if (seen := situation_of(host, self._settings.permission)) != self.views.session.situation:
            yield seen

    async def run(self, port: Port, host: Host) -> None:
        self._offer_completions(port)
        async for event in port.only(CommandIssued):
            if isinstance(event, CommandIssued) and event.name == "harness":
                await self._reload(event, port, host)

    async def _reload(self, command: CommandIssued, port: Port, host: Host) -> None:
        verb, name = _verb_and_name(command)
        if not _needs_disk(verb, name):
            return
        try:
            window = host.abilities(self.views)
            said = await edit_entry(name, self._harness, host, window) if name else "Reloaded."
            outcome = command.finish(repair(said))
        except (TroupeError, OSError) as error:
            outcome = command.fail(repair(explain(error)))
        for change in await trio.to_thread.run_sync(lambda: list(self.survey(host))):
            port.post(change)
        self._offer_completions(port)
        port.post(outcome)

    def _offer_completions(self, port: Port) -> None:
        sections = tuple(section.name for section in self._harness.sections())
        phrases = (
            *(f"{verb} {name}" for verb in ("show", "edit") for name in self._harness.entries),
            *(f"{verb} {name}" for verb in ("enable", "disable") for name in sections),
        )
        port.flash(CompletionsOffered("harness", phrases))
        port.flash(CompletionsOffered("instruct", sections))
        for command in ("", "template"):
            port.flash(CompletionsOffered(command, tuple(self._harness.templates)))


def _verb_and_name(command: CommandIssued) -> tuple[str, str]:
    verb, _, name = command.arguments.partition(" ")
    return verb, name.strip()


def _needs_disk(verb: str, name: str) -> bool:
    return verb == ("edit" if name else "reload")

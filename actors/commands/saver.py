"""Answers `/save`, and begins a session with the turns of a saved one."""

from collections.abc import Iterator

import trio

from actors.base import Actor, Host
from events.base import Event
from events.commands import CommandFinished, CommandIssued
from events.content import repair
from events.history import ImportedTurn, TurnsImported
from events.runtime.bus import Port
from events.units import counted
from store.errors import TroupeError, explain
from store.saved import write_saved
from store.saved_format import FORMAT, VERSION, Saved, SavedSettings, export_turn, import_turns


class Saver(Actor):
    name = "saver"

    def survey(self, host: Host) -> Iterator[Event]:
        if saved := host.launch.saved:
            yield TurnsImported(saved.name, import_turns(saved.turns, host.session.blobs))

    async def run(self, port: Port, host: Host) -> None:
        async for event in port.only(CommandIssued):
            if isinstance(event, CommandIssued) and event.name == "save":
                port.post(await self._answer(event, host))

    async def _answer(self, command: CommandIssued, host: Host) -> CommandFinished:
        if not (name := command.arguments.strip()):
            return command.fail_with_usage()
        turns, settings = list(self._turns_since_clear()), self._saved_settings()

        def save() -> str:
            exported = tuple(export_turn(turn, host.session.blobs) for turn in turns)
            saved = Saved(FORMAT, VERSION, name, host.session.id, settings, exported)
            return str(write_saved(host.folder, saved).relative_to(host.folder))

        try:
            path = await trio.to_thread.run_sync(save)
        except (TroupeError, OSError) as error:
            return command.fail(repair(f"The session was not saved: {explain(error)}"))
        return command.finish(f"Saved {counted(len(turns), 'turn')} to {path}")

    def _turns_since_clear(self) -> Iterator[ImportedTurn]:
        cleared = self.views.conversation.cuts.cleared_through
        for turn in self.views.conversation.turns:
            messages = tuple(entry.message for entry in turn.entries if entry.number > cleared)
            if messages and turn.outcome:
                yield ImportedTurn(messages, turn.outcome)

    def _saved_settings(self) -> SavedSettings:
        settings, model = self._settings, self._status.model
        label = model.label if model else settings.model
        return SavedSettings(settings.permission, settings.effort, settings.template, label)

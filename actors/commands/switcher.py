"""Answers `/new`, `/resume` and `/fork`: this session closes, and its window opens another."""

import time
from itertools import islice

import trio

from actors.base import Actor, Host
from events.commands import CommandFinished, CommandIssued, Option
from events.content import repair
from events.runtime.bus import Port
from events.runtime.routing import Decisions, applies, decides
from events.session import ExitRequested, SwitchWanted
from events.text import one_line
from events.units import counted
from store.errors import TroupeError, explain
from store.log import is_being_written
from store.saved import read_saved
from store.sessions import BundledSession, Session, find_session_or_saved, list_sessions

_INSTEAD = {"new": "troupe --new", "resume": "troupe --resume ID", "fork": "troupe fork"}
_LISTED = 30


class Switcher(Actor):
    name = "switcher"

    def __init__(self) -> None:
        self._open = 0
        """The command that is being looked into, or 0."""

    @applies
    def _track(self, event: CommandIssued | CommandFinished) -> None:
        if isinstance(event, CommandFinished):
            self._open = 0 if event.command == self._open else self._open
        elif event.name in _INSTEAD and self.views.is_built_in(event.name):
            self._open = event.command

    @decides
    def _close(self, wanted: SwitchWanted) -> Decisions:
        yield ExitRequested("asked")
        yield CommandFinished(wanted.command)

    async def run(self, port: Port, host: Host) -> None:
        async for event in port.only(CommandIssued):
            if isinstance(event, CommandIssued) and event.command == self._open:
                try:
                    outcome = await self._look_into(event, host)
                except (TroupeError, OSError) as error:
                    outcome = event.fail(repair(explain(error)))
                if event.command == self._open:  # It may have been cancelled meanwhile.
                    port.post(outcome)

    async def _look_into(
        self, command: CommandIssued, host: Host
    ) -> SwitchWanted | CommandFinished:
        """All that can be checked is checked while the session is still open."""
        if not host.abilities(self.views).switches:
            return command.fail(
                f"/{command.name} needs the session's own window. Use `{_INSTEAD[command.name]}`."
            )
        turns = [str(turn.number) for turn in self.views.conversation.turns if turn.number]
        match command.name, command.arguments:
            case "new", "":
                return SwitchWanted(command.command, "new")
            case "resume", "":
                return await trio.to_thread.run_sync(_list_others, command, host)
            case "resume", name:
                await trio.to_thread.run_sync(_check_resumable, name, host)
                return SwitchWanted(command.command, "resume", name)
            case "fork", _ if not turns:
                return command.fail("There is no turn to fork yet.")
            case "fork", turn if turn in ("", *turns):
                return SwitchWanted(command.command, "fork", turn)
            case "fork", turn if turn.isdecimal():
                return command.fail(f"The chat has no turn {turn}. Its last is {turns[-1]}.")
        return command.fail_with_usage()


def _list_others(command: CommandIssued, host: Host) -> CommandFinished:
    others = (s for s in list_sessions(host.home, host.folder) if not is_being_written(s.log))
    used = (overview for session in others if (overview := session.overview()).turns)
    options = tuple(
        Option(
            each.id,
            f"{time.strftime('%b %d %H:%M', time.localtime(each.last_activity))}"
            f" · {counted(each.turns, 'turn')} · {one_line(each.first_prompt, 200)}",
        )
        for each in islice(used, _LISTED)
    )
    text = "" if options else "This folder has no other session to resume."
    return CommandFinished(command.command, text, options=options)


def _check_resumable(name: str, host: Host) -> None:
    found = find_session_or_saved(host.home, host.folder, name)
    if not isinstance(found, Session):
        read_saved(found)
    elif found.folder == host.session.folder:
        raise TroupeError(f"This is session {found.id}.")
    elif not isinstance(found, BundledSession) and is_being_written(found.log):
        raise TroupeError(
            f"Session {found.id} is open in another troupe process. "
            f"`troupe --resume {found.id}` offers to join it or fork it."
        )

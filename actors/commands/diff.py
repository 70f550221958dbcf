"""Answers `/diff`. The patch is private, so the log only cites it."""

from functools import partial

import trio

from actors.base import Actor, Host
from actors.world.tasks import open_tasks
from events.commands import CommandFinished, CommandIssued
from events.content import repair
from events.runtime.bus import Port
from events.units import format_bytes
from store.config.secrets import Secrets
from store.errors import TroupeError, explain
from store.sessions import Session

_NUMBER_DIGITS = 9
_SHOWN_LIMIT_BYTES = 1_000_000


class Differ(Actor):
    name = "differ"

    async def run(self, port: Port, host: Host) -> None:
        async def answer(command: CommandIssued) -> None:
            work = partial(_answer, command, host.session, host.secrets(self.views.settings))
            port.post(await trio.to_thread.run_sync(work, abandon_on_cancel=True))

        async with open_tasks() as tasks:
            async for event in port.only(CommandIssued, CommandFinished):
                if isinstance(event, CommandFinished):
                    tasks.cancel(event.command)
                elif (
                    isinstance(event, CommandIssued)
                    and event.name == "diff"
                    and self.views.is_built_in("diff")
                ):
                    tasks.start(event.command, partial(answer, event))


def _answer(command: CommandIssued, session: Session, secrets: Secrets) -> CommandFinished:
    from store.checkpoints.report import last_changing_turn, last_turn, report_changes
    from store.checkpoints.sessions import open_history

    wanted = command.arguments.strip()
    if wanted and not (wanted.isdecimal() and len(wanted) <= _NUMBER_DIGITS):
        return command.fail_with_usage()
    try:
        with open_history(session) as history:
            turn = int(wanted or last_turn(history.checkpoints) or 1)
            summary, notes, patch = report_changes(history, turn, secrets)
            if not wanted and 0 < (earlier := last_changing_turn(history.checkpoints)) < turn:
                summary += f"\n/diff {earlier} shows the last turn that changed any."
    except (TroupeError, OSError) as error:
        return command.fail(repair(explain(error)))
    if len(patch) > _SHOWN_LIMIT_BYTES:
        size = format_bytes(len(patch))
        summary += f"\nThe patch is {size}. To get it: troupe diff {session.id} --turn {turn}"
        patch = b""
    # `git apply` skips whatever precedes the first file.
    text = "".join(f"{note}\n" for note in notes) + patch.decode(errors="replace")
    if not text:
        return command.finish(summary)
    content = session.blobs.put_text(text, private=True)
    if not content.blob:
        return command.fail("The patch could not be stored. Is the disk full?")
    return CommandFinished(command.command, summary, content=content, is_patch=True)

"""Answers `/audit`. It reads the log when asked, so that it keeps no second copy of the pieces."""

import trio

from actors.base import Actor, Host
from events.commands import CommandFinished, CommandIssued
from events.content import repair
from events.runtime.bus import Port
from store.errors import TroupeError, explain
from store.sessions import Session

_NUMBER_DIGITS = 9


class Auditor(Actor):
    name = "auditor"

    async def run(self, port: Port, host: Host) -> None:
        async for event in port.only(CommandIssued):
            if isinstance(event, CommandIssued) and event.name == "audit":
                port.post(await trio.to_thread.run_sync(_answer, event, host.session))


def _answer(command: CommandIssued, session: Session) -> CommandFinished:
    from store.readable.audit import Audit
    from store.readable.text import request_lines

    wanted = command.arguments.strip()
    if wanted and not (wanted.isdecimal() and len(wanted) <= _NUMBER_DIGITS):
        return command.fail_with_usage()
    try:
        audit = Audit.of(session)
        if not audit.requests:
            return command.finish("No request has been made yet.")
        request = audit.labelled(int(wanted or max(audit.requests)))
    except (TroupeError, OSError) as error:
        return command.fail(repair(explain(error)))
    text = "\n".join(request_lines(request, briefly=True))
    return CommandFinished(command.command, content=session.blobs.put_text(text))

"""Answers `! CMD` and `!! CMD`.

    CommandIssued -> WorkStarted -> ShellReturned -> (LineSubmitted) -> CommandFinished

The output of `!` is cut to the model's window, so its line waits until the model is known.
"""

from contextlib import AbstractAsyncContextManager, nullcontext
from functools import partial

import trio

from actors.base import Actor, Host
from actors.shell.execution import Execution, label_of
from actors.world.capture import head_and_tail, sent_limit_bytes
from actors.world.process import describe_status
from actors.world.tasks import open_tasks
from events.commands import CommandFinished, CommandIssued
from events.content import Source, TextPart
from events.model import ModelSelected, ModelUnavailable, ModelWanted
from events.runtime.bus import Port
from events.runtime.routing import Decisions, applies, decides
from events.shell import SHELL_COMMANDS, ShellReturned, work_id
from events.stalls import WorkFinished, WorkStarted
from events.tools import ToolStopWanted
from events.turns import LineSubmitted
from events.workspace import Author, CheckpointTaken, changes_note
from store.blobs import Blobs
from store.errors import TroupeError


class Shell(Actor):
    name = "shell"

    def __init__(self) -> None:
        self._open: set[int] = set()
        self._working: set[str] = set()

    @applies
    def _track(self, event: CommandIssued | CommandFinished | WorkStarted | WorkFinished) -> None:
        match event:
            case CommandIssued() if event.name in SHELL_COMMANDS:
                self._open.add(event.command)
            case CommandFinished():
                self._open.discard(event.command)
            case WorkStarted():
                self._working.add(event.call)
            case WorkFinished():
                self._working.discard(event.call)

    @decides
    def _go_on(self, event: CommandIssued | ShellReturned | CommandFinished) -> Decisions:
        match event:
            case CommandIssued() if event.command in self._open:
                if not event.arguments:
                    yield event.fail(f"Usage: {event.name} COMMAND")
                elif "\0" in event.arguments:
                    yield event.fail("A command cannot hold a NUL character.")
            case ShellReturned() if event.command in self._open:
                yield WorkFinished(work_id(event.command))
                if not event.makes_turn:
                    yield CommandFinished(event.command)
                elif not self._status.model and not self._status.finding:
                    yield ModelWanted(self._settings.model, self._settings.base_url)
            case CommandFinished() if work_id(event.command) in self._working:
                yield WorkFinished(work_id(event.command))

    async def run(self, port: Port, host: Host) -> None:
        current: Execution | None = None
        news = trio.Condition()
        async with open_tasks() as tasks:
            async for event in port:
                match event:
                    case CommandIssued() if event.command in self._open:
                        current = Execution(event, port, host, self.views)
                        tasks.start(event.command, partial(self._answer, current, news, port, host))
                    case _ if current is None:
                        pass
                    case ToolStopWanted() if event.call == work_id(current.issued.command):
                        current.stop(event.note)
                    case CommandFinished() if event.command == current.issued.command:
                        current.stop()
                        current = None
                    case ModelSelected() | ModelUnavailable():
                        async with news:
                            news.notify_all()

    async def _answer(
        self, execution: Execution, news: trio.Condition, port: Port, host: Host
    ) -> None:
        issued = execution.issued
        if issued.command not in self._open:
            return
        # On a terminal, silence may be the user reading, and the user can stop it.
        can_stall = execution.pty is None
        await port.publish(
            WorkStarted(work_id(issued.command), label_of(issued), can_stall=can_stall)
        )
        try:
            async with self._recorded(issued, port, host) as taken:
                returned = await execution.run(self._settings.stall_timeout_s)
            await port.publish(returned)
            async with news:
                while self._status.finding and issued.command in self._open:
                    await news.wait()
            if issued.command in self._open:
                line = await self._line(
                    execution, returned, changes_note(taken), host.session.blobs
                )
                if issued.command in self._open:  # It may have been cancelled meanwhile.
                    port.post(line)
                    port.post(issued.finish())
        except TroupeError as error:
            if issued.command in self._open:
                port.post(issued.fail(str(error)))

    def _recorded(
        self, issued: CommandIssued, port: Port, host: Host
    ) -> AbstractAsyncContextManager[list[CheckpointTaken]]:
        if not self.views.checkpoints.is_on:
            return nullcontext([])
        by: Author = "shell" if issued.name == "!" else "private shell"
        return host.recorder(self.views).around(port, by, work_id(issued.command))

    async def _line(
        self, execution: Execution, returned: ShellReturned, changes: str, blobs: Blobs
    ) -> LineSubmitted:
        limit_bytes = sent_limit_bytes(model := self._status.model)
        can_recall = model and model.tools and not model.small
        recalled_by = work_id(returned.command) if can_recall else ""
        command = execution.issued.arguments
        ending = execution.stall_advice.strip() or describe_status(returned.status)

        def output() -> TextPart:
            text = "\n".join(filter(None, (blobs.get_text(returned.content), ending)))
            short = head_and_tail(text or "(no output)", limit_bytes, recalled_by)
            return TextPart(Source("shell", returned.label), blobs.put_text(f"\n{short}{changes}"))

        framing = self._harness.part("shell-output", command=command)
        parts = framing, await trio.to_thread.run_sync(output)
        return LineSubmitted(f"! {command}", follows_command=True, parts=parts)

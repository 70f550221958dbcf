"""The hooks actor's task: it runs each hook of a run side by side, and reports its answer."""

from contextlib import AbstractAsyncContextManager, nullcontext
from functools import partial

import trio
from msgspec.structs import replace

from actors.base import Host, Views
from actors.hooks.answers import read_answer, unanswered
from actors.hooks.payload import of_session, payload
from actors.hooks.shell import HookShell, NotStarted
from actors.world.hook_files import HookCommand, read_commands
from actors.world.tasks import Tasks
from events.content import repair
from events.hooks import Hook, HookReturned, HooksFinished, HooksLoaded, HooksWanted, work_id
from events.runtime.bus import Sender
from events.session import NoticeRaised
from events.units import format_duration
from store.config.trust import remember_made
from store.errors import TroupeError, explain

HURRIED_S = 2.0
"""The time that a `SessionEnd` hook has after a signal, when the process must soon be gone."""


class Launcher:
    def __init__(self, host: Host, tasks: Tasks, views: Views) -> None:
        self._host, self._tasks = host, tasks
        self._shell = HookShell(host, views)
        self._commands: dict[str, HookCommand] = {}
        self._starts: list[trio.Event] = []
        """For each run of `SessionStart` hooks, what is set at its end. Other hooks wait for it."""

    def close(self) -> None:
        self._shell.close()

    async def hear(
        self, event: HooksLoaded | HooksWanted | HooksFinished, seq: int, port: Sender, views: Views
    ) -> None:
        if isinstance(event, HooksLoaded) or not self._commands:
            # They are kept, so that an edit to the file does not take a hook from this session.
            self._commands |= await trio.to_thread.run_sync(read_commands, self._host)
        if isinstance(event, HooksWanted) and (run := views.hooks.open.get(seq)):
            self._tasks.start(seq, partial(self._run_all, seq, event, run.hooks, port, views))

    async def _run_all(
        self, run: int, wanted: HooksWanted, hooks: dict[str, Hook], port: Sender, views: Views
    ) -> None:
        earlier, ended = self._starts[:], trio.Event()
        if wanted.moment == "SessionStart":
            self._starts.append(ended)
        try:
            for start in earlier:
                await start.wait()
            async with trio.open_nursery() as nursery:
                for hook in hooks.values():
                    nursery.start_soon(self._run, run, wanted, hook, port, views)
        finally:
            ended.set()

    async def _run(
        self, run: int, wanted: HooksWanted, hook: Hook, port: Sender, views: Views
    ) -> None:
        is_confined = hook.is_from_repository and views.settings.permission == "sandbox"
        blank = HookReturned(run, hook.id, was_confined=is_confined)
        try:
            async with self._recorded(run, wanted, hook, port, views):
                returned = await self._answer(blank, wanted, hook, views)
        finally:
            if created := self._shell.take_created():
                await self._tell_of(created, port)
        await port.publish(returned)

    async def _tell_of(self, created: list[str], port: Sender) -> None:
        text = f"A hook created {', '.join(created)}, which can tell git or troupe what to run."
        try:
            with trio.CancelScope(shield=True):
                await trio.to_thread.run_sync(remember_made, self._host.project, created)
        except (TroupeError, OSError) as error:
            text += f" Later sessions will not know that a hook made it: {explain(error)}"
        port.post(NoticeRaised(repair(text), "warning"))

    def _recorded(
        self, run: int, wanted: HooksWanted, hook: Hook, port: Sender, views: Views
    ) -> AbstractAsyncContextManager[object]:
        """What a formatter changes is the turn's doing, so that a rewind takes it back."""
        follows_work = wanted.moment in ("Stop", "SubagentStop") or (
            wanted.moment == "PostToolUse" and wanted.subject not in views.tools.offered.read_only
        )
        if not (follows_work and views.checkpoints.is_on):
            return nullcontext()
        return self._host.recorder(views).around(port, "command", work_id(run, hook.id))

    async def _answer(
        self, blank: HookReturned, wanted: HooksWanted, hook: Hook, views: Views
    ) -> HookReturned:
        host, timeout_s = self._host, hook.timeout_s
        if views.session.exit in ("interrupted", "terminated", "hung up", "failure"):
            timeout_s = min(timeout_s, HURRIED_S)
        try:
            if not (command := self._commands.get(hook.id)):
                raise NotStarted("The settings no longer hold it. Start troupe again.")
            common = of_session(host, views)
            stdin = await trio.to_thread.run_sync(payload, common, wanted, hook, host)
            confined_by = views.settings if blank.was_confined else None
            ending = await self._shell.run(command, stdin, timeout_s, confined_by)
        except (TroupeError, OSError) as error:
            problem = f"could not start: {repair(explain(error))}"
            return unanswered(replace(blank, was_confined=False), hook.moment, problem)
        if ending is None:
            return unanswered(blank, hook.moment, f"timed out after {format_duration(timeout_s)}.")
        mask = host.secrets(views.settings).mask
        return await trio.to_thread.run_sync(read_answer, blank, hook.moment, ending, mask)

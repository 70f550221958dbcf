"""The tool runner's task: it inspects and runs calls, and reports what it saw."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, nullcontext
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import Any

import trio
from msgspec.structs import replace

from actors.base import Host, Views
from actors.tools.arguments import parse_arguments
from actors.tools.base import (
    Denied,
    Output,
    SessionResources,
    Tool,
    ToolContext,
    ToolError,
    refuse_new_masks,
)
from actors.tools.catalog import ALIASES
from actors.tools.confiner import Confiner
from actors.tools.hooked import arguments_as_read
from actors.tools.jobs import Jobs
from actors.tools.jobs_command import answer_jobs
from actors.tools.nearby_rules import instructions_near
from actors.tools.results import failure, result_of
from actors.tools.running import ON_JOBS, CallingAgent, Running
from actors.world.capture import sent_limit_bytes
from actors.world.delegation import Delegation
from actors.world.endpoints import Endpoints
from actors.world.tasks import Tasks, import_aside
from events.commands import CommandIssued
from events.content import ToolCall, repair
from events.hooks import AROUND_CALLS
from events.runtime.bus import Port, Sender
from events.session import NoticeRaised
from events.stalls import activity_interval_s
from events.tools import (
    ApprovalNeeded,
    BackgroundWanted,
    CallInspected,
    FileBackedUp,
    Outcome,
    Plan,
    StepJudged,
    ToolActive,
    ToolReturned,
    ToolStopWanted,
)
from events.workspace import Author, FolderLost
from store.config.secrets import Secrets, child_environment
from store.memory.folder import Memory


class Executor:
    def __init__(self, port: Port, host: Host, tasks: Tasks, views: Views) -> None:
        self._host, self._views = host, views
        self._endpoints = Endpoints(host)
        self.confiner = Confiner(port, host, tasks, views)
        self._resources = SessionResources(
            tasks, port.flash, self.confiner, partial(Delegation, port, views)
        )
        self.served_tools: dict[str, Tool[Any]] = {}
        """Those of MCP servers."""
        self._has_loaded_tools = False
        self._running: dict[str, Running] = {}
        self._memory = Memory(host.project)
        self._editing = trio.Lock()
        self._problems_told: set[str] = set()

    @property
    def _secrets(self) -> Secrets:
        return self._host.secrets(self._views.settings)

    async def inspect(self, call: ToolCall, caller: CallingAgent) -> None:
        running = Running(caller)
        try:
            self._require_folder(caller.port)
            if not self._has_loaded_tools:
                await import_aside("actors.tools.table")
                self._has_loaded_tools = True
            tool = self._tool_of(call, caller.views)
            if self._views.settings.permission == "sandbox" and not tool.read_only:
                await self.confiner.probe()  # Even an edit is free only if there is a sandbox.
            context = self._context(call, running)
            arguments = parse_arguments(tool, call.arguments)
            plan, as_read = await tool.inspect(arguments, context), None
            if plan.access == "command":
                refuse_new_masks("", plan.subject)
            if any(caller.views.hooks.wanted_at(at, tool.name) for at in AROUND_CALLS):
                put_text = self._host.session.blobs.put_text
                as_read = await trio.to_thread.run_sync(
                    put_text, arguments_as_read(arguments, plan)
                )
        except Exception as error:
            await self._report(call, *failure(error), running)
        else:
            await caller.port.publish(CallInspected(call.id, plan, as_read))

    def prepare(
        self, call: ToolCall, plan: Plan, caller: CallingAgent
    ) -> Callable[[], Awaitable[None]]:
        """Registers the call at once, so that a stop before its task starts is not lost."""
        self._running[call.id] = running = Running(caller)
        running.known = {part.source for part in caller.views.conversation.pinned_parts()}
        return partial(self._run, call, plan, running)

    def stop(self, wanted: ToolStopWanted) -> None:
        if running := self._running.get(wanted.call):
            running.stop = wanted
            running.scope.cancel()

    def hear(self, event: StepJudged | BackgroundWanted) -> None:
        if isinstance(event, BackgroundWanted):
            for each in self._running.values():
                each.to_background.set()
        elif running := self._running.get(event.call):
            running.refusal = event.refusal
            running.judged.set()

    async def answer_jobs(self, command: CommandIssued, port: Sender) -> None:
        port.post(await answer_jobs(command, self._resources.of(Jobs)))

    def _require_folder(self, port: Sender) -> None:
        """Without this, a write would make the old path again."""
        if not self._host.folder.is_dir():
            reason = repair(
                f"The working folder {self._host.folder} is gone. If it was renamed, run "
                f"`troupe --resume {self._host.session.id}` in the new one."
            )
            port.post(FolderLost(reason))
            raise ToolError(reason)

    def _tool_of(self, call: ToolCall, views: Views) -> Tool[Any]:
        from actors.tools.table import TOOLS

        name = ALIASES.get(call.name, call.name)
        tools = {spec.name: TOOLS[spec.name] for spec in views.tools.offered.tools}
        tools |= self.served_tools
        own = [each for each in tools if not views.kind or views.kind.has_tool(each)]
        if name not in own:
            raise ToolError(
                f"There is no tool named {call.name!r}. The tools are: {', '.join(own)}."
            )
        return tools[name]

    async def _run(self, call: ToolCall, plan: Plan, running: Running) -> None:
        ending: tuple[Outcome, Output] | None = None
        async with trio.open_nursery() as nursery:
            nursery.start_soon(self._report_activity, call, running)
            with running.scope:
                await trio.lowlevel.checkpoint()
                try:
                    tool = self._tool_of(call, running.caller.views)
                    arguments = parse_arguments(tool, call.arguments)
                    # One edit at a time, or one agent's could undo another's unseen.
                    turn_to_write = self._editing if plan.access == "write" else nullcontext()
                    async with turn_to_write, self._recorded(call, plan, running):
                        self._require_folder(running.caller.port)
                        output = await tool.run(arguments, plan, self._context(call, running))
                    ending = "error" if output.failed else "ok", output
                    await self._find_instructions(call, plan, running)
                except Exception as error:
                    ending = failure(error)
            nursery.cancel_scope.cancel()
        del self._running[call.id]
        if ending:
            await self._report(call, *ending, running)
        elif stop := running.stop:
            await self._report(call, stop.outcome, Output(stop.note), running)

    async def _find_instructions(self, call: ToolCall, plan: Plan, running: Running) -> None:
        if plan.path:
            problems: list[str] = []
            found = instructions_near(plan, running.known, self._context(call, running), problems)
            running.instructions = await trio.to_thread.run_sync(tuple, found)
            for problem in sorted(set(problems) - self._problems_told):
                self._problems_told.add(problem)
                running.caller.port.post(NoticeRaised(repair(problem), "warning"))

    @asynccontextmanager
    async def _recorded(self, call: ToolCall, plan: Plan, running: Running) -> AsyncIterator[None]:
        if not (self._views.checkpoints.is_on and (plan.may_write or call.name in ON_JOBS)):
            yield
            return
        by: Author = "edit" if plan.access == "write" else "command"
        recorder = self._host.recorder(self._views)
        port = running.caller.port
        async with recorder.around(port, by, call.id, running.note_progress) as taken:
            running.checkpoints = taken
            yield

    async def _report_activity(self, call: ToolCall, running: Running) -> None:
        capture = running.capture
        reported = 0, running.progress
        while True:
            await trio.sleep(activity_interval_s(self._views.settings.stall_timeout_s))
            if reported != (reported := (capture.size_bytes, running.progress)):
                mask = self._secrets.mask_excerpt
                line = repair(capture.last_line(mask) or mask(running.progress[1]))
                await running.caller.port.publish(ToolActive(call.id, capture.size_bytes, line))

    def _context(self, call: ToolCall, running: Running) -> ToolContext:
        async def back_up(path: Path, before: bytes | None, after: bytes) -> None:
            blobs = self._host.session.blobs
            blob = "" if before is None else await trio.to_thread.run_sync(blobs.put, before)
            await running.caller.port.publish(
                FileBackedUp(call.id, repair(str(path)), blob, sha256(after).hexdigest())
            )

        async def approve(plan: Plan) -> None:
            running.judged = trio.Event()
            await running.caller.port.publish(ApprovalNeeded(call.id, plan))
            await running.judged.wait()
            if running.refusal:
                raise Denied(running.refusal)

        host, settings = self._host, self._endpoints.restore(self._views.settings)
        if running.caller.views.only_looks:  # So that a command which looks is confined to looking.
            settings = replace(settings, permission="read-only")
        return ToolContext(
            agent=running.caller.views.agent,
            call=call.id,
            report=running.caller.port.post,
            folder=host.folder,
            environment=child_environment(host.without_keys_in_use(self._views)),
            seen=dict(running.caller.seen),
            stream=running.capture.feed,
            back_up=back_up,
            memory=self._memory,
            session=host.session,
            harness=self._views.harness,
            settings=settings,
            approve=approve,
            to_background=running.to_background,
            resources=self._resources,
            secrets=self._secrets,
            deny_list=host.deny_list(settings),
            troupe_home=host.home.real_places(host.folder),
            progress=running.note_progress,
            limit_bytes=sent_limit_bytes(model := self._views.status.latest),
            window_tokens=model.window_tokens if model else 0,
        )

    async def _report(
        self, call: ToolCall, outcome: Outcome, output: Output, running: Running
    ) -> None:
        limit_bytes = output.limit_bytes or sent_limit_bytes(self._views.status.latest)
        blobs = self._host.session.blobs
        model = self._views.status.latest
        can_recall = not (model and model.small)

        def build() -> ToolReturned:
            return result_of(
                call, outcome, output, running, blobs, self._secrets, limit_bytes, can_recall
            )

        await running.caller.port.publish(await trio.to_thread.run_sync(build))

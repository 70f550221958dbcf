"""Runs a shell command that nobody can type into."""

import errno
from functools import partial
from typing import Annotated

import msgspec
import trio

from actors.tools.base import Arguments, Output, SessionResources, Tool, ToolContext, ToolError
from actors.tools.jobs import RUNNING_LIMIT, Job, Jobs, Stream
from actors.world.process import run_process
from events.screen import JobsCounted
from events.tools import Plan
from store.programs import find_bash

_UNATTENDED = {
    **dict.fromkeys(("PAGER", "GIT_PAGER", "MANPAGER"), "cat"),
    **dict.fromkeys(("EDITOR", "VISUAL", "GIT_EDITOR", "GIT_SEQUENCE_EDITOR"), "false"),
    "GIT_TERMINAL_PROMPT": "0",
    "PYTHONUNBUFFERED": "1",  # A script that is stopped would otherwise lose its output.
    "TERM": "dumb",
    # A check for updates would have the sandbox ask about a host during a plain `npm test`.
    "NPM_CONFIG_UPDATE_NOTIFIER": "false",
    "NO_UPDATE_NOTIFIER": "1",
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
}
# Even `git status` runs programs that a repository's settings name, and ordinary files can pose
# as a bare repository.
_CAUTIOUS_GIT = "'core.fsmonitor=false' 'safe.bareRepository=explicit'"


class BashArguments(Arguments, frozen=True):
    command: str
    background: bool = False
    timeout: Annotated[float, msgspec.Meta(ge=0)] = 0
    outside_sandbox: bool = False
    reason: str = ""


class BashExec(Tool[BashArguments]):
    name = "bash_exec"
    arguments = BashArguments

    async def inspect(self, arguments: BashArguments, context: ToolContext) -> Plan:
        from actors.tools.command_plan import plan_command

        command = arguments.command
        if not command.strip() or "\0" in command:
            raise ToolError("The command is empty or holds a NUL character.")
        return await plan_command(command, arguments.outside_sandbox, arguments.reason, context)

    async def run(self, arguments: BashArguments, plan: Plan, context: ToolContext) -> Output:
        is_limited = context.settings.permission != "full-access"
        if is_limited and await self.inspect(arguments, context) != plan:
            raise ToolError(
                "The mode has changed, or a path in the command now leads to another place."
                " Run it again."
            )
        jobs = context.resources.of(Jobs)
        if arguments.background and jobs.is_full:
            raise ToolError(
                f"{RUNNING_LIMIT} jobs are running, which is the limit. Kill one first."
            )
        job = Job(plan.subject, arguments.timeout, context.agent)
        context.resources.tasks.start(job, partial(job.run, partial(_run_bash, job, plan, context)))
        if arguments.background:
            _keep(job, jobs, context.resources)
            note = context.harness.text("result-job-confined") if plan.confinement else ""
            return Output(
                f"[Started in the background as {job.id}.]\n{note}".rstrip(),
                summary=f"goes on in the background as {job.id}",
            )
        try:
            await _attend(job, jobs, context)
        except BaseException:
            await job.kill_and_follow(context.stream)
            raise
        if not job.is_running:
            return job.result()
        job.lift_timeout()
        _keep(job, jobs, context.resources)
        return Output(
            f"[The user moved this to the background. It goes on as {job.id}.]",
            summary=f"goes on in the background as {job.id}",
        )


def _keep(job: Job, jobs: Jobs, resources: SessionResources) -> None:
    """Keeps the job in the background, where the screen counts it for as long as it runs."""

    async def count() -> None:
        resources.flash(JobsCounted(jobs.running))
        with trio.CancelScope(shield=True):  # The job is cancelled with this task, and soon ends.
            await job.ended.wait()
        resources.flash(JobsCounted(jobs.running))

    jobs.add(job)
    resources.tasks.start(job.id, count)


async def _attend(job: Job, jobs: Jobs, context: ToolContext) -> None:
    """Streams output until the job ends, or the user moves it to the background."""

    async def watch_for_move(scope: trio.CancelScope) -> None:
        await context.to_background.wait()
        if jobs.is_full:
            context.stream(b"\n[Not moved to the background: too many jobs are running.]\n")
        else:
            scope.cancel()

    async with trio.open_nursery() as nursery:
        nursery.start_soon(watch_for_move, nursery.cancel_scope)
        await job.follow(context.stream)
        nursery.cancel_scope.cancel()
    await trio.lowlevel.checkpoint_if_cancelled()


async def _run_bash(job: Job, plan: Plan, context: ToolContext, on_output: Stream) -> int:
    from actors.tools.command_plan import runs_free_git

    if not (bash := find_bash(context.folder)):
        raise ToolError("bash is not installed, so no command can run.")
    environment = {**context.environment, **_UNATTENDED}
    if plan.harmless or runs_free_git(plan.subject):
        inherited = environment.get("GIT_CONFIG_PARAMETERS", "")
        environment["GIT_CONFIG_PARAMETERS"] = f"{inherited} {_CAUTIOUS_GIT}".strip()
    command = [bash, "-c", "--", plan.subject]
    try:
        if plan.confinement:
            return await _run_confined(job, command, plan, context, environment, on_output)
        return await run_process(command, context.folder, environment, on_output)
    except OSError as error:
        if error.errno == errno.E2BIG:
            raise ToolError("The command is too long. Write it to a file and run that.") from error
        raise ToolError(f"The command could not start: {error}.") from error


async def _run_confined(
    job: Job,
    command: list[str],
    plan: Plan,
    context: ToolContext,
    environment: dict[str, str],
    on_output: Stream,
) -> int:
    from actors.tools.command_proxy import ProxyClient
    from actors.world.sandbox.session import SandboxError

    def tell(target: str, reason: str) -> None:
        job.add_note(context.harness.text("result-connection-failed", target=target, reason=reason))

    caller = ProxyClient(job.id, plan.subject, context.secrets.mask, tell)
    try:
        confiner = context.resources.confiner
        return await confiner.run(command, plan.confinement, environment, on_output, caller)
    except SandboxError as error:
        raise ToolError(str(error)) from error

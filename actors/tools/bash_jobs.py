"""The tools that look after background jobs. Their commands were approved when they started."""

import math
from typing import Annotated

import msgspec
import trio

from actors.tools.base import Arguments, InternalTool, Output, ToolContext
from actors.tools.jobs import Jobs
from events.tools import Plan


class JobArguments(Arguments, frozen=True):
    job_id: str


class WaitArguments(JobArguments, frozen=True):
    timeout: Annotated[float, msgspec.Meta(ge=0)] | None = None


class BashJobList(InternalTool[Arguments]):
    name = "bash_job_list"
    arguments = Arguments
    read_only = True

    async def run(self, arguments: Arguments, plan: Plan, context: ToolContext) -> Output:
        return Output(context.resources.of(Jobs).describe())


class BashJobWait(InternalTool[WaitArguments]):
    name = "bash_job_wait"
    arguments = WaitArguments

    async def run(self, arguments: WaitArguments, plan: Plan, context: ToolContext) -> Output:
        job = context.resources.of(Jobs).find(arguments.job_id)
        with trio.move_on_after(math.inf if arguments.timeout is None else arguments.timeout):
            await job.follow(context.stream)
        return job.result(if_successful="[Exit code 0.]")


class BashJobKill(InternalTool[JobArguments]):
    name = "bash_job_kill"
    arguments = JobArguments

    async def run(self, arguments: JobArguments, plan: Plan, context: ToolContext) -> Output:
        job = context.resources.of(Jobs).find(arguments.job_id)
        was_running = job.is_running
        await job.kill_and_follow(context.stream)
        ending = job.result().text
        return Output(ending if was_running else f"[{job.id} had already ended.] {ending}".strip())

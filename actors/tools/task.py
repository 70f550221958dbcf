"""Hands a piece of work to a sub-agent, which has a conversation of its own."""

from typing import Annotated

import msgspec
import trio

from actors.tools.base import Arguments, Output, Tool, ToolContext, ToolError
from actors.tools.jobs import Jobs
from events.agents import MOST_AT_ONCE, TASK_TOOL, AgentKind, TaskChangedFiles
from events.tools import Plan
from events.units import counted
from store.views.harness import not_among

DEFAULT_AGENT = "explore"
_FILES_NAMED = 30
_COMMON_NAMES = {"general-purpose": "general"}


class TaskArguments(Arguments, frozen=True):
    prompt: Annotated[str, msgspec.Meta(pattern=r"\S")]
    agent: str = DEFAULT_AGENT


class _Seats:
    def __init__(self) -> None:
        self.limiter = trio.CapacityLimiter(MOST_AT_ONCE)


class Task(Tool[TaskArguments]):
    name = TASK_TOOL
    arguments = TaskArguments
    read_only = True  # Each of its agent's calls is judged on its own.

    async def inspect(self, arguments: TaskArguments, context: ToolContext) -> Plan:
        return Plan("own", f"{_kind(arguments.agent, context).name}: {arguments.prompt}")

    async def run(self, arguments: TaskArguments, plan: Plan, context: ToolContext) -> Output:
        delegation = context.resources.delegation(_kind(arguments.agent, context))
        async with context.resources.of(_Seats).limiter:
            try:
                report = await delegation.run(
                    arguments.prompt, context.session.blobs, context.progress, context.call
                )
            finally:
                # Nobody would be left to judge their connections.
                context.resources.of(Jobs).kill_those_of(delegation.agent)
                _tell_changes(tuple(delegation.changed), context)
        if report.problem:
            said = f" It last said:\n{report.answer}" * bool(report.answer)
            problem = f"The agent did not finish. {report.problem}"
            return Output(problem + said, failed=True, summary=problem)
        return Output(report.answer, summary=f"#{report.agent}, {counted(report.calls, 'call')}")


def _tell_changes(paths: tuple[str, ...], context: ToolContext) -> None:
    """As streamed output, which the model gets even if the call is cancelled."""
    if paths:
        context.report(TaskChangedFiles(context.call, paths))
        more = f" and {len(paths) - _FILES_NAMED:,} more" * (len(paths) > _FILES_NAMED)
        context.stream(f"[The agent changed {', '.join(paths[:_FILES_NAMED])}{more}]".encode())


def _kind(name: str, context: ToolContext) -> AgentKind:
    kinds, name = context.harness.agents, name.strip() or DEFAULT_AGENT
    if kind := kinds.get(name) or kinds.get(_COMMON_NAMES.get(name, name.lower())):
        return kind
    raise ToolError(not_among("agent", name, kinds))

"""Starts a sub-agent, and follows its records until it has answered."""

from collections.abc import Callable
from typing import NamedTuple

import trio
from msgspec.structs import replace

from actors.base import Views
from events.agents import AgentKind
from events.base import Record
from events.content import TextPart
from events.requests import ModelAsked, ReplyCompleted, RetryScheduled
from events.runtime.bus import Port, SessionOver
from events.session import AgentFinished, AgentStarted
from events.text import one_line
from events.tools import CallInspected, Plan, ToolFinished, ToolStarted
from events.turns import CancelRequested, TurnFinished
from events.units import counted
from events.workspace import CheckpointTaken
from store.blobs import Blobs, text_or_problem

_SUBJECT_COLUMNS = 120
_STOP_WAIT_S = 5
"""Enough to end a command. The wait is bounded, as the tool runner itself may be what ends."""


class Report(NamedTuple):
    agent: int
    answer: str
    problem: str
    """Why the answer is not whole, if it is not."""
    calls: int


class Delegation:
    def __init__(self, port: Port, views: Views, kind: AgentKind) -> None:
        own = views.status.latest
        # A repository must not choose which provider gets the user's code.
        if kind.is_from_repository and not (own and kind.model.startswith(f"{own.provider}/")):
            kind = replace(kind, model="")
        self.agent = 0
        self.changed: dict[str, None] = {}
        """The files that its edits and commands have changed, in order."""
        self._plans: dict[str, Plan] = {}
        self._port, self._views, self._kind = port, views, kind
        self._calls = 0
        self._ask = ""
        self._reply: ReplyCompleted | None = None
        self._finished: TurnFinished | None = None
        self._is_over = self._is_out_of_rounds = False

    async def run(
        self, prompt: str, blobs: Blobs, progress: Callable[[str], None], call: str = ""
    ) -> Report:
        """If this is cancelled, so is the agent, and it returns only once that has stopped."""
        await trio.lowlevel.checkpoint()
        self.agent = self._views.session.last_agent + 1
        sender = self._port.of(self.agent)
        with self._port.cursor(self._port.head_seq) as records:
            sender.post(AgentStarted(prompt, self._kind, call))
            try:
                await self._follow(records, progress)
            except trio.Cancelled:
                sender.post(CancelRequested())
                with trio.move_on_after(_STOP_WAIT_S, shield=True):
                    await self._follow(records, progress)
                raise
        return await trio.to_thread.run_sync(self._report, blobs)

    async def _follow(self, records: Port, progress: Callable[[str], None]) -> None:
        while not self._is_over:
            if (record := await records.receive()) is None:
                raise SessionOver
            if isinstance(record, Record) and (doing := self._take(record)):
                calls = f" · {counted(self._calls, 'call')}" * bool(self._calls)
                progress(f"{self._kind.name} #{self.agent}{calls} · {doing}")

    def _take(self, record: Record) -> str:
        match event := record.event:
            case CheckpointTaken(by="command") if event.call in self._plans:
                # Whichever agent looks first reports it.
                self.changed |= dict.fromkeys(file.path for file in event.files)
            case _ if record.agent != self.agent:
                pass
            case CallInspected():
                self._plans[event.call] = event.plan
            case ToolFinished(outcome="ok") if plan := self._plans.get(event.call):
                if plan.access == "write" and plan.diff:
                    self.changed[plan.subject] = None
            case ToolStarted():
                self._calls += 1
                return f"{event.tool} {one_line(event.subject, _SUBJECT_COLUMNS)}"
            case ModelAsked(purpose="turn"):
                self._ask, self._is_out_of_rounds = event.ask, not event.may_call
                return "" if self._calls else "working"
            case RetryScheduled():
                return "retrying"
            case ReplyCompleted(ask=self._ask):
                self._reply = event
            case TurnFinished():
                self._finished = event
            case AgentFinished():
                self._is_over = True
        return ""

    def _report(self, blobs: Blobs) -> Report:
        reply, finished = self._reply, self._finished
        said = (part for part in (reply.parts if reply else ()) if isinstance(part, TextPart))
        answer = "".join(text_or_problem(blobs, part.content) for part in said).strip()
        problem = ""
        if not finished or finished.outcome != "answered":
            problem = (finished and finished.reason) or "It was stopped."
        elif reply and reply.finish != "stop":
            problem = f"Its answer was cut off ({reply.finish})."
        elif self._is_out_of_rounds:
            problem = "Its budget of tool rounds was spent."
        elif not answer:
            problem = "Its answer was empty."
        return Report(self.agent, answer, problem, self._calls)

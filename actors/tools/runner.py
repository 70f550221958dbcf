"""Takes each call of a round to exactly one result.

    waiting -> inspecting -> (hooked) -> (asking) -> running -> (stopping) -> finished

Calls go in the model's order, except that neighbours which only read run side by side. A
running call goes back to asking if it comes upon a step that its plan did not cover. In a side
round, whatever is not a free read is denied. No further call begins while hooks look at a result.
"""

from collections.abc import Iterator
from contextlib import AsyncExitStack
from functools import partial
from itertools import takewhile

from msgspec.structs import replace

from actors.base import Actor, Host
from actors.tools.approval import (
    RULE_KEYS,
    YES,
    load_rules,
    question_about,
    refusal_reason,
    rules_granted,
    save_rules,
)
from actors.tools.catalog import ALIASES, tools_offered
from actors.tools.connections import Connections
from actors.tools.hooked import asked_by_hook, with_hooks
from actors.tools.mcp.commands import ServerCommands, survey_servers
from actors.tools.permissions import judge, rules_to_add
from actors.tools.round import OpenCall, Round
from actors.world.tasks import import_aside, open_tasks
from events.base import Event
from events.commands import CommandIssued
from events.content import Content
from events.hooks import HooksFinished, HooksWanted, Moment
from events.mcp import ResourceWanted
from events.permissions import RuleRemoved, RulesAdded
from events.questions import QuestionAnswered, QuestionWithdrawn
from events.runtime.bus import Port
from events.runtime.routing import Decisions, decides
from events.sandbox import ConnectionJudged
from events.session import ActorFailed, SessionOpened
from events.settings import SettingChanged
from events.tools import (
    ApprovalNeeded,
    BackgroundWanted,
    CallInspected,
    InspectionWanted,
    Outcome,
    Plan,
    RoundFinished,
    RoundStarted,
    SideRoundFinished,
    SideRoundStarted,
    StepJudged,
    ToolFinished,
    ToolReturned,
    ToolStarted,
    ToolStopWanted,
)
from events.turns import TurnStopping
from events.units import format_duration

_CHANGE_MEMORY = ("memory_save", "memory_delete")
"""No mode asks about these, but an agent that may change nothing is denied them."""


class ToolRunner(Actor):
    name = "tool_runner"
    serves = "each agent"

    def __init__(self) -> None:
        self._connections = Connections()
        self._server_commands = ServerCommands()
        self._round = Round()

    @decides
    def _take_step(
        self, event: CallInspected | ApprovalNeeded | QuestionAnswered | ToolReturned
    ) -> Decisions:
        match event:
            case CallInspected() if call := self._round.call_at("inspecting", event.call):
                yield self._hooks_at("PreToolUse", call) or self._judge(call, event.plan)
            case ApprovalNeeded() if call := self._round.call_at("running", event.call):
                yield self._judge(call, event.plan)
            case QuestionAnswered() if call := self._round.call_at("asking", event.question):
                if call.plan:
                    yield from self._heed(call, call.plan, event)
            case ToolReturned() if call := self._round.calls.get(event.call):
                yield from self._hooks_after(call, event)
                yield self._finished(call, event.outcome)

    def _hooks_at(self, moment: Moment, call: OpenCall) -> HooksWanted | None:
        wanted = self.views.hooks.wanted_at(moment, ALIASES.get(call.call.name, call.call.name))
        return wanted and replace(
            wanted, call=call.call.id, input=call.arguments or Content.inline(call.call.arguments)
        )

    def _hooks_after(self, call: OpenCall, returned: ToolReturned) -> Decisions:
        has_run = call.stage == "running" and returned.outcome in ("ok", "error")
        is_of_turn = isinstance(self._round.opening, RoundStarted)
        if has_run and is_of_turn and (wanted := self._hooks_at("PostToolUse", call)):
            output = returned.full or returned.content
            yield replace(wanted, output=output, has_failed=returned.outcome != "ok")

    @decides
    def _heed_hooks(self, hooks: HooksFinished) -> Decisions:
        if hooks.was_stopped or not (
            (call := self._round.call_at("hooked", hooks.call)) and call.plan
        ):
            return
        if hooks.verdict == "block":
            reason = self._harness.text("result-hook-blocked", reason=hooks.reason.rstrip("."))
            denied = self._finished(
                call, "denied", self._harness.text("result-denied", reason=reason)
            )
            yield replace(denied, blocked_by=hooks.by)
        else:
            yield self._judge(call, call.plan, hooks)

    @decides
    def _advance(
        self, _: RoundStarted | SideRoundStarted | ToolFinished | HooksFinished
    ) -> Decisions:
        if not (started := self._round.opening) or self.views.hooks.is_running("PostToolUse"):
            return
        calls = list(self._round.calls.values())
        if isinstance(started, RoundStarted):
            if not calls:
                yield RoundFinished(started.turn)
        elif not calls:
            yield SideRoundFinished(started.ask)
        elif barred := [call for call in calls if call.call.name not in started.tools]:
            yield from map(self._barred, barred)
            return
        reading = list(
            takewhile(lambda call: call.call.name in self.views.tools.offered.read_only, calls)
        )
        for call in reading or calls[:1]:
            if call.stage == "waiting":
                yield InspectionWanted(call.call.id)

    def _judge(self, call: OpenCall, plan: Plan, hooks: HooksFinished | None = None) -> Event:
        name = call.call.name
        mode, rules = self.views.session.mode, self.views.session.rules
        changes = name in _CHANGE_MEMORY or judge(plan, name, "read-only", rules) == "deny"
        if self.views.only_looks and changes:
            return self._verdict(call, plan, self._harness.text("result-only-looks"))
        verdict = judge(plan, name, mode, rules)
        if hooks:
            verdict = with_hooks(verdict, hooks, plan, self.views)
        is_free_read = verdict == "allow" and plan.access == "read"
        if isinstance(self._round.opening, SideRoundStarted) and not is_free_read:
            return self._barred(call)
        if verdict == "ask":
            question = self.views.signed(question_about(call.call.id, name, plan, rules))
            return asked_by_hook(question, hooks) if hooks and hooks.verdict == "ask" else question
        return self._verdict(call, plan, "" if verdict == "allow" else "the session is read-only.")

    def _missing_rules(self, call: OpenCall, plan: Plan) -> list[str] | None:
        return rules_to_add(plan, call.call.name, self.views.session.rules)

    def _barred(self, call: OpenCall) -> ToolFinished:
        return self._finished(call, "denied", self._harness.text("result-review-only"))

    def _heed(self, call: OpenCall, plan: Plan, answer: QuestionAnswered) -> Decisions:
        rules = self._missing_rules(call, plan) if answer.key in RULE_KEYS else None
        if added := rules_granted(answer, rules):
            yield added
        is_approved = answer.key == YES.key or rules is not None
        yield self._verdict(call, plan, "" if is_approved else refusal_reason(answer))

    @decides
    def _settle_questions(self, _: RulesAdded) -> Decisions:
        """Calls that run side by side may be waiting for the very rule that was just added."""
        for call_id, call in self._round.calls.items():
            if call.hooks and call.hooks.verdict == "ask":
                continue
            if call.stage == "asking" and call.plan and self._missing_rules(call, call.plan) == []:
                yield QuestionWithdrawn(call_id)
                yield self._verdict(call, call.plan, "")

    def _verdict(self, call: OpenCall, plan: Plan, reason: str) -> Event:
        refusal = reason and self._harness.text("result-denied", reason=reason)
        if call.started is not None:
            return StepJudged(call.call.id, refusal)
        if refusal:
            return self._finished(call, "denied", refusal)
        return ToolStarted(call.call.id, call.call.name, plan.subject)

    @decides
    def _stop(self, event: TurnStopping | SessionOpened | ActorFailed) -> Decisions:
        if isinstance(event, ActorFailed) and event.failed != self.name:
            return
        tasks_alive = isinstance(event, TurnStopping)
        for call_id, call in self._round.calls.items():
            if call.stage == "asking":
                yield QuestionWithdrawn(call_id)
            if call.started is None:
                yield self._finished(call, "not started", self._harness.text("result-not-started"))
            elif not tasks_alive:
                note = self._harness.text("result-unknown")
                yield ToolFinished(call_id, call.call.name, "unknown", note)
            elif call.stage != "stopping":
                note = self._harness.text(
                    "result-interrupted", elapsed=format_duration(self._elapsed_s(call))
                )
                yield ToolStopWanted(call_id, "interrupted", note)

    def _finished(self, call: OpenCall, outcome: Outcome, note: str = "") -> ToolFinished:
        return ToolFinished(call.call.id, call.call.name, outcome, note, self._elapsed_s(call))

    def _elapsed_s(self, call: OpenCall) -> float:
        return 0.0 if call.started is None else round(self.now - call.started, 3)

    def survey(self, host: Host) -> Iterator[Event]:
        if (offered := tools_offered(host.environment)) != self.views.tools.offered:
            yield offered
        yield from load_rules(host.project)
        yield from survey_servers(self.views.tools, host)

    async def _comes_to_need_tools(self, port: Port) -> bool:
        """A script that only asks a question ends without loading anything that runs a call."""
        tools = self.views.tools
        if tools.is_listing or tools.listed.servers or self._settings.permission == "sandbox":
            return True
        with port.cursor(port.seq) as ahead:
            firsts = ahead.only(InspectionWanted, CommandIssued, SettingChanged, ResourceWanted)
            return await anext(firsts, None) is not None

    async def run(self, port: Port, host: Host) -> None:
        if not (host.client.prompts or await self._comes_to_need_tools(port)):
            return
        await import_aside("actors.tools.executor", "actors.tools.mcp.hub")
        from actors.tools.executor import Executor
        from actors.tools.mcp.hub import Hub
        from actors.tools.running import CallingAgent

        async with AsyncExitStack() as afterwards, open_tasks() as tasks:
            executor = Executor(port, host, tasks, self.views)
            afterwards.callback(executor.confiner.close)
            hub = Hub(port, host, tasks, self.views, executor.served_tools)
            async for event in port:
                await hub.hear(event)
                executor.confiner.follow_mode()
                runner = self.peers.get(port.agent, self)
                calls = runner._round.calls
                caller = CallingAgent(port.of(port.agent), runner._round.seen, runner.views)
                match event:
                    case InspectionWanted() if call := calls.get(event.call):
                        tasks.start(event.call, partial(executor.inspect, call.call, caller))
                    case ToolStarted() if (call := calls.get(event.call)) and call.plan:
                        tasks.start(event.call, executor.prepare(call.call, call.plan, caller))
                    case ToolStopWanted():
                        executor.stop(event)
                    case StepJudged() | BackgroundWanted():
                        executor.hear(event)
                    case CommandIssued(name="jobs") if self.views.is_built_in("jobs"):
                        answer = partial(executor.answer_jobs, event, caller.port)
                        tasks.start(("jobs", event.command), answer)
                    case ConnectionJudged():
                        executor.confiner.proxy.hear(event)
                    case ToolFinished():
                        tasks.cancel(event.call)
                    case RulesAdded(for_session=False) | RuleRemoved(was_saved=True):
                        await save_rules(event, host.project, port)

"""Takes each run of hooks to exactly one outcome, and passes on what the hooks said.

    HooksWanted -> HookReturned, for each hook -> HooksFinished

The actor whose work must wait asks for the run, and heeds its verdict. This one asks for those
at the start of a session and of a prompt. What hooks say to the model is kept until the next
request is due, as nothing may come between a call and its result.
"""

from typing import TYPE_CHECKING, get_args

from msgspec.structs import replace

from actors.base import Actor, Host, Views
from actors.world.tasks import Tasks, open_tasks
from events.content import Content, Source, TextPart, separator, text_part
from events.history import ChatCleared, ContextWanted, SummaryAdopted
from events.hooks import (
    AROUND_CALLS,
    Hook,
    HookReturned,
    HooksFinished,
    HooksLoaded,
    HooksWanted,
    Verdict,
    work_id,
)
from events.runtime.bus import Port
from events.runtime.routing import Decisions, applies, decides
from events.session import ActorFailed, ExitRequested, NoticeRaised, SessionOpened
from events.settings import TrustChanged
from events.stalls import WorkFinished, WorkStarted
from events.text import one_line, printable
from events.turns import (
    CancelRequested,
    NoteAdded,
    PromptRefused,
    SteeringTaken,
    TurnFinished,
    TurnStarted,
    TurnStopping,
)
from store.views.hooks import HookRun

if TYPE_CHECKING:
    from actors.hooks.launcher import Launcher

_SHOWN_COLUMNS = 400
_SHOWN_LINES = 8
_OBJECTS_TO = {"PostToolUse": "the result", "Stop": "the answer", "SubagentStop": "the answer"}
"""These hooks run after the work, so a block can only be passed on to the model."""
_Interruption = TurnStopping | CancelRequested | ExitRequested | ActorFailed | SessionOpened


class Hooks(Actor):
    name = "hooks"
    serves = "each agent"

    def __init__(self) -> None:
        self._turn = 0
        self._for_turn: list[TextPart] = []
        self._for_session: list[TextPart] = []
        """What `SessionStart` hooks said. Unlike `_for_turn`, it waits for a later turn."""

    @applies
    def _track_turn(self, event: TurnStarted | TurnFinished | NoteAdded) -> None:
        match event:
            case TurnStarted():
                self._turn = event.turn
            case TurnFinished():
                self._for_turn = []
            case NoteAdded() if self.record.actor == self.name:
                self._for_turn, self._for_session = [], []

    @applies
    def _forget_start(self, _: SessionOpened | ChatCleared) -> None:
        self._for_session = []

    @applies
    def _keep_for_model(self, returned: HookReturned) -> None:
        run = self.views.hooks.open.get(returned.run)
        if not run or not (hook := run.hooks.get(returned.hook)):
            return
        is_start = hook.moment == "SessionStart"
        kept = self._for_session if is_start else self._for_turn
        source = Source("hook", hook.label, 0 if is_start else self._turn)
        if returned.verdict == "block" and hook.moment in _OBJECTS_TO:
            objection = self._harness.part("hook-objection", what=_OBJECTS_TO[hook.moment])
            kept += separator("\n\n"), objection, separator("\n")
            kept.append(text_part(returned.reason, source))
        if returned.context:
            kept += separator("\n\n"), self._harness.part("hook-context"), separator("\n")
            kept.append(text_part(returned.context, source))

    @decides
    def _tell_model(self, wanted: ContextWanted) -> Decisions:
        # Each piece starts with a separator, which the first does not need.
        if parts := [*self._for_session, *self._for_turn][1:]:
            yield NoteAdded(wanted.turn, tuple(parts))

    @decides
    def _stop(self, event: _Interruption) -> Decisions:
        for number, run in self.views.hooks.open.items():
            if not self._is_stopped_by(event, run.wanted):
                continue
            yield from (
                WorkFinished(work_id(number, h)) for h in run.hooks if h not in run.returned
            )
            if run.wanted.moment == "UserPromptSubmit":
                # Left in the conversation, the unchecked prompt would go out with the next one.
                yield self._refusal(run, "Not sent: its hooks were stopped.")
            yield HooksFinished(number, run.wanted.moment, run.wanted.call, was_stopped=True)

    def _is_stopped_by(self, event: _Interruption, wanted: HooksWanted) -> bool:
        if wanted.moment == "SessionEnd" and isinstance(event, ExitRequested):
            # A closed terminal is reported more than once, and that is no sign of impatience.
            return event.reason in ("interrupted", "terminated", "failure")
        is_of_turn = wanted.moment not in ("SessionStart", "SessionEnd")
        return is_of_turn or not isinstance(event, TurnStopping)

    @decides
    def _run_at_session_start(
        self, event: SessionOpened | TrustChanged | ChatCleared | SummaryAdopted
    ) -> Decisions:
        match event:
            case SessionOpened():
                cause = "resume" if event.resumed else "startup"
            case TrustChanged(trusted=True):
                cause = "startup"
            case ChatCleared():
                cause = "clear"
            case SummaryAdopted(kind="compaction"):
                cause = "compact"
            case _:
                return
        if self.views.agent or not (wanted := self.views.hooks.wanted_at("SessionStart", cause)):
            return
        if isinstance(event, TrustChanged):  # The user's own ran when the session opened.
            own = {hook.id for hook in self.views.session.hooks if not hook.is_from_repository}
            wanted = replace(wanted, hooks=tuple(name for name in wanted.hooks if name not in own))
        if wanted.hooks:
            yield wanted

    @decides
    def _warn_of_unknown_matchers(self, _: SessionOpened | TrustChanged) -> Decisions:
        """A misspelt name would leave a tool unguarded, with nothing to show it."""
        for hook in () if self.views.agent else self.views.session.hooks:
            if hook.moment not in AROUND_CALLS or "mcp" in hook.matcher or "__" in hook.matcher:
                continue
            if not any(hook.name_for(tool.name) for tool in self.views.tools.offered.tools):
                text = f"The matcher `{hook.matcher}` of the {hook.label} names no built-in tool."
                yield NoticeRaised(text, "warning")

    @decides
    def _check_prompt(self, prompt: TurnStarted | SteeringTaken) -> Decisions:
        if not self.views.agent and (wanted := self.views.hooks.wanted_at("UserPromptSubmit")):
            yield replace(wanted, input=Content.inline(prompt.text))

    @decides
    def _show_work(self, wanted: HooksWanted) -> Decisions:
        run = self.views.hooks.open.get(self.seq)
        for hook in run.hooks.values() if run else ():
            subject = one_line(hook.command, _SHOWN_COLUMNS)
            name = f"{wanted.moment} hook"
            yield WorkStarted(work_id(self.seq, hook.id), name, subject, can_stall=False)

    @decides
    def _conclude(self, returned: HookReturned) -> Decisions:
        run = self.views.hooks.open.get(returned.run)
        if not run or not (hook := run.hooks.get(returned.hook)):
            return
        yield WorkFinished(work_id(returned.run, hook.id))
        yield from _notices(hook, returned)
        if len(run.returned) < len(run.hooks):
            return
        answers = [run.returned[name] for name in run.hooks]
        strictest = max(answers, key=lambda answer: get_args(Verdict).index(answer.verdict))
        label, wanted = run.hooks[strictest.hook].label, run.wanted
        reason = "\n".join(a.reason for a in answers if a.verdict == strictest.verdict and a.reason)
        if ending := next((answer for answer in answers if answer.ends_turn), None):
            why = f"The {run.hooks[ending.hook].label} ended the turn: {ending.reason}"
            yield TurnStopping(self._turn, "failed", why)
            return  # `_stop` finishes the run.
        if strictest.verdict == "block" and wanted.moment == "UserPromptSubmit":
            yield self._refusal(run, f"Not sent: the {label} blocked it: {reason}")
        by = label if strictest.verdict else ""
        yield HooksFinished(returned.run, wanted.moment, wanted.call, strictest.verdict, reason, by)

    def _refusal(self, run: HookRun, reason: str) -> PromptRefused:
        return PromptRefused(self._turn, run.wanted.input.text if run.wanted.input else "", reason)

    async def run(self, port: Port, host: Host) -> None:
        launcher: Launcher | None = None
        try:
            async with open_tasks() as tasks:
                async for event in port.only(HooksLoaded, HooksWanted, HooksFinished):
                    assert isinstance(event, HooksLoaded | HooksWanted | HooksFinished)
                    if launcher is None:
                        launcher = _new_launcher(host, tasks, self.views)
                    if peer := self.peers.get(port.agent):
                        await launcher.hear(event, port.seq, port.of(port.agent), peer.views)
                    if isinstance(event, HooksFinished):
                        tasks.cancel(event.run)
        finally:
            if launcher:
                launcher.close()


def _new_launcher(host: Host, tasks: Tasks, views: Views) -> "Launcher":
    """A session without hooks never imports it."""
    from actors.hooks.launcher import Launcher

    return Launcher(host, tasks, views)


def _shown_reason(reason: str) -> str:
    """A reason is often the output of a test or a linter, which is unreadable as one line."""
    lines = [line.rstrip() for line in printable(reason).splitlines() if line.strip()]
    if len(lines) < 2:
        return f" {one_line(reason, _SHOWN_COLUMNS)}"
    shown = [line[:_SHOWN_COLUMNS] for line in lines[:_SHOWN_LINES]]
    return "\n  ".join(["", *shown, *["…"] * (len(lines) > _SHOWN_LINES)])


def _notices(hook: Hook, returned: HookReturned) -> Decisions:
    """A block of a prompt or of a compaction is told with its refusal, and so not here."""
    reason = _shown_reason(returned.reason)
    is_block = returned.verdict == "block" and not returned.ends_turn
    if is_block and hook.moment == "PreToolUse":
        yield NoticeRaised(f"The {hook.label} blocked a call:{reason}", "warning")
    elif is_block and hook.moment in _OBJECTS_TO:
        yield NoticeRaised(f"The {hook.label} objects to {_OBJECTS_TO[hook.moment]}:{reason}")
    elif returned.problem:
        yield NoticeRaised(f"The {hook.label} {returned.problem}", "warning")
    if returned.message:
        yield NoticeRaised(f"{hook.label}: {returned.message}", "warning")
    if returned.context:
        yield NoticeRaised(f"The {hook.label} adds: {one_line(returned.context, 80)}")

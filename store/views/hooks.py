"""Which hooks a moment calls for, and which of an agent's hooks are running."""

from msgspec import Struct, field

from events.hooks import Hook, HookReturned, HooksFinished, HooksWanted, Moment
from events.runtime.routing import Listener, applies
from events.turns import SteeringTaken, TurnFinished, TurnStarted
from store.views.session import SessionStatus


class HookRun(Struct):
    wanted: HooksWanted
    hooks: dict[str, Hook]
    returned: dict[str, HookReturned] = field(default_factory=dict)


class HookRuns(Listener):
    name = "hook_runs"

    def __init__(self, session: SessionStatus) -> None:
        self._session = session
        self.open: dict[int, HookRun] = {}
        self._is_check_due = False
        """A prompt has come, and the run that checks it has yet to be asked for."""

    @applies
    def _track_prompt(
        self, event: TurnStarted | SteeringTaken | HooksWanted | TurnFinished
    ) -> None:
        match event:
            case TurnStarted() | SteeringTaken():
                self._is_check_due = not self.record.agent and bool(self._due("UserPromptSubmit"))
            case HooksWanted(moment="UserPromptSubmit") | TurnFinished():
                self._is_check_due = False

    @applies
    def _track(self, event: HooksWanted | HookReturned | HooksFinished) -> None:
        match event:
            case HooksWanted():
                due = self._due(event.moment, event.subject)
                hooks = {name: due[name] for name in event.hooks if name in due}
                self.open[self.seq] = HookRun(event, hooks)
            case HookReturned() if run := self.open.get(event.run):
                run.returned[event.hook] = event
            case HooksFinished():
                self.open.pop(event.run, None)

    def _due(self, moment: Moment, subject: str = "") -> dict[str, Hook]:
        """A command that is listed twice runs once. Without a subject, matchers do not count."""
        due: dict[str, Hook] = {}
        for hook in self._session.hooks:
            if hook.moment == moment and (not subject or hook.name_for(subject)):
                due.setdefault(hook.id, hook)
        return due

    def wanted_at(self, moment: Moment, subject: str = "") -> HooksWanted | None:
        """None if no hook is set for it."""
        due = self._due(moment, subject)
        return HooksWanted(moment, tuple(due), subject) if due else None

    def is_running(self, *moments: Moment) -> bool:
        return any(run.wanted.moment in moments for run in self.open.values())

    @property
    def holds_prompt(self) -> bool:
        """Whether the prompt must wait. No model may see it meanwhile, not even the refiner's."""
        return self._is_check_due or self.is_running("SessionStart", "UserPromptSubmit")

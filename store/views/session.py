"""The state of the session as a whole: its settings, its rules, and who is there."""

from events.agents import AgentKind, PlanningChanged
from events.commands import CommandIssued, parse_line
from events.harness import SituationSeen
from events.hooks import Hook, HooksLoaded
from events.memory import MemoryIndexed
from events.permissions import RuleRemoved, RulesAdded, RulesLoaded
from events.questions import QuestionAnswered
from events.runs import LimitReached
from events.runtime.routing import Listener, applies
from events.sandbox import SandboxProbed
from events.session import (
    AgentFinished,
    AgentStarted,
    AttendanceChanged,
    ExitReason,
    ExitRequested,
    SessionOpened,
)
from events.settings import Permission, SettingChanged, Settings, SettingsLoaded, apply_setting
from events.turns import LineSubmitted


class SessionStatus(Listener):
    name = "session"

    def __init__(self) -> None:
        self.opened = SessionOpened("", interactive=False)
        self.attended = False
        """Whether anyone can answer a question now."""
        self.exit: ExitReason | None = None
        """Why the session is closing, once it is."""
        self.is_at_limit = False
        self.settings = Settings()
        self.rules: frozenset[str] = frozenset()
        """The permission rules in force, whether saved or only for this session."""
        self.saved_rules: frozenset[str] = frozenset()
        self.sandbox: SandboxProbed | None = None
        """None until this process has looked for one."""
        self.hooks: tuple[Hook, ...] = ()
        self.memory_index = MemoryIndexed()
        self.situation: SituationSeen | None = None
        self.sub_agents: dict[int, AgentKind | None] = {}
        """The kind of each sub-agent that is at work, by its number."""
        self.last_agent = 0
        self.speaker = ""
        """The attached client that gave the latest command or answer. Empty for the main window."""
        self._senders: dict[int, str] = {}
        self.is_planning = False

    @property
    def mode(self) -> Permission:
        """The mode that calls are judged in: until a sandbox is found, `sandbox` acts as `ask`."""
        mode = self.settings.permission
        return "ask" if mode == "sandbox" and not (self.sandbox and self.sandbox.kind) else mode

    @property
    def expects_sandbox(self) -> bool:
        """Also before the probe, so that the first request need not wait for it."""
        return self.mode == "sandbox" if self.sandbox else self.settings.permission == "sandbox"

    def has_passed(self, gate: int) -> bool:
        """Whether this opening of the session has the behaviour of a gate in `events.logic`."""
        return self.opened.logic >= gate

    @applies
    def _open(self, opened: SessionOpened) -> None:
        self.opened, self.attended, self.exit = opened, opened.interactive, None
        self.sandbox, self.is_at_limit = None, False
        self.rules = self.rules.union(opened.terms.allowed)

    @applies
    def _note_sandbox(self, probed: SandboxProbed) -> None:
        self.sandbox = probed

    @applies
    def _note_attendance(self, changed: AttendanceChanged) -> None:
        self.attended = changed.attended

    @applies
    def _note_exit(self, requested: ExitRequested) -> None:
        self.exit = self.exit or requested.reason

    @applies
    def _note_limit(self, _: LimitReached) -> None:
        self.is_at_limit = True

    @applies
    def _configure(self, event: SettingsLoaded | SettingChanged) -> None:
        self.settings = apply_setting(self.settings, event)

    @applies
    def _note_rules(self, event: RulesLoaded | RulesAdded | RuleRemoved) -> None:
        match event:
            case RulesLoaded():
                self.rules = self.saved_rules = frozenset(event.rules)
            case RulesAdded():
                self.rules = self.rules.union(event.rules)
                self.saved_rules = self.saved_rules.union(() if event.for_session else event.rules)
            case RuleRemoved():
                self.rules -= {event.rule}
                self.saved_rules -= {event.rule}

    @applies
    def _note_situation(self, seen: SituationSeen) -> None:
        self.situation = seen

    @applies
    def _note_hooks(self, loaded: HooksLoaded) -> None:
        self.hooks = loaded.hooks

    @applies
    def _note_memory(self, index: MemoryIndexed) -> None:
        self.memory_index = index

    @applies
    def _count_agents(self, event: AgentStarted | AgentFinished) -> None:
        if isinstance(event, AgentStarted):
            self.sub_agents[self.record.agent] = event.kind
            self.last_agent = max(self.last_agent, self.record.agent)
        else:
            self.sub_agents.pop(self.record.agent, None)

    @applies
    def _note_speaker(self, event: LineSubmitted | CommandIssued | QuestionAnswered) -> None:
        match event:
            case LineSubmitted() if event.by and parse_line(event.text).command:
                self._senders[self.seq] = event.by
            case CommandIssued():
                self.speaker = self._senders.pop(event.command, "")
            case QuestionAnswered():
                self.speaker = event.by

    @applies
    def _note_planning(self, changed: PlanningChanged) -> None:
        self.is_planning = changed.is_on

"""A session's standing: its model, mode, cost and so on, for the banner, footer and `/status`."""

from msgspec import Struct, field
from msgspec.structs import replace

from events.base import Record
from events.harness import InstructionsLoaded, SituationSeen, SkillsListed
from events.history import ChatCleared, ContextReady, SummaryAdopted, SummaryUndone, TurnsImported
from events.mcp import ServerToolsListed
from events.model import Model, ModelSelected
from events.requests import ReplyCompleted, RequestPrepared
from events.rewind import ChatRewindUndone, ChatRewound, SessionBranched
from events.sandbox import SandboxProbed
from events.session import SessionOpened, SwitchWanted
from events.settings import SettingChanged, Settings, SettingsLoaded, apply_setting
from events.turns import TurnStarted

_OfSetUp = (
    SessionOpened
    | SettingsLoaded
    | SettingChanged
    | SituationSeen
    | InstructionsLoaded
    | SkillsListed
    | ServerToolsListed
    | SandboxProbed
    | ModelSelected
    | SwitchWanted
)
_Shortening = ChatCleared | SummaryAdopted | SummaryUndone | ChatRewound | ChatRewindUndone
_OfChat = TurnStarted | TurnsImported | SessionBranched | ContextReady | _Shortening
StandingEvent = _OfSetUp | _OfChat | RequestPrepared | ReplyCompleted


class Prompt(Struct, frozen=True):
    turn: int
    text: str
    """Empty for a turn from a saved file."""


class Standing(Struct):
    """A window that opens late starts from a copy, as it is shown only the last few turns."""

    seq: int = 0
    settings: Settings = field(default_factory=Settings)
    folder: str = ""
    branch: str = ""
    instructions: tuple[str, ...] = ()
    skills: tuple[str, ...] = ()
    servers: ServerToolsListed = field(default_factory=ServerToolsListed)
    sandbox: SandboxProbed | None = None
    model: Model | None = None
    context_tokens: int = 0
    """0 while it is unknown: before the first request, and after the chat was shortened."""
    cost_usd: float = 0
    has_unknown_cost: bool = False
    prompts: list[Prompt] = field(default_factory=list)
    """One for each turn that `/rewind` can take back, oldest first."""
    changed: dict[str, object] = field(default_factory=dict)
    """The settings that were changed since the session was last opened."""
    switch: SwitchWanted | None = None
    _before_rewinds: list[list[Prompt]] = field(default_factory=list)
    _in_flight: dict[str, RequestPrepared] = field(default_factory=dict)

    def copy(self) -> "Standing":
        return replace(
            self,
            prompts=self.prompts[:],
            changed=dict(self.changed),
            _before_rewinds=[each[:] for each in self._before_rewinds],
            _in_flight=dict(self._in_flight),
        )

    def hear(self, record: Record) -> None:
        """Takes every agent's records. One that it has already heard changes nothing."""
        if record.seq <= self.seq:
            return
        self.seq, event = record.seq, record.event
        if isinstance(event, RequestPrepared):
            self._in_flight[event.ask] = event
        elif isinstance(event, ReplyCompleted):
            self._count(event, is_main=not record.agent)
        elif isinstance(event, _OfSetUp) and record.concerns(0):
            self._note_set_up(event)
        elif isinstance(event, _OfChat) and record.concerns(0):
            self._note_chat(event)

    def _count(self, reply: ReplyCompleted, *, is_main: bool) -> None:
        if request := self._in_flight.pop(reply.ask, None):
            cost_usd = reply.usage.cost_usd(request.model.prices)
            self.cost_usd += cost_usd or 0
            self.has_unknown_cost |= cost_usd is None
            tokens = reply.usage.input_tokens + reply.usage.output_tokens
            if is_main and request.purpose == "turn" and tokens:
                self.context_tokens = tokens

    def _note_set_up(self, event: _OfSetUp) -> None:
        self.settings = apply_setting(self.settings, event)
        match event:
            case SessionOpened():
                self.folder, self.sandbox, self.model, self.changed = event.folder, None, None, {}
                self.switch = None
            case SwitchWanted():
                self.switch = event
            case SettingChanged():
                self.changed[event.name] = event.value
            case SituationSeen():
                self.branch = event.branch
            case InstructionsLoaded():
                self.instructions = tuple(file.path for file in event.files)
            case SkillsListed():
                self.skills = tuple(skill.name for skill in event.skills)
            case ServerToolsListed():
                self.servers = event
            case SandboxProbed():
                self.sandbox = event
            case ModelSelected():
                self.model = event.model

    def _note_chat(self, event: _OfChat) -> None:
        if isinstance(event, _Shortening):
            self.context_tokens = 0
        match event:
            case ContextReady():
                self.context_tokens = self.context_tokens or event.tokens
            case TurnStarted():
                self.prompts.append(Prompt(event.turn, event.text))
            case TurnsImported():
                self.prompts += (Prompt(turn + 1, "") for turn in range(len(event.turns)))
            case ChatRewound():
                self._before_rewinds.append(self.prompts)
                self.prompts = [each for each in self.prompts if each.turn < event.turn]
            case ChatRewindUndone() if self._before_rewinds:
                self.prompts = self._before_rewinds.pop()
            case SessionBranched() if event.turn:
                self.prompts = [each for each in self.prompts if each.turn <= event.turn]

"""What an actor is, and what its task may reach."""

from collections.abc import Awaitable, Callable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Self, cast

from msgspec import Struct, field
from msgspec.structs import replace

from actors.terminal.pty_command import PtyCommand
from events.agents import AgentKind
from events.base import Event, Transient
from events.commands import COMMANDS, CommandIssued
from events.logic import JOBS_COMMAND, LATER_COMMANDS
from events.mcp import PROMPT_PREFIX
from events.questions import QuestionAsked
from events.runs import Terms
from events.runtime.bus import Port
from events.runtime.routing import Decider, DecideT, Decisions, Listener, decides
from events.settings import Settings
from harness.prompt import Prompt
from store.config.deny import DenyList
from store.config.keys import Keys
from store.config.mcp_servers import ServerConfig
from store.config.secrets import Secrets
from store.config.session_secrets import keys_in, session_secrets
from store.config.settings import Layer
from store.config.trust import allowed_servers
from store.errors import TroupeError
from store.home import Home
from store.saved_format import Saved
from store.sessions import Session
from store.views.harness import Harness
from store.views.hooks import HookRuns
from store.views.model import ModelStatus
from store.views.questions import OpenQuestions
from store.views.requests import RequestHistory
from store.views.session import SessionStatus
from store.views.tools import ToolList
from store.views.usage import TurnUsage
from store.views.workspace import Checkpoints

if TYPE_CHECKING:
    from actors.world.checkpoints.recorder import Recorder


class Launch(Struct, frozen=True):
    """What the command line asked for."""

    flags: Layer = field(default_factory=lambda: Layer("flag"))
    downloads_agreed: bool = False
    saved: Saved | None = None
    """The saved session that this new session starts from."""
    listen: bool = False
    detached: bool = False
    """It runs in a process of its own, with no window but those that attach."""
    folder_notice: str = ""
    """Which folder a resumed session works in, where the user may expect another."""
    endpoints_folder: Path | None = None
    """The folder whose repository's endpoints may be used, if not the session's own."""
    servers: Mapping[str, ServerConfig] = field(default_factory=dict)
    """An editor's MCP servers. They win over the user's own of the same name."""
    terms: Terms = field(default_factory=Terms)


class Abilities(Struct, frozen=True):
    """What a client offers the session. With the defaults, it only reads and submits lines."""

    answers: bool = False
    """Whether someone is there to answer a question."""
    prompts: bool = False
    """Whether that person also types each line, so a question between two lines will be seen."""
    pty: Callable[[PtyCommand], Awaitable[int | None]] | None = None
    """Runs a command with the user's keys and screen. Gives its status, unless it was stopped."""
    clipboard: Callable[[str], Awaitable[str]] | None = None
    """Copies the text, and gives what to tell the user."""
    editor: Callable[[Path], Awaitable[None]] | None = None
    switches: bool = False
    """Whether it opens the session that a `SwitchWanted` names, once this one has closed."""


class Host(Struct, frozen=True):
    """The world outside the log. Handlers never see it."""

    home: Home
    folder: Path
    session: Session
    environment: Mapping[str, str]
    launch: Launch
    client: Abilities = Abilities()
    """The abilities of the client that opened the session."""
    windows: dict[str, Abilities] = field(default_factory=dict)
    """Those of the attached windows that lend theirs, by name."""
    _recorders: list["Recorder"] = field(default_factory=list)
    _keys: list[Keys] = field(default_factory=list)

    @property
    def keys(self) -> Keys:
        if not self._keys:
            folder = self.launch.endpoints_folder or self.folder
            self._keys.append(keys_in(self.home, folder, self.environment))
        return self._keys[0]

    def without_keys_in_use(self, views: "Views") -> dict[str, str]:
        """The environment that a child's is made from."""
        settings, status = views.settings, views.status
        found = [status.model.label] if status.model else []
        named = [settings.model, settings.refine_model, *status.side_models]
        return self.keys.withholding([*found, *named])

    def abilities(self, views: "Views") -> Abilities:
        """Those of the window that gave the running command, or the latest answer."""
        return self.windows.get(views.session.speaker, self.client)

    def recorder(self, views: "Views") -> "Recorder":
        """The session's one recorder of checkpoints, loaded on first use."""
        if not self._recorders:
            from actors.world.checkpoints.recorder import Recorder

            self._recorders.append(Recorder(self, views))
        return self._recorders[0]

    @property
    def project(self) -> Path:
        return self.home.project(self.folder)

    def mcp_servers(self) -> dict[str, ServerConfig]:
        """It blocks."""
        return allowed_servers(self.home, self.folder) | dict(self.launch.servers)

    def secrets(self, settings: Settings) -> Secrets:
        added = self.launch.servers.values()
        return session_secrets(self.keys, self.home, self.folder, added, detects=settings.secrets)

    def deny_list(self, settings: Settings) -> DenyList:
        return DenyList(settings.deny, self.folder, self.environment.get("HOME", ""))


class SessionAbandoned(TroupeError):
    """Ends the process at once, when it cannot close through the log."""

    def __init__(self, message: str, status: int = 1) -> None:
        super().__init__(message)
        self.status = status


class Views:
    """What many actors must know. The engine builds each view once, and actors only read them."""

    def __init__(self, agent: int = 0, main: "Views | None" = None) -> None:
        self.agent = agent
        self.session: SessionStatus = main.session if main else SessionStatus()
        self.harness: Harness = main.harness if main else Harness()
        self.status: ModelStatus = main.status if main else ModelStatus()
        self.tools: ToolList = main.tools if main else ToolList()
        self.questions: OpenQuestions = main.questions if main else OpenQuestions()
        self.requests: RequestHistory = main.requests if main else RequestHistory()
        self.checkpoints: Checkpoints = main.checkpoints if main else Checkpoints()
        self.usage: TurnUsage = main.usage if main else TurnUsage()
        self.of_session = [view for view in vars(self).values() if isinstance(view, Listener)]
        self.prompt = prompt = Prompt(self.session, self.harness, self.tools, self.status, agent)
        self.conversation = prompt.conversation
        self.hooks = HookRuns(self.session)
        of_prompt = prompt.system, prompt.attachments, prompt.situations
        self.of_agent = self.conversation, *of_prompt, self.hooks

    def for_agent(self, agent: int) -> Self:
        return type(self)(agent, self)

    @property
    def settings(self) -> Settings:
        return self.session.settings

    @property
    def kind(self) -> AgentKind | None:
        """What sort of sub-agent this is, if it is one."""
        return self.session.sub_agents.get(self.agent)

    @property
    def only_looks(self) -> bool:
        """Whether this agent may change nothing, whatever the mode and the rules allow."""
        return self.session.is_planning or bool(self.kind and self.kind.only_looks)

    def signed(self, question: QuestionAsked) -> QuestionAsked:
        """With the name of the sub-agent that asks it."""
        name = f"[{self.kind.name} #{self.agent}] " if self.kind else ""
        return replace(question, title=name + question.title)

    def is_built_in(self, command: str) -> bool:
        if command in COMMANDS and COMMANDS[command].is_later:
            gate = JOBS_COMMAND if command == "jobs" else LATER_COMMANDS
            return self.session.has_passed(gate) and command not in self.harness.templates
        return command in COMMANDS

    def is_server_prompt(self, command: str) -> bool:
        """Whether a server has a prompt of this name is only known once it has started."""
        return (
            command.startswith(PROMPT_PREFIX)
            and self.session.has_passed(LATER_COMMANDS)
            and command not in self.harness.templates
        )

    def unique(self, name: str) -> str:
        """Makes an id that is unique for this agent unique in the whole session."""
        return f"agent{self.agent}-{name}" if self.agent else name


def answers(*names: str) -> Callable[[DecideT], DecideT]:
    """Marks a method that decides on the slash commands with these names."""

    def mark(handler: DecideT) -> DecideT:
        def if_named(self: Component, command: CommandIssued) -> Decisions:
            is_named = command.name in names and self.views.is_built_in(command.name)
            return handler(self, command) if is_named else iter(())

        return cast(DecideT, decides(if_named))

    return mark


class Component(Listener):
    """An actor, or a part of one that has handlers of its own."""

    views: Views

    @property
    def _settings(self) -> Settings:
        return self.views.session.settings

    @property
    def _harness(self) -> Harness:
        return self.views.harness

    @property
    def _status(self) -> ModelStatus:
        return self.views.status


class Actor(Component, Decider):
    """Its handlers are pure. `survey` and `run` do the I/O, and only read the state.

    The state is at the head of the log, so it may be ahead of the event that `run` is handling.
    """

    watches: ClassVar[tuple[type[Transient], ...]] = ()

    def survey(self, host: Host) -> Iterator[Event]:
        """Observations that must be in the log before the session opens."""
        yield from ()

    def glance(self, host: Host) -> Iterator[Event]:
        """Observations that must precede each submitted line. The line waits, so be quick."""
        yield from ()

    async def run(self, port: Port, host: Host) -> None:
        """Do what decisions ask for, until the mailbox ends. It starts again if it fails."""

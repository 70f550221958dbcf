"""Every actor, in the order in which the bus asks them. Changing it changes replay."""

from actors.base import Actor
from actors.clock import Clock
from actors.commands.auditor import Auditor
from actors.commands.diff import Differ
from actors.commands.general import Commands
from actors.commands.models import Models
from actors.commands.review import Reviewer
from actors.commands.rewind.actor import Rewinder
from actors.commands.saver import Saver
from actors.commands.switcher import Switcher
from actors.context.actor import Context
from actors.gateway.actor import Gateway
from actors.handshake import Handshake
from actors.hooks.actor import Hooks
from actors.input.actor import Input
from actors.judges.actor import Judges
from actors.limits import Limits
from actors.llm.actor import Llm
from actors.memory import MemoryKeeper
from actors.notifier import Notifier
from actors.planner import Planner
from actors.prompter.actor import Prompter
from actors.references.actor import References
from actors.refiner import Refiner
from actors.renderer.actor import Renderer
from actors.renderer.status import Status
from actors.settings.actor import SettingsKeeper
from actors.shell.actor import Shell
from actors.todos import Todos
from actors.tools.runner import ToolRunner
from actors.turns.actor import Turns
from actors.validator.actor import Validator
from actors.watchdog import Watchdog
from actors.workspace import Workspace

CAST: tuple[type[Actor], ...] = (
    Limits,
    SettingsKeeper,
    Prompter,
    MemoryKeeper,
    Input,
    Commands,
    Models,
    Rewinder,
    Saver,
    Switcher,
    Auditor,
    Differ,
    Reviewer,
    Planner,
    Todos,
    Shell,
    Hooks,
    Refiner,
    References,
    Context,
    Handshake,
    Judges,
    Validator,
    Llm,
    ToolRunner,
    Watchdog,
    Turns,
    Workspace,
    Notifier,
    Clock,
    Gateway,
    Renderer,
    Status,
)

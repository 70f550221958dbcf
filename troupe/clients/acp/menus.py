"""The modes and the slash commands that an editor offers."""

from collections.abc import Iterable, Iterator

from actors.base import Views
from events.agents import PlanningChanged
from events.base import Event
from events.commands import COMMANDS
from events.settings import SettingChanged
from store.errors import UsageError
from troupe.clients.acp.updates import Command, CommandsChanged, Hint, ModeChanged, Update

_PLAN = "plan"
_MODES = {
    _PLAN: "Only look, until you accept a plan",
    "read-only": "Change nothing",
    "ask": "Ask before edits and commands",
    "workspace-write": "Edit this folder freely, and ask before commands",
    "sandbox": "Edit this folder and run confined commands freely",
    "full-access": "Never ask",
}
_FOR_A_TERMINAL = ("exit", "quit", "queue", "theme", "copy", "raw", "new", "resume", "fork")


def _mode(views: Views) -> str:
    return _PLAN if views.session.is_planning else views.settings.permission


def modes(views: Views) -> dict[str, object]:
    listed = [
        {"id": mode, "name": mode.replace("-", " ").capitalize(), "description": description}
        for mode, description in _MODES.items()
    ]
    return {"currentModeId": _mode(views), "availableModes": listed}


def switch_mode(mode: str, views: Views) -> list[Event]:
    """Planning ends last, so that no call is judged in the mode that is being left."""
    if mode not in _MODES:
        raise UsageError(f"There is no mode {mode!r}. The modes are {', '.join(_MODES)}.")
    events: list[Event] = []
    if mode not in (_PLAN, views.settings.permission):
        events.append(SettingChanged("permission", mode))
    if (mode == _PLAN) != views.session.is_planning:
        events.append(PlanningChanged(mode == _PLAN))
    return events


def menus(views: Views, server_prompts: Iterable[str]) -> tuple[Update, ...]:
    prompts = (Command(name, "An MCP server's prompt", Hint("[TEXT]")) for name in server_prompts)
    return ModeChanged(_mode(views)), CommandsChanged((*_commands(views), *prompts))


def _commands(views: Views) -> Iterator[Command]:
    for name, command in COMMANDS.items():
        if views.is_built_in(name) and name not in _FOR_A_TERMINAL:
            yield Command(name, command.help, Hint(command.usage) if command.usage else None)
    for name, template in views.harness.templates.items():
        if not views.is_built_in(name):
            yield Command(name, template.description, Hint("[TEXT]"))

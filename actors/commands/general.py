"""The slash commands that need no other actor's state."""

from collections.abc import Sequence
from difflib import get_close_matches
from functools import partial

import trio

from actors.base import Actor, Host
from actors.terminal.clipboard import copy
from actors.terminal.theme import load_theme, theme_names
from events.base import Event
from events.commands import COMMAND_GROUPS, COMMANDS, DAILY_COMMANDS, CommandFinished, CommandIssued
from events.content import Content
from events.logic import PERMISSION_WORDS
from events.permissions import RuleRemoved
from events.runtime.bus import Port
from events.runtime.routing import Decisions, applies, decides
from events.screen import CompletionsOffered
from events.session import ExitRequested
from events.settings import TOOL_SETTINGS, SettingChanged
from events.shell import SHELL_COMMANDS
from events.tools import ToolReturned
from store.config.settings import describe_setting, format_setting, parse_setting, setting_fields
from store.errors import TroupeError, UsageError
from store.views.harness import Harness
from store.views.session import SessionStatus

_COLUMN = 28
_KEYS = (
    ("Enter", "Send; during a turn, steer it"),
    ("Ctrl+J, \\ Enter", "New line, in any terminal; also Alt+Enter, Shift+Enter"),
    ("! CMD, !! CMD", "Run a command; ! gives the model its output, !! does not"),
    ("Ctrl+B", "Move the model's running command to the background"),
    ("Ctrl+C, Escape", "Cancel the turn; at the prompt Ctrl+C clears the draft"),
    ("Escape twice", "Go back to an earlier prompt"),
    ("Ctrl+V", "Attach the image on the clipboard"),
    ("Tab", "Complete a command, an argument, or a name after @"),
    ("Shift+Tab", "Cycle the permission mode"),
    ("Up, Down", "Move by row, then through history"),
    ("Ctrl+R, Ctrl+S", "Search history, older and newer"),
    ("Ctrl+A, Ctrl+E", "Go to the line's start, end"),
    ("Alt+B, Alt+F", "Move by word"),
    ("Ctrl+U, Ctrl+K, Ctrl+W", "Cut before, cut after, cut a word"),
    ("Ctrl+Y, Ctrl+_", "Put back, undo"),
    ("Ctrl+O", "Open a saved paste into editable text"),
    ("Ctrl+X Ctrl+E", "Edit the draft in $EDITOR"),
    ("Ctrl+L", "Clear the screen"),
    ("Ctrl+D, Ctrl+Z", "Quit on an empty line; suspend"),
)
_REMOVAL = "/permission rules remove NUMBER"


class Commands(Actor):
    name = "commands"

    def __init__(self) -> None:
        self._output: Content | None = None

    @applies
    def _note_output(self, returned: ToolReturned) -> None:
        self._output = returned.full or returned.content

    @decides
    def _answer(self, event: CommandIssued) -> Decisions:
        templates = self.views.harness.templates
        match event.name:
            case "exit" | "quit":
                yield ExitRequested("asked")
                yield event.finish()
            case "help":
                yield event.finish(_reference(self._harness))
            case "permission":
                yield from self._permission(event)
            case "thinking" | "effort":
                yield from self._show_or_set(event, event.name, event.arguments)
            case "efficiency":
                written = event.arguments.removeprefix("prompt").strip()
                yield from self._show_or_set(event, "efficiency", written)
            case "model" if event.words[:1] == ["tool"]:
                yield from self._tool_settings(event)
            case "raw":
                yield _printed(
                    event, self.views.conversation.last_answer(), "There is no answer yet."
                )
            case "output":
                yield _printed(event, self._output, "No tool has run yet.")
            case name if not (
                self.views.is_built_in(name)
                or self.views.is_server_prompt(name)
                or name in (*SHELL_COMMANDS, *templates)
            ):
                known = [*filter(self.views.is_built_in, COMMANDS), *templates]
                close = get_close_matches(name, known, n=1)
                advice = f"Did you mean /{close[0]}?" if close else "/help lists them."
                yield event.fail(f"There is no command /{name}. {advice}")

    def _permission(self, command: CommandIssued) -> Decisions:
        session = self.views.session
        if command.arguments.lower() == "sandbox" and not session.has_passed(PERMISSION_WORDS):
            yield command.fail_with_usage()
        elif command.words[:1] == ["rules"] and session.has_passed(PERMISSION_WORDS):
            yield from _list_or_remove_rules(command, session)
        else:
            yield from self._show_or_set(command, "permission", command.arguments, persist=False)

    def _show_or_set(
        self, command: CommandIssued, name: str, written: str, *, persist: bool = True
    ) -> Decisions:
        try:
            value = parse_setting(name, written or self._written(name))
        except UsageError as error:
            yield command.fail(str(error))
            return
        values = {name: value}
        if written:
            values |= _implied_by(name, value)
            yield from (SettingChanged(*change, persist) for change in values.items())
        told = (f"{each}: {format_setting(each, values[each])}" for each in values)
        yield command.finish(", ".join(told))

    def _tool_settings(self, command: CommandIssued) -> Decisions:
        match command.words:
            case ["tool"]:
                yield command.finish(
                    _two_columns(
                        [
                            (f"{name} {self._written(name)}", describe_setting(name))
                            for name in TOOL_SETTINGS
                        ]
                    )
                )
            case ["tool", "set", name, value] if name in TOOL_SETTINGS:
                yield from self._show_or_set(command, name, value)
            case _:
                yield command.fail(
                    f"Usage: /model tool set NAME VALUE, with one of {', '.join(TOOL_SETTINGS)}"
                )

    def _written(self, name: str) -> str:
        return format_setting(name, getattr(self._settings, setting_fields()[name].name))

    async def run(self, port: Port, host: Host) -> None:
        names = await trio.to_thread.run_sync(theme_names, host.home.themes)
        port.flash(CompletionsOffered("theme", tuple(names)))
        async for event in port.only(CommandIssued):
            if isinstance(event, CommandIssued) and event.name == "theme":
                for outcome in await trio.to_thread.run_sync(self._pick_theme, event, host):
                    port.post(outcome)
            elif isinstance(event, CommandIssued) and event.name == "copy":
                port.post(await self._copy(event, host))

    async def _copy(self, command: CommandIssued, host: Host) -> CommandFinished:
        if not (answer := self.views.conversation.last_answer()):
            return command.fail("There is no answer yet.")
        try:
            text = await trio.to_thread.run_sync(host.session.blobs.get_text, answer)
            by_program = partial(copy, terminal=None, environment=host.environment)
            return command.finish(await (host.abilities(self.views).clipboard or by_program)(text))
        except TroupeError as error:
            return command.fail(str(error))

    def _pick_theme(self, command: CommandIssued, host: Host) -> list[Event]:
        name = command.arguments
        if not name:
            known = ", ".join(theme_names(host.home.themes))
            return [command.finish(f"theme: {self._settings.theme} (of {known})")]
        try:
            load_theme(name, host.home.themes, 0)
        except TroupeError as error:
            return [command.fail(str(error))]
        return [SettingChanged("theme", name, persist=True), command.finish(f"theme: {name}")]


def _implied_by(name: str, value: object) -> dict[str, bool]:
    """Killing at a stall and increasing its timeout exclude each other. With both off, it asks."""
    if name == "autokill":
        return {"auto-stall": not value}
    return {"autokill": False} if name == "auto-stall" and value else {}


def _printed(command: CommandIssued, content: Content | None, otherwise: str) -> CommandFinished:
    return CommandFinished(command.command, content=content) if content else command.fail(otherwise)


def _reference(harness: Harness) -> str:
    rest = {
        title: [name for name in group if name not in DAILY_COMMANDS]
        for title, group in COMMAND_GROUPS.items()
    }
    groups = {
        title: [(f"/{name} {COMMANDS[name].usage}", COMMANDS[name].help) for name in names]
        for title, names in {"Every day": DAILY_COMMANDS, **rest}.items()
    }
    groups["Your templates"] = [
        (f"/{name} [TEXT]", template.description)
        for name, template in harness.templates.items()
        if name not in COMMANDS or COMMANDS[name].is_later
    ]
    groups["Keys"] = list(_KEYS)
    return "\n\n".join(f"{title}:\n{_two_columns(rows)}" for title, rows in groups.items() if rows)


def _two_columns(rows: Sequence[tuple[str, str]]) -> str:
    return "\n".join(
        f"{left:{_COLUMN}}  {right}" if len(left) <= _COLUMN else f"{left}\n{'':{_COLUMN}}  {right}"
        for left, right in rows
    )


def _list_or_remove_rules(command: CommandIssued, session: SessionStatus) -> Decisions:
    numbered = {str(number): rule for number, rule in enumerate(sorted(session.rules), 1)}
    match command.arguments.split(maxsplit=2):
        case ["rules"] if not numbered:
            yield command.finish('There are no rules. "Always" or "this session" adds one.')
        case ["rules"]:
            rows = (
                f"{number:>3}  {'always' if rule in session.saved_rules else 'session':7}  {rule}"
                for number, rule in numbered.items()
            )
            yield command.finish("\n".join([*rows, f"To remove one: {_REMOVAL}"]))
        case ["rules", "remove", named] if (rule := numbered.get(named, named)) in session.rules:
            yield RuleRemoved(rule, was_saved=rule in session.saved_rules)
            yield command.finish(f"Removed: {rule}")
        case ["rules", "remove", named]:
            yield command.fail(f"There is no rule {named}. /permission rules lists them.")
        case _:
            yield command.fail(f"Usage: /permission rules, or {_REMOVAL}")

"""Slash commands. The actor that holds the state for a command answers it with `finish`."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from events.base import Event, Value
from events.content import Content
from events.regex import regex
from events.settings import TOOL_SETTINGS, SettingChanged

_QUEUE = regex(r"(?:/queue\s++(?!clear\Z))+", re.IGNORECASE)
# `/etc/hosts is wrong` is a prompt.
_COMMAND = regex(r"/([A-Za-z][\w-]*)(?:\s+(.*))?|(!!?)\s*(.*)", re.DOTALL)


class CommandIssued(Event, frozen=True):
    command: int
    name: str
    arguments: str = ""

    @property
    def words(self) -> list[str]:
        return self.arguments.split()

    def finish(self, text: str = "") -> "CommandFinished":
        return CommandFinished(self.command, text)

    def fail(self, text: str) -> "CommandFinished":
        return CommandFinished(self.command, text, failed=True)

    def fail_with_usage(self) -> "CommandFinished":
        return self.fail(f"Usage: /{self.name} {COMMANDS[self.name].usage}".rstrip())

    def switch(self, *, is_on: bool) -> Iterator[Event]:
        """Shows the on-or-off setting that has the command's name, or changes it."""
        match self.words:
            case []:
                yield self.finish(f"{self.name}: {'on' if is_on else 'off'}")
            case ["on" | "off" as state]:
                yield SettingChanged(self.name, state == "on", persist=True)
                yield self.finish(f"{self.name}: {state}")
            case _:
                yield self.fail_with_usage()


class Option(Value, frozen=True):
    """An argument that a command offers, for the user to pick."""

    argument: str
    about: str = ""


class CommandFinished(Event, frozen=True):
    command: int
    text: str = ""
    failed: bool = False
    content: Content | None = None
    """Stored text to show after `text`."""
    is_patch: bool = False
    """Whether `content` is a patch made from checkpoints, which is private as they are."""
    is_markdown: bool = False
    options: tuple[Option, ...] = ()
    """A window offers these in a list, in place of the indented lines of `text`."""


class TypedLine(NamedTuple):
    text: str
    """Without `/queue`."""
    is_queued: bool = False
    command: str = ""
    """Its name, which may be `!` or `!!`. Empty for a prompt."""
    arguments: str = ""


def parse_line(typed: str) -> TypedLine:
    text = typed.strip()
    if queue := _QUEUE.match(text):
        typed = text = text[queue.end() :]
    if not (found := _COMMAND.fullmatch(text)):
        return TypedLine(typed, bool(queue))
    return TypedLine(typed, bool(queue), found[3] or found[1].lower(), found[2] or found[4] or "")


class Command(NamedTuple):
    usage: str
    help: str
    during_turn: bool = False
    """Whether it runs at once during a turn. The others wait for the turn's end."""
    choices: tuple[str, ...] = ()
    """Arguments that Tab completes. One may have several words."""
    is_later: bool = False
    """Whether it came after the first release, so that a user's template of its name wins."""


_MODES = ("read-only", "ask", "workspace-write", "sandbox", "full-access")
_LEVELS = ("off", "low", "medium", "high", "auto")

COMMAND_GROUPS: dict[str, dict[str, Command]] = {
    "Session": {
        "help": Command("", "Show this reference", during_turn=True),
        "exit": Command("", "Leave", during_turn=True),
        "quit": Command("", "Leave", during_turn=True),
        "queue": Command(
            "[TEXT|clear]", "Send TEXT after this turn; withdraw what waits", True, ("clear",)
        ),
        "new": Command("", "Close this session and start another", is_later=True),
        "resume": Command("[ID]", "Go over to an earlier session", is_later=True),
        "fork": Command("[TURN]", "Go on in a copy of this session", is_later=True),
        "save": Command("NAME", "Write this conversation to sessions/NAME.json"),
        "rewind": Command(
            "[N] [chat|files|both] [summary]|undo",
            "Go back N turns",
            choices=("chat", "files", "both", "summary", "undo"),
        ),
        "diff": Command("[N]", "Show what the last turn, or turn N, changed", is_later=True),
        "status": Command(
            "", "Show the model, mode, context, cost and what is loaded", True, is_later=True
        ),
        "cost": Command("", "Show usage and cost", during_turn=True),
        "theme": Command("[NAME]", "Pick the colours", during_turn=True),
    },
    "Work": {
        "plan": Command(
            "[TEXT|off]",
            "Have the model plan before it changes anything",
            choices=("off",),
            is_later=True,
        ),
        "review": Command(
            "[REF]", "Review the uncommitted changes, or those since REF", is_later=True
        ),
        "jobs": Command(
            "[kill ID]", "List the background jobs, or end one", True, ("kill",), is_later=True
        ),
        "init": Command("", "Draft an AGENTS.md for this project", is_later=True),
    },
    "The last turn": {
        "copy": Command("", "Copy the last answer", during_turn=True),
        "raw": Command("", "Print the last answer's source"),
        "output": Command("", "Print the last tool result in full", during_turn=True),
        "audit": Command("[N]", "Show the last request, or number N, by source", during_turn=True),
    },
    "Model and tools": {
        "model": Command(
            "[PROVIDER/NAME [URL]|default|tool [set NAME VALUE]]",
            "List or switch models, save the default, or set the limits on tools",
            True,
            ("default", "tool", *(f"tool set {name}" for name in TOOL_SETTINGS)),
        ),
        "thinking": Command(
            "[off|low|medium|high|auto]", "Set how much the model reasons", True, _LEVELS
        ),
        "effort": Command(
            "[quick|balanced|max]", "Set how hard a turn works", True, ("quick", "balanced", "max")
        ),
        "permission": Command(
            "[MODE|rules [remove N]]",
            "Set what tools may do without asking; list or remove rules",
            True,
            (*_MODES, "rules", "rules remove"),
        ),
        "trust": Command("[off]", "Trust this repository's settings and servers", choices=("off",)),
        "mcp": Command(
            "[update|reload]",
            "List what MCP servers offer, take up changed tools, or restart them",
            choices=("update", "reload"),
        ),
    },
    "Context": {
        "context": Command(
            "[trim|keep]", "Show tokens by source, or pick the policy", choices=("trim", "keep")
        ),
        "history": Command("", "Count the messages in context", during_turn=True),
        "clear": Command("", "Forget the chat"),
        "compact": Command(
            "[FOCUS|show|undo]", "Summarise older content now", choices=("show", "undo")
        ),
        "fold": Command(
            "[auto on|off]",
            "Summarise older turns into a checkpoint in memory",
            choices=("auto on", "auto off"),
        ),
        "drop": Command("[NUMBER|@NAME]", "Take a message or attachment out of context"),
        "memory": Command(
            "[list|show ID|search TEXT|delete ID]",
            "Look through this folder's memory",
            choices=("list", "show", "search", "delete"),
        ),
    },
    "Prompts": {
        "refine": Command(
            "[on|off|model NAME]", "Rewrite terse prompts first", True, ("on", "off", "model")
        ),
        "template": Command("[NAME|off]", "Wrap each prompt in a template", choices=("off",)),
        "harness": Command(
            "[list|reload|show|edit|enable|disable NAME]",
            "Manage the system prompt's sections",
            choices=("list", "reload", "show", "edit", "enable", "disable"),
        ),
        "instruct": Command("[NAME]", "Put sections into the conversation in full"),
        "efficiency": Command(
            "prompt [full|summary|auto]",
            "Send sections in full or as summaries",
            choices=("prompt full", "prompt summary", "prompt auto"),
        ),
        "judges": Command("[on|off]", "Have reviewers check each answer", True, ("on", "off")),
        "handshake": Command(
            "[on|off]", "Test tool calling after the context changes", True, ("on", "off")
        ),
    },
}
COMMANDS = {name: command for group in COMMAND_GROUPS.values() for name, command in group.items()}

DAILY_COMMANDS = (
    *("model", "permission", "plan", "diff", "rewind", "review"),
    *("compact", "new", "resume", "status", "help", "exit"),
)
"""`/help` and the menu put these first."""

NEED_THE_MODEL = frozenset({"compact", "context", "drop", "fold", "history", "model", "review"})
"""Between turns, these wait until the model has been looked for."""

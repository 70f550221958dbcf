"""Hooks: the user's own commands, run at set moments, whose answers steer the session."""

import re
from typing import Literal

from events.base import Event, SessionEvent, Value
from events.content import Content
from events.regex import regex
from events.text import one_line

Moment = Literal[
    "SessionStart",
    "UserPromptSubmit",
    "PreToolUse",
    "PostToolUse",
    "PreCompact",
    "SubagentStop",
    "Stop",
    "SessionEnd",
]
"""The settings call these events. In the code, an event is always a record of the log."""
AROUND_CALLS: tuple[Moment, ...] = ("PreToolUse", "PostToolUse")
Verdict = Literal["", "allow", "ask", "block"]
"""From the weakest to the strongest. Of several hooks' verdicts, the strongest holds."""

_PLAIN_NAMES = regex(r"[\w|, -]+")
_LABEL_COLUMNS = 60


class Hook(Value, frozen=True):
    id: str
    """A digest of the command as written, and of whether the user or a repository set it."""
    moment: Moment
    command: str
    """With its secrets masked. What runs is read from the settings, and found by `id`."""
    timeout_s: float
    matcher: str = ""
    is_from_repository: bool = False
    aliases: tuple[tuple[str, str], ...] = ()
    """Each tool that the matcher names as Claude Code does, with that name."""

    @property
    def label(self) -> str:
        return f"{self.moment} hook `{one_line(self.command, _LABEL_COLUMNS)}`"

    def matches(self, name: str) -> bool:
        if self.matcher in ("", "*"):
            return True
        if _PLAIN_NAMES.fullmatch(self.matcher):
            return name in re.split(r"[|, ]+", self.matcher)
        return bool(re.search(self.matcher, name))

    def name_for(self, subject: str) -> str | None:
        """The name by which the matcher knows the subject. None if it does not match."""
        if self.matches(subject):
            return subject
        return next((alias for tool, alias in self.aliases if tool == subject), None)


class HooksLoaded(SessionEvent, frozen=True):
    """All that are in force. A session that never had a hook does not log this."""

    hooks: tuple[Hook, ...] = ()


class HooksWanted(Event, frozen=True):
    """A run of hooks begins, and is named by this record's `seq`. `HooksFinished` follows."""

    moment: Moment
    hooks: tuple[str, ...]
    subject: str = ""
    """What the matchers were given: a tool, a kind of agent, or the cause of the moment."""
    call: str = ""
    input: Content | None = None
    """The call's arguments as JSON, the prompt, or the focus of a compaction."""
    output: Content | None = None
    """The call's result, or the answer that is about to end the turn."""
    has_failed: bool = False
    """Whether the call failed."""
    is_repeat: bool = False
    """Whether a hook has already sent back an answer of this turn."""


class HookReturned(Event, frozen=True):
    """What one hook did and said. Its texts are masked, and cut to a limit."""

    run: int
    hook: str
    status: int | None = None
    """None if it did not run to its end."""
    problem: str = ""
    """Why it gave no answer, as the end of a sentence that begins with the hook."""
    verdict: Verdict = ""
    reason: str = ""
    context: str = ""
    """What it adds for the model."""
    message: str = ""
    """What it tells the user."""
    ends_turn: bool = False
    was_confined: bool = False


class HooksFinished(Event, frozen=True):
    run: int
    moment: Moment
    call: str = ""
    verdict: Verdict = ""
    reason: str = ""
    by: str = ""
    """The label of the first hook that gave this verdict."""
    was_stopped: bool = False
    """Not every hook answered, as the turn or the command that waited for them is ending."""


def work_id(run: int, hook: str) -> str:
    """By this id, a running hook has a live line, and is the author of the files it changes."""
    return f"hook-{run}-{hook[:8]}"

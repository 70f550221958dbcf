"""Plans a shell command: the sandbox that it would run in, and the parts that need approval.

The functions that are not async block.
"""

from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from actors.tools import files
from actors.tools.base import ToolContext, ToolError
from actors.tools.command_reach import OutOfReach, check_unnamed_reads, outside_reads
from actors.tools.git_commands import program_named_by, split_git, writes_to_git
from actors.tools.looking import only_looks
from actors.tools.shell_syntax import (
    Words,
    read_only_paths,
    shows_content,
    split_command,
    why_not_split,
)
from actors.world.git import history_gives_away
from events.content import repair
from events.text import one_line
from events.tools import Plan

_PLAIN_FLAGS = ("--output-format", "--output-indicator", "--outdated")
_SHOW_HISTORY = ("blame", "cat-file", "diff", "grep", "log", "show")
_REASON_COLUMNS = 300


async def plan_command(command: str, wants_out: bool, reason: str, context: ToolContext) -> Plan:
    mode, confiner = context.settings.permission, context.resources.confiner
    if wants_out and mode == "sandbox" and (await confiner.probe()).kind:
        if not (reason := one_line(repair(reason), _REASON_COLUMNS)):
            raise ToolError("outside_sandbox needs a reason, which the user is shown.")
        return Plan("command", command, inside=False, leaves_sandbox=True, detail=reason)
    if not wants_out and mode != "full-access":
        plan = await files.in_thread(command, lambda: _plan_confined(command, context))
        if plan and (await confiner.probe()).kind:
            return plan
    return await files.in_thread(command, lambda: _plan_unconfined(command, context))


def _plan_confined(command: str, context: ToolContext) -> Plan | None:
    """None if the mode has no sandbox for this command."""
    if _only_looks_inside(command, context) and not _tracked_denied(context):
        return Plan("command", command, harmless=True, confinement="read-only")
    if context.settings.permission != "sandbox":
        return None
    if not writes_to_git(command):
        return Plan("command", command, inside=False, confinement="folder")
    plan = Plan("command", command, inside=False, confinement="git")
    if not (parts := split_command(command)):
        return _uncoverable(plan, why_not_split(command))
    # Whatever runs beside git can write git's data too, so it needs a rule as well.
    asking = tuple(words for words in parts if not only_looks(words))
    return replace(plan, commands=asking, plain_flags=_plain_flags(asking))


def _plan_unconfined(command: str, context: ToolContext) -> Plan:
    plan = Plan("command", command, inside=False)
    if not (parts := split_command(command)):
        return _uncoverable(plan, why_not_split(command))
    placed = [pair for pair in _with_places(parts, context) if not _stays_put(*pair, context)]
    harmless = all(read_only_paths(w) is not None or shows_content(w) for w, _ in placed)
    plan = replace(plan, harmless=harmless)
    asking: list[Words] = []
    reads: list[tuple[str, ...]] = []
    for words, place in placed:
        if _is_free(words, place, context):
            if words[0] != "git" or not (found := program_named_by(place, context.environment)):
                continue
            plan = replace(plan, caveat=repair(f"This repository has {found}, which git may run."))
        try:
            reads.append(outside_reads(words, place, context))
            check_unnamed_reads(words, place, context)
            _check_history(words, context)
        except OutOfReach as reason:
            return _uncoverable(plan, str(reason))
        asking.append(words)
    return replace(
        plan,
        inside=not asking,
        commands=tuple(asking),
        reads=tuple(reads) if any(reads) else (),
        plain_flags=_plain_flags(tuple(asking)),
    )


def _tracked_denied(context: ToolContext) -> str:
    return history_gives_away(context.folder, context.deny_list, context.environment)


def runs_free_git(command: str) -> bool:
    parts = split_command(command) or ()
    return any(words[0] == "git" and read_only_paths(words) is not None for words in parts)


def _uncoverable(plan: Plan, reason: str) -> Plan:
    return replace(plan, caveat=f"No rule can cover it: {reason}.")


def _only_looks_inside(command: str, context: ToolContext) -> bool:
    parts = split_command(command, globs=True)
    if not parts or not all(map(only_looks, parts)):
        return False
    places: set[Path] = set()  # A `cd` may fail or be skipped, so every earlier place counts.
    for words, place in _with_places(parts, context):
        places.add(place)
        try:
            if any(outside_reads(words, p, context) or not context.is_inside(p) for p in places):
                return False
        except OutOfReach:
            return False
    return True


def _with_places(parts: tuple[Words, ...], context: ToolContext) -> Iterator[tuple[Words, Path]]:
    """Each part, with the folder that it runs in if every `cd` before it works."""
    place = context.folder
    for words in parts:
        yield words, place
        if words[0] == "cd":
            place = files.resolve(words[-1] if words[1:] else "~", place)


def _stays_put(words: Words, place: Path, context: ToolContext) -> bool:
    """Models often begin with a `cd` to the folder that they are already in."""
    match words:
        case ("cd", name):
            return place == context.folder and name.rstrip("/") in (".", str(place))
    return False


def _is_free(words: Words, place: Path, context: ToolContext) -> bool:
    names = read_only_paths(words)
    # A `cd` may fail or be skipped, so the names must be inside from either place.
    return names is not None and all(
        context.is_inside(files.resolve(name, start))
        for name in (".", *names)
        for start in {place, context.folder}
    )


def _check_history(words: Words, context: ToolContext) -> None:
    is_git = Path(words[0]).name == "git"
    if is_git and split_git(words[1:])[0] in _SHOW_HISTORY and (reason := _tracked_denied(context)):
        raise OutOfReach(reason)


def _plain_flags(parts: tuple[Words, ...]) -> tuple[str, ...]:
    return tuple(word for words in parts for word in words if word.startswith(_PLAIN_FLAGS))

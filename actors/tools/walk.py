"""Turns what a walk finds into a tool's result."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from actors.tools.base import ToolContext
from actors.world.walk import Deadline, walk
from events.content import repair

if TYPE_CHECKING:
    from actors.world.ignores import Ignores

_NAMED_IGNORED = 8
_RANKED_IGNORED = 5000


def entries(
    start: Path, context: ToolContext, deadline: Deadline, ignores: "Ignores | None" = None
) -> Iterator[os.DirEntry[str]]:
    """Leave to read a folder does not reach troupe's home, unless the walk starts there."""
    found = walk(start, context.folder, deadline, ignores)
    if context.is_troupes(start):
        return found
    return (entry for entry in found if not context.is_troupes(entry.path))


def shown(path: Path | str, folder: Path) -> str:
    """The path as the other tools take it."""
    return repair(str(path).removeprefix(str(folder).rstrip("/") + "/"))


def gather(
    results: Iterator[str], skipped: int, limit: int, room_bytes: int, advice: str
) -> tuple[list[str], str]:
    """As many results as fit after those `skipped`, and a note if they are not all."""
    lines: list[str] = []
    passed = 0
    try:
        for passed, line in enumerate(results, 1):
            if passed <= skipped:
                continue
            room_bytes -= len(line.encode()) + 1
            if lines and (room_bytes < 0 or len(lines) == limit):
                return lines, f"\n[There are more. Go on with skip={passed - 1}, or {advice}.]"
            lines.append(line)
    except TimeoutError:
        return lines, "\n[Stopped at the time limit. Narrow the path or simplify the query.]"
    return lines, f"\n[skip={skipped} is past all {passed} results.]" * (0 < passed <= skipped)


def ignored_note(
    ignores: "Ignores", context: ToolContext, is_wanted: Callable[[str], bool], *, is_empty: bool
) -> str:
    """Names what was passed over: what the call asked for, or anything if it found nothing."""
    nearest = sorted(ignores.found, key=lambda path: (path.count("/", 0, -1), path))
    wanted = [path for path in nearest[:_RANKED_IGNORED] if is_wanted(path)]
    paths = wanted or (nearest if is_empty else [])
    names = [
        shown(path, context.folder)
        for path in paths[:_NAMED_IGNORED]
        if not context.deny_list.covers(path) and not context.is_troupes(path)
    ]
    if not names:
        return ""
    more = f" and {len(paths) - _NAMED_IGNORED} more" * (len(paths) > _NAMED_IGNORED)
    return (
        f"\n[Left out, as git ignores them: {', '.join(names)}{more}. Give one as path to see it.]"
    )

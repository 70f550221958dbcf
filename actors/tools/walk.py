"""Turns what a walk finds into a tool's result."""

import os
from collections.abc import Iterator
from pathlib import Path

from actors.tools.base import ToolContext
from actors.world.walk import Deadline, walk
from events.content import repair


def entries(start: Path, context: ToolContext, deadline: Deadline) -> Iterator[os.DirEntry[str]]:
    """Leave to read a folder does not reach troupe's home, unless the walk starts there."""
    found = walk(start, context.folder, deadline)
    if context.is_troupes(start):
        return found
    return (entry for entry in found if not context.is_troupes(entry.path))


def shown(path: Path, folder: Path) -> str:
    """The path as the other tools take it."""
    return repair(str(path.relative_to(folder) if path.is_relative_to(folder) else path))


def gather(results: Iterator[str], limit: int, room_bytes: int) -> tuple[list[str], str]:
    """As many results as fit, and a note if they are not all."""
    lines: list[str] = []
    try:
        for line in results:
            room_bytes -= len(line.encode()) + 1
            if room_bytes < 0 or len(lines) == limit:
                return lines, "\n[There are more. Narrow the path or the query.]"
            lines.append(line)
    except TimeoutError:
        return lines, "\n[Stopped at the time limit. Narrow the path or simplify the query.]"
    return lines, ""

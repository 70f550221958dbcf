"""Globs in the `path` and `glob` of a search or a listing."""

import os
import re
from collections.abc import Callable
from itertools import islice
from pathlib import Path

from actors.tools import files
from actors.tools.base import ToolContext, ToolError
from events.regex import regex
from events.tools import Plan
from store.config.patterns import without_braces

_WILD = regex(r"[*?\[{]")
_MOST_ALTERNATIVES = 256


async def plan_walking(path: str, context: ToolContext) -> Plan:
    def plan() -> Plan:
        return files.plan_reading(split_path(path, context.folder)[0], context)

    return await files.in_thread(path, plan)


def split_path(path: str, folder: Path) -> tuple[str, str]:
    """The place to start from, and a glob from there. `app/[id]` may be a folder's real name."""
    steps = (path or ".").split("/")
    for count, step in enumerate(steps):
        name = "/".join(steps[: count + 1])
        if _WILD.search(step) and not os.path.lexists(files.resolve(name, folder)):
            glob = "/".join(steps[count:])
            # As in a shell, `src/*.py` stays in `src`. A bare `*.py` is meant for any depth.
            return ("/".join(steps[:count]) or "/", f"/{glob}") if count else (".", glob)
    return path or ".", ""


def glob_filter(glob: str, start: Path, folder: Path) -> Callable[[str], bool]:
    """Tests an absolute path. A glob reads as in .gitignore, with `{a,b}`, commas and `!`."""
    if not glob.strip():
        return lambda path: True
    from pathspec import GitIgnoreSpec

    parts = [part.strip().removeprefix("./") for part in re.split(r",(?![^{]*\})", glob)]
    lines = [line for part in parts for line in islice(without_braces(part), _MOST_ALTERNATIVES)]
    try:
        wanted = GitIgnoreSpec.from_lines([line for line in lines if line[:1] != "!"] or ["*"])
        unwanted = GitIgnoreSpec.from_lines(line[1:] for line in lines if line[:1] == "!")
    except (ValueError, re.error) as error:
        raise ToolError(f"{glob} is not a glob. Write one such as *.py or src/**/*.ts.") from error
    # A glob with a slash may be meant from where the search starts, or from the working folder.
    bases = {str(base).rstrip("/") + "/" for base in (start, *[folder] * ("/" in glob[1:-1]))}

    def is_wanted(path: str) -> bool:
        names = [path.removeprefix(base) for base in bases if path.startswith(base)]
        return any(map(wanted.match_file, names)) and not any(map(unwanted.match_file, names))

    return is_wanted

"""Lists what a folder holds, at any depth."""

from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path

from actors.tools import files
from actors.tools.base import Arguments, Output, Tool, ToolContext
from actors.tools.walk import entries, gather, shown
from actors.world.walk import Deadline
from events.tools import Plan
from events.units import counted

_MOST_ENTRIES = 300


class ListArguments(Arguments, frozen=True):
    path: str = "."
    query: str = ""


class ListFiles(Tool[ListArguments]):
    name = "list_files"
    read_only = True
    arguments = ListArguments

    async def inspect(self, arguments: ListArguments, context: ToolContext) -> Plan:
        name = arguments.path or "."
        return await files.in_thread(name, lambda: files.plan_reading(name, context))

    async def run(self, arguments: ListArguments, plan: Plan, context: ToolContext) -> Output:
        names = _names(arguments.query, plan, context)
        gathering = partial(gather, names, _MOST_ENTRIES, context.page_bytes)
        lines, note = await files.in_thread(plan.subject, gathering)
        text = "\n".join(sorted(lines)) or "No files found."
        return Output(text + note, summary=counted(len(lines), "entry", "entries"))


def _names(query: str, plan: Plan, context: ToolContext) -> Iterator[str]:
    folder = context.folder
    start = files.approved_path(plan, folder)
    if start.is_file():
        yield shown(start, folder)
        return
    for entry in entries(start, context, Deadline()):
        name = shown(Path(entry.path), folder)
        if _matches(name.lower(), query.lower()):
            yield name + "/" * entry.is_dir(follow_symlinks=False)


def _matches(name: str, query: str) -> bool:
    """A part of the path, or a glob for its end. Here `*` crosses folders, so `**/` may be none."""
    globs = {query, query.replace("**/", "")}
    return query in name or any(fnmatchcase(f"/{name}", f"*/{glob}") for glob in globs)

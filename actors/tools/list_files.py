"""Lists what a folder holds, at any depth."""

from fnmatch import fnmatchcase
from itertools import pairwise
from typing import Annotated

import msgspec

from actors.tools import files
from actors.tools.base import Arguments, Output, Tool, ToolContext
from actors.tools.globs import glob_filter, plan_walking, split_path
from actors.tools.walk import entries, gather, ignored_note, shown
from actors.world.walk import Deadline, ignores_of
from events.tools import Plan
from events.units import counted

_MOST_ENTRIES = 300


class ListArguments(Arguments, frozen=True):
    path: str = "."
    query: str = ""
    skip: Annotated[int, msgspec.Meta(ge=0)] = 0


class ListFiles(Tool[ListArguments]):
    name = "list_files"
    read_only = True
    arguments = ListArguments

    async def inspect(self, arguments: ListArguments, context: ToolContext) -> Plan:
        return await plan_walking(arguments.path, context)

    async def run(self, arguments: ListArguments, plan: Plan, context: ToolContext) -> Output:
        return await files.in_thread(plan.subject, lambda: _list(arguments, plan, context))


def _list(arguments: ListArguments, plan: Plan, context: ToolContext) -> Output:
    folder, query = context.folder, arguments.query.lower()
    start = files.approved_path(plan, folder)
    if not start.exists():
        raise files.missing(plan.subject, context)
    if start.is_file():
        return Output(shown(start, folder), summary="1 entry")
    glob = split_path(arguments.path, folder)[1]
    in_glob, ignores = glob_filter(glob, start, folder), ignores_of(start, folder)

    def is_wanted(path: str) -> bool:
        return in_glob(path) and _matches(shown(path, folder).rstrip("/").lower(), query)

    walked = entries(start, context, Deadline(), ignores)
    paths = (entry.path + "/" * entry.is_dir(follow_symlinks=False) for entry in walked)
    names = (shown(path, folder) for path in paths if is_wanted(path))
    advice = "narrow it with path or query"
    lines, note = gather(names, arguments.skip, _MOST_ENTRIES, context.page_bytes, advice)
    lines = _without_implied_folders(sorted(lines))
    if not (lines or note):
        note = " Try a shorter query, or a wider path." if query or glob else ""
    if query or glob or not lines:
        note += ignored_note(ignores, context, is_wanted, is_empty=not lines)
    text = "\n".join(lines) or "No files found."
    return Output(text + note, summary=counted(len(lines), "entry", "entries"))


def _without_implied_folders(names: list[str]) -> list[str]:
    """A folder needs a line only if nothing in it has one. Sorted, its contents come next."""
    pairs = pairwise([*names, ""])
    return [name for name, after in pairs if not (name.endswith("/") and after.startswith(name))]


def _matches(name: str, query: str) -> bool:
    """A part of the path, or a glob for its end. Here `*` crosses folders, so `**/` may be none."""
    globs = {query, query.replace("**/", "")}
    return query in name or any(fnmatchcase(f"/{name}", f"*/{glob}") for glob in globs)

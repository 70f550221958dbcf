"""Finds lines in text files."""

from collections.abc import Iterator
from itertools import islice
from typing import Annotated

import msgspec

from actors.tools import files
from actors.tools.base import Arguments, Output, Tool, ToolContext, ToolError
from actors.tools.globs import glob_filter, plan_walking, split_path
from actors.tools.walk import entries, gather, ignored_note, shown
from actors.world.walk import Deadline, ignores_of
from events.text import one_line
from events.tools import Plan
from events.units import counted
from store.textfile import NotText

_MOST_MATCHES = 100
_MOST_CONTEXT_LINES = 20


class SearchArguments(Arguments, frozen=True):
    query: Annotated[str, msgspec.Meta(min_length=1, max_length=2000)]
    path: str = "."
    glob: str = ""
    context: Annotated[int, msgspec.Meta(ge=0)] = 0
    files_only: bool = False
    skip: Annotated[int, msgspec.Meta(ge=0)] = 0


class SearchLocal(Tool[SearchArguments]):
    name = "search_local"
    read_only = True
    arguments = SearchArguments

    async def inspect(self, arguments: SearchArguments, context: ToolContext) -> Plan:
        return await plan_walking(arguments.path, context)

    async def run(self, arguments: SearchArguments, plan: Plan, context: ToolContext) -> Output:
        return await files.in_thread(plan.subject, lambda: _Search(arguments, plan, context).run())


class _Search:
    def __init__(self, arguments: SearchArguments, plan: Plan, context: ToolContext) -> None:
        from actors.tools.line_search import Query

        self._arguments, self._context, self._deadline = arguments, context, Deadline()
        self._start = files.approved_path(plan, context.folder)
        if not self._start.exists():
            raise files.missing(plan.subject, context)
        self._query = Query(arguments.query)
        self._globs = list(
            filter(None, (split_path(arguments.path, context.folder)[1], arguments.glob))
        )
        self._filters = [glob_filter(glob, self._start, context.folder) for glob in self._globs]
        self._ignores = ignores_of(self._start, context.folder) if self._start.is_dir() else None

    def run(self) -> Output:
        arguments, room_bytes = self._arguments, self._context.page_bytes
        advice = "narrow it with path or glob" + " or files_only" * (not arguments.files_only)
        found, note = gather(self._results(), arguments.skip, _MOST_MATCHES, room_bytes, advice)
        count = counted(len(found), *(("file",) if arguments.files_only else ("match", "matches")))
        text = ("\n".join(found) or "No matches.") + (note if found or note else self._why())
        if found and arguments.context > _MOST_CONTEXT_LINES and not arguments.files_only:
            text += f"\n[context is at most {_MOST_CONTEXT_LINES}. Use read_file for more.]"
        return Output(text, summary=f"{count} for {one_line(arguments.query, 60)}")

    def _results(self) -> Iterator[str]:
        if not self._ignores:
            yield from self._search(str(self._start))
            return
        for path in self._paths():
            self._deadline.check()
            if self._is_wanted(path) and not self._context.deny_list.covers(path):
                try:
                    yield from self._search(path)
                except TimeoutError:
                    raise
                except (NotText, OSError, ToolError):
                    continue

    def _paths(self) -> Iterator[str]:
        from actors.tools.ripgrep import candidates

        start, context, ignores, query = self._start, self._context, self._ignores, self._query
        assert ignores
        glob = self._globs[-1] if self._globs else ""
        paths = candidates(
            query.patterns, glob, ignores, context, self._deadline, any_case=query.any_case
        )
        if paths is None:
            walked = entries(start, context, self._deadline, ignores)
            return (entry.path for entry in walked if entry.is_file(follow_symlinks=False))
        may_enter_home = context.is_troupes(start)
        return (
            path
            for path in paths
            if not ignores.covers(path) and (may_enter_home or not context.is_troupes(path))
        )

    def _is_wanted(self, path: str) -> bool:
        return all(is_wanted(path) for is_wanted in self._filters)

    def _search(self, path: str) -> Iterator[str]:
        from actors.tools.line_search import search_file

        label, secrets = shown(path, self._context.folder), self._context.secrets
        around = min(self._arguments.context, _MOST_CONTEXT_LINES)
        found = search_file(path, label, self._query, around, secrets, self._deadline)
        return (label for _ in islice(found, 1)) if self._arguments.files_only else found

    def _why(self) -> str:
        """What was not looked at. It is the same whatever those files and secrets hold."""
        unseen = ["binary files", "links"] * bool(self._ignores) + ["masked secrets"]
        unseen += ["denied files"] * bool(self._ignores and self._context.deny_list.patterns)
        note = f" Not searched: {', '.join(unseen)}."
        if self._globs and self._ignores:
            note += " Nor were files outside the glob; in a path, **/ reaches subfolders."
        if not self._query.any_case:
            note += " A query in lower case matches any case."
        if not self._ignores:
            return note
        return note + ignored_note(self._ignores, self._context, self._is_wanted, is_empty=True)

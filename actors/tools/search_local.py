"""Finds lines in text files."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import msgspec

from actors.tools import files
from actors.tools.base import Arguments, Output, Tool, ToolContext, ToolError
from actors.tools.walk import entries, gather, shown
from actors.world.walk import Deadline
from events.text import one_line
from events.tools import Plan
from events.units import counted
from store.textfile import NotText, decode_stream

if TYPE_CHECKING:
    from regex import Pattern

_MOST_MATCHES = 100
_BLOCK_CHARACTERS = 256 * 1024
_EXCERPT_CHARACTERS = 200
_MATCH_LIMIT_S = 2
_HUGE_REPEAT = re.compile(r"\{\d{4}")


class SearchArguments(Arguments, frozen=True):
    query: Annotated[str, msgspec.Meta(min_length=1, max_length=2000)]
    path: str = "."


class SearchLocal(Tool[SearchArguments]):
    name = "search_local"
    read_only = True
    arguments = SearchArguments

    async def inspect(self, arguments: SearchArguments, context: ToolContext) -> Plan:
        name = arguments.path or "."
        return await files.in_thread(name, lambda: files.plan_reading(name, context))

    async def run(self, arguments: SearchArguments, plan: Plan, context: ToolContext) -> Output:
        matches = _search(arguments.query, plan, context)
        gathering = partial(gather, matches, _MOST_MATCHES, context.page_bytes)
        lines, note = await files.in_thread(plan.subject, gathering)
        text = "\n".join(lines) or "No matches."
        summary = f"{counted(len(lines), 'match', 'matches')} for {one_line(arguments.query, 60)}"
        return Output(text + note, summary=summary)


def _search(query: str, plan: Plan, context: ToolContext) -> Iterator[str]:
    folder = context.folder
    start, pattern, deadline = files.approved_path(plan, folder), _compile(query), Deadline()
    if not start.is_dir():
        yield from _search_file(start, context, pattern, deadline)
        return
    for entry in entries(start, context, deadline):
        if entry.is_file(follow_symlinks=False) and not context.deny_list.covers(entry.path):
            try:
                yield from _search_file(Path(entry.path), context, pattern, deadline)
            except TimeoutError:
                raise
            except (NotText, OSError, ToolError):
                continue


def _compile(query: str) -> "Pattern[str]":
    """Match the query as text or as a regular expression: models mean either without saying."""
    import regex  # Unlike re, it takes a time limit and lets the event loop run meanwhile.

    has_capitals = any(letter.isupper() for letter in re.sub(r"\\.", "", query))
    flags = regex.MULTILINE | (0 if has_capitals else regex.IGNORECASE)
    literal = regex.escape(query)
    if literal != query and not _HUGE_REPEAT.search(query):  # Repeats are unrolled in memory.
        with suppress(regex.error, RecursionError):
            regex.compile(query)
            return regex.compile(f"{literal}|{query}", flags)
    return regex.compile(literal, flags)


def _search_file(
    path: Path, context: ToolContext, pattern: "Pattern[str]", deadline: Deadline
) -> Iterator[str]:
    with files.open_regular(path) as file:
        stream = decode_stream(file)
        number = 1
        while block := stream.read(_BLOCK_CHARACTERS) + stream.readline(_BLOCK_CHARACTERS):
            deadline.check()
            # Masked first, or matches would give a secret away a letter at a time.
            masked = context.secrets.mask(block, path.name)
            for lines_before, excerpt in _search_block(masked, pattern):
                yield f"{shown(path, context.folder)}:{number + lines_before}: {excerpt}"
            number += block.count("\n")


def _search_block(block: str, pattern: "Pattern[str]") -> Iterator[tuple[int, str]]:
    position = 0
    while match := pattern.search(block, position, concurrent=True, timeout=_MATCH_LIMIT_S):
        if match.start() == len(block) and block.endswith("\n"):
            return
        start = block.rfind("\n", 0, match.start()) + 1
        end = block.find("\n", match.start())
        end = len(block) if end < 0 else end
        left = max(start, min(match.start() - _EXCERPT_CHARACTERS // 4, end - _EXCERPT_CHARACTERS))
        right = min(end, left + _EXCERPT_CHARACTERS)
        excerpt = "…" * (left > start) + block[left:right] + "…" * (right < end)
        yield block.count("\n", 0, start), excerpt
        if (position := end + 1) >= len(block):
            return

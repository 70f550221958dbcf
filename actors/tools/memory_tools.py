"""The tools that save, search, list and delete entries in the folder's memory."""

from abc import abstractmethod
from typing import Annotated

import msgspec
import trio

from actors.tools.base import Arguments, ArgumentsT, InternalTool, Output, ToolContext, ToolError
from events.tools import Plan
from events.units import counted
from store.errors import TroupeError
from store.memory.folder import excerpt, is_paste

_MATCHES = 10
_ENTRIES_LISTED = 80

_Filled = Annotated[str, msgspec.Meta(min_length=1)]


class KeyArguments(Arguments, frozen=True):
    key: _Filled


class SaveArguments(KeyArguments, frozen=True):
    value: _Filled


class MemorySearchArguments(Arguments, frozen=True):
    query: _Filled


class _MemoryTool(InternalTool[ArgumentsT]):
    async def run(self, arguments: ArgumentsT, plan: Plan, context: ToolContext) -> Output:
        try:
            return await trio.to_thread.run_sync(
                self.use, arguments, context, abandon_on_cancel=True
            )
        except TroupeError as error:
            raise ToolError(str(error)) from error

    @abstractmethod
    def use(self, arguments: ArgumentsT, context: ToolContext) -> Output:
        """Runs in a thread."""


class MemorySave(_MemoryTool[SaveArguments]):
    name = "memory_save"
    arguments = SaveArguments

    def use(self, arguments: SaveArguments, context: ToolContext) -> Output:
        verb = "Replaced" if context.memory.save(arguments.key, arguments.value) else "Saved"
        return Output(f"{verb} {arguments.key}.", summary=verb.lower())


class MemorySearch(_MemoryTool[MemorySearchArguments]):
    name = "memory_search"
    read_only = True
    arguments = MemorySearchArguments

    def use(self, arguments: MemorySearchArguments, context: ToolContext) -> Output:
        query = arguments.query
        matches = context.memory.search(query, _MATCHES)
        if matches and matches[0].key == query:
            del matches[1:]
        share = context.page_bytes // (len(matches) + 1)
        found = (f"--- {key} ---\n{excerpt(text, query, share)}" for key, text in matches)
        summary = counted(len(matches), "match", "matches")
        return Output(
            "\n".join(found) or "Nothing in memory matches. Try one word, or memory_list.",
            summary=summary,
        )


class MemoryList(_MemoryTool[Arguments]):
    name = "memory_list"
    read_only = True
    arguments = Arguments

    def use(self, arguments: Arguments, context: ToolContext) -> Output:
        entries = [entry for entry in context.memory.entries() if not is_paste(entry.key)]
        lines = [f"{entry.key}: {entry.preview}" for entry in entries[:_ENTRIES_LISTED]]
        if older := entries[_ENTRIES_LISTED:]:
            lines.append(f"Older keys: {', '.join(entry.key for entry in older)}")
        summary = counted(len(entries), "entry", "entries")
        return Output("\n".join(lines) or "Memory is empty.", summary=summary)


class MemoryDelete(_MemoryTool[KeyArguments]):
    name = "memory_delete"
    arguments = KeyArguments

    def use(self, arguments: KeyArguments, context: ToolContext) -> Output:
        if is_paste(arguments.key.strip()):  # The user's history refers to it.
            raise ToolError("Only the user can delete a paste, with /memory delete.")
        if not context.memory.delete(arguments.key):
            raise ToolError(f"Memory has no entry {arguments.key}. memory_list shows the keys.")
        return Output(f"Deleted {arguments.key}.", summary="deleted")

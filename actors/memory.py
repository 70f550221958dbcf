"""Brings the index of the folder's memory into the log, and answers `/memory`."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial

import trio

from actors.base import Actor, Host
from actors.world.tasks import open_tasks
from events.base import Event
from events.commands import CommandFinished, CommandIssued
from events.history import SummaryAdopted, SummaryUndone
from events.memory import IndexEntry, MemoryIndexed
from events.runtime.bus import Port
from events.screen import CompletionsOffered
from events.session import NoticeRaised
from events.text import one_line
from events.turns import SessionIdled
from events.units import format_bytes
from store.blobs import INLINE_LIMIT_BYTES, Blobs
from store.errors import TroupeError, explain
from store.memory.folder import Memory, excerpt, is_paste

INDEX_LIMIT_ENTRIES = 40
_INDEX_LIMIT_CHARACTERS = 4000
_MATCHES_SHOWN = 20
_KEY_COLUMNS = 28
_PREVIEW_COLUMNS = 60


def take_index(memory: Memory, without: str = "") -> MemoryIndexed:
    """Publishing this refreshes the prompt. It belongs where the cached prefix is lost anyway."""
    entries = [
        entry for entry in memory.entries() if not is_paste(entry.key) and entry.key != without
    ]
    listed: list[IndexEntry] = []
    room = _INDEX_LIMIT_CHARACTERS
    for entry in entries[:INDEX_LIMIT_ENTRIES]:
        room -= len(entry.key) + len(entry.preview)
        if room < 0:
            break
        listed.append(IndexEntry(entry.key, entry.preview))
    return MemoryIndexed(tuple(listed), len(entries) - len(listed))


class MemoryKeeper(Actor):
    name = "memory"

    def survey(self, host: Host) -> Iterator[Event]:
        if self.views.session.opened.folder:  # A resumed session keeps the index that it had.
            return
        memory = Memory(host.project)
        try:
            if (index := take_index(memory)).entries:
                yield index
        except (OSError, TroupeError) as error:
            yield NoticeRaised(_trouble(error), "warning")
        yield from (NoticeRaised(problem, "warning") for problem in memory.problems())

    async def run(self, port: Port, host: Host) -> None:
        memory = Memory(host.project)

        async def answer(command: CommandIssued) -> None:
            work = partial(_answer, command, memory, host.session.blobs)
            for event in await trio.to_thread.run_sync(work, abandon_on_cancel=True):
                port.post(event)

        async def keep(change: SummaryAdopted | SummaryUndone) -> None:
            key = f"checkpoint-{host.session.id}"
            text = change.content.text if isinstance(change, SummaryAdopted) else change.checkpoint
            try:
                if change.kind == "compaction":  # Its own checkpoint would outlast /clear there.
                    port.post(await trio.to_thread.run_sync(take_index, memory, key))
                elif text:
                    await trio.to_thread.run_sync(memory.save, key, text, "fold")
                else:
                    await trio.to_thread.run_sync(memory.delete, key, "fold")
            except (OSError, TroupeError) as error:
                port.post(NoticeRaised(_trouble(error), "warning"))

        async def offer_ids() -> None:
            with suppress(OSError, TroupeError):  # The command itself will say what is wrong.
                keys = await trio.to_thread.run_sync(memory.keys, abandon_on_cancel=True)
                phrases = (f"{verb} {key}" for verb in ("show", "delete") for key in keys)
                port.flash(CompletionsOffered("memory", tuple(phrases)))

        async with open_tasks() as tasks:
            async for event in port.only(
                CommandIssued, SummaryAdopted, SummaryUndone, SessionIdled
            ):
                match event:
                    case CommandIssued(name="memory"):
                        tasks.start(event.command, partial(answer, event))
                    case SummaryAdopted() | SummaryUndone(kind="fold"):
                        await keep(event)
                    case SessionIdled() if host.client.prompts:
                        tasks.start("offer", offer_ids)


def _answer(command: CommandIssued, memory: Memory, blobs: Blobs) -> list[Event]:
    verb, *words = command.words or ["list"]
    subject = " ".join(words)
    try:
        match verb.lower(), bool(subject):
            case "list", False:
                return [_finish(command, _listing(memory), blobs)]
            case "search", True:
                return [_finish(command, _matches(memory, subject), blobs)]
            case "show", True:
                text = _look_up(memory, subject)[1]
                return [_finish(command, text.rstrip("\n") or "(empty)", blobs)]
            case "delete", True:
                memory.delete(key := _look_up(memory, subject)[0], "user")
                refreshed = [] if is_paste(key) else [take_index(memory)]
                return [*refreshed, command.finish(f"Deleted {key}.")]
        return [command.fail_with_usage()]
    except (OSError, TroupeError) as error:
        return [command.fail(_trouble(error))]


def _look_up(memory: Memory, typed: str) -> tuple[str, str]:
    for key in (typed, typed.removeprefix("@").strip("\"'")):
        if (text := memory.get_text(key)) is not None:
            return key, text
    raise TroupeError(f"Memory has no entry {typed}. /memory lists them.")


def _listing(memory: Memory) -> str:
    rows = [
        (entry.key, f"{format_bytes(entry.content.size_bytes):>8}  {entry.preview}")
        for entry in sorted(memory.entries(), key=lambda entry: is_paste(entry.key))
    ]
    return "\n".join([_table(rows) or "This folder's memory is empty.", *memory.problems()])


def _matches(memory: Memory, query: str) -> str:
    rows = [
        (key, one_line(excerpt(text, query, _PREVIEW_COLUMNS), _PREVIEW_COLUMNS))
        for key, text in memory.search(query, _MATCHES_SHOWN)
    ]
    return _table(rows) or f"Nothing in memory matches {query}."


def _table(rows: list[tuple[str, str]]) -> str:
    width = min(max((len(key) for key, _ in rows), default=0), _KEY_COLUMNS)
    return "\n".join(f"{key:<{width}}  {rest}" for key, rest in rows)


def _finish(command: CommandIssued, text: str, blobs: Blobs) -> CommandFinished:
    if len(text.encode()) <= INLINE_LIMIT_BYTES:
        return command.finish(text)
    return CommandFinished(command.command, content=blobs.put_text(text))


def _trouble(error: OSError | TroupeError) -> str:
    return f"Memory cannot be used. {explain(error)}" if isinstance(error, OSError) else str(error)

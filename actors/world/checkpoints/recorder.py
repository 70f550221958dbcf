"""Takes checkpoints for the actors' tasks, and reports each one that finds a change."""

import os
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import NamedTuple

import trio
from msgspec.structs import replace

from actors.base import Host, Views
from actors.world.checkpoints.head import head_of
from actors.world.checkpoints.ignored import ignore_rules
from actors.world.checkpoints.scanner import Scanner, State
from actors.world.tasks import open_tasks
from events.content import repair
from events.model import ProgressMade
from events.runtime.bus import Sender
from events.settings import Settings
from events.workspace import (
    Author,
    CheckpointTaken,
    FileChanged,
    HeadSeen,
    Snapshot,
    WorkspaceTracked,
)
from store.checkpoints.git import CheckpointStore
from store.checkpoints.snapshots import Snapshots, way_to
from store.errors import TroupeError, explain

LISTED_FILES = 1000
_PROGRESS_INTERVAL_S = 0.25
_OnWait = Callable[[str], None] | None
"""Hears each line of progress, so that a call that waits for a checkpoint is not called silent."""


class _Writer(NamedTuple):
    by: Author
    call: str
    taken: list[CheckpointTaken]


class Recorder:
    """A session has one, so that each checkpoint starts from the one before it."""

    def __init__(self, host: Host, views: Views) -> None:
        self._host, self._views = host, views
        self._store = CheckpointStore.of(host.project)
        self._snapshots = Snapshots(self._store, host.session.blobs)
        self._scanner = Scanner(
            self._store, host.session.id, host.folder, host.home.root, host.environment
        )
        self._lock = trio.Lock()
        self._stored = 0, 0
        self._head_turn = 0
        self._has_scanned = False
        self._taken_turn = 0
        """The latest turn that has had the checkpoint of its start."""
        self._writers: list[_Writer] = []
        """The calls that may be changing files at this moment."""

    @asynccontextmanager
    async def around(
        self, port: Sender, by: Author, call: str, on_wait: _OnWait = None
    ) -> AsyncIterator[list[CheckpointTaken]]:
        """What changes during the block is `call`'s doing. The list gets that change at its end."""
        await self.catch_up(port, on_wait)
        view = self._views.checkpoints
        if by in ("command", "shell") and view.is_on and self._head_turn != view.turn:
            await port.publish(HeadSeen(view.turn, await self.head()))
            self._head_turn = view.turn
        self._writers.append(writer := _Writer(by, call, []))
        try:
            yield writer.taken
        finally:
            # A command that was stopped has changed files too.
            with trio.CancelScope(shield=True):
                await self.catch_up(port, on_wait, writer)

    async def catch_up(
        self, port: Sender, on_wait: _OnWait = None, ending: _Writer | None = None
    ) -> None:
        """Takes a checkpoint that someone waits for, and so shows its progress."""
        async with open_tasks() as tasks:
            tasks.start("progress", partial(self._show_progress, port, on_wait))
            await self._take(port, ending)

    async def head(self) -> str:
        return await trio.to_thread.run_sync(head_of, self._host.folder, self._host.environment)

    async def take_for_turn(self, port: Sender, turn: int) -> None:
        await self._take(port, None, start_of=turn)

    async def wait_for_turn(self, port: Sender, turn: int) -> None:
        """Returns once that turn has had its checkpoint, and shows progress meanwhile."""
        async with open_tasks() as tasks:
            tasks.start("progress", partial(self._show_progress, port, None))
            await self.take_for_turn(port, turn)

    async def _take(self, port: Sender, ending: _Writer | None, start_of: int = 0) -> None:
        view = self._views.checkpoints
        turn = start_of or view.turn
        async with self._lock:
            if 0 < start_of <= self._taken_turn:
                return
            # While calls overlap, a change is not an outsider's.
            writer = ending or next(reversed(self._writers), None)
            if view.lacks_private_changes and view.latest and not self._has_scanned:
                writer = _Writer("private shell", "", [])
            try:
                if not (view.is_on and self._host.folder.is_dir()):
                    return
                if start_of:
                    self._scanner.distrust_times()
                scan = partial(self._scan, view.latest, self._views.settings, turn)
                taken = await trio.to_thread.run_sync(scan, abandon_on_cancel=True)
                self._has_scanned, self._taken_turn = True, start_of or self._taken_turn
            except (TroupeError, OSError) as error:
                port.post(WorkspaceTracked(repair(explain(error)), broke_off=True))
                return
            finally:
                if ending:
                    self._writers.remove(ending)
            if taken and writer and writer.by == "private shell":
                # A bundle holds the log, so the names stay in the snapshots, which are private.
                taken = replace(taken, files=(), unlisted=len(taken.files) + taken.unlisted)
            if taken and writer:
                writer.taken.append(taken := replace(taken, by=writer.by, call=writer.call))
            if taken and ending:
                port.post(taken)
            elif taken:
                await port.publish(taken)  # It must be on disk before a call changes anything.

    def _scan(
        self, before: Snapshot | None, settings: Settings, turn: int
    ) -> CheckpointTaken | None:
        self._stored = 0, 0
        state = self._scanner.scan(self._host.deny_list(settings), self._note_progress)
        if before:
            # If the earlier checkpoint is gone from the store, history starts anew.
            with suppress(TroupeError):
                return self._step_from(before, state, turn)
        return CheckpointTaken(self._snapshot(state, []), turn)

    def _step_from(self, before: Snapshot, state: State, turn: int) -> CheckpointTaken | None:
        ignored = self._snapshots.manifest(before).ignored_since
        if (after := self._snapshot(state, ignored)) == before:
            return None
        changes = self._snapshots.changes(before, after)
        back = {each for change in changes if change.after for each in way_to(change.path)}
        tops = set(ignored) - back
        if dropped := self._ignored_among(each.path for each in changes if each.how == "deleted"):
            folders = self._snapshots.folders(after)
            tops |= {next((p for p in way_to(path) if p not in folders), path) for path in dropped}
        if sorted(tops) != ignored:
            after = self._snapshot(state, sorted(tops))
            changes = [c for c in self._snapshots.changes(before, after) if c.path not in dropped]
        files = tuple(FileChanged(repair(each.path), each.how) for each in changes[:LISTED_FILES])
        return CheckpointTaken(after, turn, before, files=files, unlisted=len(changes) - len(files))

    def _snapshot(self, state: State, ignored_since: list[str]) -> Snapshot:
        manifest = replace(state.manifest, ignored_since=ignored_since)
        return Snapshot(state.tree, self._host.session.blobs.put(manifest.encode()))

    def _ignored_among(self, missing: Iterable[str]) -> set[str]:
        """Of the files that a checkpoint has lost, those that are still there."""
        host = self._host
        there = [
            path
            for path in missing
            if os.path.lexists(whole := host.folder / path)
            and os.path.realpath(whole.parent) == str(whole.parent)
            and (whole.is_symlink() or not whole.is_dir())
        ]
        if not there:
            return set()
        with ignore_rules(host.folder, host.home, host.environment) as rules:
            return rules.ignored_among(there)

    def _note_progress(self, done: int, total: int) -> None:
        self._stored = done, total

    async def _show_progress(self, port: Sender, on_wait: _OnWait) -> None:
        await trio.sleep(_PROGRESS_INTERVAL_S)
        try:
            while True:
                done, total = self._stored
                count = f": {done:,} of {total:,} files" if total else ""
                port.flash(ProgressMade(line := f"Taking a checkpoint of the folder{count}"))
                if on_wait:
                    on_wait(line)
                await trio.sleep(_PROGRESS_INTERVAL_S)
        finally:
            port.flash(ProgressMade())

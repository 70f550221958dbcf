"""Takes checkpoints for the actors' tasks, and reports each one that finds a change."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

import trio
from msgspec.structs import replace

from actors.base import Host, Views
from actors.world.checkpoints.scanner import Scanner
from actors.world.tasks import open_tasks
from events.content import repair
from events.model import ProgressMade
from events.runtime.bus import Sender
from events.settings import Settings
from events.workspace import Author, CheckpointTaken, FileChanged, Snapshot, WorkspaceTracked
from store.checkpoints.git import CheckpointStore
from store.checkpoints.snapshots import Snapshots
from store.errors import TroupeError, explain

LISTED_FILES = 1000
_PROGRESS_INTERVAL_S = 0.25


class Recorder:
    """A session has one, so that each checkpoint starts from the one before it."""

    def __init__(self, host: Host, views: Views) -> None:
        self._host, self._views = host, views
        self._store = CheckpointStore.of(host.project)
        self._snapshots = Snapshots(self._store, host.session.blobs)
        self._scanner = Scanner(self._store, host.folder, host.home.root, host.environment)
        self._lock = trio.Lock()
        self._stored = 0, 0

    @asynccontextmanager
    async def around(
        self, port: Sender, by: Author, call: str
    ) -> AsyncIterator[list[CheckpointTaken]]:
        """What changes during the block is `call`'s doing. The list gets that change at its end."""
        async with open_tasks() as tasks:
            tasks.start("progress", partial(self._show_progress, port))
            await self.take(port)
        taken: list[CheckpointTaken] = []
        try:
            yield taken
        finally:
            # A command that was stopped has changed files too.
            with trio.CancelScope(shield=True):
                taken += filter(None, [await self.take(port, by, call)])

    async def take(
        self, port: Sender, by: Author = "outside", call: str = "", turn: int = 0
    ) -> CheckpointTaken | None:
        view = self._views.checkpoints
        turn = turn or view.turn
        async with self._lock:
            if not view.is_on:
                return None
            scan = partial(self._scan, view.latest, self._views.settings, turn)
            try:
                taken = await trio.to_thread.run_sync(scan, abandon_on_cancel=True)
            except (TroupeError, OSError) as error:
                port.post(WorkspaceTracked(repair(explain(error)), broke_off=True))
                return None
            if taken and taken.before:
                taken = replace(taken, by=by, call=call)
            if taken:
                port.post(taken)
            return taken

    def _scan(
        self, before: Snapshot | None, settings: Settings, turn: int
    ) -> CheckpointTaken | None:
        self._stored = 0, 0
        state = self._scanner.scan(self._host.deny_list(settings), self._note_progress)
        after = Snapshot(state.tree, self._host.session.blobs.put(state.manifest.encode()))
        if after == before:
            return None
        try:
            changes = self._snapshots.changes(before, after) if before else []
        except (
            TroupeError
        ):  # The earlier checkpoint is gone from the store, so history starts anew.
            return CheckpointTaken(after, turn)
        files = tuple(FileChanged(repair(each.path), each.how) for each in changes[:LISTED_FILES])
        return CheckpointTaken(after, turn, before, files=files, unlisted=len(changes) - len(files))

    def _note_progress(self, done: int, total: int) -> None:
        self._stored = done, total

    async def _show_progress(self, port: Sender) -> None:
        await trio.sleep(_PROGRESS_INTERVAL_S)
        try:
            while True:
                done, total = self._stored
                count = f": {done:,} of {total:,} files" if total else ""
                port.flash(ProgressMade(f"Taking a checkpoint of the folder{count}"))
                await trio.sleep(_PROGRESS_INTERVAL_S)
        finally:
            port.flash(ProgressMade())

"""The two parts of a rewind that touch files. They load on first use."""

import trio
from msgspec.structs import replace

from actors.base import Host, Views
from actors.commands.rewind.files import Files
from actors.commands.rewind.history import History
from actors.commands.rewind.plan import Planner
from events.rewind import FilesRestored, RewindStarted
from events.runtime.bus import Port
from events.workspace import HeadSeen
from store.checkpoints.git import CheckpointStore


async def preview(
    port: Port, host: Host, views: Views, history: History, command: int, turn: int
) -> None:
    recorder = host.recorder(views)
    await recorder.catch_up(port)
    entries = history.since(turn)
    found = await trio.to_thread.run_sync(Planner(_files(host)).preview, command, turn, entries)
    if seen := next((each for each in entries if isinstance(each, HeadSeen)), None):
        found = replace(found, head_was=seen.head, head=await recorder.head())
    await port.publish(found)


async def restore(port: Port, host: Host, views: Views, started: RewindStarted) -> None:
    outcome = FilesRestored(started.command)
    if started.files:
        async with host.recorder(views).around(port, "rewind", f"rewind-{started.command}"):
            work = _files(host).restore
            outcome = await trio.to_thread.run_sync(work, started.command, started.files)
    await port.publish(outcome)


def _files(host: Host) -> Files:
    return Files(host.folder, host.session.blobs, CheckpointStore.of(host.project))

"""What a checkpoint costs beside `git status`, in a real session that runs in this process."""

import os
import random
import resource
import subprocess
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable
from contextlib import closing
from functools import partial
from pathlib import Path
from statistics import median
from typing import NamedTuple

import trio

from actors.base import Host, Launch
from actors.cast import CAST
from actors.stage import Stage
from actors.workspace import Workspace
from bench import BenchError, fixtures
from bench.programs import Player
from events.session import ExitRequested
from store.home import Home
from store.log import LogWriter
from store.sessions import create_session

FILE_BYTES = 1000
_FILES_PER_FOLDER = 20
_SETTLE_S = 1.2
"""Git reads a file again for as long as it is no older than the index, by the second."""


class Cost(NamedTuple):
    cpu_ms: float
    """Of this process and its children, so other work on the machine hardly changes it."""
    elapsed_ms: float


class Figures(NamedTuple):
    first: Cost
    status: Cost
    unchanged: Cost
    changed: Cost
    first_bytes: int
    bytes_per_change: float


def measure(troupe: Player, file_count: int, runs: int) -> Figures:
    # The repository stays in the cache, since making and deleting it can take minutes.
    folder = (fixtures.FOLDER / f"repository-{file_count}").resolve()
    home, environment = Home(fixtures.with_empty_home(troupe).home.resolve()), troupe.environment()
    files = prepare_repository(folder, file_count, environment)
    host = Host(home, folder, create_session(home, folder), environment, Launch())
    with closing(LogWriter(host.session.log)) as log:
        return trio.run(_interleave, Stage(CAST, log, host), files, runs)


async def _interleave(stage: Stage, files: list[Path], runs: int) -> Figures:
    host, views, port = stage.host, stage.actor(Workspace).views, stage.bus.open_port("bench", ())
    take = partial(host.recorder(views).catch_up, port)
    git_status = partial(_git, host.folder, dict(host.environment), "status", "--porcelain")
    costs: dict[str, list[Cost]] = defaultdict(list)
    async with trio.open_nursery() as nursery:
        nursery.start_soon(stage.run)
        first, first_bytes = await cost_of(take), _size_bytes(host.project)
        for file in random.Random(0).choices(files, k=runs):
            await trio.sleep(_SETTLE_S)
            costs["unchanged"].append(await cost_of(take))
            file.write_text(os.urandom(FILE_BYTES // 2).hex())
            costs["status"].append(await cost_of(partial(trio.to_thread.run_sync, git_status)))
            costs["changed"].append(await cost_of(take))
        port.post(ExitRequested("asked"))
    if [len(each.files) for each in views.checkpoints.taken] != [0, *[1] * runs]:
        raise BenchError("The checkpoints did not record each change.")
    medians = {name: Cost(*map(median, zip(*each, strict=True))) for name, each in costs.items()}
    grown_bytes = _size_bytes(host.project) - first_bytes
    return Figures(first, **medians, first_bytes=first_bytes, bytes_per_change=grown_bytes / runs)


async def cost_of(work: Callable[[], Awaitable[object]]) -> Cost:
    cpu_before_s, before_s = _cpu_s(), time.perf_counter()
    await work()
    return Cost((_cpu_s() - cpu_before_s) * 1000, (time.perf_counter() - before_s) * 1000)


def _cpu_s() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def _size_bytes(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def prepare_repository(folder: Path, file_count: int, environment: dict[str, str]) -> list[Path]:
    files = []
    for number in range(file_count):
        package, module = divmod(number // _FILES_PER_FOLDER, 50)
        files.append(file := folder / f"package{package}/module{module}/file{number}.txt")
        if not file.exists():
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(os.urandom(FILE_BYTES // 2).hex())
    time.sleep(_SETTLE_S)
    git = partial(_git, folder, environment)
    git("init")
    git("-c", "core.bigFileThreshold=1", "add", ".")  # One pack is quicker than loose objects.
    author = "-c", "user.name=Bench", "-c", "user.email=bench@example.com"
    git(*author, "commit", "--allow-empty", "-qm", "Start")
    return files


def _git(folder: Path, environment: dict[str, str], *arguments: str) -> None:
    done = subprocess.run(["git", *arguments], cwd=folder, env=environment, capture_output=True)
    if done.returncode:
        raise BenchError(f"git failed:\n{done.stderr[-2000:]!r}")

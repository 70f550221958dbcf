"""What the sandbox adds to a command that does nothing, in this process."""

from collections import defaultdict
from collections.abc import Mapping
from contextlib import closing
from functools import partial
from pathlib import Path
from statistics import median

import trio

from actors.world.process import run_process
from actors.world.sandbox.session import Access, Sandbox
from bench import BenchError, fixtures
from bench.checkpoints import Cost, cost_of, prepare_repository
from bench.programs import Player
from store.config.deny import DenyList

_COMMAND = ("bash", "-c", ":")
_DENY_LISTS = {"no deny list": (), "a deny list": (".env", "*.pem")}


def measure(troupe: Player, file_count: int, runs: int) -> dict[str, Cost]:
    folder = (fixtures.FOLDER / f"repository-{file_count}").resolve()
    environment = troupe.environment()
    prepare_repository(folder, file_count, environment)
    with closing(Sandbox(folder, troupe.home, environment)) as sandbox:
        return trio.run(_interleave, sandbox, folder, environment, runs)


async def _interleave(
    sandbox: Sandbox, folder: Path, environment: Mapping[str, str], runs: int
) -> dict[str, Cost]:
    """The median of the differences within pairs, so that a busy moment costs both alike."""
    if problem := (await sandbox.probe()).problem:
        raise BenchError(problem)
    output = bytearray()
    plain = partial(run_process, _COMMAND, folder, environment, output.extend)
    added: dict[str, list[tuple[float, ...]]] = defaultdict(list)
    for name, patterns in _DENY_LISTS.items():
        for _ in range(runs):
            access = Access((), (), DenyList(patterns, folder, environment["HOME"]))
            confined = partial(sandbox.run, _COMMAND, "folder", access, environment, output.extend)
            pair = zip(await cost_of(confined), await cost_of(plain), strict=True)
            added[name].append(tuple(inside - outside for inside, outside in pair))
    if output:
        raise BenchError(f"The command failed: {output[-2000:]!r}")
    return {name: Cost(*map(median, zip(*each, strict=True))) for name, each in added.items()}

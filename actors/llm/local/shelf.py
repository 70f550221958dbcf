"""The folder of models: finds a name there, or brings it in.

A repository's files live in MODELS/OWNER/REPO. They are made in a hidden folder beside their
place and renamed when complete, so a file that has its name is whole.
"""

import fcntl
import io
import os
import shutil
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from pathlib import Path

import trio

from actors.llm.local.child import require_extra, run_job
from actors.llm.local.header import describe
from actors.llm.local.messages import Download, Fetch, Fetched, LookUp
from actors.llm.local.model import LocalModel, LocalModelError, Progress
from actors.llm.local.names import HubName
from store.home import make_private_folder

STARTERS = (
    HubName("Qwen/Qwen3-4B-GGUF", quant="Q4_K_M"),
    HubName("HuggingFaceTB/SmolLM2-1.7B-Instruct"),
)
LOOK_UP_TIMEOUT_S = 60
LOCK_POLL_S = 0.25
CONVERSION_SPACE_FACTOR = 1.6  # 16-bit weights, and their 8-bit copy beside them.
_STAGING_PREFIX = ".partial-"

Consent = Callable[[str, int], Awaitable[bool]]


class _DeclinedError(LocalModelError):
    """The user said no, so the next starter is not offered either."""


async def obtain(
    name: str, models_dir: Path, *, consent: Consent, progress: Progress
) -> LocalModel:
    """Return the named model. One that is not on disk is downloaded, if `consent` agrees."""
    require_extra()
    try:
        if name == "starter":
            name, path = await _starter(models_dir, consent, progress)
        elif _is_path(name):
            path = Path(os.path.expanduser(name))  # noqa: PTH111  # Path raises for "~nobody".
        else:
            wanted = HubName.parse(name)
            path = _find(wanted, models_dir) or await _bring(wanted, models_dir, consent, progress)
    except OSError as error:
        raise LocalModelError(
            f"Cannot keep models in {models_dir}: {error}. Check its permissions and free space."
        ) from error
    return await trio.to_thread.run_sync(describe, name, path.absolute(), abandon_on_cancel=True)


def _is_path(name: str) -> bool:
    too_short_for_the_hub = name.endswith(".gguf") and name.count("/") < 2
    return name.startswith(("/", "~", ".")) or too_short_for_the_hub or Path(name).is_file()


async def _starter(models_dir: Path, consent: Consent, progress: Progress) -> tuple[str, Path]:
    for starter in STARTERS:
        if path := _find(starter, models_dir):
            return starter.repo, path
    reasons = []
    for starter in STARTERS:
        try:
            return starter.repo, await _bring(starter, models_dir, consent, progress)
        except _DeclinedError:
            raise
        except LocalModelError as error:
            reasons.append(str(error))
    raise LocalModelError("\n  ".join(["No starter model could be downloaded.", *reasons]))


def _find(name: HubName, models_dir: Path) -> Path | None:
    folder = models_dir / name.repo
    files = (path.relative_to(folder).as_posix() for path in folder.rglob("*.gguf"))
    chosen = name.choose(file for file in files if not file.startswith(_STAGING_PREFIX))
    return folder / chosen[0] if chosen else None


async def _bring(name: HubName, models_dir: Path, consent: Consent, progress: Progress) -> Path:
    plan = await _look_up(name)
    if not await consent(name.repo, plan.size_bytes):
        raise _DeclinedError(
            f"There is no model to use, as {name.repo} was not downloaded. "
            "Pass --yes to download it, or name another model with --model."
        )
    folder = models_dir / name.repo
    make_private_folder(folder)
    waiting = f"Waiting for another download of {name.repo}"
    async with _locked(folder, on_wait=lambda: progress(waiting, 0, plan.size_bytes)):
        if path := _find(name, models_dir):
            return path
        for abandoned in folder.glob(f"{_STAGING_PREFIX}*"):
            await _remove(abandoned)
        _check_space(plan, folder)
        await _fetch(plan, folder, progress)
    return folder / plan.results[0]


async def _look_up(name: HubName) -> Download:
    with trio.move_on_after(LOOK_UP_TIMEOUT_S):
        async with run_job(LookUp(name), Download) as plan:
            return plan
    raise LocalModelError(f"Hugging Face did not answer about {name.repo}. Check the network.")


async def _fetch(plan: Download, folder: Path, progress: Progress) -> None:
    staging = Path(tempfile.mkdtemp(prefix=_STAGING_PREFIX, dir=folder)).absolute()
    try:
        async with run_job(Fetch(plan, str(staging)), Fetched, progress):
            for file in plan.results:
                make_private_folder((folder / file).parent)
                (staging / file).replace(folder / file)
    finally:
        await _remove(staging)


def _check_space(plan: Download, folder: Path) -> None:
    needed_bytes = plan.size_bytes * (CONVERSION_SPACE_FACTOR if plan.convert else 1)
    free_bytes = shutil.disk_usage(folder).free
    if free_bytes < needed_bytes:
        raise LocalModelError(
            f"{plan.name.repo} needs {needed_bytes / 1e9:.1f} GB in {folder}, which has "
            f"{free_bytes / 1e9:.1f} GB free. Make room, or name a smaller model."
        )


@asynccontextmanager
async def _locked(folder: Path, on_wait: Callable[[], None]) -> AsyncIterator[None]:
    """Hold the folder's OS lock. It is polled, because a blocked thread cannot be cancelled."""
    with io.FileIO(os.open(folder / ".lock", os.O_CREAT | os.O_RDWR, 0o600), "r+") as lock:
        while True:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                on_wait()
                await trio.sleep(LOCK_POLL_S)
        yield


async def _remove(folder: Path) -> None:
    with trio.CancelScope(shield=True):
        await trio.to_thread.run_sync(lambda: shutil.rmtree(folder, ignore_errors=True))

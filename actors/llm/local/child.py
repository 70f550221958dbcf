"""Runs a job in a child process that cannot outlive troupe. worker.py is the other side."""

import os
import secrets
import signal
import subprocess
import sys
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import IO, TypeVar

import msgspec
import trio

from actors.llm.local.header import replacement_template
from actors.llm.local.messages import Advanced, Failed, Job, Listening, Report, Serve
from actors.llm.local.model import Endpoint, LocalModel, LocalModelError, Progress
from actors.world.http.connections import proxy_variables

LOG_TAIL_BYTES = 4096
LOG_TAIL_LINES = 6

# Our packages have common names, so their folder goes first on the child's path.
_ROOT = Path(__file__).resolve().parents[3]
_BOOT = "import sys; sys.path.insert(0, sys.argv[1]); import actors.llm.local.worker as w; w.main()"

# Prefixes of the variables that a child inherits. Listing what it needs keeps out any provider's
# key, whatever its name.
_BASIC = ("HOME", "PATH", "TMPDIR", "LANG", "LC_", "XDG_", "LD_LIBRARY_PATH", "DYLD_")
_HARDWARE = ("GGML_", "OMP_", "CUDA_", "HIP_", "HSA_", "ROCR_", "VK_")
_NETWORK = ("HF_", "SSL_CERT_")

# By default llama.cpp's threads spin as they wait for each other, which makes it several times
# slower as soon as another program wants a core.
_DEFAULTS = {"OMP_WAIT_POLICY": "passive"}

ReportT = TypeVar("ReportT", bound=Report)


def require_extra() -> None:
    if not all(find_spec(module) for module in ("gguf", "huggingface_hub", "xllamacpp")):
        raise LocalModelError(
            "Local models need troupe's `local` extra. In troupe's source folder, use `make run`, "
            "or install it with `uv tool install --force '.[local]'` or "
            "`pipx install --force '.[local]'`."
        )


@asynccontextmanager
async def run_job(
    job: Job, outcome: type[ReportT], progress: Progress | None = None
) -> AsyncIterator[ReportT]:
    """Start a child and yield its outcome. The child is killed when the block ends."""
    with tempfile.TemporaryFile() as log:
        process = await _start(job, log)
        assert process.stdin is not None and process.stdout is not None
        try:
            with suppress(trio.BrokenResourceError):  # It died at once; its log will say why.
                await process.stdin.send_all(msgspec.json.encode(job) + b"\n")
            report = await _final_report(process.stdout, progress)
            if isinstance(report, Failed):
                raise LocalModelError(report.reason)
            if not isinstance(report, outcome):
                raise LocalModelError(_explain_exit(job, await process.wait(), log))
            yield report
        finally:
            process.kill()
            with trio.CancelScope(shield=True):
                await process.wait()
                await process.stdin.aclose()
                await process.stdout.aclose()


@asynccontextmanager
async def serve(model: LocalModel) -> AsyncIterator[Endpoint]:
    """Load the model in a child process, and yield its endpoint once it answers."""
    require_extra()
    job = Serve(
        path=str(model.path),
        window_tokens=model.window_tokens,
        small=model.small,
        chat_template=replacement_template(model.path),
        api_key=secrets.token_urlsafe(32),
    )
    async with run_job(job, Listening) as listening:
        yield Endpoint(base_url=f"{listening.address}/v1", api_key=job.api_key)


async def _start(job: Job, log: IO[bytes]) -> trio.Process:
    inherited = _BASIC + (_HARDWARE if isinstance(job, Serve) else _NETWORK)
    environment = {key: os.environ[key] for key in os.environ if key.upper().startswith(inherited)}
    if not isinstance(job, Serve):
        environment |= proxy_variables()
    try:
        return await trio.lowlevel.open_process(
            [sys.executable, "-P", "-c", _BOOT, str(_ROOT)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            env=_DEFAULTS | environment,
            umask=0o077,
            start_new_session=True,  # The terminal's Ctrl+C is for the turn, not for the model.
        )
    except OSError as error:
        raise LocalModelError(f"Cannot start a process for the local model: {error}") from error


async def _final_report(stream: trio.abc.ReceiveStream, progress: Progress | None) -> Report | None:
    pending = b""
    while chunk := await stream.receive_some():
        *lines, pending = (pending + chunk).split(b"\n")
        for line in lines:
            report: Report = msgspec.json.decode(line, type=Report)
            if not isinstance(report, Advanced):
                return report
            if progress is not None:
                progress(report.label, report.done_bytes, report.total_bytes)
    return None


def _explain_exit(job: Job, status: int, log: IO[bytes]) -> str:
    what = (
        f"llama.cpp could not load {job.path}" if isinstance(job, Serve) else "The download ended"
    )
    if status == -signal.SIGKILL:
        return f"{what}: it was killed, probably for lack of memory. Try a smaller model."
    how = signal.strsignal(-status) if status < 0 else f"exit status {status}"
    log.seek(max(0, log.seek(0, os.SEEK_END) - LOG_TAIL_BYTES))
    lines = [line for line in log.read().decode(errors="replace").splitlines() if line.strip()]
    advice = f"{what} ({how}). Download the model again, or name another."
    return "\n  ".join([advice, *lines[-LOG_TAIL_LINES:]])

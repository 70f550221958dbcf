"""Runs a child in a session of its own, and leaves nothing of it behind."""

import os
import shutil
import signal
import subprocess
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path

import trio

_GRACE_S = 1.0
_FIRST_POLL_S, _POLL_S = 0.001, 0.02
_READ_BYTES = 256 * 1024
_LAST_READS = 8
"""Enough to empty any pipe, yet finite when a daemon goes on writing to it."""

# Only troupe holds this script's input open, so its end means that troupe has died.
_GUARD = """
read -r group || exit
read -r _
kill -s TERM -- "-$group" && sleep 1 && kill -s KILL -- "-$group"
"""


async def run_process(
    command: Sequence[str],
    folder: Path,
    environment: Mapping[str, str],
    on_output: Callable[[bytes], None],
    pass_fds: Sequence[int] = (),
    once_started: Callable[[], Awaitable[None]] | None = None,
) -> int:
    """Return the exit status, negative for a signal. It has no terminal and an empty stdin.

    On exit and on cancellation alike, whatever it started is ended and its last output delivered.
    """
    reader, writer = os.pipe()
    os.set_blocking(reader, False)
    relay_scope = trio.CancelScope(shield=True)  # A dying child may have more to say.
    try:
        async with AsyncExitStack() as child:
            # Started outside the nursery, which would wrap a failure to start in a group.
            process = await child.enter_async_context(
                supervised(command, folder, environment, writer, pass_fds)
            )
            if once_started:
                await once_started()
            async with trio.open_nursery() as nursery:
                nursery.start_soon(relay, reader, on_output, relay_scope)
                try:
                    await process.wait()
                finally:
                    try:
                        await child.aclose()
                    finally:
                        relay_scope.cancel()
        return await process.wait()
    finally:
        os.close(reader)
        os.close(writer)


@asynccontextmanager
async def supervised(
    command: Sequence[str],
    folder: Path,
    environment: Mapping[str, str],
    output_fd: int,
    pass_fds: Sequence[int] = (),
) -> AsyncIterator[trio.Process]:
    """However the block ends, the child and whatever it started are ended with it."""
    async with guarded() as guard_input:
        with trio.CancelScope(shield=True):
            process = await trio.lowlevel.open_process(
                _reporting_itself(command),
                stdin=guard_input,
                stdout=output_fd,
                stderr=output_fd,
                cwd=folder,
                env=environment,
                pass_fds=pass_fds,
                start_new_session=True,
            )
        try:
            yield process
        finally:
            with trio.CancelScope(shield=True):
                await end_session(process)


def _reporting_itself(command: Sequence[str]) -> list[str]:
    """It tells the guard its id before it runs, as troupe may be killed before it could.

    With -p, bash reads no start-up file. Unlike dash, it passes on exported functions.
    """
    bash = shutil.which("bash", path=os.defpath)
    shell = [bash, "-p"] if bash else ["/bin/sh"]
    return [*shell, "-c", 'echo $$ >&0; exec "$@" </dev/null', "troupe", *command]


def describe_status(status: int) -> str:
    """A note on how a process failed, or nothing if it succeeded."""
    if status < 0:
        return f"[Ended by signal {-status}: {signal.strsignal(-status)}.]"
    return f"[Exit code {status}.]" if status else ""


@asynccontextmanager
async def guarded() -> AsyncIterator[int]:
    """Ends the process group written to the given descriptor, should troupe be killed."""
    reader, writer = os.pipe()
    try:
        guard = await trio.lowlevel.open_process(
            ["/bin/sh", "-c", _GUARD],
            stdin=reader,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env={"PATH": os.defpath},
            start_new_session=True,
        )
        try:
            yield writer
        finally:
            guard.kill()
            with trio.CancelScope(shield=True):
                await guard.wait()
    finally:
        os.close(reader)
        os.close(writer)


async def relay(reader: int, on_output: Callable[[bytes], None], scope: trio.CancelScope) -> None:
    """Our own write end stays open, so the pipe never ends: only `scope` stops this."""
    with scope:
        while True:
            await trio.lowlevel.wait_readable(reader)
            with suppress(BlockingIOError):
                on_output(os.read(reader, _READ_BYTES))
    with suppress(BlockingIOError):
        for _ in range(_LAST_READS):
            on_output(os.read(reader, _READ_BYTES))


async def end_session(leader: trio.Process) -> None:
    for signals in ((signal.SIGTERM, signal.SIGCONT), (signal.SIGKILL,)):
        for group in {leader.pid, *_live_groups(leader.pid)}:
            for number in signals:
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(group, number)
        pause_s = _FIRST_POLL_S
        with trio.move_on_after(_GRACE_S):
            while leader.poll() is None or _live_groups(leader.pid):
                await trio.sleep(pause_s)
                pause_s = min(pause_s * 2, _POLL_S)
            return


def _live_groups(session: int) -> set[int]:
    """`timeout` and job control start groups of their own, which only Linux lets us find."""
    groups: set[int] = set()
    if not Path("/proc/self/stat").exists():
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(session, 0)
            groups.add(session)
        return groups
    for name in filter(str.isdigit, os.listdir("/proc")):  # noqa: PTH208
        try:
            if os.getsid(int(name)) == session:
                status = Path(f"/proc/{name}/stat").read_bytes()
                state, _, group = status.rpartition(b")")[2].split()[:3]
                if state != b"Z":
                    groups.add(int(group))
        except OSError:
            continue
    return groups

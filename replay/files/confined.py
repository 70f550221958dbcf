"""Runs a stranger's code in the sandbox: with no network, and without the user's home."""

import signal
from collections.abc import Awaitable, Callable, Mapping
from contextlib import closing
from pathlib import Path
from typing import TypeVar

import trio

from actors.world.sandbox.session import Sandbox, SandboxError
from store.home import Home

ResultT = TypeVar("ResultT")


def in_sandbox(
    folder: Path,
    home: Home,
    environment: Mapping[str, str],
    work: Callable[[Sandbox], Awaitable[ResultT]],
) -> ResultT:
    """Each call has a new sandbox, so that nothing is left over from one run to the next."""
    results: list[ResultT] = []
    errors: list[Exception] = []
    received: list[int] = []

    async def attempt(scope: trio.CancelScope) -> None:
        try:
            results.append(await work(sandbox))
        except (SandboxError, OSError) as error:  # The nursery would wrap it in a group.
            errors.append(error)
        scope.cancel()

    async def main() -> None:
        # Their handlers raise, so they must wait until the command has been stopped.
        with trio.open_signal_receiver(signal.SIGINT, signal.SIGTERM, signal.SIGHUP) as signals:
            async with trio.open_nursery() as nursery:
                nursery.start_soon(attempt, nursery.cancel_scope)
                received.append(await anext(signals))
                nursery.cancel_scope.cancel()

    with closing(Sandbox(folder, home.root, environment)) as sandbox:
        trio.run(main)
    for number in received:
        signal.raise_signal(number)
    if not results:
        raise errors[0] if errors else KeyboardInterrupt
    return results[0]

"""Runs one hook's command, with its input on stdin and its two outputs kept apart."""

import os
import tempfile
from collections.abc import Awaitable, Callable
from contextlib import ExitStack
from functools import partial
from typing import TYPE_CHECKING

import trio

from actors.base import Host, Views
from actors.hooks.answers import Ending
from actors.world.hook_files import HookCommand
from actors.world.process import relay, run_process
from events.settings import Settings
from store.config.secrets import child_environment
from store.errors import TroupeError
from store.programs import find_bash

if TYPE_CHECKING:
    from actors.world.sandbox.session import Sandbox

OUTPUT_LIMIT_BYTES = 1_000_000
_Runner = Callable[..., Awaitable[int]]


class NotStarted(TroupeError):
    pass


class HookShell:
    def __init__(self, host: Host, views: Views) -> None:
        self._host, self._views = host, views
        self._sandbox: Sandbox | None = None
        """Not the one of the model's commands, so that those cannot leave a program in its home."""

    def close(self) -> None:
        if self._sandbox:
            self._sandbox.close()

    def take_created(self) -> list[str]:
        return self._sandbox.take_created() if self._sandbox else []

    async def run(
        self, command: HookCommand, stdin: bytes, timeout_s: float, confined_by: Settings | None
    ) -> Ending | None:
        """None if it timed out."""
        if not (bash := find_bash(self._host.folder)):
            raise NotStarted("bash is not installed.")
        project = dict.fromkeys(("TROUPE_PROJECT_DIR", "CLAUDE_PROJECT_DIR"), str(command.project))
        environment = child_environment(self._host.without_keys_in_use(self._views)) | project
        start = (
            await self._confined(confined_by)
            if confined_by
            else partial(run_process, folder=self._host.folder)
        )
        stdout, stderr = bytearray(), bytearray()
        relaying = trio.CancelScope()
        outcome: int | Exception | None = None
        with ExitStack() as files:
            # A file, unlike a pipe, takes any amount of input whether or not the hook reads it.
            given = files.enter_context(tempfile.TemporaryFile())
            given.write(stdin)
            given.seek(0)
            reader, writer = os.pipe()
            files.callback(os.close, reader)
            files.callback(os.close, writer)
            os.set_blocking(reader, False)
            fds = given.fileno(), writer
            script = 'exec "$0" -c -- "$1" <&{0} 2>&{1} {0}<&- {1}>&-'.format(*fds)
            async with trio.open_nursery() as nursery:
                nursery.start_soon(relay, reader, partial(_keep, stderr), relaying)
                try:
                    with trio.move_on_after(timeout_s):
                        outcome = await start(
                            [bash, "-p", "-c", script, bash, command.text],
                            environment=environment,
                            on_output=partial(_keep, stdout),
                            pass_fds=fds,
                        )
                except (OSError, TroupeError) as error:
                    outcome = error  # The nursery would wrap it in a group.
                relaying.cancel()
        if isinstance(outcome, Exception):
            raise outcome
        texts = (data.decode(errors="replace") for data in (stdout, stderr))
        return None if outcome is None else Ending(outcome, *texts)

    async def _confined(self, settings: Settings) -> _Runner:
        from actors.world.sandbox.session import Access, Sandbox

        host = self._host
        self._sandbox = self._sandbox or Sandbox(host.folder, host.home.root, host.environment)
        if problem := (await self._sandbox.probe()).problem:
            raise NotStarted(f"A repository's hook needs a sandbox in this mode. {problem}")
        access = Access(settings.sandbox_read, settings.sandbox_write, host.deny_list(settings))
        return partial(self._sandbox.run, confinement="folder", access=access)


def _keep(output: bytearray, data: bytes) -> None:
    output += data[: OUTPUT_LIMIT_BYTES - len(output)]

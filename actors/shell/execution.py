"""One `!` or `!!` command as it runs: on a client's pty if it offers one, else on a pipe."""

import shutil
import signal
from functools import partial

import trio

from actors.base import Host, Views
from actors.terminal.pty_command import PtyCommand
from actors.world.capture import Capture
from actors.world.process import run_process
from actors.world.tasks import open_tasks
from events.commands import CommandIssued
from events.runtime.bus import Port
from events.shell import ShellOutcome, ShellReturned, work_id
from events.stalls import activity_interval_s
from events.text import one_line
from events.tools import ToolActive
from store.config.secrets import child_environment
from store.errors import TroupeError, explain

_LABEL_COLUMNS = 48
_INTERRUPTED = (None, -signal.SIGINT, 128 + signal.SIGINT)


def label_of(issued: CommandIssued) -> str:
    return one_line(f"{issued.name} {issued.arguments}", _LABEL_COLUMNS)


class Execution:
    def __init__(self, issued: CommandIssued, port: Port, host: Host, views: Views) -> None:
        self.issued = issued
        self.stall_advice = ""
        self._port, self._host = port, host
        self.pty = host.abilities(views).pty
        self._is_private = issued.name == "!!"
        self._environment = child_environment(host.without_keys_in_use(views))
        self._secrets = host.secrets(views.settings)
        self._capture = Capture()
        self._scope = trio.CancelScope()

    def stop(self, stall_advice: str = "") -> None:
        self.stall_advice = stall_advice
        self._scope.cancel()

    async def run(self, stall_timeout_s: float) -> ShellReturned:
        """Raises `TroupeError` if the command cannot start."""
        shell = self._host.environment.get("SHELL") or "/bin/sh"
        if not shutil.which(shell, path=self._environment.get("PATH")):
            raise TroupeError(f"The shell {shell!r} cannot be run. Check $SHELL.")
        command = PtyCommand(
            self.issued.command,
            label_of(self.issued),
            [shell, "-c", self.issued.arguments],
            self._host.folder,
            self._environment,
            self._capture.feed,
        )
        started, status = trio.current_time(), None
        try:
            with self._scope:
                await trio.lowlevel.checkpoint()
                status = await (self.pty or partial(self._run_piped, stall_timeout_s))(command)
        except* OSError as errors:
            reason = explain(errors.exceptions[0])
            if not self._host.folder.is_dir():
                reason = f"the working folder {self._host.folder} is gone."
            raise TroupeError(f"The command could not start: {reason}") from None
        return await trio.to_thread.run_sync(self._report, status, trio.current_time() - started)

    async def _run_piped(self, stall_timeout_s: float, command: PtyCommand) -> int:
        async with open_tasks() as tasks:
            tasks.start("activity", partial(self._report_activity, stall_timeout_s))
            status = await run_process(
                command.arguments, command.folder, command.environment, command.on_output
            )
        return status

    async def _report_activity(self, stall_timeout_s: float) -> None:
        capture, reported_bytes = self._capture, 0
        while True:
            await trio.sleep(activity_interval_s(stall_timeout_s))
            if reported_bytes != capture.size_bytes:
                reported_bytes = capture.size_bytes
                line = "" if self._is_private else capture.last_line(self._secrets.mask_excerpt)
                await self._port.publish(
                    ToolActive(work_id(self.issued.command), reported_bytes, line)
                )

    def _report(self, status: int | None, elapsed_s: float) -> ShellReturned:
        outcome: ShellOutcome = "exited"
        if status in _INTERRUPTED:
            outcome = "stalled" if self.stall_advice else "interrupted"
        text = self._capture.displayed(self._secrets.mask)
        return ShellReturned(
            self.issued.command,
            label_of(self.issued),
            outcome,
            self._host.session.blobs.put_text(text, private=self._is_private),
            status or 0,
            round(elapsed_s, 3),
            self._is_private,
        )

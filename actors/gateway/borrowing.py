"""Uses an attached window's terminal, clipboard and editor as if they were the session's own."""

from collections.abc import Awaitable, Callable
from itertools import count
from pathlib import Path

import trio

from actors.base import Abilities
from actors.gateway.protocol import Abort, Output, Perform, Performed
from actors.terminal.pty_command import PtyCommand
from events.content import repair
from store.errors import TroupeError

_ABORT_TIMEOUT_S = 3


class _Job:
    def __init__(self, on_output: Callable[[bytes], None]) -> None:
        self.on_output = on_output
        self.outcome = Performed(0, error="The window was closed.")
        self.ended = trio.Event()


class Borrowed:
    def __init__(
        self,
        send: Callable[[Perform | Abort], Awaitable[None]],
        head_seq: Callable[[], int],
        *,
        switches: bool,
    ) -> None:
        self._send, self._head_seq = send, head_seq
        self._jobs: dict[int, _Job] = {}
        self._numbers = count(1)
        self._is_gone = False
        self.abilities = Abilities(
            True, True, self._run_on_pty, self._copy, self._edit, switches=switches
        )

    def hear(self, message: Output | Performed) -> None:
        if not (job := self._jobs.get(message.job)):
            return
        if isinstance(message, Output):
            job.on_output(message.data)
        else:
            job.outcome = message
            job.ended.set()

    def close(self) -> None:
        self._is_gone = True
        for job in self._jobs.values():
            job.ended.set()

    async def _run_on_pty(self, command: PtyCommand) -> int | None:
        wanted = Perform(
            *(next(self._numbers), self._head_seq(), "pty", command.label, command.id),
            arguments=tuple(command.arguments),
            environment={
                repair(name): repair(value) for name, value in command.environment.items()
            },
        )
        outcome = await self._perform(wanted, command.on_output)
        # What a command printed before its window closed is still worth keeping.
        return None if self._is_gone and outcome.error else _checked(outcome).status

    async def _copy(self, text: str) -> str:
        wanted = Perform(next(self._numbers), self._head_seq(), "clipboard", text)
        return _checked(await self._perform(wanted)).text

    async def _edit(self, path: Path) -> None:
        wanted = Perform(next(self._numbers), self._head_seq(), "editor", repair(str(path)))
        _checked(await self._perform(wanted))

    async def _perform(
        self, wanted: Perform, on_output: Callable[[bytes], None] = lambda _: None
    ) -> Performed:
        self._jobs[wanted.job] = job = _Job(on_output)
        try:
            if not self._is_gone:
                await self._send(wanted)
                await job.ended.wait()
        except trio.Cancelled:
            with trio.move_on_after(_ABORT_TIMEOUT_S, shield=True):
                await self._send(Abort(wanted.job))
                await job.ended.wait()
            raise
        finally:
            del self._jobs[wanted.job]
        return job.outcome


def _checked(outcome: Performed) -> Performed:
    if outcome.error:
        raise TroupeError(outcome.error)
    return outcome

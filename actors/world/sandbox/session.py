"""A session's sandbox: it is made on first use, tried before it is trusted, and runs commands."""

import os
import select
import socket
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

import trio

from actors.world.sandbox.bubblewrap import Bubblewrap
from actors.world.sandbox.failures import stopped
from actors.world.sandbox.layout import Rule, SandboxError
from actors.world.sandbox.policy import Access, Policy, Survey
from actors.world.sandbox.seatbelt import Seatbelt
from actors.world.sandbox.temporary import Temporary
from events.content import repair
from events.sandbox import Confinement, SandboxProbed
from events.text import one_line
from store.errors import explain
from store.programs import find_program

__all__ = ["Access", "Sandbox", "SandboxError"]

_PROBE_TIMEOUT_S = 20
_CAUSES_TOLD = 4
_PROBE = """
import os, socket, sys
attempts = [
    lambda: open("written", "w"),
    lambda: socket.socket(socket.AF_UNIX).connect("socket"),
    lambda: sys.platform == "darwin" or socket.create_connection(("127.0.0.1", sys.argv[1]), 1),
]
for attempt in attempts:
    try:
        attempt()
    except OSError:
        pass
print("tried")
"""


class _Parts(NamedTuple):
    temporary: Temporary
    policy: Policy
    enforcer: Bubblewrap | Seatbelt


class Sandbox:
    def __init__(self, folder: Path, troupe_home: Path, environment: Mapping[str, str]) -> None:
        self._folder, self._troupe_home, self._environment = folder, troupe_home, environment
        self._lock = trio.Lock()
        self._held = ExitStack()
        self._probed: SandboxProbed | None = None
        self._parts: _Parts | None = None
        self._last_rules: dict[Path, Rule] = {}
        self._created: dict[str, None] = {}

    @property
    def proxy_socket(self) -> socket.socket | None:
        """It listens on the sandbox's loopback, once the probe has passed."""
        return self._parts.enforcer.proxy_socket if self._parts else None

    async def probe(self) -> SandboxProbed:
        async with self._lock:
            if self._probed is None:
                try:
                    parts = await trio.to_thread.run_sync(self._make)
                    await _try_to_escape(parts)
                except (SandboxError, OSError) as error:
                    self.close()
                    cause = explain(error) if isinstance(error, OSError) else str(error)
                    self._probed = SandboxProbed(problem=repair(cause))
                else:
                    self._parts, self._probed = parts, SandboxProbed(parts.enforcer.kind)
        return self._probed

    def _make(self) -> _Parts:
        temporary = Temporary(self._folder)
        self._held.callback(temporary.close)
        policy = Policy(self._folder, self._troupe_home, self._environment, temporary.path)
        find = partial(find_program, folder=self._folder, environment=self._environment)
        enforcer = (
            Seatbelt(temporary.path, policy.git_settings)
            if sys.platform == "darwin"
            else Bubblewrap(find, temporary.path, policy.caches)
        )
        self._held.callback(enforcer.close)
        return _Parts(temporary, policy, enforcer)

    async def run(
        self,
        command: Sequence[str],
        confinement: Confinement,
        access: Access,
        environment: Mapping[str, str],
        on_output: Callable[[bytes], None],
        pass_fds: Sequence[int] = (),
    ) -> int:
        """As `run_process`, except that a signal gives 128 plus its number."""
        temporary, policy, enforcer = await self._require_parts()
        if confinement != "folder":
            # The copy in the sandbox's home may have been rewritten by an earlier command.
            environment = {**environment, "GIT_CONFIG_GLOBAL": str(policy.git_settings)}
        before: Survey | None = None
        with ExitStack() as until_reviewed:

            async def survey() -> dict[Path, Rule]:
                nonlocal before
                before = await trio.to_thread.run_sync(policy.survey, confinement, access)
                until_reviewed.enter_context(temporary.removing_if_killed(before.absent))
                self._last_rules = before.rules
                return before.rules

            try:
                return await enforcer.run(
                    command, self._folder, survey, environment, on_output, pass_fds
                )
            finally:
                with trio.CancelScope(shield=True):
                    if before and confinement != "read-only":
                        said = await trio.to_thread.run_sync(self._review, policy, before, access)
                        if said:
                            on_output(said.encode())

    async def _require_parts(self) -> _Parts:
        problem = (await self.probe()).problem
        if self._parts is None:
            raise SandboxError(f"There is no sandbox, so the command was not run. {problem}")
        return self._parts

    async def run_on_copy(
        self,
        command: Sequence[str],
        copy: Path,
        lent: Sequence[Path],
        within: Path,
        environment: Mapping[str, str],
        on_output: Callable[[bytes], None],
    ) -> int:
        """The command sees `copy` at the folder's path. Nothing serves the proxy, so no network."""
        _, policy, enforcer = await self._require_parts()
        rules = partial(trio.to_thread.run_sync, policy.for_copy, copy, lent)
        return await enforcer.run(command, self._folder / within, rules, environment, on_output)

    def _review(self, policy: Policy, before: Survey, access: Access) -> str:
        removed = [self._name(path) for path in policy.remove_planted(before)]
        for path in policy.created_since(before, access):
            self._created[self._name(path)] = None
        return "".join(
            f"\n[The sandbox removed {name}, which would tell git what to run.]" for name in removed
        )

    def _name(self, path: Path) -> str:
        with suppress(ValueError):
            path = path.relative_to(self._folder)
        return repair(str(path))

    def take_created(self) -> list[str]:
        """The protected paths that commands have made or replaced since the last call."""
        created, self._created = list(self._created), {}
        return created

    def explain_failure(self, output: str, confinement: Confinement) -> str:
        causes = list(stopped(output, confinement, self._folder, self._last_rules))[:_CAUSES_TOLD]
        return f"The sandbox may have stopped {'; '.join(causes)}." if causes else ""

    def close(self) -> None:
        self._parts = None
        self._held.close()


async def _try_to_escape(parts: _Parts) -> None:
    """Judged from outside, on a folder and two sockets that exist for nothing else."""
    place = parts.temporary.path / "probe"
    place.mkdir(exist_ok=True)
    python = os.path.realpath(sys.executable)
    readable = place, Path(python), Path(sys.base_prefix)
    rules = partial(trio.to_thread.run_sync, parts.policy.for_probe, readable)
    output = bytearray()
    with (
        socket.create_server(("127.0.0.1", 0)) as by_port,
        socket.socket(socket.AF_UNIX) as by_file,
    ):
        _bind_in(place, by_file)
        by_file.listen()
        command = [python, "-I", "-S", "-c", _PROBE, str(by_port.getsockname()[1])]
        with trio.move_on_after(_PROBE_TIMEOUT_S):
            await parts.enforcer.run(command, place, rules, {}, output.extend)
        has_connected = any(select.select([by_port, by_file], [], [], 0))
    kind = parts.enforcer.kind
    if has_connected or (place / "written").exists():
        what = "a connection" if has_connected else "a write outside the folder"
        raise SandboxError(f"{kind} did not stop {what}, so it is not trusted. Reinstall it.")
    if not output.endswith(b"tried\n"):
        said = one_line(output.decode(errors="replace"), 200) or "no message"
        raise SandboxError(f"{kind} could not run a command ({said}). See docs/sandbox.md.")


def _bind_in(folder: Path, listener: socket.socket) -> None:
    """A socket's path may have only about 100 bytes, so on Linux a descriptor names the folder."""
    held = os.open(folder, os.O_RDONLY)
    try:
        listener.bind(f"{f'/proc/self/fd/{held}' if sys.platform == 'linux' else folder}/socket")
    finally:
        os.close(held)

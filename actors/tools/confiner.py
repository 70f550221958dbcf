"""The session's one sandbox, and what the log and the user are told about it.

It is probed on first need, so a session that never confines a command pays nothing for it.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import trio

from actors.base import Host, Views
from actors.tools.command_proxy import CommandProxy, ProxyClient
from actors.world.tasks import Tasks
from events.content import repair
from events.runtime.bus import Port
from events.sandbox import Confinement, SandboxProbed
from events.session import NoticeRaised
from store.config.trust import remember_made
from store.errors import TroupeError

if TYPE_CHECKING:
    from actors.world.sandbox.session import Sandbox

_EXPLAINED_BYTES = 16 * 1024
"""How much of the end of a failed command's output is searched for what the sandbox stopped."""


class Confiner:
    def __init__(self, port: Port, host: Host, tasks: Tasks, views: Views) -> None:
        self._port, self._host, self._tasks, self._views = port, host, tasks, views
        self._probed: SandboxProbed | None = None
        self._probe_ended: trio.Event | None = None
        self._is_chosen = False
        self.proxy = CommandProxy(port, tasks)

    @cached_property
    def sandbox(self) -> "Sandbox":
        from actors.world.sandbox.session import Sandbox

        return Sandbox(self._host.folder, self._host.home.root, self._host.environment)

    def close(self) -> None:
        if self._probe_ended is not None:
            self.sandbox.close()

    async def probe(self) -> SandboxProbed:
        """Returns once the outcome is in the log, where permission is judged on it."""
        if self._probe_ended is None:
            self._probe_ended = ended = trio.Event()
            # In a task of its own, since the call that needs it first may be cancelled.
            self._tasks.start((self, "probe"), lambda: self._probe(ended))
        await self._probe_ended.wait()
        assert self._probed
        return self._probed

    async def _probe(self, ended: trio.Event) -> None:
        self._probed = await self.sandbox.probe()
        await self._port.publish(self._probed)
        ended.set()

    def follow_mode(self) -> None:
        """Each time that `sandbox` becomes the mode, tells the user where it falls short."""
        was_chosen, self._is_chosen = self._is_chosen, self._views.settings.permission == "sandbox"
        if self._is_chosen and not was_chosen:
            self._tasks.start((self, "warn"), self._warn)

    async def _warn(self) -> None:
        from actors.world.git import history_gives_away

        if not (probed := await self.probe()).kind:
            warning = f"There is no sandbox, so the mode `sandbox` acts as `ask`. {probed.problem}"
            self._port.post(NoticeRaised(warning, "warning"))
            return
        host = self._host
        deny = host.deny_list(self._views.settings)
        if reason := await trio.to_thread.run_sync(
            history_gives_away, host.folder, deny, host.environment, abandon_on_cancel=True
        ):
            warning = f"A command in the sandbox can read git's history unasked, and {reason}."
            self._port.post(NoticeRaised(warning, "warning"))

    async def run(
        self,
        command: Sequence[str],
        confinement: Confinement,
        environment: Mapping[str, str],
        on_output: Callable[[bytes], None],
        caller: ProxyClient,
    ) -> int:
        """Like `run_process`. What the model must know of the sandbox follows the output."""
        from actors.world.sandbox.session import Access

        ending = b""

        def relay(data: bytes) -> None:
            nonlocal ending
            ending = (ending + data[-_EXPLAINED_BYTES:])[-_EXPLAINED_BYTES:]
            on_output(data)

        def add_note(note: str) -> None:
            relay(b"\n" * (ending[-1:] not in (b"", b"\n")) + f"[{note}]\n".encode())

        settings, skills = self._views.settings, self._views.harness.skills.values()
        access = Access(
            settings.sandbox_read,
            settings.sandbox_write,
            self._host.deny_list(settings),
            tuple(str(Path(skill.path).parent) for skill in skills if not skill.within),
        )
        listening = None if confinement == "read-only" else self.sandbox.proxy_socket
        try:
            async with self.proxy.environment_for(caller, listening, environment) as variables:
                status = await self.sandbox.run(command, confinement, access, variables, relay)
            output = ending.decode(errors="replace")
            if status and (stopped := self.sandbox.explain_failure(output, confinement)):
                add_note(self._views.harness.text("result-sandbox-stopped", what=repair(stopped)))
            return status
        finally:
            if names := self.sandbox.take_created():
                created = repair(", ".join(names))
                add_note(self._views.harness.text("result-sandbox-created", paths=created))
                self._port.post(NoticeRaised(_created_warning(created), "warning"))
                await self._remember(names)

    async def _remember(self, created: list[str]) -> None:
        try:
            with trio.CancelScope(shield=True):
                await trio.to_thread.run_sync(remember_made, self._host.project, created)
        except (TroupeError, OSError) as error:
            warning = f"Later sessions will not know that a command made it: {error}"
            self._port.post(NoticeRaised(repair(warning), "warning"))


def _created_warning(paths: str) -> str:
    return (
        f"A command created {paths}, which can tell git or troupe what to run."
        " Look at it before you use /trust, or run git there yourself."
    )

"""Background tasks of one actor, each cancellable by its name."""

from collections.abc import AsyncIterator, Awaitable, Callable, Hashable
from contextlib import asynccontextmanager
from importlib import import_module

import trio


async def import_aside(*modules: str) -> None:
    """Loads a task's modules in a thread, so that the prompt appears and echoes meanwhile."""
    await trio.to_thread.run_sync(list, map(import_module, modules))


class Tasks:
    def __init__(self, nursery: trio.Nursery) -> None:
        self._nursery = nursery
        self._scopes: dict[Hashable, trio.CancelScope] = {}

    def start(self, name: Hashable, work: Callable[[], Awaitable[object]]) -> None:
        """Replaces a task of the same name."""
        self.cancel(name)
        self._scopes[name] = scope = trio.CancelScope()
        self._nursery.start_soon(self._run, name, scope, work)

    def cancel(self, name: Hashable) -> None:
        if scope := self._scopes.pop(name, None):
            scope.cancel()

    async def _run(
        self, name: Hashable, scope: trio.CancelScope, work: Callable[[], Awaitable[object]]
    ) -> None:
        with scope:
            await work()
        if self._scopes.get(name) is scope:
            del self._scopes[name]


@asynccontextmanager
async def open_tasks() -> AsyncIterator[Tasks]:
    """Whatever still runs at the end of the block is cancelled."""
    async with trio.open_nursery() as nursery:
        yield Tasks(nursery)
        nursery.cancel_scope.cancel()

"""Results worth keeping for the life of the process."""

from collections import OrderedDict
from collections.abc import Awaitable, Callable, Hashable

from msgspec.structs import replace

from actors.tools.base import Output

_ENTRIES_LIMIT = 1024
_LIMIT_CHARACTERS = 32_000_000


class Cache:
    """Past either limit, what was used longest ago goes first."""

    def __init__(self) -> None:
        self._kept: OrderedDict[Hashable, Output] = OrderedDict()

    async def get(
        self, key: Hashable, produce: Callable[[], Awaitable[Output | None]]
    ) -> Output | None:
        """`produce` gives None for an empty result. Like a failure, that is tried again."""
        if kept := self._kept.get(key):
            self._kept.move_to_end(key)
            return replace(kept, summary=f"{kept.summary}, cached")
        output = await produce()
        if output and not output.failed and len(output.text) <= _LIMIT_CHARACTERS:
            self._kept[key] = output
            while self._is_over_limit():
                self._kept.popitem(last=False)
        return output

    def _is_over_limit(self) -> bool:
        characters = sum(len(output.text) for output in self._kept.values())
        return len(self._kept) > _ENTRIES_LIMIT or characters > _LIMIT_CHARACTERS

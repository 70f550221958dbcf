"""The monitor line of references that are slow to read."""

import trio

from actors.references.download import label_of
from events.mentions import Mention
from events.runtime.bus import Sender
from events.stalls import WorkFinished, WorkStarted, activity_interval_s
from events.tools import ToolActive
from events.units import format_bytes

_SHOWN_AFTER_S = 1


class Monitor:
    """Serves one prompt. Reading that ends within a second leaves nothing in the log."""

    def __init__(self, call: str) -> None:
        self._call = call
        self._label = ""
        self._size_bytes = 0

    def begin(self, mention: Mention) -> None:
        name = mention.readings[-1].name
        self._label = f"@{label_of(name) if mention.kind == 'url' else name}"
        self._size_bytes = 0

    def progress(self, size_bytes: int) -> None:
        self._size_bytes = size_bytes

    async def report(self, port: Sender, stall_timeout_s: float) -> None:
        """Runs until it is cancelled."""
        await trio.sleep(_SHOWN_AFTER_S)
        reported = self._label, 0
        port.post(WorkStarted(self._call, "reference", self._label))
        try:
            while True:
                await trio.sleep(activity_interval_s(stall_timeout_s))
                if reported != (reported := (self._label, self._size_bytes)):
                    size = f" · {format_bytes(self._size_bytes)}" if self._size_bytes else ""
                    port.post(ToolActive(self._call, self._size_bytes, self._label + size))
        finally:
            port.post(WorkFinished(self._call))

"""One line on the terminal's stderr while a command works. Quick work and pipes show nothing.

with progress("Searching") as shown:
    for session in shown.over(sessions):
        ...
"""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol, TypeVar

from events.text import one_line
from events.units import format_duration

ItemT_co = TypeVar("ItemT_co", covariant=True)

_QUIET_S = 0.5
_REDRAW_S = 0.2
_LABEL_COLUMNS = 50
_ERASE = "\r\x1b[K"


class Countable(Protocol[ItemT_co]):
    def __len__(self) -> int: ...
    def __iter__(self) -> Iterator[ItemT_co]: ...


class ProgressLine:
    """The state of the progress line, which may be changed at any time. `total` is 0 if unknown."""

    def __init__(self, label: str) -> None:
        self.label = label
        self.done = 0
        self.total = 0

    def reach(self, done: int) -> None:
        self.done = done

    def over(self, items: Countable[ItemT_co]) -> Iterator[ItemT_co]:
        self.done, self.total = 0, len(items)
        for item in items:
            yield item
            self.done += 1

    def line(self, elapsed_s: float) -> str:
        count = f" {self.done:,}" if self.done else ""
        if self.total > 1:
            count = f" {self.done:,} of {self.total:,}"
        return f"{one_line(self.label, _LABEL_COLUMNS)}{count} ({format_duration(elapsed_s)})"


@contextmanager
def progress(label: str) -> Iterator[ProgressLine]:
    """Show progress during the block. Do not print inside it: the line is erased at its end."""
    shown = ProgressLine(label)
    if not sys.stderr.isatty():
        yield shown
        return
    ended = threading.Event()
    # A thread, so that the line also moves during one long call.
    drawer = threading.Thread(target=_draw, args=(shown, ended), daemon=True)
    drawer.start()
    try:
        yield shown
    finally:
        ended.set()
        drawer.join()


def _draw(shown: ProgressLine, ended: threading.Event) -> None:
    started = time.monotonic()
    if ended.wait(_QUIET_S):
        return
    while not ended.is_set():
        print(_ERASE + shown.line(time.monotonic() - started), end="", file=sys.stderr, flush=True)
        ended.wait(_REDRAW_S)
    print(_ERASE, end="", file=sys.stderr, flush=True)

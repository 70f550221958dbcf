"""The state of a playback and its response to keys. It has no clock and does no I/O."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence

from actors.renderer.activity import SPINNER_INTERVAL_S
from actors.renderer.screen import Screen
from actors.terminal.device import Frame
from actors.terminal.text import Line, Segment
from events.base import Record
from events.requests import ChunkReceived
from events.turns import TurnStarted
from replay.player.tape import Pace

_SLOWEST, _FASTEST = 1 / 16, 1024
_SHORTEST_FRAME_S = 1 / 60


class Playback:
    def __init__(
        self, records: Sequence[Record], new_screen: Callable[[], Screen], speed: float
    ) -> None:
        self._records, self._new_screen, self._speed = records, new_screen, speed
        self._pace = Pace(records)
        starts = [(i, r.event) for i, r in enumerate(records) if isinstance(r.event, TurnStarted)]
        self._turn_starts = [index for index, _ in starts]
        self._turn_numbers = [started.turn for _, started in starts]
        self._screen = new_screen()
        self._unpainted: list[str] = []
        """Lines that were finished but not yet painted when a jump back replaced the screen."""
        self._shown = 0
        self._played_s = 0.0
        self._is_paused = self._has_quit = False

    @property
    def is_done(self) -> bool:
        """Whether to exit. A playback paused at the end stays open, so the user can go back."""
        return self._has_quit or (self._shown == len(self._records) and not self._is_paused)

    @property
    def wait_s(self) -> float:
        if self._is_paused:
            return math.inf
        due_s = self._pace.due_s[min(self._shown, len(self._records) - 1)]
        until_due_s = (due_s - self._played_s) / self._speed
        return min(max(until_due_s, _SHORTEST_FRAME_S), SPINNER_INTERVAL_S)

    def elapse(self, elapsed_s: float) -> None:
        if not self._is_paused and not self._has_quit:
            self._played_s += elapsed_s * self._speed
            self._show_up_to(bisect_right(self._pace.due_s, self._played_s))

    def press(self, key: str) -> None:
        match key:
            case " ":
                self._is_paused = not self._is_paused
            case "." | "right":
                self._is_paused = True
                self._jump_to(self._shown + 1)
            case "n" | "down":
                later = self._turn_starts[self._turns_begun :]
                self._jump_to(later[0] + 1 if later else len(self._records))
            case "p" | "up" if self._turns_begun:
                self._go_back_to(max(self._turns_begun - 2, 0))
            case "+" | "=":
                self._speed = min(self._speed * 2, _FASTEST)
            case "-":
                self._speed = max(self._speed / 2, _SLOWEST)
            case "q" | "escape" | "ctrl+d":
                self._has_quit = True

    def frame(self) -> Frame:
        self._screen.footer = self._status_line()
        now = self._pace.recorded_time(self._shown, self._played_s)
        frame = self._screen.frame(now, last=self.is_done)
        earlier, self._unpainted = self._unpainted, []
        return frame._replace(finished=[*earlier, *frame.finished])

    @property
    def _turns_begun(self) -> int:
        return bisect_left(self._turn_starts, self._shown)

    def _show_up_to(self, count: int) -> None:
        for record in self._records[self._shown : count]:
            self._screen.show(record, alerts=False)
            self._shown += 1

    def _jump_to(self, count: int) -> None:
        self._show_up_to(count)
        self._played_s = self._pace.due_s[self._shown - 1]

    def _go_back_to(self, index: int) -> None:
        """Play a turn again under a divider, since printed lines cannot be erased."""
        self._unpainted += self._screen.frame(0, last=True).finished
        self._screen, self._shown = self._new_screen(), self._turn_starts[index]
        for record in self._records[: self._shown]:
            # Skip earlier answers: they are slow to lay out, and the replayed turn needs none.
            if not isinstance(record.event, ChunkReceived):
                self._screen.show(record, alerts=False)
        self._screen.frame(0)
        self._screen.transcript.divide(f"back to turn {self._turn_numbers[index]}")
        self._jump_to(self._shown + 1)

    def _status_line(self) -> Line:
        state = "paused" if self._is_paused else f"{self._speed:g}x"
        turn = self._turn_numbers[self._turns_begun - 1] if self._turns_begun else 0
        space = "play" if self._is_paused else "pause"
        return [
            Segment(f"{state} {self._shown}/{len(self._records)} turn {turn}", "accent"),
            Segment(f" · Space {space}  . step  n/p turn  +/- speed  q quit", "muted"),
        ]

"""The debugger's position in the log, and the commands that keys and scripts both run."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from itertools import chain

from actors.terminal.text import Line, Segment
from events.base import Record
from events.requests import ChunkReceived, RequestPrepared
from events.text import one_line
from events.turns import TurnStarted
from replay.causes import Causes
from replay.debugger.pages import author_of, event_page, state_page
from replay.debugger.timeline import Timeline
from replay.debugger.values import in_full
from store.blobs import Blobs
from store.errors import UsageError

NAMES = list(Timeline(()).after(0))
"""The views and actors whose state can be shown."""
HELP = (
    ("Right, Left", "next [N], back [N]", "Move by events"),
    ("], [", "next other, back other", "Skip the chunks of a reply"),
    ("n, p", "next turn, back turn", "Move by turns"),
    ("r, R", "next request, back request", "Move by requests"),
    ("g, Home, End", "goto SEQ, goto end", "Go to an event"),
    ("t", "turn N, request N", "Go to a turn or a request"),
    ("c", "cause", "Go to this event's cause"),
    ("u", "return", "Go back to before the last move"),
    ("/, f, F", "find [TEXT], rfind [TEXT]", "Search on, or back"),
    ("s", "state NAME", "Watch a view or an actor"),
    ("Esc", "show", "Show the event again"),
    ("Up, Down, Space, b", "", "Scroll by line or page"),
    (":", "", "Type a command"),
    ("?, q", "help, quit", ""),
)
_STOPS: dict[str, Callable[[Record], bool]] = {
    "turn": lambda record: isinstance(record.event, TurnStarted) and not record.agent,
    "request": lambda record: isinstance(record.event, RequestPrepared),
    "other": lambda record: not isinstance(record.event, ChunkReceived),
}


class Cursor:
    def __init__(self, records: Sequence[Record], blobs: Blobs, seq: int) -> None:
        self.records, self.seq = records, seq
        self._blobs = blobs
        self._timeline = Timeline(records)
        self._causes = list(map(Causes().of, records))
        own = (record for record in records if not record.agent)
        self._turns = [(r.seq, r.event.turn) for r in own if isinstance(r.event, TurnStarted)]
        self._left_seq = seq
        self._sought = ""
        self._watched = ""
        self._shows_help = False

    @property
    def record(self) -> Record:
        return self.records[self.seq - 1]

    def heading(self) -> Line:
        begun = bisect_right(self._turns, self.seq, key=lambda turn: turn[0])
        turn = f" · turn {self._turns[begun - 1][1]}" if begun else ""
        since_s = self.record.time - self.records[0].time
        return [
            Segment(f"{self.seq}/{len(self.records)} {self.record.event.type_name()}", "accent"),
            Segment(f" by {one_line(author_of(self.record), 20)}{turn} · +{since_s:.3f}s", "muted"),
        ]

    def page(self) -> list[Line]:
        if self._shows_help:
            rows = [f"{keys:19}{command:28}{what}".rstrip() for keys, command, what in HELP]
            return [[Segment(row)] for row in (*rows, f"Views and actors: {', '.join(NAMES)}")]
        if self._watched:
            listeners = self._timeline.after(self.seq, self.record.agent)
            own = f"{self._watched}#{self.record.agent}"
            label = own if own in listeners else self._watched
            return list(state_page(label, listeners[label]))
        return list(
            event_page(self.record, self.records, self._causes, self._timeline, self._blobs)
        )

    def run(self, command: str) -> None:
        """Run one command. If it raises `UsageError`, the position is unchanged."""
        name, _, argument = command.strip().partition(" ")
        argument = argument.strip()
        if name == "state":
            self._watched = _complete_name(argument)
        elif name == "show":
            self._watched = ""
        elif name != "help":
            self._left_seq, self.seq = self.seq, self._destination(name, argument)
        self._shows_help = name == "help"

    def _destination(self, name: str, argument: str) -> int:
        direction = -1 if name in ("back", "rfind") else 1
        match name:
            case "next" | "back" if argument in _STOPS:
                what = "other event" if argument == "other" else argument
                return self._nearest(_STOPS[argument], direction, what)
            case "next" | "back":
                return self._existing(self.seq + direction * _number(argument or "1"))
            case "goto":
                return self._existing(len(self.records) if argument == "end" else _number(argument))
            case "turn" | "request":
                number = _number(argument)
                for record in filter(_STOPS[name], self.records):
                    if getattr(record.event, name) == number:
                        return record.seq
                raise UsageError(f"This session has no {name} {number}.")
            case "cause":
                if cause := self._causes[self.seq - 1]:
                    return cause
                raise UsageError(f"Event {self.seq} is an observation: it has no cause in the log.")
            case "return":
                return self._left_seq
            case "find" | "rfind":
                self._sought = argument or self._sought
                if not self._sought:
                    raise UsageError(f"Say what to look for: {name} TEXT")
                return self._nearest(self._matches, direction, f"event with {self._sought!r}")
        raise UsageError(f"There is no command {one_line(name, 30)!r}. `help` lists them.")

    def _existing(self, seq: int) -> int:
        if not 1 <= seq <= len(self.records):
            raise UsageError(f"There is no event {seq}: the log has 1 to {len(self.records)}.")
        return seq

    def _nearest(self, is_wanted: Callable[[Record], bool], direction: int, what: str) -> int:
        end = len(self.records) + 1 if direction > 0 else 0
        for seq in range(self.seq + direction, end, direction):
            if is_wanted(self.records[seq - 1]):
                return seq
        raise UsageError(f"There is no {'later' if direction > 0 else 'earlier'} {what}.")

    def _matches(self, record: Record) -> bool:
        sought = self._sought.casefold()
        lines = chain([record.event.type_name()], in_full(record.event, self._blobs))
        return any(sought in line.casefold() for line in lines)


def _number(written: str) -> int:
    if not written.isdecimal() or len(written) > 12:
        raise UsageError(f"{one_line(written, 30)!r} is not a number. `help` lists the commands.")
    return int(written)


def _complete_name(start: str) -> str:
    names = [start] if start in NAMES else [name for name in NAMES if name.startswith(start)]
    if len(names) != 1:
        raise UsageError(f"Name one of these views or actors: {', '.join(names or NAMES)}.")
    return names[0]

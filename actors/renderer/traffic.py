"""What the screen says of confined commands' connections: a line for a host, not for each one."""

from collections.abc import Iterator

from msgspec import Struct, field

from events.sandbox import (
    ConnectionClosed,
    ConnectionEvent,
    ConnectionJudged,
    ConnectionWanted,
    JobDisconnected,
)
from events.units import counted, format_bytes


class _Total(Struct):
    """The connections that one command made to one host."""

    closed: list[ConnectionClosed] = field(default_factory=list)
    open: set[str] = field(default_factory=set)
    told: set[str] = field(default_factory=set)
    has_ended: bool = False


class Traffic:
    def __init__(self) -> None:
        self._wanted: dict[str, ConnectionWanted] = {}
        self._totals: dict[tuple[str, str], _Total] = {}
        self._announced: set[str] = set()

    def notices(self, event: ConnectionEvent) -> Iterator[str]:
        match event:
            case ConnectionWanted():
                self._wanted[event.connection] = event
                self._total(event).open.add(event.connection)
            case JobDisconnected():
                for (job, _), total in self._totals.items():
                    total.has_ended |= job == event.job
            case _ if event.connection not in self._wanted:
                return
            case ConnectionJudged(refusal=""):
                if (target := self._wanted[event.connection].target) not in self._announced:
                    self._announced.add(target)
                    yield f"connecting to {target}"
            case _:
                yield from self._end(event)
        for key, total in list(self._totals.items()):
            if total.has_ended and not total.open:
                del self._totals[key]
                if total.closed:
                    yield _summary(key[1], total.closed)

    def _total(self, wanted: ConnectionWanted) -> _Total:
        return self._totals.setdefault((wanted.job, wanted.target), _Total())

    def _end(self, event: ConnectionJudged | ConnectionClosed) -> Iterator[str]:
        wanted = self._wanted.pop(event.connection)
        total = self._total(wanted)
        total.open.discard(event.connection)
        if isinstance(event, ConnectionJudged):
            text = f"refused a connection to {wanted.target}: {event.refusal}"
        else:
            text = event.error and f"a connection to {wanted.target} failed: {event.error}"
            if event.address:
                total.closed.append(event)
        if text and text not in total.told:
            total.told.add(text)
            yield text


def _summary(target: str, closed: list[ConnectionClosed]) -> str:
    sent = format_bytes(sum(each.sent_bytes for each in closed))
    received = format_bytes(sum(each.received_bytes for each in closed))
    return f"{target} · {counted(len(closed), 'connection')} · {sent} sent, {received} received"

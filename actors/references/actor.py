"""Answers each `ExpansionWanted`.

    ExpansionWanted -> (ModelSelected) -> ReadingWanted -> ReferencesRead -> PromptResolved
                                                                          -> PromptRefused

The model comes first, since its window and media decide what may be sent. A text that mentions
nothing skips the reading.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import trio

from actors.base import Actor, Host
from actors.references.expansion import expand
from actors.references.limits import over_window
from actors.references.monitor import Monitor
from actors.references.resolver import Resolver
from actors.world.tasks import open_tasks
from events.base import Event
from events.content import Part, estimate_tokens, part_tokens, text_part
from events.mentions import find_mentions
from events.model import Model, ModelSelected, ModelStatus, ModelUnavailable, ModelWanted
from events.references import ReadingWanted, ReferencesRead
from events.runtime.bus import Port
from events.session import NoticeRaised, SessionOpened
from events.settings import Settings, apply_setting
from events.tools import ToolStopWanted
from events.turns import ExpansionWanted, PromptRefused, PromptResolved, TurnStopping
from events.units import format_bytes
from store.memory.folder import Memory

_ANY_WINDOW_TOKENS = 512
"""A plain text this short need not wait to learn which model it is for."""


@dataclass
class _Expansion:
    number: int
    wanted: ExpansionWanted
    reading: bool = False

    @property
    def call(self) -> str:
        """What the monitor and the watchdog know its reading by."""
        return f"references-{self.number}"

    def refuse(self, reason: str) -> PromptRefused:
        return PromptRefused(self.wanted.turn, self.wanted.text, reason)


class References(Actor):
    name = "references"

    def __init__(self) -> None:
        self._settings = Settings()
        self._status = ModelStatus()
        self._open: _Expansion | None = None

    def apply(self, event: Event) -> None:
        self._settings = apply_setting(self._settings, event)
        self._status.apply(event)
        match event:
            case ExpansionWanted():
                self._open = _Expansion(self.seq, event)
            case ReadingWanted() if self._open:
                self._open.reading = True
            case PromptResolved() | PromptRefused() | TurnStopping():
                self._open = None
            case SessionOpened():
                self._open = None

    def decide(self, event: Event) -> Iterator[Event]:
        if not (expansion := self._open):
            return
        match event:
            case ExpansionWanted() | ModelSelected() if not expansion.reading:
                yield from self._begin(expansion)
            case ModelUnavailable() if not expansion.reading:
                yield expansion.refuse(event.reason)
            case ReferencesRead() if event.expansion == expansion.number:
                yield from self._conclude(expansion, event)
            case ToolStopWanted() if event.call == expansion.call:
                yield expansion.refuse(
                    f"Not sent: reading a reference was stopped ({event.outcome}). "
                    "Send the prompt again, or remove the reference."
                )

    def _begin(self, expansion: _Expansion) -> Iterator[Event]:
        wanted, model = expansion.wanted, None if self._status.finding else self._status.model
        tokens = estimate_tokens(len(wanted.text.encode()))
        if model and (refusal := over_window(tokens, model)):
            yield expansion.refuse(refusal)
        elif (model or tokens <= _ANY_WINDOW_TOKENS) and not find_mentions(wanted.text):
            yield PromptResolved(wanted.turn, (text_part(wanted.text, wanted.source),))
        elif model:
            yield ReadingWanted(expansion.number)
        elif not self._status.finding:
            yield ModelWanted(self._settings.model, self._settings.base_url)

    def _conclude(self, expansion: _Expansion, read: ReferencesRead) -> Iterator[Event]:
        if refusal := read.refusal or self._over_window(read.parts):
            yield expansion.refuse(refusal)
            return
        if read.attached:
            listed = (f"{each.label} ({format_bytes(each.size_bytes)})" for each in read.attached)
            yield NoticeRaised(f"attached {', '.join(listed)}")
        yield from (NoticeRaised(warning, "warning") for warning in read.warnings)
        yield PromptResolved(expansion.wanted.turn, read.parts)

    def _over_window(self, parts: tuple[Part, ...]) -> str:
        return (
            over_window(sum(map(part_tokens, parts)), self._status.model)
            if self._status.model
            else ""
        )

    async def run(self, port: Port, host: Host) -> None:
        memory = Memory(host.project)

        async def read(expansion: _Expansion, model: Model) -> None:
            wanted, monitor = expansion.wanted, Monitor(expansion.call)
            resolver = Resolver(
                wanted.text, wanted.turn, model, host, memory, self._settings, monitor.progress
            )
            async with trio.open_nursery() as nursery:
                nursery.start_soon(monitor.report, port)
                outcome = await expand(expansion.number, wanted, model, resolver, monitor)
                nursery.cancel_scope.cancel()
            await port.publish(outcome)

        latest_call = ""
        async with open_tasks() as tasks:
            async for event in port:
                match event:
                    case ReadingWanted() if self._open and self._status.model:
                        if event.expansion == self._open.number:
                            tasks.cancel(latest_call)
                            latest_call = self._open.call
                            tasks.start(latest_call, partial(read, self._open, self._status.model))
                    case TurnStopping():
                        tasks.cancel(latest_call)
                    case ToolStopWanted():
                        tasks.cancel(event.call)

"""Answers each `ExpansionWanted`.

    ExpansionWanted -> (ModelSelected) -> ReadingWanted -> ReferencesRead -> PromptResolved
                                                                          -> PromptRefused

The model comes first, since its window and media decide what may be sent. A text that mentions
nothing skips the reading.
"""

from functools import partial

import trio
from msgspec import Struct

from actors.base import Actor, Host
from actors.references.limits import Refused, over_window
from actors.references.resources import Resources
from actors.world.tasks import open_tasks
from events.content import estimate_tokens, part_tokens, text_part
from events.mcp import ResourceRead
from events.mentions import find_mentions
from events.model import Model, ModelSelected, ModelUnavailable, ModelWanted, SearchOutcome
from events.references import ReadingWanted, ReferencesRead
from events.runtime.bus import Port, Sender
from events.runtime.routing import Decisions, applies, decides
from events.session import NoticeRaised, SessionOpened
from events.tools import ToolStopWanted
from events.turns import ExpansionWanted, PromptRefused, PromptResolved, TurnStopping
from events.units import format_bytes
from store.errors import explain
from store.memory.folder import Memory

_WORK_PREFIX = "references-"
_ANY_WINDOW_TOKENS = 512
"""A plain text this short need not wait to learn which model it is for."""


class _Expansion(Struct):
    number: int
    wanted: ExpansionWanted
    reading: bool = False

    @property
    def call(self) -> str:
        """The id by which the monitor and the watchdog know its reading."""
        return f"{_WORK_PREFIX}{self.number}"

    def refuse(self, reason: str) -> PromptRefused:
        return PromptRefused(self.wanted.turn, self.wanted.text, reason)


class References(Actor):
    name = "references"
    serves = "each agent"

    def __init__(self) -> None:
        self._open: _Expansion | None = None

    @applies
    def _track(self, event: ExpansionWanted | ReadingWanted) -> None:
        if isinstance(event, ExpansionWanted):
            self._open = _Expansion(self.seq, event)
        elif self._open:
            self._open.reading = True

    @applies
    def _close(self, _: PromptResolved | PromptRefused | TurnStopping | SessionOpened) -> None:
        self._open = None

    @decides
    def _go_on(
        self,
        event: ExpansionWanted | SearchOutcome | ReferencesRead | ToolStopWanted,
    ) -> Decisions:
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

    def _begin(self, expansion: _Expansion) -> Decisions:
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

    def _conclude(self, expansion: _Expansion, read: ReferencesRead) -> Decisions:
        model, tokens = self._status.model, sum(map(part_tokens, read.parts))
        if refusal := read.refusal or (model and over_window(tokens, model)):
            yield expansion.refuse(refusal)
            return
        if read.attached:
            listed = (f"{each.label} ({format_bytes(each.size_bytes)})" for each in read.attached)
            yield NoticeRaised(f"attached {', '.join(listed)}")
        yield from (NoticeRaised(warning, "warning") for warning in read.warnings)
        yield PromptResolved(expansion.wanted.turn, read.parts)

    async def run(self, port: Port, host: Host) -> None:
        memory, resources = Memory(host.project), Resources()

        async def read(expansion: _Expansion, model: Model, sender: Sender) -> None:
            from actors.references.expansion import expand
            from actors.references.monitor import Monitor
            from actors.references.resolver import Resolver

            wanted, monitor = expansion.wanted, Monitor(expansion.call)
            fetch = partial(resources.read, sender, expansion.number)
            resolver = Resolver(
                wanted, model, host, memory, self._settings, monitor.progress, fetch
            )
            async with trio.open_nursery() as nursery:
                nursery.start_soon(monitor.report, sender, self._settings.stall_timeout_s)
                try:
                    outcome = await expand(expansion.number, wanted, model, resolver, monitor)
                except Refused as error:
                    outcome = ReferencesRead(expansion.number, refusal=str(error))
                except OSError as error:
                    refusal = f"Not sent: the references could not be stored. {explain(error)}"
                    outcome = ReferencesRead(expansion.number, refusal=refusal)
                nursery.cancel_scope.cancel()
            await sender.publish(outcome)

        async with open_tasks() as tasks:
            async for event in port.only(ReadingWanted, ResourceRead, TurnStopping, ToolStopWanted):
                agent, model = port.agent, self._status.model
                expansion = self.peers[agent]._open if agent in self.peers else None
                match event:
                    case ReadingWanted() if expansion and model:
                        if event.expansion == expansion.number:
                            tasks.start(agent, partial(read, expansion, model, port.of(agent)))
                    case ResourceRead():
                        resources.hear(event)
                    case TurnStopping():
                        tasks.cancel(agent)
                    case ToolStopWanted() if event.call.startswith(_WORK_PREFIX):
                        tasks.cancel(agent)

"""Reads a session's log, and sends each record's updates to the editor when it can show them."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import groupby

import trio

from actors.renderer.actor import Renderer
from actors.renderer.wording import notice_of
from events.agents import PlanningChanged
from events.base import Record, Transient
from events.harness import TemplatesLoaded
from events.screen import SERVER_PROMPTS, CompletionsOffered
from events.session import AppendFailed, NoticeRaised
from events.settings import SettingChanged, SettingsLoaded
from store.blobs import text_or_problem
from troupe.clients.acp.channel import Channel
from troupe.clients.acp.menus import menus
from troupe.clients.acp.transcript import Transcript
from troupe.clients.acp.updates import Chunk, Text, Update
from troupe.clients.local import LocalLink

_RECORDS_PER_WRITE = 256
_CHANGES_MENUS = (SettingChanged, SettingsLoaded, PlanningChanged, TemplatesLoaded)


class Relay:
    def __init__(self, link: LocalLink, channel: Channel) -> None:
        self._link, self._channel, stage = link, channel, link.stage
        self.port = stage.bus.open_port(Renderer.name, (AppendFailed, CompletionsOffered))
        self.transcript = Transcript(partial(text_or_problem, stage.host.session.blobs))
        self.shows_history = False
        self.has_history = trio.Event()
        """Set once the earlier records and this opening's first batch have been read."""
        self.is_released = False
        """Until the first prompt, notices are held: an editor has no turn to show them in."""
        self._held: list[Update] = []
        self._menus: tuple[Update, ...] | None = None
        self._earlier_seq, self._opening_seq = self.port.seq, stage.bus.engine.last_seq
        self._server_prompts: tuple[str, ...] = ()
        self._append_error = ""

    def note_prompt(self) -> None:
        if not self._held:
            self.transcript.start_message()
        self.is_released = True
        self._send(())

    async def offer_menus(self) -> None:
        """Sends the modes and commands. Call it only once the editor has the session's id."""
        self._menus = ()
        self._update_menus()

    async def run(self, hear: Callable[[Record | Transient], None]) -> None:
        port, unwritten = self.port, 0
        if not self.has_history.is_set():
            await self._read_history()
        while (item := await port.receive()) is not None:
            if isinstance(item, Record):
                self._send(self.transcript.show(item))
                if isinstance(item.event, _CHANGES_MENUS):
                    self._update_menus()
                if item.seq >= self._opening_seq:
                    self.has_history.set()
            elif isinstance(item, AppendFailed):
                self._tell_of_log(item)
            elif isinstance(item, CompletionsOffered) and item.command == SERVER_PROMPTS:
                self._server_prompts = item.phrases
                self._update_menus()
            hear(item)
            if (unwritten := unwritten + 1) >= _RECORDS_PER_WRITE:
                unwritten = 0
                await self._channel.flush()

    async def _read_history(self) -> None:
        """It is read even if it is not shown, for the cost so far."""
        bus, seq = self._link.stage.bus, 0
        selection = self._link.stage.actor(Renderer).recap.selection(is_whole=True)
        while seq < self._earlier_seq:
            records = (await bus.read(seq))[: self._earlier_seq - seq]
            seq = records[-1].seq
            kept = (selection.shown(r) for r in records if not isinstance(r.event, NoticeRaised))
            updates = [u for r in kept if r for u in self.transcript.show(r, is_history=True)]
            if self.shows_history:
                for update in _joined(updates):
                    self._channel.tell(update)
                await self._channel.flush()

    def _send(self, updates: Iterable[Update]) -> None:
        self._held += updates
        # After a crash, the opening's batch ends the calls that the history left open.
        if self.is_released or (self.shows_history and not self.has_history.is_set()):
            for update in self._held:
                self._channel.tell(update)
            self._held.clear()

    def _update_menus(self) -> None:
        if self._menus is not None:
            told, self._menus = self._menus, menus(self._link.views, self._server_prompts)
            for update in self._menus:
                if update not in told:
                    self._channel.tell(update)

    def _tell_of_log(self, failed: AppendFailed) -> None:
        if failed.error != self._append_error and (notice := notice_of(failed)):
            self._append_error = failed.error
            self._send([self.transcript.notice(*notice)])
        self.has_history.set()  # The opening's batch may stay unwritten for a long time.


def _joined(updates: list[Update]) -> Iterator[Update]:
    """An answer was logged in many chunks, and is sent as one."""
    for kind, alike in groupby(updates, type):
        if issubclass(kind, Chunk):
            yield kind(Text("".join(u.content.text for u in alike if isinstance(u, Chunk))))
        else:
            yield from alike

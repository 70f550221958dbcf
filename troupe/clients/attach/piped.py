"""Attached without a terminal: the transcript goes to stdout, and lines of stdin are prompts."""

from functools import partial

import trio

from actors.gateway.protocol import Error, Prompt, Welcome, means_leaving
from actors.renderer.sub_agents import as_shown
from actors.renderer.transcript import Transcript
from actors.world.streams import write_patiently
from events.base import Record
from events.turns import LineSubmitted
from store.blobs import text_or_problem
from store.errors import TroupeError
from troupe.clients.attach.connection import Connection, Delivery
from troupe.clients.attach.state import RemoteState
from troupe.clients.pipe.reader import LineReader

_COLUMNS = 100


class AttachedPipe:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._transcript = Transcript(_COLUMNS, partial(text_or_problem, connection.session.blobs))
        self._state = RemoteState()
        self._transcript.has_picker = False
        self._transcript.standing = self._state.standing
        self._is_sending = False
        self._news = trio.Condition()

    async def run(self) -> bool:
        """Says whether the session closed. If not, the input ended."""
        has_closed = False
        async with trio.open_nursery() as nursery:
            if not self._connection.read_only:
                nursery.start_soon(self._send_lines, nursery.cancel_scope)
            await self._connection.follow(self._deliver)
            has_closed = True
            nursery.cancel_scope.cancel()
        self._transcript.finish()
        await self._print()
        return has_closed

    async def _deliver(self, delivery: Delivery) -> None:
        async with self._news:
            match delivery:
                case Record(seq=seq, event=event):
                    self._state.apply(delivery)
                    if shown := as_shown(delivery):
                        self._transcript.show(shown.event, seq)
                    if isinstance(event, LineSubmitted) and event.by == self._connection.name:
                        self._is_sending = False
                case Welcome() if not self._state.is_caught_up:
                    for record in self._state.catch_up(self._connection.session, delivery.after):
                        self._transcript.show(record.event, record.seq)
                case Welcome() if self._is_sending:
                    raise TroupeError(
                        "The connection broke as a line was sent. `troupe log` shows if it arrived."
                    )
                case Error():
                    raise TroupeError(delivery.message)
            await self._print()
            self._news.notify_all()

    async def _print(self) -> None:
        lines = ("".join(part.text for part in line) + "\n" for line in self._transcript.take())
        if error := await write_patiently(1, "".join(lines).encode()):
            raise error

    async def _send_lines(self, attached: trio.CancelScope) -> None:
        """Each line waits for an idle session, so that none steers a turn or answers a question."""
        reader = LineReader(0)
        while (line := await reader.read_line()) is not None and not means_leaving(line):
            if line.strip():
                await self._until_idle()
                self._is_sending = True
                if problem := self._connection.send(Prompt(line)):
                    raise TroupeError(problem)
                await self._until_idle()
        async with self._news:
            while not self._state.is_caught_up:
                await self._news.wait()
            attached.cancel()

    async def _until_idle(self) -> None:
        async with self._news:
            while self._is_sending or not self._state.is_idle:
                await self._news.wait()

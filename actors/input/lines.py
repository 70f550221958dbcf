"""Input without the editor: `-p`, piped lines, and a terminal that can only give whole lines."""

import codecs
import os
import termios
from collections.abc import Mapping
from contextlib import suppress

import trio

from actors.base import Host, SessionAbandoned
from actors.world.streams import read_some
from actors.world.tasks import open_tasks
from events.content import TEXT_LIMIT_BYTES, repair
from events.questions import QuestionAnswered, QuestionAsked, QuestionWithdrawn
from events.runtime.bus import Port
from events.runtime.routing import Listener, applies
from events.session import AppendFailed, ExitRequested, NoticeRaised, SessionOpened
from events.turns import CancelRequested, LineSubmitted, SessionIdled
from store.errors import TroupeError, explain
from store.memory.folder import Memory
from store.textfile import NotText, decode

_SILENT_PIPE_S = 3
_APPEND_RETRIES = 3
_APPEND_RETRY_DELAY_S = 1


class _Refused(Exception):
    pass


class Progress(Listener):
    """How far input has come since the session opened."""

    wants_line: bool = False
    has_submitted: bool = False

    @applies
    def _track(self, event: SessionOpened | SessionIdled | LineSubmitted | ExitRequested) -> None:
        match event:
            case SessionOpened():
                self.wants_line = self.has_submitted = False
            case SessionIdled():
                self.wants_line = True
            case LineSubmitted():
                self.wants_line = False
                self.has_submitted |= not event.by
            case ExitRequested():
                self.wants_line = False


class LineFeeder:
    """Reads a line only when the session is idle, so piped lines run in order."""

    def __init__(
        self, port: Port, host: Host, questions: Mapping[str, QuestionAsked], progress: Progress
    ) -> None:
        self._port, self._host, self._questions = port, host, questions
        self._progress = progress
        self._buffer = bytearray()
        self._ended = False

    async def run(self) -> None:
        failed_appends = 0
        async with open_tasks() as tasks:
            tasks.start("read", self._read)  # After a failure, the port repeats no event.
            async for event in self._port:
                match event:
                    case SessionIdled():
                        tasks.start("read", self._read)
                    case LineSubmitted() if event.by:  # Our next line waits for that turn's end.
                        tasks.start("read", self._read)
                    case (
                        QuestionAsked()
                        | QuestionAnswered()
                        | QuestionWithdrawn()
                        | CancelRequested()
                    ) if self._host.interactive:
                        tasks.start("read", self._read)
                    case AppendFailed():
                        failed_appends = failed_appends + 1 if event.error else 0
                        if failed_appends > _APPEND_RETRIES and not self._host.interactive:
                            raise SessionAbandoned(
                                f"Stopped, as the log cannot be written: {event.error}."
                            )
                        if event.error:
                            tasks.start("retry", self._retry_append)

    async def _retry_append(self) -> None:
        await trio.sleep(_APPEND_RETRY_DELAY_S)
        self._port.retry_append()

    async def _read(self) -> None:
        try:
            if self._host.interactive and self._questions:
                await self._answer(next(iter(self._questions.values())))
            elif self._progress.wants_line:
                if line := await self._next_line():
                    self._port.post(line)
                elif self._progress.wants_line:  # An attached client may have begun a turn.
                    self._port.post(ExitRequested("end of input"))
        except _Refused as refusal:
            self._port.post(NoticeRaised(str(refusal), "error"))
            self._port.post(ExitRequested("failure"))

    async def _next_line(self) -> LineSubmitted | None:
        prompt = self._host.launch.prompt
        if prompt is not None:
            paste = "" if self._progress.has_submitted else await self._piped_paste()
            # A read that was replaced while its paste was being saved must not submit as well.
            await trio.lowlevel.checkpoint_if_cancelled()
            return None if self._progress.has_submitted else LineSubmitted(repair(prompt) + paste)
        while (line := await self._read_line()) is not None:
            if line.strip():
                return LineSubmitted(line)
            if self._host.prompts:
                self._port.post(CancelRequested())  # It shows the prompt again.
        return None

    async def _piped_paste(self) -> str:
        if os.isatty(self._host.stdin):
            return ""
        with trio.move_on_after(_SILENT_PIPE_S) as patience:
            await self._fill()
        if patience.cancelled_caught:
            self._port.post(
                NoticeRaised("Waiting for piped input. If there is none, add </dev/null.")
            )
        while await self._fill():
            pass
        text = _decode(self._buffer)
        if not text.strip():
            return ""
        try:
            memory = Memory(self._host.project)
            return f" @{await trio.to_thread.run_sync(memory.save_paste, text)}"
        except (OSError, TroupeError) as error:
            notice = f"The piped input is sent as text, as saving it failed: {explain(error)}"
            self._port.post(NoticeRaised(notice, "warning"))
            return f"\n\n{text}"

    async def _answer(self, question: QuestionAsked) -> None:
        with suppress(termios.error):  # What was typed ahead is not an answer.
            termios.tcflush(self._host.stdin, termios.TCIFLUSH)
        key, _, text = (await self._read_line() or "").strip().partition(" ")
        key = key.lower()[:1]
        known = any(choice.key == key for choice in question.choices)
        if self._questions.get(question.question) is question:  # The first answer counts.
            self._port.post(
                QuestionAnswered(question.question, key if known else question.safe, text)
            )

    async def _read_line(self) -> str | None:
        while b"\n" not in self._buffer and await self._fill():
            pass
        if self._buffer.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            while await self._fill():  # Its bytes cannot be split at a newline.
                pass
            self._buffer = bytearray(_decode(self._buffer).encode())
        if not self._buffer:
            return None
        line, _, self._buffer = self._buffer.partition(b"\n")
        return _decode(line).rstrip("\n")

    async def _fill(self) -> bool:
        data = b"" if self._ended else await read_some(self._host.stdin)
        self._buffer += data
        self._ended = not data
        if len(self._buffer) > TEXT_LIMIT_BYTES:
            raise _Refused("The input is over the limit of 16 MB, so it was not sent.")
        return bool(data)


def _decode(data: bytearray) -> str:
    try:
        return decode(bytes(data)).text
    except NotText:
        raise _Refused("The input is not text, so it was not sent.") from None

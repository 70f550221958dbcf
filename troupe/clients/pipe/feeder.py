"""Input without the editor: `-p`, piped lines, and a terminal that can only give whole lines."""

import os
import re
import termios
from contextlib import suppress

import trio

from actors.base import SessionAbandoned
from actors.input.actor import Input
from actors.world.tasks import open_tasks
from events.content import repair
from events.questions import QuestionAnswered, QuestionAsked, QuestionWithdrawn
from events.session import AppendFailed, ExitRequested, NoticeRaised
from events.turns import CancelRequested, LineSubmitted, SessionIdled
from store.errors import TroupeError, explain
from store.memory.folder import Memory
from troupe.clients.local import LocalLink
from troupe.clients.pipe.reader import InputRefused, LineReader

_CHANGES_WHAT_IS_ASKED = (QuestionAsked, QuestionAnswered, QuestionWithdrawn, CancelRequested)
_SILENT_PIPE_S = 3
_APPEND_RETRIES = 3
_APPEND_RETRY_DELAY_S = 1


class LineFeeder:
    """Reads a line only when the session is idle, so piped lines run in order."""

    def __init__(self, stdin: int, prompt: str | None, *, answers: bool) -> None:
        """Its state outlives a failure of `run`, since input cannot be read a second time."""
        self._reader, self._prompt, self._answers = LineReader(stdin), prompt, answers
        self._has_sent_prompt = False

    async def run(self, link: LocalLink) -> None:
        self._port, self._input = link.input, link.stage.actor(Input)
        self._questions = link.views.questions
        self._memory = Memory(link.stage.host.project)
        failed_appends = 0
        async with open_tasks() as tasks:
            tasks.start("read", self._read)  # After a failure, the port repeats no event.
            async for event in self._port:
                match event:
                    case SessionIdled():
                        tasks.start("read", self._read)
                    case LineSubmitted() if event.by:  # Our next line waits for that turn's end.
                        tasks.start("read", self._read)
                    case _ if self._answers and isinstance(event, _CHANGES_WHAT_IS_ASKED):
                        tasks.start("read", self._read)
                    case AppendFailed():
                        failed_appends = failed_appends + 1 if event.error else 0
                        if failed_appends > _APPEND_RETRIES and not self._answers:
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
            if self._answers and self._questions.waiting:
                await self._answer(next(iter(self._questions.waiting.values())))
            elif self._input.wants_line:
                if line := await self._next_line():
                    self._port.post(line)
                elif self._input.wants_line:  # An attached client may have begun a turn.
                    self._port.post(ExitRequested("end of input"))
        except InputRefused as refusal:
            self._port.post(NoticeRaised(str(refusal), "error"))
            self._port.post(ExitRequested("failure"))

    async def _next_line(self) -> LineSubmitted | None:
        if self._has_sent_prompt:
            return None
        if self._prompt is not None:
            paste = await self._piped_paste()
            # A read that was replaced while its paste was being saved must not submit as well.
            await trio.lowlevel.checkpoint_if_cancelled()
            self._has_sent_prompt = True
            return LineSubmitted(repair(self._prompt) + paste)
        while (line := await self._reader.read_line()) is not None:
            if line.strip():
                return LineSubmitted(line)
            if self._answers:
                self._port.post(CancelRequested())  # It shows the prompt again.
        return None

    async def _piped_paste(self) -> str:
        if os.isatty(self._reader.fd):
            return ""
        with trio.move_on_after(_SILENT_PIPE_S) as patience:
            await self._reader.fill()
        if patience.cancelled_caught:
            self._port.post(
                NoticeRaised("Waiting for piped input. If there is none, add </dev/null.")
            )
        text = await self._reader.read_all()
        if not text.strip():
            return ""
        try:
            return f" @{await trio.to_thread.run_sync(self._memory.save_paste, text)}"
        except (OSError, TroupeError) as error:
            notice = f"The piped input is sent as text, as saving it failed: {explain(error)}"
            self._port.post(NoticeRaised(notice, "warning"))
            return f"\n\n{text}"

    async def _answer(self, question: QuestionAsked) -> None:
        with suppress(termios.error):  # What was typed ahead is not an answer.
            termios.tcflush(self._reader.fd, termios.TCIFLUSH)
        line = await self._reader.read_line() or ""
        if self._questions.waiting.get(question.question) is question:  # The first answer counts.
            self._port.post(answer_in(line.strip(), question))


def answer_in(line: str, question: QuestionAsked) -> QuestionAnswered:
    """A choice is its key or its word, as `y` or `yes`. Prose is the safe choice's reason."""
    first, _, text = line.partition(" ")
    for choice in question.choices:
        marked = re.findall(rf"\w*\({re.escape(choice.key)}\)\w*", choice.label)
        names = (choice.key, *(re.sub("[()]", "", word) for word in marked))
        if first.lower().rstrip(",") in names and (choice.follow_up or not text):
            return QuestionAnswered(question.question, choice.key, text)
    return QuestionAnswered(question.question, question.safe, line)

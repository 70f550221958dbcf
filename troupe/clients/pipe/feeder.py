"""Input without the editor: `-p`, piped lines, and a terminal that can only give whole lines."""

import os
import re
import termios
from contextlib import suppress

import trio
from msgspec.structs import replace

from actors.base import SessionAbandoned
from actors.input.actor import Input
from actors.world.streams import write_patiently
from actors.world.tasks import open_tasks
from events.content import repair
from events.questions import QuestionAnswered, QuestionAsked, QuestionWithdrawn
from events.session import AppendFailed, ExitRequested, NoticeRaised
from events.turns import CancelRequested, LineSubmitted, SessionIdled, TurnFinished
from store.config.secret_question import LABEL, SecretQuestion, question_about
from store.errors import TroupeError, explain
from store.memory.folder import Memory
from troupe.clients.local import LocalLink
from troupe.clients.pipe.plain import STDERR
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
        self._last_turn = 0
        self._unsent: str | None = None
        """A line that was read, and is kept in case the read is replaced before it is sent."""
        self._told: set[SecretQuestion] = set()
        """The question on the screen, or the warnings so far. A new read must not repeat them."""

    async def run(self, link: LocalLink) -> None:
        self._port, self._input = link.input, link.stage.actor(Input)
        self._questions, self._views, self._host = link.views.questions, link.views, link.stage.host
        self._memory = Memory(link.stage.host.project)
        failed_appends = 0
        async with open_tasks() as tasks:
            tasks.start("read", self._read)  # After a failure, the port repeats no event.
            async for event in self._port:
                match event:
                    case SessionIdled():
                        tasks.start("read", self._read)
                    case TurnFinished():
                        self._last_turn = event.turn
                    case LineSubmitted() if event.by:  # Our next line waits for that turn's end.
                        tasks.start("read", self._read)
                    case _ if self._answers and isinstance(event, _CHANGES_WHAT_IS_ASKED):
                        self._told.clear()
                        if isinstance(event, CancelRequested):
                            self._unsent = None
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
                    return
                await self._wait_for_checkpoint()
                if self._input.wants_line:  # An attached client may have begun a turn.
                    self._port.post(ExitRequested("end of input"))
        except InputRefused as refusal:
            self._port.post(NoticeRaised(str(refusal), "error"))
            self._port.post(ExitRequested("failure"))

    async def _wait_for_checkpoint(self) -> None:
        """A quick turn can end before its checkpoint. The first, which is slow, is not awaited."""
        checkpoints = self._views.checkpoints
        if self._last_turn and checkpoints.is_on and checkpoints.latest:
            await self._host.recorder(self._views).wait_for_turn(self._port, self._last_turn)

    async def _next_line(self) -> LineSubmitted | None:
        if self._has_sent_prompt:
            return None
        if self._prompt is not None:
            prompt: str | None = repair(self._prompt)
            if prompt and not self._host.launch.detached:  # Its launcher has asked already.
                prompt = await self._screened(prompt)
            if prompt is None:
                raise InputRefused("The prompt was not sent.")
            paste = await self._piped_paste()
            # A read that was replaced while its paste was being saved must not submit as well.
            await trio.lowlevel.checkpoint_if_cancelled()
            self._has_sent_prompt = True
            return LineSubmitted(prompt + paste)
        while (line := self._unsent or await self._reader.read_line()) is not None:
            self._unsent = line
            screened = await self._screened(line)
            self._unsent = None
            if screened and screened.strip():
                return LineSubmitted(screened)
            if self._answers:
                self._port.post(CancelRequested())  # It shows the prompt again.
        return None

    async def _screened(self, text: str) -> str | None:
        """The text as the user wants it sent, if at all. With nobody to ask, it only warns."""
        if not self._views.settings.secrets:
            return text
        secrets = self._host.secrets(self._views.settings)
        question = await trio.to_thread.run_sync(question_about, text, (), secrets)
        await trio.lowlevel.checkpoint_if_cancelled()
        if question is None:
            return text
        if not self._answers:
            if question not in self._told:
                self._told.add(question)
                self._port.post(NoticeRaised(question.warning, "warning"))
            return text
        answer = None
        while not answer:
            if question not in self._told:
                self._told.add(question)
                self._drop_typed_ahead()
                with trio.CancelScope(shield=True):
                    await write_patiently(STDERR, f"{question.text}\n{LABEL}".encode())
            typed = await self._reader.read_line()
            self._told.clear()
            answer = "no" if typed is None else question.answer(typed)
        return {"mask": secrets.mask(text), "send": text, "no": None}[answer]

    def _drop_typed_ahead(self) -> None:
        """What was typed ahead is not an answer."""
        with suppress(termios.error):
            termios.tcflush(self._reader.fd, termios.TCIFLUSH)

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
        await self._screened(text)  # Piped input means that nobody can be asked.
        try:
            return f" @{await trio.to_thread.run_sync(self._memory.save_paste, text)}"
        except (OSError, TroupeError) as error:
            notice = f"The piped input is sent as text, as saving it failed: {explain(error)}"
            self._port.post(NoticeRaised(notice, "warning"))
            return f"\n\n{text}"

    async def _answer(self, question: QuestionAsked) -> None:
        self._drop_typed_ahead()
        answer = answer_in((await self._reader.read_line() or "").strip(), question)
        answer = replace(answer, text=await self._screened(answer.text) or "")
        if self._questions.waiting.get(question.question) is question:  # The first answer counts.
            self._port.post(answer)


def answer_in(line: str, question: QuestionAsked) -> QuestionAnswered:
    """A choice is its key or its word, as `y` or `yes`. Prose is the safe choice's reason."""
    first, _, text = line.partition(" ")
    for choice in question.choices:
        marked = re.findall(rf"\w*\({re.escape(choice.key)}\)\w*", choice.label)
        names = (choice.key, *(re.sub("[()]", "", word) for word in marked))
        if first.lower().rstrip(",") in names and (choice.follow_up or not text):
            return QuestionAnswered(question.question, choice.key, text)
    return QuestionAnswered(question.question, question.safe, line)

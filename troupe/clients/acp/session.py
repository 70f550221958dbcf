"""The client of one open session: it submits the editor's prompts, and relays what follows."""

import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import count
from pathlib import Path

import trio

from actors.settings.trust import TRUST_QUESTION
from actors.stage import Stage
from actors.world.tasks import Tasks, open_tasks
from events.base import Record, Transient
from events.questions import QuestionAnswered, QuestionAsked, QuestionWithdrawn
from events.requests import ReplyCompleted
from events.session import AppendFailed, ExitReason, ExitRequested, NoticeRaised
from events.settings import TrustChanged
from events.turns import CancelRequested, NoteAdded, SessionIdled, TurnFinished
from store.config.secret_question import question_about
from store.errors import TroupeError
from troupe.clients.acp.channel import Channel, about_secret
from troupe.clients.acp.menus import switch_mode
from troupe.clients.acp.prompt import LineWriter, typed_text
from troupe.clients.acp.relay import Relay
from troupe.clients.acp.requests import Block
from troupe.clients.acp.rpc import Peer
from troupe.clients.local import LocalLink

_APPEND_RETRY_DELAY_S = 1
_TRUST_WAIT_S = 5


@dataclass(eq=False)
class _Prompt:
    preparing: trio.CancelScope
    after_seq: int | None = None
    """Where the log ended when its line was submitted."""
    has_run: bool = False
    is_cancelled: bool = False
    stop_reason: str = "end_turn"
    failure: str = ""

    def follow(self, record: Record) -> None:
        if self.after_seq is None or record.seq <= self.after_seq or record.agent:
            return
        match event := record.event:
            case ReplyCompleted(finish="length") if event.ask.startswith("turn-"):
                self.stop_reason = "end_turn" if event.calls else "max_tokens"
            case NoteAdded() if any(part.source.name == "budget-spent" for part in event.parts):
                self.stop_reason = "max_turn_requests"
            case TurnFinished(outcome="failed"):
                self.failure = event.reason
            case TurnFinished(outcome="cancelled"):
                self.stop_reason = "cancelled"
            case SessionIdled():
                self.has_run = True


class EditorSession:
    def __init__(self, stage: Stage, peer: Peer, *, needs_trust: bool) -> None:
        self._stage, self._link = stage, LocalLink(stage)
        self.views = self._link.views
        self._channel = Channel(peer, stage.host.session.id)
        self.relay = Relay(self._link, self._channel)
        self.closed = trio.Event()
        self.problem = ""
        """Why the session broke off, if it did."""
        self._prompts: set[_Prompt] = set()
        self._questions: dict[str, QuestionAsked] = {}
        self._asking: set[str] = set()
        self._stand_ins = (f"question-{stage.bus.engine.last_seq}-{n}" for n in count(1))
        self._is_trust_open = needs_trust
        self._is_log_stuck = False
        self._changed = trio.Event()
        self._tasks: Tasks

    @property
    def is_busy(self) -> bool:
        return bool(self._prompts)

    async def run(self, task_status: trio.TaskStatus[None]) -> None:
        async with open_tasks() as self._tasks:
            task_status.started()
            await self._stage.run((self.relay.port, partial(self.relay.run, self._hear)))

    def end(self, problem: str = "") -> None:
        """To be called once the log is closed."""
        self.problem = problem
        self.closed.set()
        self.relay.has_history.set()
        for prompt in self._prompts:
            prompt.preparing.cancel()
        self._changed.set()

    def leave(self, reason: ExitReason) -> None:
        self._link.post(ExitRequested(reason))

    async def set_mode(self, mode: str) -> None:
        for event in switch_mode(mode, self.views):
            self._link.post(event)
        await self._stage.bus.wait_synced(self._stage.bus.engine.last_seq)

    def cancel(self) -> None:
        for name in self._asking:
            self._tasks.cancel(("ask", name))
        self._asking.clear()
        for prompt in self._prompts:
            prompt.is_cancelled = True
            prompt.preparing.cancel()
        if any(prompt.after_seq is not None for prompt in self._prompts):
            self._link.post(CancelRequested())
        self._changed.set()

    async def prompt(self, blocks: Sequence[Block]) -> str:
        """Gives the stop reason. A prompt that comes during a turn steers it, and ends with it."""
        prompt = _Prompt(trio.CancelScope())
        self._prompts.add(prompt)
        self.relay.note_prompt()
        self._ask_all()
        try:
            with tempfile.TemporaryDirectory(prefix="troupe-") as scratch:
                with prompt.preparing:
                    if not await self._submit(prompt, blocks, Path(scratch)):
                        return "cancelled" if prompt.is_cancelled else "refusal"
                await self._until(lambda: self._is_over(prompt))
        finally:
            self._prompts.remove(prompt)
        if not prompt.is_cancelled and (problem := prompt.failure or self.problem):
            raise TroupeError(problem)
        return prompt.stop_reason if prompt.has_run and not prompt.is_cancelled else "cancelled"

    async def _submit(self, prompt: _Prompt, blocks: Sequence[Block], scratch: Path) -> bool:
        await self._settle_trust()
        host, settings, key = self._stage.host, self.views.settings, "send"
        find = partial(question_about, typed_text(blocks), (), host.secrets(settings))
        if settings.secrets and (secret := await trio.to_thread.run_sync(find)):
            name = next(self._stand_ins)
            answer = await self._channel.ask(about_secret(name, secret), name, None)
            prompt.is_cancelled |= answer is None
            if (key := answer or "no") == "no":
                return False
        writer = LineWriter(host, settings, scratch)
        line = await trio.to_thread.run_sync(
            partial(writer.line, blocks, masks_typed=key == "mask")
        )
        await trio.lowlevel.checkpoint_if_cancelled()
        for warning in writer.warnings:
            self._link.post(NoticeRaised(warning, "warning"))
        prompt.after_seq = self._stage.bus.engine.last_seq
        self._link.post(line)
        return True

    async def _settle_trust(self) -> None:
        """The first turn is to run with the repository's settings and servers, if it may."""
        while self._is_trust_open:
            await self._until(lambda: TRUST_QUESTION not in self._questions)
            with trio.move_on_after(_TRUST_WAIT_S):
                await self._until(
                    lambda: TRUST_QUESTION in self._questions or not self._is_trust_open
                )
            self._is_trust_open = TRUST_QUESTION in self._questions

    def _is_over(self, prompt: _Prompt) -> bool:
        if self.closed.is_set() or prompt.after_seq is None:
            return True
        if prompt.is_cancelled:
            return prompt.has_run or self._is_log_stuck
        # `/trust` ends before its question is answered.
        return prompt.has_run and TRUST_QUESTION not in self.views.questions.waiting

    async def _until(self, holds: Callable[[], bool]) -> None:
        while not holds():
            if self._changed.is_set():
                self._changed = trio.Event()
            await self._changed.wait()

    def _hear(self, item: Record | Transient) -> None:
        """The relay calls this once the editor has been sent the item's updates."""
        match event := item.event if isinstance(item, Record) else item:
            case QuestionAsked():
                self._questions[event.question] = event
                self._ask_all()
            case QuestionAnswered() | QuestionWithdrawn():
                self._questions.pop(event.question, None)
                self._asking.discard(event.question)
                self._tasks.cancel(("ask", event.question))
                is_yes = isinstance(event, QuestionAnswered) and event.key == "y"
                if event.question == TRUST_QUESTION and not is_yes:
                    self._is_trust_open = False
            case TrustChanged(trusted=True):
                self._is_trust_open = False
            case AppendFailed():
                self._is_log_stuck = bool(event.error)
                if event.error:
                    self._tasks.start("retry", self._retry_append)
        if isinstance(item, Record):
            for prompt in self._prompts:
                prompt.follow(item)
        self._changed.set()

    def _ask_all(self) -> None:
        """Editors expect no question before the first prompt."""
        for name, asked in self._questions.items():
            if self.relay.is_released and name not in self._asking:
                self._asking.add(name)
                self._tasks.start(("ask", name), partial(self._ask, asked))

    async def _ask(self, asked: QuestionAsked) -> None:
        await trio.lowlevel.checkpoint_if_cancelled()
        call = self.relay.transcript.calls.waiting(asked.question)
        key = await self._channel.ask(asked, next(self._stand_ins), call)
        if key is None and self._prompts:
            self.cancel()
        elif self.views.questions.waiting.get(asked.question) == asked:
            self._link.post(QuestionAnswered(asked.question, key or asked.safe))

    async def _retry_append(self) -> None:
        await trio.sleep(_APPEND_RETRY_DELAY_S)
        self._link.retry_append()

"""What Enter does with a line: it asks about a secret, answers a question, or sends a prompt."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import trio

from actors.terminal.line.buffer import Buffer
from actors.terminal.line.editor import Editor
from actors.terminal.line.history import HistoryBrowser
from events.base import Event, Transient
from events.commands import parse_line
from events.questions import QuestionAnswered
from events.session import NoticeRaised
from events.shell import SHELL_COMMANDS
from events.turns import LineSubmitted
from store.config.secret_question import LABEL, SecretQuestion
from store.config.secrets import Secrets
from store.errors import explain
from store.history import History
from store.memory.folder import Memory
from troupe.clients.terminal.answers import AnswerGate, Chosen, choice_for
from troupe.clients.terminal.completion import Completer
from troupe.clients.terminal.prompt_line import PasteNotSaved, PromptLine
from troupe.clients.terminal.state import KeyboardLink, KeyboardState

_HOW_TO_ANSWER = "To answer, stop typing for a second, then press the key and Enter."


class SecretPrompt(NamedTuple):
    """The question whether to send a line that holds a secret, and the line for its answer."""

    question: SecretQuestion
    line: PromptLine


class FollowUp(NamedTuple):
    """A choice that asks for some text, such as a reason, and the line for that text."""

    chosen: Chosen
    line: PromptLine


class LineSender:
    def __init__(
        self,
        link: KeyboardLink,
        state: KeyboardState,
        gate: AnswerGate,
        completer: Completer,
        project_dir: Path,
        secrets: Callable[[], Secrets],
        before_sending: Callable[[str], None],
    ) -> None:
        self._link, self._state, self._gate, self._completer = link, state, gate, completer
        self._find_secrets, self._before_sending = secrets, before_sending
        self._history = History(project_dir)
        self._history_failed = False
        self.draft = PromptLine(Editor(), completer, Memory(project_dir), self._secrets)
        self.about_secret: SecretPrompt | None = None
        self.follow_up: FollowUp | None = None
        self.hint = ""
        """A note under the line, which the next key removes."""
        self.unlogged = ""
        """The last line that was sent, until its record comes back from the log."""

    @property
    def line(self) -> PromptLine:
        """The line that keys go to."""
        asking = self.about_secret or self.follow_up
        return asking.line if asking else self.draft

    def observe(self, event: Event | Transient) -> None:
        self._state.apply(event)
        if self.follow_up and self.follow_up.chosen.question not in self._state.questions:
            if reason := self.follow_up.line.editor.buffer.text:
                self._state.unsent.append(reason)
            self.follow_up = self.about_secret = None

    async def load_history(self) -> None:
        with self._using_history():
            lines = await trio.to_thread.run_sync(self._history.load)
            self.draft.editor.history = HistoryBrowser(lines)

    def _secrets(self) -> Secrets | None:
        return self._find_secrets() if self._state.settings.secrets else None

    async def enter(self) -> None:
        """Sends the line, unless it holds a secret that the user must first be asked about."""
        line = self.line
        if self.about_secret:
            await self._answer_about_secret(self.about_secret.question)
            return
        question = await line.secret_question()
        if line is not self.line:  # The question that it answered was withdrawn meanwhile.
            return
        if question:
            self.about_secret = SecretPrompt(
                question, PromptLine(Editor(LABEL), self._completer, None)
            )
        else:
            await self._send()

    async def _answer_about_secret(self, question: SecretQuestion) -> None:
        editor = self.line.editor
        if not (answer := question.answer(editor.buffer.text)):
            # One word is a mistyped answer. Several may be the next message, so they are kept.
            if len(editor.buffer.text.split()) < 2:
                editor.change(Buffer())
            return
        self.about_secret = None
        line = self.line
        if answer == "mask" and (secrets := self._secrets()):
            await line.mask_secrets(secrets)
        elif answer != "send":
            return
        if line is self.line:
            await self._send()

    async def _send(self) -> None:
        editor = self.line.editor
        if self.follow_up:
            (question, choice), self.follow_up = self.follow_up.chosen, None
            self.post_and_apply(QuestionAnswered(question, choice.key, editor.buffer.text.strip()))
            self._gate.forget_typing()
        elif choice_for(self._state.question, editor.buffer.text):
            # The key came too soon to count as an answer, and was hardly meant for the model.
            editor.change(Buffer())
            self.hint = _HOW_TO_ANSWER
        elif editor.buffer.text.strip():
            await self.submit()

    async def submit(self) -> None:
        """Posts the draft as a prompt or a command, and adds it to the history."""
        await self.draft.look_up_pastes()
        is_shell = parse_line(self.draft.editor.buffer.text).command in SHELL_COMMANDS
        try:
            if not is_shell:
                await self.draft.save_pastes()
        except PasteNotSaved as error:
            self.warn(str(error))
            return
        buffer = self.draft.editor.take()
        line, shown = buffer.line(), buffer.view("").text
        text = buffer.expanded() if is_shell else line
        if not self._state.is_busy and not self._state.questions:
            self._gate.forget_typing()
        self.unlogged = shown
        self._before_sending(text)
        self.post_and_apply(LineSubmitted(text, "" if shown == text else shown, by=self._link.name))
        with self._using_history():
            self._history.append(line)  # One write with no sync, which costs less than a thread.

    def choose(self, chosen: Chosen) -> None:
        if self.draft.editor.buffer.text.lower() == chosen.choice.key:
            self.draft.editor.change(Buffer())
        if label := chosen.choice.follow_up:
            editor = Editor(f"{label.rstrip(':> ')}> ")
            self.follow_up = FollowUp(
                chosen, PromptLine(editor, self._completer, None, self._secrets)
            )
        else:
            self.post_and_apply(QuestionAnswered(chosen.question, chosen.choice.key))

    @contextmanager
    def _using_history(self) -> Iterator[None]:
        """Warns of the first failure only."""
        try:
            yield
        except OSError as error:
            if not self._history_failed:
                self._history_failed = True
                self.warn(f"History holds only for this session: {explain(error)}")

    def post_and_apply(self, event: Event) -> None:
        """The next key may come before the event returns from the log, so it applies at once."""
        self._link.post(event)
        self.observe(event)

    def warn(self, text: str) -> None:
        self._link.post(NoticeRaised(text, "warning"))

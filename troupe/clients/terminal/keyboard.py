"""The keyboard loop. It knows the session only by its events, so any window can run one."""

from collections import deque
from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Protocol

import trio
from msgspec.structs import replace

from actors.base import SessionAbandoned
from actors.renderer.standing import Prompt
from actors.terminal.device import Live, Terminal
from actors.terminal.editor import edit_text
from actors.terminal.encoding import locale_warning
from actors.terminal.keys.decoder import Pasted, PasteRefused, Stroke
from actors.terminal.keys.names import Key
from actors.terminal.line.buffer import Buffer
from actors.terminal.line.editor import Editor
from actors.terminal.line.recall import HistoryBrowser
from actors.world.tasks import open_tasks
from events.base import Event, Transient
from events.commands import CommandFinished, CommandIssued, parse_line
from events.content import repair
from events.harness import TemplatesLoaded
from events.questions import QuestionAnswered, QuestionAsked, track_open_questions
from events.rewind import ChatRewound
from events.screen import CompletionsOffered, DraftChanged
from events.session import AppendFailed, ExitRequested, NoticeRaised
from events.settings import SettingChanged, Settings, apply_setting
from events.shell import SHELL_COMMANDS
from events.text import one_line
from events.tools import BackgroundWanted, ToolFinished, ToolStarted
from events.turns import (
    CancelRequested,
    LineSubmitted,
    LineWithdrawn,
    PromptRefused,
    SessionIdled,
    TurnStarted,
)
from events.units import format_bytes
from store.config.secrets import Secrets
from store.errors import TroupeError, explain
from store.history import History
from store.memory.folder import Memory
from troupe.clients.secret_question import LABEL, SecretQuestion
from troupe.clients.terminal.answers import AnswerGate, Chosen, choice_for
from troupe.clients.terminal.chooser import Chooser, Row
from troupe.clients.terminal.completion import Completer
from troupe.clients.terminal.dropped import Attacher
from troupe.clients.terminal.prompt_line import PasteNotSaved, PromptLine

_NEXT_MODE = {"read-only": "ask", "ask": "workspace-write"}
_OTHERS_LINES = 64
_HINT_COLUMNS = 200
_CLEAR_SCREEN = "\x1b[H\x1b[2J"
_HOW_TO_ANSWER = "To answer, stop typing for a second, then press the key and Enter."
_CLEAR_TO_ANSWER = "To answer, clear the line with Ctrl+U. Ctrl+Y brings it back."


class KeyboardLink(Protocol):
    name: str
    """What the log calls this client. The main window's name is empty."""

    def post(self, event: Event) -> None: ...
    def retry_append(self) -> None: ...
    def __aiter__(self) -> AsyncIterator[Event | Transient]: ...
    def state_events(self) -> Iterable[Event]:
        """Events that bring a new keyboard up to date, such as the questions that wait."""


class Keyboard:
    def __init__(
        self,
        link: KeyboardLink,
        show_draft: Callable[[DraftChanged], None],
        terminal: Terminal,
        folder: Path,
        project_dir: Path,
        environment: Mapping[str, str],
        prompts: Callable[[], Sequence[Prompt]] = tuple,
    ) -> None:
        self._link, self._show_draft, self._terminal = link, show_draft, terminal
        self._folder, self._environment = folder, environment
        self._history = History(project_dir)
        self._memory = Memory(project_dir)
        self._completer = Completer(folder, self._memory, environment)
        self._draft = PromptLine(Editor(), self._completer, self._memory, self._secrets)
        self._about_secret: tuple[SecretQuestion, PromptLine] | None = None
        self._follow_up: tuple[Chosen, PromptLine] | None = None
        self._gate = AnswerGate()
        self._attacher = Attacher(self._draft.editor, folder, environment)
        self._chooser = Chooser(prompts)
        self._has_typed = trio.Event()
        self._editing = trio.Lock()
        self._hint = ""
        self._after_ctrl_x = False
        self._history_failed = False
        self._unlogged = ""
        """The last line that was sent, until its record comes back from the log."""
        # The rest is built from events.
        self._questions: dict[str, QuestionAsked] = {}
        self._settings = Settings()
        self._next_mode = dict(_NEXT_MODE)
        self._busy = False
        self._bash_calls: set[str] = set()
        self._log_failed = False
        self._returned: list[str] = []
        self._from_others: deque[int] = deque(maxlen=_OTHERS_LINES)
        """Hashes of lines from other windows. A withdrawn line goes back to its own."""

    async def run(self, first_prompt: str = "") -> None:
        """Runs until the link ends."""
        if warning := locale_warning(self._environment):
            self._warn(repair(warning))
        with closing(self._attacher):
            await self._follow_session(first_prompt)

    async def _follow_session(self, first_prompt: str) -> None:
        for fact in self._link.state_events():
            self._observe(fact)
        self._show()
        async with open_tasks() as tasks:
            tasks.start("keys", lambda: self._read_keys(first_prompt))
            tasks.start("menus", self._suggest)
            async for event in self._link:
                question, rows = self._question, self._chooser.rows
                self._observe(event)
                if isinstance(event, LineSubmitted):
                    self._unlogged = ""
                if self._returned:
                    tasks.start("give back", self._give_back)
                has_changed = self._question is not question or self._chooser.rows is not rows
                if has_changed or isinstance(event, AppendFailed):
                    self._show()

    def _observe(self, event: Event | Transient) -> None:
        match event:
            case AppendFailed():
                self._log_failed = bool(event.error)
            case CompletionsOffered():
                self._completer.offered[event.command] = event.phrases
            case TemplatesLoaded():
                self._completer.templates = {t.name: t.description for t in event.templates}
            case CommandFinished() if event.options:
                self._chooser.offer(event.options)
            case ChatRewound() if prompt := self._chooser.prompt_to_edit(event.turn):
                self._returned.append(prompt)
            case LineSubmitted():
                self._busy = True
                self._note_sender(event)
            case TurnStarted() | CommandIssued() | SessionIdled():
                self._busy = not isinstance(event, SessionIdled)
            case LineWithdrawn(to_draft=True) | PromptRefused():
                if hash(event.text) not in self._from_others:
                    self._returned.append(event.text)
            case ToolStarted(tool="bash_exec"):
                self._bash_calls.add(event.call)
            case ToolFinished():
                self._bash_calls.discard(event.call)
            case Event():
                self._settings = apply_setting(self._settings, event)
                if self._settings.permission == "sandbox":
                    # One key too many never frees commands in a session that did not have them.
                    self._next_mode["workspace-write"] = "sandbox"
                track_open_questions(self._questions, event)
                if self._follow_up and self._follow_up[0].question not in self._questions:
                    if reason := self._follow_up[1].editor.buffer.text:
                        self._returned.append(reason)
                    self._follow_up = self._about_secret = None

    def _note_sender(self, line: LineSubmitted) -> None:
        key = hash(parse_line(line.text).text)
        if key in self._from_others:
            self._from_others.remove(key)
        if line.by != self._link.name:
            self._from_others.append(key)

    @property
    def _question(self) -> QuestionAsked | None:
        return next(iter(self._questions.values()), None)

    @property
    def _line(self) -> PromptLine:
        asking = self._about_secret or self._follow_up
        return asking[1] if asking else self._draft

    @property
    def _is_choosing(self) -> bool:
        """A list waits behind a draft or a question, so that it never takes an Enter of theirs."""
        is_taken = self._questions or self._about_secret or self._draft.editor.buffer.text
        return bool(self._chooser.rows) and not is_taken

    def _secrets(self) -> Secrets | None:
        if not self._settings.secrets:
            return None
        return Secrets(self._environment, detects=True, folder=self._folder)

    def _show(self) -> None:
        view = self._line.view()
        if self._is_choosing:
            view = self._chooser.under(view)
        if self._about_secret:
            usual = self._about_secret[0].text
        elif self._follow_up:
            usual = "Enter answers, Escape goes back"
        elif self._log_failed and self._unlogged:
            usual = f"Waiting for the log: {one_line(self._unlogged, _HINT_COLUMNS)}"
        elif (offered := self._gate.offered) and offered == choice_for(self._question, view.text):
            usual = f"Enter answers: {one_line(offered.choice.label, _HINT_COLUMNS)}"
        else:
            usual = _CLEAR_TO_ANSWER if self._questions and view.text else ""
        marked = self._follow_up[0] if self._follow_up else self._gate.pointed or self._gate.offered
        is_open = marked and self._question and marked.question == self._question.question
        pointed = marked.choice.key if marked and is_open else ""
        self._show_draft(replace(view, hint=self._hint or view.hint or usual, pointed=pointed))

    async def _give_back(self) -> None:
        async with self._editing:  # The draft may be away in $EDITOR.
            lines, self._returned = self._returned, []
            if parse_line(self._draft.editor.buffer.text).command:
                for line in lines:  # Joined, the command would go to the model.
                    self._warn(f"Not sent: {one_line(line, _HINT_COLUMNS)} (Up recalls it)")
            elif lines:
                self._draft.give_back(lines)
            await self._draft.look_up_pastes()
            self._show()

    async def _suggest(self) -> None:
        """A task of its own, as no key may wait for a search of the folder."""
        while True:
            await self._has_typed.wait()
            self._has_typed = trio.Event()
            before = self._draft.view()
            await self._draft.suggest()
            if self._draft.view() != before:
                self._show()

    async def _read_keys(self, first_prompt: str) -> None:
        async with self._editing:
            with self._using_history():
                lines = await trio.to_thread.run_sync(self._history.load)
                self._draft.editor.recall = HistoryBrowser(lines)
            if first_prompt:
                self._draft.editor.change(Buffer.of_line(first_prompt))
                await self._enter()
                self._show()
        while (keys := await self._terminal.read_keys(self._gate.deadline)) is not None:
            now = trio.current_time()
            question = self._question if self._line is self._draft else None
            strokes = self._gate.sift(keys, question, now, self._draft.editor.buffer.text)
            if self._terminal.was_quiet and now >= self._gate.deadline:
                strokes += self._gate.settle(question, now)
            if strokes or self._gate.pointed:
                async with self._editing:
                    for stroke in strokes:
                        self._hint = ""
                        await self._handle(stroke)
                        await self._draft.look_up_pastes()
                    self._show()
                if self._draft.wants_suggestions:
                    self._has_typed.set()
        self._link.post(ExitRequested("hung up"))

    async def _handle(self, stroke: Stroke | Chosen) -> None:
        after_ctrl_x, self._after_ctrl_x = self._after_ctrl_x, stroke == Key("ctrl+x")
        if stroke != Key("escape"):
            self._chooser.forget_escape()
        is_draft = self._line is self._draft
        if isinstance(stroke, Chosen):
            self._choose(stroke)
        elif self._is_choosing and (taken := self._chooser.take(stroke)):
            if isinstance(taken, Row):
                self._draft.editor.change(Buffer.of_text(taken.command))
                await self._submit()
        elif isinstance(stroke, PasteRefused):
            size = format_bytes(stroke.size_bytes)
            self._warn(f"The paste of {size} is over the limit of 16 MB, so it was left out.")
        elif await self._line.intercept(stroke):
            pass
        elif after_ctrl_x and stroke == Key("ctrl+e"):
            await self._edit_outside()
        elif isinstance(stroke, Pasted) and is_draft and self._attacher.drop(stroke.text):
            pass
        elif not (isinstance(stroke, Key) and await self._control(stroke.name)):
            had_draft = bool(self._draft.editor.buffer.text)
            try:
                await self._line.edit(stroke, self._terminal.size.columns)
            except PasteNotSaved as error:
                self._warn(str(error))
            if had_draft and not self._draft.editor.buffer.text and self._questions:
                self._gate.forget_typing()  # The line was cleared to make way for an answer.

    async def _control(self, key: str) -> bool:
        """Handles a key that acts on the session, not the draft. False for any other key."""
        editor = self._line.editor
        match key:
            case "enter" if self._log_failed:
                self._link.retry_append()
            case "ctrl+d" if self._log_failed and not editor.buffer.text:
                raise SessionAbandoned("Left without the last step, as the log cannot be written.")
            case "enter":
                if not editor.continue_line():
                    await self._enter()
            case "escape" | "ctrl+c" if self._about_secret:
                self._about_secret = None
            case "escape" if self._follow_up:
                self._follow_up = None
                self._gate.forget_typing()
            case "escape" | "ctrl+c" if self._busy or self._questions:
                self._link.post(CancelRequested())
            case "escape" if not editor.buffer.text:
                self._hint = self._chooser.escape(trio.current_time())
            case "ctrl+v" if self._line is self._draft:
                self._hint = await self._attacher.paste_image()
            case "ctrl+c" if editor.buffer.text:
                editor.change(Buffer())
            case "ctrl+c":
                self._link.post(CancelRequested())
                self._hint = "Ctrl+D or /exit quits"
            case "ctrl+d" if not editor.buffer.text and self._line is self._draft:
                self._link.post(ExitRequested("asked"))
            case "ctrl+b" if self._bash_calls:
                self._link.post(BackgroundWanted())
            case "ctrl+z":
                await self._terminal.suspend()
            case "ctrl+l":
                await self._terminal.paint((), Live(), _CLEAR_SCREEN)
            case "shift+tab":
                mode = self._next_mode.get(self._settings.permission, "read-only")
                self._tell(SettingChanged("permission", mode))
            case _:
                return False
        return True

    async def _enter(self) -> None:
        line = self._line
        if self._about_secret:
            await self._answer_about_secret(self._about_secret[0])
            return
        question = await line.secret_question()
        if line is not self._line:  # The question that it answered was withdrawn meanwhile.
            return
        if question:
            self._about_secret = question, PromptLine(Editor(LABEL), self._completer, None)
        else:
            await self._send()

    async def _answer_about_secret(self, question: SecretQuestion) -> None:
        editor = self._line.editor
        if not (answer := question.answer(editor.buffer.text)):
            if len(editor.buffer.text.split()) < 2:  # More may be the next message, typed ahead.
                editor.change(Buffer())
            return
        self._about_secret = None
        line = self._line
        if answer == "mask" and (secrets := self._secrets()):
            await line.mask_secrets(secrets)
        elif answer != "send":
            return
        if line is self._line:
            await self._send()

    async def _send(self) -> None:
        editor = self._line.editor
        if self._follow_up:
            (question, choice), self._follow_up = self._follow_up[0], None
            self._tell(QuestionAnswered(question, choice.key, editor.buffer.text.strip()))
            self._gate.forget_typing()
        elif choice_for(self._question, editor.buffer.text):
            editor.change(Buffer())  # A hasty answer is neither an answer nor a message.
            self._hint = _HOW_TO_ANSWER
        elif editor.buffer.text.strip():
            await self._submit()

    async def _submit(self) -> None:
        await self._draft.look_up_pastes()
        is_shell = parse_line(self._draft.editor.buffer.text).command in SHELL_COMMANDS
        try:
            if not is_shell:
                await self._draft.save_pastes()
        except PasteNotSaved as error:
            self._warn(str(error))
            return
        buffer = self._draft.editor.take()
        line, shown = buffer.line(), buffer.view("").text
        text = buffer.expanded() if is_shell else line
        if not self._busy and not self._questions:
            self._gate.forget_typing()
        self._unlogged = shown
        self._chooser.note_sent(text)
        self._show()
        self._tell(LineSubmitted(text, "" if shown == text else shown, by=self._link.name))
        # Shielded, as the line may be the one that ends the session.
        with trio.CancelScope(shield=True), self._using_history():
            await trio.to_thread.run_sync(self._history.append, line)

    def _choose(self, chosen: Chosen) -> None:
        if self._draft.editor.buffer.text.lower() == chosen.choice.key:
            self._draft.editor.change(Buffer())
        if label := chosen.choice.follow_up:
            editor = Editor(f"{label.rstrip(':> ')}> ")
            self._follow_up = chosen, PromptLine(editor, self._completer, None, self._secrets)
        else:
            self._tell(QuestionAnswered(chosen.question, chosen.choice.key))

    async def _edit_outside(self) -> None:
        editor = self._line.editor
        try:
            line = await edit_text(
                editor.buffer.line(), self._terminal, self._folder, self._environment
            )
        except TroupeError as error:
            self._warn(f"{error} The draft is unchanged.")
        else:
            editor.change(Buffer.of_text(line) if self._follow_up else Buffer.of_line(line))

    @contextmanager
    def _using_history(self) -> Iterator[None]:
        """Warns of the first failure only."""
        try:
            yield
        except OSError as error:
            if not self._history_failed:
                self._history_failed = True
                self._warn(f"History holds only for this session: {explain(error)}")

    def _tell(self, event: Event) -> None:
        """Applies the event here too, as the next key may come before the log returns it."""
        self._link.post(event)
        self._observe(event)

    def _warn(self, text: str) -> None:
        self._link.post(NoticeRaised(text, "warning"))

"""The keyboard loop. It knows the session only by its events, so any window can run one."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from pathlib import Path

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
from actors.world.tasks import open_tasks
from events.base import Event, Transient
from events.commands import CommandFinished, parse_line
from events.content import repair
from events.harness import TemplatesLoaded
from events.rewind import ChatRewound
from events.screen import CompletionsOffered, DraftChanged
from events.session import AppendFailed, ExitRequested
from events.settings import SettingChanged
from events.text import one_line
from events.tools import BackgroundWanted
from events.turns import CancelRequested, LineSubmitted
from events.units import format_bytes
from store.config.secrets import Secrets
from store.errors import TroupeError
from store.memory.folder import Memory
from troupe.clients.terminal.answers import AnswerGate, Chosen, choice_for
from troupe.clients.terminal.chooser import Chooser
from troupe.clients.terminal.completion import Completer
from troupe.clients.terminal.dropped import Attacher
from troupe.clients.terminal.prompt_line import PasteNotSaved
from troupe.clients.terminal.sender import LineSender
from troupe.clients.terminal.state import KeyboardLink, KeyboardState

_HINT_COLUMNS = 200
_CLEAR_SCREEN = "\x1b[H\x1b[2J"
_CLEAR_TO_ANSWER = "To answer, clear the line with Ctrl+U. Ctrl+Y brings it back."


class Keyboard:
    def __init__(
        self,
        link: KeyboardLink,
        show_draft: Callable[[DraftChanged], None],
        terminal: Terminal,
        folder: Path,
        project_dir: Path,
        environment: Mapping[str, str],
        secrets: Callable[[], Secrets],
        prompts: Callable[[], Sequence[Prompt]],
    ) -> None:
        self._link, self._show_draft, self._terminal = link, show_draft, terminal
        self._folder, self._environment = folder, environment
        self._completer = Completer(folder, Memory(project_dir), environment)
        self._state, self._gate = KeyboardState(link.name), AnswerGate()
        self._sender = LineSender(
            link, self._state, self._gate, self._completer, project_dir, secrets, self._note_sent
        )
        self._draft = self._sender.draft
        self._attacher = Attacher(self._draft.editor, folder, environment)
        self._chooser = Chooser(prompts)
        self._suggestions_wanted = trio.Event()
        self._editing = trio.Lock()
        """Held while keys change the draft, which may take as long as a visit to $EDITOR."""
        self._after_ctrl_x = False

    async def run(self, first_prompt: str = "") -> None:
        """Runs until the link ends."""
        if warning := locale_warning(self._environment):
            self._sender.warn(repair(warning))
        with closing(self._attacher):
            await self._follow_session(first_prompt)

    async def _follow_session(self, first_prompt: str) -> None:
        for earlier in self._link.state_events():
            self._observe(earlier)
        self._show()
        async with open_tasks() as tasks:
            tasks.start("keys", lambda: self._read_keys(first_prompt))
            tasks.start("menus", self._suggest)
            async for event in self._link:
                question, rows = self._state.question, self._chooser.rows
                self._observe(event)
                if isinstance(event, LineSubmitted):
                    self._sender.unlogged = ""
                if self._state.unsent:
                    tasks.start("give back", self._give_back)
                has_changed = self._state.question is not question or self._chooser.rows is not rows
                if has_changed or isinstance(event, AppendFailed):
                    self._show()

    def _observe(self, event: Event | Transient) -> None:
        self._sender.observe(event)
        match event:
            case CompletionsOffered():
                self._completer.offered[event.command] = event.phrases
            case TemplatesLoaded():
                self._completer.templates = {t.name: t.description for t in event.templates}
            case CommandFinished() if event.options:
                self._chooser.offer(event.options)
            case ChatRewound() if prompt := self._chooser.prompt_to_edit(event.turn):
                self._state.unsent.append(prompt)

    @property
    def _is_choosing(self) -> bool:
        """A list is hidden while there is a draft or a question, or it would take their Enter."""
        is_line_in_use = (
            self._state.questions or self._sender.about_secret or self._draft.editor.buffer.text
        )
        return bool(self._chooser.rows) and not is_line_in_use

    def _note_sent(self, text: str) -> None:
        self._chooser.note_sent(text)
        self._show()

    def _show(self) -> None:
        sender, question = self._sender, self._state.question
        view = sender.line.view()
        if self._is_choosing:
            view = self._chooser.shown_under(view)
        gate = self._gate
        marked = sender.follow_up.chosen if sender.follow_up else gate.pointed or gate.offered
        is_open = marked and question and marked.question == question.question
        pointed = marked.choice.key if marked and is_open else ""
        hint = sender.hint or view.hint or self._usual_hint(view.text)
        self._show_draft(replace(view, hint=hint, pointed=pointed))

    def _usual_hint(self, text: str) -> str:
        sender, offered = self._sender, self._gate.offered
        if sender.about_secret:
            return sender.about_secret.question.text
        if sender.follow_up:
            return "Enter answers, Escape goes back"
        if self._state.has_log_failed and sender.unlogged:
            return f"Waiting for the log: {one_line(sender.unlogged, _HINT_COLUMNS)}"
        if offered and offered == choice_for(self._state.question, text):
            return f"Enter answers: {one_line(offered.choice.label, _HINT_COLUMNS)}"
        return _CLEAR_TO_ANSWER if self._state.questions and text else ""

    async def _give_back(self) -> None:
        """Returns lines that were not sent to the draft."""
        async with self._editing:
            lines, self._state.unsent = self._state.unsent, []
            if parse_line(self._draft.editor.buffer.text).command:
                # With text put before it, the command in the draft would become a prompt.
                for line in lines:
                    self._sender.warn(f"Not sent: {one_line(line, _HINT_COLUMNS)} (Up recalls it)")
            elif lines:
                self._draft.give_back(lines)
            await self._draft.look_up_pastes()
            self._show()

    async def _suggest(self) -> None:
        """A task of its own, as no key may wait for a search of the folder."""
        while True:
            await self._suggestions_wanted.wait()
            self._suggestions_wanted = trio.Event()
            before = self._draft.view()
            await self._draft.suggest()
            if self._draft.view() != before:
                self._show()

    async def _read_keys(self, first_prompt: str) -> None:
        async with self._editing:
            await self._sender.load_history()
            if first_prompt:
                self._draft.editor.change(Buffer.of_line(first_prompt))
                await self._sender.enter()
                self._show()
        while (keys := await self._terminal.read_keys(self._gate.deadline)) is not None:
            now = trio.current_time()
            question = self._state.question if self._sender.line is self._draft else None
            strokes = self._gate.sift(keys, question, now, self._draft.editor.buffer.text)
            if self._terminal.was_quiet and now >= self._gate.deadline:
                strokes += self._gate.settle(question, now)
            if strokes or self._gate.pointed:
                async with self._editing:
                    for stroke in strokes:
                        self._sender.hint = ""
                        await self._handle(stroke)
                        await self._draft.look_up_pastes()
                    self._show()
                if self._draft.wants_suggestions:
                    self._suggestions_wanted.set()
        self._link.post(ExitRequested("hung up"))

    async def _handle(self, stroke: Stroke | Chosen) -> None:
        """Offers the stroke to each part in turn. A `pass` means that the part has used it."""
        after_ctrl_x, self._after_ctrl_x = self._after_ctrl_x, stroke == Key("ctrl+x")
        if stroke != Key("escape"):
            self._chooser.forget_escape()
        is_draft = self._sender.line is self._draft
        if isinstance(stroke, Chosen):
            self._sender.choose(stroke)
        elif self._is_choosing and stroke == Key("enter"):
            self._draft.editor.change(Buffer.of_text(self._chooser.pick()))
            await self._sender.submit()
        elif self._is_choosing and self._chooser.intercept(stroke):
            pass
        elif isinstance(stroke, PasteRefused):
            size = format_bytes(stroke.size_bytes)
            self._sender.warn(
                f"The paste of {size} is over the limit of 16 MB, so it was left out."
            )
        elif await self._sender.line.intercept(stroke):
            pass
        elif after_ctrl_x and stroke == Key("ctrl+e"):
            await self._edit_outside()
        elif isinstance(stroke, Pasted) and is_draft and self._attacher.drop(stroke.text):
            pass
        elif not (isinstance(stroke, Key) and await self._control(stroke.name)):
            had_draft = bool(self._draft.editor.buffer.text)
            try:
                await self._sender.line.edit(stroke, self._terminal.size.columns)
            except PasteNotSaved as error:
                self._sender.warn(str(error))
            if had_draft and not self._draft.editor.buffer.text and self._state.questions:
                self._gate.forget_typing()  # The line was cleared to make way for an answer.

    async def _control(self, key: str) -> bool:
        """Handles a key that acts on the session, not the draft. False for any other key."""
        editor = self._sender.line.editor
        match key:
            case "enter" if self._state.has_log_failed:
                self._link.retry_append()
            case "ctrl+d" if self._state.has_log_failed and not editor.buffer.text:
                raise SessionAbandoned("Left without the last step, as the log cannot be written.")
            case "enter":
                if not editor.continue_line():
                    await self._sender.enter()
            case "escape" | "ctrl+c" if self._sender.about_secret:
                self._sender.about_secret = None
            case "escape" if self._sender.follow_up:
                self._sender.follow_up = None
                self._gate.forget_typing()
            case "escape" | "ctrl+c" if self._state.is_busy or self._state.questions:
                self._link.post(CancelRequested())
            case "escape" if not editor.buffer.text:
                self._sender.hint = self._chooser.escape(trio.current_time())
            case "ctrl+v" if self._sender.line is self._draft:
                self._sender.hint = await self._attacher.paste_image()
            case "ctrl+c" if editor.buffer.text:
                editor.change(Buffer())
            case "ctrl+c":
                self._link.post(CancelRequested())
                self._sender.hint = "Ctrl+D or /exit quits"
            case "ctrl+d" if not editor.buffer.text and self._sender.line is self._draft:
                self._link.post(ExitRequested("asked"))
            case "ctrl+b" if self._state.bash_calls:
                self._link.post(BackgroundWanted())
            case "ctrl+z":
                await self._terminal.suspend()
            case "ctrl+l":
                await self._terminal.paint((), Live(), _CLEAR_SCREEN)
            case "shift+tab":
                self._sender.post_and_apply(SettingChanged("permission", self._state.next_mode))
            case _:
                return False
        return True

    async def _edit_outside(self) -> None:
        editor = self._sender.line.editor
        try:
            line = await edit_text(
                editor.buffer.line(), self._terminal, self._folder, self._environment
            )
        except TroupeError as error:
            self._sender.warn(f"{error} The draft is unchanged.")
        else:
            editor.change(Buffer.of_text(line) if self._sender.follow_up else Buffer.of_line(line))

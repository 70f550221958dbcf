"""One line being written: the editor, with its search, its completion menu and its pastes."""

from collections.abc import Callable
from contextlib import suppress

import trio
from msgspec.structs import replace

from actors.terminal.keys.decoder import Pasted
from actors.terminal.keys.names import Key, Typed
from actors.terminal.line.buffer import MARK, Buffer, Paste, is_ordinary
from actors.terminal.line.editor import Editor
from actors.terminal.line.history import Search
from events.commands import COMMANDS
from events.screen import DraftChanged
from store.config.secret_question import SecretQuestion, question_about
from store.config.secrets import Secrets
from store.errors import TroupeError, explain
from store.memory.folder import Memory, paste_id
from troupe.clients.terminal.chooser import STEPS
from troupe.clients.terminal.completion import Completer, Menu

_SEARCH_STEPS = {"ctrl+r": -1, "ctrl+s": 1}
_ARROWS = (Key("down"), Key("up"), Key("ctrl+n"), Key("ctrl+p"))
_BACKING_OUT = ("escape", "ctrl+g")
_MOST_QUERY_CHARS = 1000


class PasteNotSaved(TroupeError):
    """A paste could not be stored, and the message says what became of it."""


class PromptLine:
    def __init__(
        self,
        editor: Editor,
        completer: Completer,
        memory: Memory | None,
        secrets: Callable[[], Secrets | None] = lambda: None,
    ) -> None:
        """Without a memory, every paste is plain text. `secrets` gives None if they are off."""
        self.editor = editor
        self._completer, self._memory = completer, memory
        self._secrets = secrets
        self._unsaved: dict[str, str] = {}
        """Pastes with a secret, by id. The model can search memory, so saving them waits."""
        self._menu: Menu | None = None
        """The menu that Tab or an arrow opened, in which keys choose a candidate."""
        self._suggested: Menu | None = None
        """The menu that typing opened. It takes no key but the arrows and Escape."""
        self.wants_suggestions = False
        self._search: Search | None = None
        self._last_query = ""

    def view(self) -> DraftChanged:
        if self._search:
            return self._search.view()
        view = replace(self.editor.view(), hint=self._paste_hint())
        if menu := self._menu or self._suggested:
            names = tuple((text.rstrip(), about) for text, about in menu.candidates)
            hint = menu.note or view.hint
            return replace(view, candidates=names, selected=menu.selected, hint=hint)
        return view

    async def suggest(self) -> None:
        """Finds completions for the draft, and drops them if it has changed meanwhile."""
        buffer = self.editor.buffer
        menu = await self._completer.menu(buffer)
        if self.wants_suggestions and self.editor.buffer == buffer:
            self._suggested = menu

    async def intercept(self, stroke: Key | Typed | Pasted) -> bool:
        """Offers a stroke to the open search or menu, and says whether that consumed it."""
        if self._search:
            return self._in_search(self._search, stroke)
        suggested = self._suggested
        self.wants_suggestions = isinstance(stroke, Typed) or stroke == Key("backspace")
        if not self.wants_suggestions:
            self._suggested = None
        if suggested and suggested.candidates and not self._menu:
            if stroke == Key("escape"):
                return True
            if stroke in _ARROWS:
                self._menu = await self._completer.menu(self.editor.buffer)
        return await self._in_menu(self._menu, stroke) if self._menu else False

    async def edit(self, stroke: Key | Typed | Pasted, columns: int) -> None:
        match stroke:
            case Typed(text):
                self.editor.type(text)
            case Pasted(text):
                await self._paste(text)
            case Key("tab"):
                await self._complete()
            case Key(name) if name in _SEARCH_STEPS:
                history, step = self.editor.history, _SEARCH_STEPS[name]
                self._search = Search(history.lines, history.position, step, self._last_query)
            case Key(name):
                self.editor.press(name, columns)

    def give_back(self, lines: list[str]) -> None:
        """Puts lines that were not sent before what has been typed since."""
        buffer, self._menu, self._suggested = self.editor.buffer, None, None
        returned = Buffer.of_line("\n".join(lines) + "\n" * bool(buffer.text))
        cursor = len(returned.text) + buffer.cursor
        self.editor.change(buffer.splice(0, 0, returned).at(cursor))

    async def look_up_pastes(self) -> None:
        """Loads the text of each paste that the line only names, as a recalled line does."""
        for id in {paste.id for paste in self.editor.buffer.pastes if not paste.about}:
            text = self._unsaved.get(id)
            if self._memory and text is None:
                with suppress(OSError, TroupeError):  # The hint then says that it is missing.
                    text = await trio.to_thread.run_sync(self._memory.get_text, id)
            self.editor.learn(Paste.of(id, text))

    async def secret_question(self) -> SecretQuestion | None:
        if not (secrets := self._secrets()):
            return None
        await self.look_up_pastes()
        buffer = self.editor.buffer
        pastes = [paste.text or "" for paste in buffer.pastes]
        return await trio.to_thread.run_sync(question_about, buffer.line(), pastes, secrets)

    async def mask_secrets(self, secrets: Secrets) -> None:
        buffer = self.editor.buffer
        pastes = []
        for paste in buffer.pastes:
            text = await trio.to_thread.run_sync(secrets.mask, paste.text or "")
            if text != (paste.text or ""):
                paste = self._unsaved_paste(text)
            pastes.append(paste)
        parts = await trio.to_thread.run_sync(list, map(secrets.mask, buffer.text.split(MARK)))
        text = MARK.join(parts)
        self.editor.change(Buffer(text, tuple(pastes), len(text)))

    async def save_pastes(self) -> None:
        """Saves the pastes that hold a secret, now that the user has agreed to send the line."""
        for paste in self.editor.buffer.pastes:
            if self._memory and paste.id in self._unsaved:
                try:
                    await trio.to_thread.run_sync(self._memory.save_paste, self._unsaved[paste.id])
                except (OSError, TroupeError) as error:
                    raise PasteNotSaved(
                        f"Not sent, as saving the paste failed: {explain(error)}."
                        " Ctrl+O turns it into text."
                    ) from None
                del self._unsaved[paste.id]

    def _unsaved_paste(self, text: str) -> Paste:
        self._unsaved[id := paste_id(text)] = text
        return Paste.of(id, text)

    def _paste_hint(self) -> str:
        buffer, index = self.editor.buffer, self.editor.nearest_paste()
        if index is None:
            return ""
        missing = (paste for paste in buffer.pastes if paste.text is None)
        return next(missing, buffer.pastes[buffer.pastes_before(index)]).about

    async def _paste(self, text: str) -> None:
        if is_ordinary(text) or self._memory is None:
            self.editor.insert(Buffer.of_text(text.rstrip("\n")))
            return
        secrets = self._secrets()
        hidden = await trio.to_thread.run_sync(secrets.find, text) if secrets else []
        if hidden:
            self.editor.insert(Buffer(MARK, (self._unsaved_paste(text),)))
            return
        try:
            id = await trio.to_thread.run_sync(self._memory.save_paste, text)
        except (OSError, TroupeError) as error:
            cursor = self.editor.buffer.cursor
            self.editor.put_inert(cursor, cursor, text)
            raise PasteNotSaved(
                f"The paste stays as text, as saving it failed: {explain(error)}"
            ) from None
        self.editor.insert(Buffer(MARK, (Paste.of(id, text),)))

    async def _complete(self) -> None:
        if menu := await self._completer.menu(self.editor.buffer):
            self.editor.change(menu.shared())
            self._menu = menu if len(menu.candidates) > 1 or menu.note else None

    async def _in_menu(self, menu: Menu, stroke: Key | Typed | Pasted) -> bool:
        self._menu = None
        match stroke:
            case _ if not menu.candidates:
                return False
            case Key(name) if name in STEPS:
                self.editor.change(menu.step(STEPS[name]))
                self._menu = menu
            case Key(name) if name in _BACKING_OUT:
                self.editor.change(menu.shared())
            case Key("enter") if menu.selected is not None:
                # The candidate is on the line already. A command that needs no more is run.
                text = self.editor.buffer.text
                command = COMMANDS.get(text[1:].strip()) if text.startswith("/") else None
                return not (command and command.usage[:1] in ("", "["))
            case Typed() | Key("backspace") if menu.selected is None:
                self._suggested = menu  # So that it does not blink while the next is found.
                return False
            case _:
                return False
        return True

    def _in_search(self, search: Search, stroke: Key | Typed | Pasted) -> bool:
        match stroke:
            case Typed(text) | Pasted(text):
                search.type(text[:_MOST_QUERY_CHARS])
            case Key("backspace" | "ctrl+h"):
                search.erase()
            case Key(name) if name in _SEARCH_STEPS:
                search.again(_SEARCH_STEPS[name])
            case Key(name):
                self._search, self._last_query = None, search.query or self._last_query
                if name in (*_BACKING_OUT, "ctrl+c") or search.match is None:
                    return True
                self.editor.change(self.editor.history.leave(self.editor.buffer, search.match))
                return name == "tab"
        return True

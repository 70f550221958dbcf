"""What the menus offer: commands, their arguments, and after `@` paths and memory ids."""

import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from heapq import nsmallest
from itertools import islice, takewhile
from pathlib import Path
from typing import NamedTuple

import trio
from msgspec import Struct

from actors.terminal.line.buffer import Buffer
from actors.world.walk import Deadline, walk
from events.commands import COMMANDS, DAILY_COMMANDS
from events.regex import regex
from events.screen import SERVER_PROMPTS, SERVER_RESOURCES
from events.units import format_bytes
from store.errors import TroupeError
from store.memory.folder import Memory

_MOST_CANDIDATES = 100
_MOST_PATHS = 50_000
_WALK_LIMIT_S = 1
_LISTING_FRESH_S = 5
_NAME_CHARS = 1024
_CUT_SHORT = "The search was cut short, as there are so many files. Start with a folder and /."
_REFERENCE = regex(r'(?<![^\s(\[])@(?:"([^"\n\0]*)|([^\s"\0]*))\Z')
_COMMAND = regex(r"/([\w-]*)(?: +([^\n\0]*))?")
_BARE_NAME = regex(r"""[^\s"'()\[\],;]*""")


class Candidate(NamedTuple):
    text: str
    """It ends in a space, unless it is only the start of something, as a folder is."""
    about: str = ""


class Menu(Struct):
    buffer: Buffer
    """The candidates replace its text from `start` to the cursor."""
    start: int
    candidates: list[Candidate]
    selected: int | None = None
    note: str = ""

    def step(self, step: int) -> Buffer:
        place = min(step, 0) if self.selected is None else self.selected + step
        self.selected = place % len(self.candidates)
        return self._with(self.candidates[self.selected].text)

    def shared(self) -> Buffer:
        """The buffer with the candidates' common prefix filled in."""
        if not self.candidates:
            return self.buffer
        places = zip(*(candidate.text for candidate in self.candidates), strict=False)
        prefix = "".join(same[0] for same in takewhile(lambda each: len(set(each)) == 1, places))
        typed = self.buffer.text[self.start : self.buffer.cursor]
        is_progress = len(self.candidates) == 1 or prefix.startswith(typed)
        return self._with(prefix) if is_progress else self.buffer

    def _with(self, text: str) -> Buffer:
        return self.buffer.splice(self.start, self.buffer.cursor, Buffer.of_text(text))


class Completer:
    def __init__(self, folder: Path, memory: Memory, environment: Mapping[str, str]) -> None:
        self.offered: dict[str, tuple[str, ...]] = {}
        """The phrases of each command's latest `CompletionsOffered`."""
        self.templates: dict[str, str] = {}
        """The description of each, by its name."""
        self._is_cut_short = False
        self._folder, self._memory = folder, memory
        self._home = environment.get("HOME", "~")
        self._names: list[Candidate] = []
        self._stale_at = float("-inf")

    async def menu(self, buffer: Buffer) -> Menu | None:
        text, cursor = buffer.text, buffer.cursor
        if found := _REFERENCE.search(text, max(cursor - _NAME_CHARS, 0), cursor):
            start, candidates = found.start(), await self._references(found[1] or found[2] or "")
            if self._is_cut_short and "/" not in found[0]:
                return Menu(buffer, start, candidates, note=_CUT_SHORT)
        elif found := _COMMAND.fullmatch(text, 0, cursor):
            if found[2] is None:
                start, candidates = 0, self._commands(found[1])
            else:
                start, candidates = found.start(2), self._arguments(found[1].lower(), found[2])
        else:
            return None
        return Menu(buffer, start, candidates) if candidates else None

    def _commands(self, typed: str) -> list[Candidate]:
        helps = {name.lstrip("/"): "" for name in self.offered.get("", ())}
        helps |= dict.fromkeys(self.offered.get(SERVER_PROMPTS, ()), "")
        helps |= {name: command.help for name, command in COMMANDS.items()}
        for name, description in self.templates.items():
            if name not in COMMANDS or COMMANDS[name].is_later:
                helps[name] = description
        names = dict.fromkeys((*DAILY_COMMANDS, *sorted(helps)))
        return [Candidate(f"/{name} ", helps[name]) for name in _narrow(names, typed)]

    def _arguments(self, name: str, typed: str) -> list[Candidate]:
        choices = COMMANDS[name].choices if name in COMMANDS else ()
        typed = re.sub(" +", " ", typed)
        starts: dict[str, None] = {}
        for phrase in _narrow((*self.offered.get(name, ()), *choices), typed):
            # Only to the end of the word that is being typed, which keeps the menu short.
            reached = phrase.lower().index(typed.lower()) + len(typed)
            starts[phrase[:reached] + phrase[reached:].partition(" ")[0]] = None
        # No space follows `provider/`, as the model's name comes next.
        return [Candidate(start + " " * (not start.endswith("/"))) for start in starts]

    async def _references(self, typed: str) -> list[Candidate]:
        is_stale = trio.current_time() >= self._stale_at
        found = await trio.to_thread.run_sync(self._find, typed, is_stale, abandon_on_cancel=True)
        if is_stale:
            self._stale_at = trio.current_time() + _LISTING_FRESH_S
        return [Candidate(reference_to(name), about) for name, about in found]

    def _find(self, typed: str, is_stale: bool) -> list[Candidate]:
        if is_stale:
            self._names = self._list_names()
        resources = (Candidate(name, "resource") for name in self.offered.get(SERVER_RESOURCES, ()))
        names = [*self._names, *resources]
        if not typed.startswith(("/", "~/", "./", "../")) and (found := _fuzzy(names, typed)):
            return list(map(self._described, found))
        # Whoever spells out a folder, even an ignored one, wants to see inside it.
        inside = self._list_folder(typed[: typed.rfind("/") + 1])
        return list(map(self._described, _fuzzy(inside, typed)))

    def _described(self, name: Candidate) -> Candidate:
        if name.about or name.text.endswith("/"):
            return Candidate(name.text, name.about or "folder")
        with suppress(OSError):
            return Candidate(name.text, format_bytes(self._place(name.text).stat().st_size))
        return name

    def _place(self, typed: str) -> Path:
        return self._folder / (self._home + typed[1:] if typed.startswith("~/") else typed)

    def _list_names(self) -> list[Candidate]:
        names: list[Candidate] = []
        with suppress(OSError, TroupeError):
            names += (Candidate(key, "memory") for key in self._memory.keys())  # noqa: SIM118
        root = len(str(self._folder).rstrip("/")) + 1
        self._is_cut_short = True
        with suppress(OSError):  # Running out of time is one too; the nearest paths come first.
            entries = walk(self._folder, self._folder, Deadline(_WALK_LIMIT_S))
            for entry in islice(entries, _MOST_PATHS):
                names.append(Candidate(entry.path[root:] + "/" * entry.is_dir()))
            self._is_cut_short = next(entries, None) is not None
        return names

    def _list_folder(self, typed: str) -> list[Candidate]:
        with suppress(OSError), os.scandir(self._place(typed)) as scan:
            entries = islice(scan, _MOST_PATHS if typed else 0)
            return [Candidate(typed + entry.name + "/" * entry.is_dir()) for entry in entries]
        return []


def _narrow(phrases: Iterable[str], typed: str) -> list[str]:
    """Those that start with `typed`, or else those that hold it."""
    holding = [phrase for phrase in phrases if typed.lower() in phrase.lower()]
    return [phrase for phrase in holding if phrase.lower().startswith(typed.lower())] or holding


def _fuzzy(names: list[Candidate], typed: str) -> list[Candidate]:
    """The best kind of match there is: at a name's start, anywhere in it, or letters in order."""
    query = typed.lower()
    letters = "".join(f"[^{letter}]*+{letter}" for letter in map(re.escape, query))
    names = [name for name in names if name.text.isprintable() and '"' not in name.text]
    if typed.endswith("/"):
        names = [name for name in names if name.text != typed]
    for pattern in (rf"(?:.*/)?{re.escape(query)}", f".*?{re.escape(query)}", letters):
        matches = re.compile(pattern).match
        if found := [name for name in names if matches(name.text.lower())]:
            return nsmallest(_MOST_CANDIDATES, found, key=_nearness)
    return []


def _nearness(name: Candidate) -> tuple[bool, int, bool, str]:
    return bool(name.about), name.text.rstrip("/").count("/"), name.text[0] == ".", name.text


def reference_to(name: str) -> str:
    is_folder = name.endswith("/")
    if _BARE_NAME.fullmatch(name):
        return f"@{name}" if is_folder else f"@{name} "
    return f'@"{name}' if is_folder else f'@"{name}" '

"""The lists under the prompt: a command's options, and earlier prompts. A row is a command."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from actors.renderer.standing import Prompt
from actors.terminal.keys.decoder import Stroke
from actors.terminal.keys.names import Key
from events.commands import Option, parse_line
from events.screen import DraftChanged
from events.text import one_line

STEPS = {"tab": 1, "down": 1, "ctrl+n": 1, "shift+tab": -1, "up": -1, "ctrl+p": -1}
_DOUBLE_ESCAPE_S = 1
_MOST_PROMPTS = 200
_PROMPT_CHARS = 200


class Row(NamedTuple):
    label: str
    about: str
    command: str
    prompt: Prompt | None = None


class Chooser:
    def __init__(self, prompts: Callable[[], Sequence[Prompt]]) -> None:
        """`prompts` gives those of the turns in the chat."""
        self.rows: Sequence[Row] = ()
        """Empty while no list is open."""
        self._prompts = prompts
        self._selected = 0
        self._command = ""
        """The last one that this window sent. Options go only to the window that asked."""
        self._picked: Row | None = None
        self._escaped_at = -math.inf

    def note_sent(self, line: str) -> None:
        self.rows, self._command = (), parse_line(line).command
        if self._picked and self._picked.command != line:
            self._picked = None

    def offer(self, options: Sequence[Option]) -> None:
        if name := self._command:
            self.rows = [Row(o.argument, o.about, f"/{name} {o.argument}") for o in options]
            self._selected, self._command = 0, ""

    def escape(self, now: float) -> str:
        """The second in a row lists the earlier prompts. Gives a hint if there are none."""
        if now - self._escaped_at > _DOUBLE_ESCAPE_S:
            self._escaped_at = now
            return ""
        prompts = self._prompts()
        self.rows = [
            Row(_label(prompt), "", f"/rewind {len(prompts) - index}", prompt)
            for index, prompt in list(enumerate(prompts))[-_MOST_PROMPTS:]
        ]
        self._selected, self._escaped_at = len(self.rows) - 1, -math.inf
        return "" if prompts else "There is no earlier prompt to go back to"

    def forget_escape(self) -> None:
        self._escaped_at = -math.inf

    def prompt_to_edit(self, turn: int) -> str:
        """That of the turn which the chat went back to, if it was picked here."""
        picked, self._picked = self._picked, None
        return picked.prompt.text if picked and picked.prompt and picked.prompt.turn == turn else ""

    def take(self, stroke: Stroke) -> Row | bool:
        """The picked row, or else whether the stroke was used. One of no use closes the list."""
        if isinstance(stroke, Key) and stroke.name in STEPS:
            self._selected = (self._selected + STEPS[stroke.name]) % len(self.rows)
            return True
        row, self.rows = self.rows[self._selected], ()
        if stroke == Key("enter"):
            self._picked = row
            return row
        return stroke in (Key("escape"), Key("ctrl+c"))

    def under(self, draft: DraftChanged) -> DraftChanged:
        return replace(
            draft,
            candidates=tuple((row.label, row.about) for row in self.rows),
            selected=self._selected,
            hint=f"Enter {'goes back to it' if self.rows[0].prompt else 'picks'} · Esc closes",
        )


def _label(prompt: Prompt) -> str:
    return f"{prompt.turn}  {one_line(prompt.text, _PROMPT_CHARS) or '(from a saved file)'}"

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


class _Row(NamedTuple):
    label: str
    about: str
    command: str
    """The line that picking this row sends."""
    prompt: Prompt | None = None


class Chooser:
    def __init__(self, prompts: Callable[[], Sequence[Prompt]]) -> None:
        """`prompts` returns the prompt of each turn that is still in the chat."""
        self.rows: Sequence[_Row] = ()
        """Empty while no list is open."""
        self._prompts = prompts
        self._selected = 0
        self._last_command = ""
        """The name of the last one sent from here. Only the window that asked lists its options."""
        self._picked: _Row | None = None
        self._escaped_at = -math.inf

    def note_sent(self, line: str) -> None:
        self.rows, self._last_command = (), parse_line(line).command
        if self._picked and self._picked.command != line:
            self._picked = None

    def offer(self, options: Sequence[Option]) -> None:
        if name := self._last_command:
            self.rows = [_Row(o.argument, o.about, f"/{name} {o.argument}") for o in options]
            self._selected, self._last_command = 0, ""

    def escape(self, now: float) -> str:
        """A second Escape in a row lists the earlier prompts. Returns a hint if there are none."""
        if now - self._escaped_at > _DOUBLE_ESCAPE_S:
            self._escaped_at = now
            return ""
        prompts = self._prompts()
        self.rows = [
            _Row(_label(prompt), "", f"/rewind {len(prompts) - index}", prompt)
            for index, prompt in list(enumerate(prompts))[-_MOST_PROMPTS:]
        ]
        self._selected, self._escaped_at = len(self.rows) - 1, -math.inf
        return "" if prompts else "There is no earlier prompt to go back to"

    def forget_escape(self) -> None:
        self._escaped_at = -math.inf

    def prompt_to_edit(self, turn: int) -> str:
        """After a rewind to `turn`, that turn's prompt, if the user picked it from this list."""
        picked, self._picked = self._picked, None
        return picked.prompt.text if picked and picked.prompt and picked.prompt.turn == turn else ""

    def pick(self) -> str:
        """Closes the list, and returns the selected row's command."""
        self._picked, self.rows = self.rows[self._selected], ()
        return self._picked.command

    def intercept(self, stroke: Stroke) -> bool:
        """Says whether the stroke was used. Any but an arrow or Tab closes the list."""
        if isinstance(stroke, Key) and stroke.name in STEPS:
            self._selected = (self._selected + STEPS[stroke.name]) % len(self.rows)
            return True
        self.rows = ()
        return stroke in (Key("escape"), Key("ctrl+c"))

    def shown_under(self, draft: DraftChanged) -> DraftChanged:
        return replace(
            draft,
            candidates=tuple((row.label, row.about) for row in self.rows),
            selected=self._selected,
            hint=f"Enter {'goes back to it' if self.rows[0].prompt else 'picks'} · Esc closes",
        )


def _label(prompt: Prompt) -> str:
    return f"{prompt.turn}  {one_line(prompt.text, _PROMPT_CHARS) or '(from a saved file)'}"

"""What the user is told before and after a rewind."""

from collections.abc import Iterator, Sequence

from actors.base import Component
from events.rewind import FilesRestored, RewindPreviewed, RewindStarted
from events.runtime.routing import applies
from events.text import one_line
from events.tools import ToolStarted
from events.turns import TurnStarted

_LISTED_TURNS = 8
_LISTED_COMMANDS = 3
_SUBJECTS = {"both": "chat and the files are", "chat": "chat is", "files": "files are"}


class Account(Component):
    def __init__(self) -> None:
        self.prompts: dict[int, str] = {}
        self.turn = 0
        self._commands: list[tuple[int, str]] = []

    @applies
    def _note(self, event: TurnStarted | ToolStarted) -> None:
        match event:
            case TurnStarted():
                self.turn, self.prompts[event.turn] = event.turn, one_line(event.text, 60)
            case ToolStarted() if event.tool == "bash_exec" or event.tool.startswith("mcp__"):
                self._commands.append((self.turn, one_line(event.subject, 40)))

    def preview(self, turns: Sequence[int], preview: RewindPreviewed) -> str:
        lines = [f"turn {turn}: {self.prompts.get(turn, '')}" for turn in turns[:_LISTED_TURNS]]
        lines += ["…"] * (len(turns) > _LISTED_TURNS)
        for file in preview.files:
            lines.append(f"{'restore' if file.after_blob else 'delete'}: {self._short(file.path)}")
        return "\n".join([*lines, *self._conflicts(preview.conflicts), *self._uncovered(turns[0])])

    def report(
        self,
        started: RewindStarted,
        scope: str,
        preview: RewindPreviewed | None,
        outcome: FilesRestored,
    ) -> str:
        lines = [
            f"{'restored' if file.after_blob else 'deleted'}: {self._short(file.path)}"
            for file in outcome.restored
        ]
        lines += self._conflicts(preview.conflicts if preview and scope != "chat" else ())
        lines += self._conflicts(outcome.conflicts)
        if started.is_undo:
            rest = " except for the conflicts; /rewind undo tries those again" * bool(
                outcome.conflicts
            )
            return "\n".join([f"The rewind is undone{rest}.", *lines])
        subject = _SUBJECTS[scope if outcome.restored else "chat"]
        heading = f"The {subject} back before turn {started.turn}."
        if not (outcome.restored or started.chat):
            return "\n".join(["No file was restored.", *lines, *self._uncovered(started.turn)])
        return "\n".join(
            [f"{heading} /rewind undo reverses that.", *lines, *self._uncovered(started.turn)]
        )

    def _conflicts(self, conflicts: Sequence[str]) -> Iterator[str]:
        return (f"conflict, left as it is: {self._short(conflict)}" for conflict in conflicts)

    def _uncovered(self, from_turn: int) -> Iterator[str]:
        if commands := [text for turn, text in self._commands if turn >= from_turn]:
            listed = "; ".join(
                commands[:_LISTED_COMMANDS] + ["…"] * (len(commands) > _LISTED_COMMANDS)
            )
            yield f"not covered: what shell commands and MCP tools did ({listed})"

    def _short(self, path: str) -> str:
        return path.removeprefix(f"{self.views.session.opened.folder}/")

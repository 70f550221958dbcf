"""What the user and the model are told before and after a rewind."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from actors.base import Component
from actors.commands.rewind.history import History
from events.commands import CommandIssued
from events.content import TextPart
from events.rewind import FilesRestored, Restoration, RewindPreviewed, RewindStarted
from events.runtime.routing import applies
from events.shell import ShellReturned
from events.text import one_line
from events.tools import ToolReturned, ToolStarted
from events.turns import TurnStarted
from events.units import counted
from store.checkpoints.snapshots import LEFT_OUT

_LISTED_TURNS = 8
_LISTED_COMMANDS = 3
_LISTED_FILES = 20
_LISTED_CONFLICTS = 200


class _Command(Struct):
    turn: int
    text: str
    is_seen: bool = False
    """Whether a checkpoint followed it, so that what it changed is known."""


class Account(Component):
    def __init__(self) -> None:
        self.history = History()
        self.prompts: dict[int, str] = {}
        self.turn = 0
        self._commands: dict[str | int, _Command] = {}

    @applies
    def _note_turn(self, started: TurnStarted) -> None:
        if not self.record.agent:
            self.turn, self.prompts[started.turn] = started.turn, one_line(started.text, 60)

    @applies
    def _note_command(
        self, event: ToolStarted | ToolReturned | CommandIssued | ShellReturned
    ) -> None:
        checkpoints = self.views.checkpoints
        key = event.call if isinstance(event, ToolStarted | ToolReturned) else event.command
        match event:
            case ToolStarted() if event.tool == "bash_exec" or event.tool.startswith("mcp__"):
                self._commands[key] = _Command(self.turn, one_line(event.subject, 40))
            case CommandIssued(name="!") if event.arguments:
                self._commands[key] = _Command(checkpoints.turn, one_line(event.arguments, 40))
            case ToolReturned() | ShellReturned() if key in self._commands:
                self._commands[key].is_seen = checkpoints.is_on

    def preview(self, turns: Sequence[int], preview: RewindPreviewed) -> str:
        lines = [f"turn {turn}: {self.prompts.get(turn, '')}" for turn in turns[:_LISTED_TURNS]]
        lines += ["…"] * (len(turns) > _LISTED_TURNS)
        lines += self._changes(preview.files, "restore", "delete")
        lines += self._stayed(turns[0], preview, ())
        lines += self._private(preview)
        return "\n".join([*lines, *self._head(preview), *self._limits(turns[0])])

    def report(
        self, started: RewindStarted, scope: str, preview: RewindPreviewed, outcome: FilesRestored
    ) -> str:
        lines = self._changes(outcome.restored, "restored", "deleted")
        if started.is_undo:
            rest = " except for the conflicts; /rewind undo tries those again" * bool(
                outcome.conflicts
            )
            conflicts = self._conflicts(outcome.conflicts)
            return "\n".join(
                [
                    f"The rewind is undone{rest}.",
                    *lines,
                    *conflicts,
                    *self._left_by_dropped_turns(started),
                ]
            )
        back, undo = f"back before turn {started.turn}", "/rewind undo reverses that."
        if scope == "chat":
            return f"The chat is {back}. {undo}"
        stayed = [*self._stayed(started.turn, preview, outcome.conflicts), *self._private(preview)]
        if outcome.restored:
            subject = "chat and the files" if started.chat else "files"
            heading = f"The {subject} are {back}{', except as listed' * bool(stayed)}. {undo}"
        else:
            heading = f"The chat is {back}. {undo}" if started.chat else "No file was restored."
        return "\n".join(
            [heading, *lines, *stayed, *self._head(preview), *self._limits(started.turn)]
        )

    def note(
        self, started: RewindStarted, scope: str, preview: RewindPreviewed, outcome: FilesRestored
    ) -> tuple[TextPart, ...]:
        """What the model must hear where its conversation and the files now disagree."""
        changed = self._changes(outcome.restored, "restored", "deleted")
        if started.is_undo:
            lines = self._conflicts(outcome.conflicts) + self._left_by_dropped_turns(started)
            return self.part("rewind-undone", lines if started.chat else changed + lines)
        stayed = [*self._stayed(started.turn, preview, outcome.conflicts), *self._head(preview)]
        if scope == "chat":
            changed = self._changes(preview.files, "still changed", "still there")
            return self.part("rewind-chat", changed + stayed)
        if scope == "files":
            return self.part("rewind-files", changed + stayed if changed else [])
        return self.part("rewind-both", stayed)

    def part(self, name: str, lines: Sequence[str]) -> tuple[TextPart, ...]:
        """The first release's logs lack these entries, and so get no note."""
        if not (lines and name in self._harness.entries):
            return ()
        return (self._harness.part(name, files="\n".join(lines), left_out=LEFT_OUT),)

    def names(self, label: str, paths: Sequence[str]) -> list[str]:
        return _listed([f"{label}: {self._short(path)}" for path in paths], _LISTED_FILES)

    def _changes(self, files: Sequence[Restoration], written: str, deleted: str) -> list[str]:
        lines = [
            f"{written if file.after_blob or file.after_oid else deleted}: {self._short(file.path)}"
            for file in files
        ]
        return _listed(lines, _LISTED_FILES)

    def _conflicts(self, conflicts: Sequence[str]) -> list[str]:
        lines = [f"conflict, left as it is: {self._short(conflict)}" for conflict in conflicts]
        return _listed(lines, _LISTED_CONFLICTS)

    def _stayed(self, turn: int, preview: RewindPreviewed, failed: Sequence[str]) -> Iterator[str]:
        yield from self._conflicts([*preview.conflicts, *failed])
        yield from self.names("outside change kept", preview.outside)
        if turn <= self.history.moved_after:
            yield f"not covered: up to turn {self.history.moved_after}, it ran in another folder"
        if commands := self._commands_since(turn, is_seen=False):
            listed = "; ".join(
                commands[:_LISTED_COMMANDS] + ["…"] * (len(commands) > _LISTED_COMMANDS)
            )
            yield f"not covered: what shell commands and MCP tools did ({listed})"

    def _commands_since(self, turn: int, *, is_seen: bool) -> list[str]:
        since = (each for each in self._commands.values() if each.turn >= turn)
        return [each.text for each in since if each.is_seen == is_seen]

    def _left_by_dropped_turns(self, started: RewindStarted) -> list[str]:
        """An undo takes the turns since the rewind out of the chat, but not their changes."""
        paths = self.history.dropped_changes if started.chat else []
        return self.names("changed by a turn that left the chat", paths)

    def _private(self, preview: RewindPreviewed) -> list[str]:
        count = preview.private_count
        return [f"`!!` changes kept: {counted(count, 'file')}"] if count else []

    def _head(self, preview: RewindPreviewed) -> Iterator[str]:
        if preview.head_was != preview.head:
            was, now = (head or "no commit" for head in (preview.head_was, preview.head))
            yield f"commits and checkouts stay: git's HEAD was {was}, and is now {now}"

    def _limits(self, turn: int) -> Iterator[str]:
        if self._commands_since(turn, is_seen=True):
            yield f"not covered: what commands did outside the folder, or to {LEFT_OUT}"

    def _short(self, text: str) -> str:
        return text.removeprefix(f"{self.views.session.opened.folder}/").replace("\n", "\\n")


def _listed(lines: list[str], limit: int) -> list[str]:
    return lines[:limit] + [f"… and {len(lines) - limit:,} more"] * (len(lines) > limit)

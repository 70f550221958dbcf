"""Replaces exact text in a file."""

import difflib
from itertools import islice

from actors.tools.base import ToolError
from actors.tools.change import ChangeArguments, ChangeTool, Target, saved_like
from actors.tools.masked_text import MaskedText
from events.content import repair
from store.textfile import decode, with_lf

_LISTED_MATCHES = 10
_HINT_CHARACTERS = 1500
_HINT_SEARCH_LINES = 20_000


class EditArguments(ChangeArguments, frozen=True):
    old_string: str
    new_string: str
    replace_all: bool = False


class EditFile(ChangeTool[EditArguments]):
    name = "edit_file"
    arguments = EditArguments

    def rewrite(self, arguments: EditArguments, target: Target) -> bytes:
        name, before, was_read = arguments.file_path, target.before, target.was_read
        old, new = with_lf(arguments.old_string), with_lf(arguments.new_string)
        if before is None:
            raise ToolError(f"{name} does not exist. Use write_file to create it.")
        if not old:
            raise ToolError("old_string is empty. Give the text to replace, or use write_file.")
        if old == new:
            raise ToolError("old_string and new_string are the same, so there is nothing to do.")
        original = decode(before)
        if saved_like(original, original.exact) != before:
            raise ToolError(
                f"{name} cannot be saved as {original.encoding} without changing other bytes."
                " Convert it first."
            )
        text = MaskedText(original.exact, target.path, target.secrets)
        matches = islice(text.matches(old), _LISTED_MATCHES)
        lines = [original.exact.count("\n", 0, start) + 1 for start, _ in matches]
        if not lines:
            # Quoting an unread file would get round the permission to read it.
            hint = _nearest(text.shown, old) if was_read else ""
            raise ToolError(f"old_string is not in {name}. {hint or 'Read it and copy the text.'}")
        if len(lines) > 1 and not was_read:
            raise ToolError(f"old_string is in {name} more than once. Read the file first.")
        if len(lines) > 1 and not arguments.replace_all:
            raise ToolError(
                f"old_string is in {name} more than once, first at lines"
                f" {', '.join(map(str, lines))}. Add surrounding text, or set replace_all."
            )
        return saved_like(original, text.replaced(old, new))


def _nearest(text: str, old: str) -> str:
    """Quote the passage that the model probably meant; most misses are in the whitespace."""
    lines, wanted = text.split("\n", _HINT_SEARCH_LINES)[:_HINT_SEARCH_LINES], old.split("\n")
    stripped = [line.strip()[:200] for line in lines]
    anchor = max(wanted, key=lambda line: len(line.strip()))
    close = difflib.get_close_matches(anchor.strip()[:200], set(stripped) - {""}, n=1, cutoff=0.7)
    if not close:
        return ""
    start = max(0, stripped.index(close[0]) - wanted.index(anchor))
    passage = repair("\n".join(lines[start : start + len(wanted)])[:_HINT_CHARACTERS])
    return f"It must match exactly, whitespace too. The nearest is at line {start + 1}:\n{passage}"

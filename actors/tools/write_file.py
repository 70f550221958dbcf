"""Creates a file, or replaces the whole of one that the model has read."""

from msgspec.structs import replace

from actors.tools.base import ToolError
from actors.tools.change import (
    ChangeArguments,
    ChangeTool,
    Rewritten,
    Target,
    changed_meanwhile,
    saved_like,
)
from actors.tools.notebook import breaks_notebook
from store.textfile import decode


class WriteArguments(ChangeArguments, frozen=True):
    content: str


class WriteFile(ChangeTool[WriteArguments]):
    name = "write_file"
    arguments = WriteArguments
    creates = True

    def rewrite(self, arguments: WriteArguments, target: Target) -> Rewritten:
        if target.before is None:
            return Rewritten(arguments.content.encode())
        if not target.was_read:
            raise ToolError(f"{target.name} exists. Read it before replacing it.")
        if target.is_stale:
            raise changed_meanwhile(target.name)
        if target.unread:
            raise ToolError(
                f"You have read only part of {target.name}, so nothing was written. Read on with"
                f" offset={target.unread[0][0]}, or use edit_file."
            )
        original = decode(target.before)
        if breaks_notebook(target.path, original.text, arguments.content):
            raise ToolError(f"{target.name} is a notebook, saved as JSON. Use edit_file on a cell.")
        # The model reads only LF, so a CR in its text is deliberate and is written as given.
        if "\r" in arguments.content:
            original = replace(original, line_ends=())
        return Rewritten(saved_like(original, arguments.content))

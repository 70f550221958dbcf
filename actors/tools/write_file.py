"""Creates a file, or replaces the whole of one that the model has read."""

from msgspec.structs import replace

from actors.tools.base import ToolError
from actors.tools.change import ChangeArguments, ChangeTool, Target, saved_like
from store.textfile import decode


class WriteArguments(ChangeArguments, frozen=True):
    content: str


class WriteFile(ChangeTool[WriteArguments]):
    name = "write_file"
    arguments = WriteArguments

    def rewrite(self, arguments: WriteArguments, target: Target) -> bytes:
        if target.before is None:
            return arguments.content.encode()
        if not target.was_read:
            raise ToolError(f"{arguments.file_path} exists. Read it before replacing it.")
        original = decode(target.before)
        # The model reads only LF, so a CR in its text is deliberate and is written as given.
        if "\r" in arguments.content:
            original = replace(original, line_ends=())
        return saved_like(original, arguments.content)

"""Files that reach the line from outside: dragged in, or as an image on the clipboard."""

import shlex
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

import trio

from actors.terminal.clipboard import read_image
from actors.terminal.line.buffer import Buffer
from actors.terminal.line.editor import Editor
from events.commands import parse_line
from store.errors import TroupeError, explain
from troupe.clients.terminal.completion import reference_to

_MOST_CHARS = 8192


def references_to_dropped(pasted: str, folder: Path) -> str:
    """The `@` references for a paste of nothing but files' full paths, or else an empty text."""
    text = pasted.strip()
    if len(text) > _MOST_CHARS or not text.lstrip("'\"").startswith(("/", "file://")):
        return ""
    try:
        words = shlex.split(text)
    except ValueError:
        words = []
    # Some terminals quote or escape a name with spaces, and some leave it as it is.
    for names in ([text], words):
        paths = [_path_of(name) for name in names]
        if paths and all(map(_can_be_named, paths)):
            near = (path.removeprefix(f"{folder}/") for path in paths)
            return "".join(map(reference_to, near))
    return ""


def _path_of(name: str) -> str:
    address = name.removeprefix("file://localhost").removeprefix("file://")
    return name if address == name else unquote(address)


def _can_be_named(path: str) -> bool:
    # macOS puts a narrow space, which Python does not call printable, in a screenshot's name.
    is_plain = path.replace("\u202f", " ").isprintable() and '"' not in path
    with suppress(OSError):  # Such as a name that is too long.
        return is_plain and path.startswith("/") and Path(path).is_file()
    return False


def _with_references(buffer: Buffer, references: str) -> Buffer:
    space = " " * bool(buffer.text[buffer.cursor - 1 : buffer.cursor].strip())
    return buffer.splice(buffer.cursor, buffer.cursor, Buffer.of_text(space + references))


class Attacher:
    """Puts `@` references to dropped files and clipboard images on the line.

    An image is kept in a temporary file until the window closes. The log has its own copy.
    """

    def __init__(self, editor: Editor, folder: Path, environment: Mapping[str, str]) -> None:
        self._editor, self._folder, self._environment = editor, folder, environment
        self._images: tempfile.TemporaryDirectory[str] | None = None
        self._count = 0

    def drop(self, pasted: str) -> bool:
        """Says whether the paste became references. In a command or a quotation it stays a path."""
        buffer = self._editor.buffer
        if parse_line(buffer.text).command or buffer.text.endswith((*"@\"'`",), 0, buffer.cursor):
            return False
        if references := references_to_dropped(pasted, self._folder):
            self._editor.insert(Buffer.of_text(pasted.strip()))  # So that undo gives the path.
            self._editor.change(_with_references(buffer, references))
        return bool(references)

    async def paste_image(self) -> str:
        """Returns what went wrong, or an empty text."""
        try:
            data = await read_image(self._folder, self._environment)
            self._images = self._images or tempfile.TemporaryDirectory(prefix="troupe-")
            self._count += 1
            path = Path(self._images.name, f"image-{self._count}.png")
            await trio.Path(path).write_bytes(data)
        except (TroupeError, OSError) as error:
            return explain(error)
        self._editor.change(_with_references(self._editor.buffer, reference_to(str(path))))
        return ""

    def close(self) -> None:
        if self._images:
            self._images.cleanup()
            self._images = None

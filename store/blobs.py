"""A session's long content, each in a file named by its SHA-256."""

import re
from hashlib import sha256
from pathlib import Path

from events.content import Content, TextPart, estimate_tokens
from events.requests import ReplyCompleted
from store.atomic import write_atomically
from store.errors import TroupeError
from store.home import make_private_folder

INLINE_LIMIT_BYTES = 2048


class BlobError(TroupeError):
    def __init__(self, message: str, name: str = "") -> None:
        super().__init__(message)
        self.name = name


class Blobs:
    """Every method blocks. A blob is on disk when `put` returns, so an event may then cite it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def put(self, data: bytes | bytearray) -> str:
        name = sha256(data).hexdigest()
        try:
            is_stored = self._read(name) == data
        except BlobError:
            is_stored = False
        if not is_stored:  # The same content mends a blob that was damaged or lost.
            make_private_folder(self.folder)
            write_atomically(self.folder / name, data, mode=0o600)
        return name

    def get(self, name: str) -> bytes:
        # The name may come from an untrusted log, so it must not be able to name another file.
        if not re.fullmatch(r"[0-9a-f]{64}", name):
            raise BlobError(f"{name!r} is not the name of a blob")
        data = self._read(name)
        if sha256(data).hexdigest() != name:
            raise BlobError(f"blob {name} does not match its hash", name)
        return data

    def _read(self, name: str) -> bytes:
        try:
            return (self.folder / name).read_bytes()
        except OSError as error:
            raise BlobError(f"blob {name} cannot be read: {error.strerror}", name) from None

    def put_text(self, text: str | bytearray, *, private: bool = False) -> Content:
        """Private text is never inline, so that a bundle can hold the log without it."""
        data = text.encode() if isinstance(text, str) else text
        if len(data) <= (0 if private else INLINE_LIMIT_BYTES):
            return Content.inline(data.decode())
        try:
            blob = self.put(data)
        except OSError:  # For example, a full disk. The log waits for space, so inline is safe.
            return Content() if private else Content.inline(data.decode())
        return Content(blob=blob, size_bytes=len(data), tokens=estimate_tokens(len(data)))

    def get_text(self, content: Content) -> str:
        return self.get(content.blob).decode(errors="replace") if content.blob else content.text


def text_of_reply(blobs: Blobs, reply: ReplyCompleted) -> str:
    said = (part.content for part in reply.parts if isinstance(part, TextPart))
    return "".join(text_or_problem(blobs, content) for content in said)


def text_or_problem(blobs: Blobs, content: Content) -> str:
    """Read text for display. A missing blob gives an error message in place of its text."""
    try:
        return blobs.get_text(content)
    except BlobError as error:
        return f"[{error}]"

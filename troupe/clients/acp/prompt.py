"""Turns an editor's prompt into a line, whose attachments are `@` references as at a terminal."""

import re
from collections.abc import Sequence
from mimetypes import guess_extension
from pathlib import Path
from urllib.parse import unquote, urlsplit

from actors.base import Host
from events.content import TEXT_LIMIT_BYTES
from events.media import PNG, WAV, is_image, media_type_of
from events.settings import Settings
from events.turns import LineSubmitted
from store.errors import UsageError
from store.memory.folder import Memory
from troupe.clients.acp.requests import (
    Audio,
    Block,
    EmbeddedResource,
    Image,
    Resource,
    ResourceLink,
    Text,
)

_QUOTES = (('"', '"'), ("'", "'"), ("“", "”"))


def typed_text(blocks: Sequence[Block]) -> str:
    return "\n".join(block.text for block in blocks if isinstance(block, Text))


class LineWriter:
    """Its methods block. `scratch` holds attached bytes until the session has stored them."""

    def __init__(self, host: Host, settings: Settings, scratch: Path) -> None:
        self._host, self._scratch = host, scratch
        self._secrets, self._deny_list = host.secrets(settings), host.deny_list(settings)
        self._attached = 0
        self.warnings: list[str] = []

    def line(self, blocks: Sequence[Block], *, masks_typed: bool) -> LineSubmitted:
        text = shown = ""
        was_typed = False
        for block in blocks:
            piece, label = self._piece(block)
            is_typed = isinstance(block, Text)
            if is_typed and masks_typed:
                piece = label = self._secrets.mask(piece)
            if text[-1:].strip() and piece[:1].strip():
                gap = "\n" if is_typed and was_typed else " "
                piece, label = gap + piece, gap + label
            text, shown, was_typed = text + piece, shown + label, is_typed
        if not text.strip():
            raise UsageError("The prompt is empty.")
        if len(text.encode()) > TEXT_LIMIT_BYTES:
            raise UsageError("The prompt is over the limit of 16 MB, so it was not sent.")
        return LineSubmitted(text, shown if shown != text else "")

    def _piece(self, block: Block) -> tuple[str, str]:
        """What goes into the line, and how a person is shown it."""
        match block:
            case Text():
                return block.text, block.text
            case Image():
                return self._media(block.data, block.mime_type), "[image]"
            case Audio():
                return self._media(block.data, block.mime_type), "[audio]"
            case ResourceLink():
                path, name, lines = self._locate(block.uri)
                link = _mention(name) + lines if path and not path.is_dir() else name
                return link, link
            case EmbeddedResource():
                return self._embedded(block.resource)

    def _embedded(self, resource: Resource) -> tuple[str, str]:
        """The editor's copy, which may be unsaved, under the rules that hold for the file."""
        path, name, lines = self._locate(resource.uri)
        label = self._secrets.mask(name + lines)
        if path and self._deny_list.covers(path):
            self.warnings.append(f"{label} was not attached: it is on the deny list.")
            return label, label
        if resource.text is None:
            media_type = resource.mime_type or media_type_of(name)
            return f"{label} {self._media(resource.blob, media_type)}", label
        text = self._secrets.mask(resource.text, Path(name).name)
        return f"{label} @{Memory(self._host.project).save_paste(text)}", label

    def _media(self, data: bytes, media_type: str) -> str:
        # An image's format is read from its bytes, whatever its name.
        known = PNG if is_image(media_type) else media_type
        suffix = ".wav" if known == WAV else guess_extension(known) or ""
        if not media_type_of(f"attachment{suffix}"):
            raise UsageError(f"Not sent: troupe cannot attach {media_type or 'unknown'} data.")
        self._attached += 1
        path = self._scratch / f"attachment-{self._attached}{suffix}"
        path.write_bytes(data)
        return _mention(str(path))

    def _locate(self, uri: str) -> tuple[Path | None, str, str]:
        """The file that a URI names, if any; its short name; and its lines, as in `#L3-9`."""
        try:
            parts = urlsplit(uri)
        except ValueError:
            return None, uri, ""
        if parts.scheme not in ("file", "") or not parts.path.startswith("/"):
            return None, uri, ""
        path, folder = Path(unquote(parts.path)), self._host.folder
        name = path.relative_to(folder) if path.is_relative_to(folder) else path
        numbers = re.fullmatch(r"L?(\d+)(?:[-:]L?(\d+))?", parts.fragment)
        lines = "#L" + "-".join(filter(None, numbers.groups())) if numbers else ""
        return path, str(name), lines


def _mention(name: str) -> str:
    if re.fullmatch(r"[\w./-]+", name, re.ASCII):
        return f"@{name}"
    name = f"./{name}" if name.startswith("~") else name
    opening, closing = next((pair for pair in _QUOTES if pair[1] not in name), _QUOTES[0])
    return f"@{opening}{name}{closing}"

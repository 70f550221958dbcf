"""The parts of a request, read back from its pieces.

A piece is a fragment of JSON. To parse it, each span that has a source is replaced by a numbered
marker. The keys around a marker then show what kind of span it is, in any of the protocols.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Literal

import msgspec
from msgspec.structs import replace

from events.content import Source
from events.media import media_type_of
from events.regex import regex
from events.requests import Piece, Span
from events.units import format_bytes
from store.pieces import ReadBlob

Section = Literal["parameters", "tools", "system", "messages"]
Kind = Literal[
    "parameter", "tool", "schema", "text", "reasoning", "call", "result", "media", "provider data"
]

_MARK = regex("\ue000([0-9]{1,9})\ue001")
_MESSAGE_LISTS = ("messages", "input", "contents")
_SYSTEM_FIELDS = ("system", "systemInstruction")
_ARGUMENT_KEYS = ("arguments", "args", "input")
_ROLES = {"model": "assistant", "function_call_output": "tool", "function_call": "assistant"}


class RequestPart(msgspec.Struct, frozen=True):
    section: Section
    kind: Kind
    text: str
    """The decoded text, or a description if the part is media."""
    source: Source | None = None
    """Where the text came from. It is None only for a parameter."""
    name: str = ""
    """The name of the parameter or tool, if the part is one."""
    role: str = ""
    message: int = 0
    """The message's position in the request, from 1, not counting the system prompt."""
    blob: str = ""


def request_parts(pieces: Sequence[Piece], read_blob: ReadBlob) -> list[RequestPart]:
    """List a request's parts in the order that they have in its body."""
    parts: list[RequestPart] = []
    messages = 0
    for piece in pieces:
        own = piece_parts(piece, read_blob)
        parts += (replace(p, message=p.message + messages) if p.message else p for p in own)
        messages += max((part.message for part in own), default=0)
    return parts


def piece_parts(piece: Piece, read_blob: ReadBlob) -> list[RequestPart]:
    reader = _PieceReader(piece, read_blob)
    with suppress(RecursionError):
        parts = list(reader.parts())
        if not reader.unread:
            return parts
    # The piece has an unknown shape. Show every span as text, so that nothing is hidden.
    return [_part(span, "text", "messages", read_blob) for span in piece.spans if span.source]


def _part(span: Span, kind: Kind, section: Section, read_blob: ReadBlob) -> RequestPart:
    data = read_blob(span.blob) if span.blob else span.text.encode()
    if span.encoding == "base64":
        return RequestPart(section, "media", format_bytes(len(data)), span.source, blob=span.blob)
    return RequestPart(section, kind, data.decode(errors="replace"), span.source, blob=span.blob)


class _PieceReader:
    def __init__(self, piece: Piece, read_blob: ReadBlob) -> None:
        self._read_blob = read_blob
        self.unread = {number: span for number, span in enumerate(piece.spans) if span.source}
        self._marked = "".join(_marked(number, span) for number, span in enumerate(piece.spans))

    def parts(self) -> Iterator[RequestPart]:
        for key, value in _fields(self._marked).items():
            if key in _MESSAGE_LISTS and isinstance(value, list):
                yield from self._messages(value)
            elif key in _SYSTEM_FIELDS:
                yield from self._walk(value, "system")
            elif key == "tools":
                yield from self._walk(value, "tools")
            else:
                text = msgspec.json.encode(value).decode()
                yield RequestPart("parameters", "parameter", text, name=key)

    def _messages(self, items: Iterable[object]) -> Iterator[RequestPart]:
        for number, item in enumerate(items, 1):
            role = str(item.get("role") or item.get("type")) if isinstance(item, dict) else "model"
            role = _ROLES.get(role, role)
            if role in ("system", "developer"):
                yield from self._walk(item, "system")
            else:
                yield from (
                    replace(part, role=role, message=number)
                    for part in self._walk(item, "messages")
                )

    def _walk(
        self, value: object, section: Section, key: str = "", owner: dict[str, object] | None = None
    ) -> Iterator[RequestPart]:
        if isinstance(value, dict):
            for name, member in value.items():
                if name != "name" or not any(each in value for each in _ARGUMENT_KEYS):
                    yield from self._walk(member, section, name, value)
        elif isinstance(value, list):
            for member in value:
                yield from self._walk(member, section, key, owner)
        elif isinstance(value, str):
            for span in self._take(value):
                yield self._described(span, section, key, owner or {}, value)

    def _take(self, text: str) -> list[Span]:
        return [self.unread.pop(n) for n in map(int, _MARK.findall(text)) if n in self.unread]

    def _described(
        self, span: Span, section: Section, key: str, owner: dict[str, object], text: str
    ) -> RequestPart:
        part = _part(span, _kind(span, section, key, owner), section, self._read_blob)
        name = str(owner.get("name", ""))
        if part.kind == "media":
            return replace(part, text=f"{_media_type(span, owner, text)}, {part.text}")
        if part.kind == "call":
            return replace(part, name="".join(each.text for each in self._take(name)) or name)
        return replace(part, name=name) if section == "tools" else part


def _marked(number: int, span: Span) -> str:
    if not span.source:
        return span.text
    mark = f"\ue000{number}\ue001"
    return f'"{mark}"' if span.encoding == "raw" else mark


def _fields(fragment: str) -> dict[str, object]:
    """Parse a fragment: some messages, one top-level field, or the start of the message list."""
    closed = (
        f'{{"messages":[{fragment.removeprefix(",")}]}}',
        f"{{{fragment[1:]}}}",
        f"{{{fragment[1:]}]}}",
    )
    for text in closed:
        with suppress(msgspec.DecodeError):
            return msgspec.json.decode(text, type=dict[str, object])
    return {}


def _kind(span: Span, section: Section, key: str, owner: dict[str, object]) -> Kind:
    if section == "tools":
        return "schema" if span.encoding == "raw" else "tool"
    if key in _ARGUMENT_KEYS:
        return "call"
    if span.encoding == "raw" or key in ("id", "phase", "filename"):
        return "provider data"
    if key in ("thinking", "reasoning_content") or owner.get("thought"):
        return "reasoning"
    return "result" if span.source and span.source.kind == "tool result" else "text"


def _media_type(span: Span, owner: dict[str, object], text: str) -> str:
    in_url = text.removeprefix("data:").partition(";")[0] if text.startswith("data:") else ""
    stated = in_url or owner.get("media_type") or owner.get("mimeType")
    return str(stated or media_type_of(span.source.name if span.source else "") or "image")

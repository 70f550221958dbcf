"""Text and media as the model sees them, each with its source."""

from typing import Literal

from msgspec.structs import replace

from events.base import Value

BYTES_PER_TOKEN = 4
TEXT_LIMIT_BYTES = 16_000_000
"""The largest size of one typed line, paste, referenced file or memory entry."""


def estimate_tokens(size_bytes: int) -> int:
    return -(-size_bytes // BYTES_PER_TOKEN)


def repair(text: str) -> str:
    """Replace lone surrogates, which JSON cannot hold. Call it where text or a path enters."""
    return (
        text
        if text.isascii()
        else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    )


class Content(Value, frozen=True):
    """Short text inline, or the hash of a blob. Decisions need only the two measures."""

    text: str = ""
    blob: str = ""
    size_bytes: int = 0
    tokens: int = 0

    @classmethod
    def inline(cls, text: str) -> "Content":
        size_bytes = len(text.encode())
        return cls(text=text, size_bytes=size_bytes, tokens=estimate_tokens(size_bytes))


class Source(Value, frozen=True):
    """Where a part of a request came from."""

    kind: str
    """Such as `harness`, `typed`, `rewrite`, `file`, `paste`, `memory`, `model`, `tool result`."""
    name: str = ""
    turn: int = 0


class ToolCall(Value, frozen=True):
    id: str
    name: str
    arguments: str
    """JSON text as the model wrote it, so it may be malformed."""


class ToolSpec(Value, frozen=True):
    name: str
    schema: str
    """JSON Schema of the arguments, as JSON text."""
    description: str = ""


class Native(Value, frozen=True):
    """A provider's own data for a part of its reply, such as a signature, kept as received."""

    request: int
    data: str
    """JSON text, whose shape is the protocol's affair."""


class _Part(Value, frozen=True, tag_field="part"):
    source: Source


class TextPart(_Part, frozen=True, tag="text"):
    content: Content
    native: Native | None = None


class ReasoningPart(_Part, frozen=True, tag="reasoning"):
    content: Content
    native: Native | None = None


class MediaPart(_Part, frozen=True, tag="media"):
    content: Content
    media_type: str


class CallPart(_Part, frozen=True, tag="call"):
    call: ToolCall
    native: Native | None = None


class ResultPart(_Part, frozen=True, tag="result"):
    call_id: str
    tool: str
    content: Content
    failed: bool = False


Part = TextPart | ReasoningPart | MediaPart | CallPart | ResultPart


class Message(Value, frozen=True, cache_hash=True):
    """One side's say. Tool results belong to the user's side, ahead of its other parts."""

    role: Literal["user", "assistant"]
    parts: tuple[Part, ...]


def text_part(text: str, source: Source) -> TextPart:
    return TextPart(source, Content.inline(text))


def separator(text: str) -> TextPart:
    """Text that troupe puts between other parts, such as a tag or a speaker's name."""
    return text_part(text, Source("separator"))


def part_tokens(part: Part) -> int:
    if isinstance(part, CallPart):
        return estimate_tokens(len(part.call.name) + len(part.call.arguments))
    return part.content.tokens


def native_of(part: Part) -> Native | None:
    return None if isinstance(part, MediaPart | ResultPart) else part.native


def without_native(part: Part) -> Part:
    return replace(part, native=None) if native_of(part) else part

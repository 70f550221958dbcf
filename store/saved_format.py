"""The format of a saved session, and its conversion from and to a log's messages.

The file is untrusted, so it holds no blob names or sizes. Both are computed on import.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from events.content import (
    CallPart,
    Content,
    MediaPart,
    Message,
    Part,
    ReasoningPart,
    ResultPart,
    Source,
    TextPart,
    ToolCall,
)
from events.history import ImportedTurn
from events.settings import Effort, Permission
from events.turns import TurnOutcome
from store.blobs import Blobs

FORMAT = "troupe-session"
VERSION = 1

_Filled = Meta(min_length=1)
_Label = Annotated[str, Meta(max_length=500, pattern=r"\A[^\x00-\x1f]*\Z")]


class _Strict(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """Rejects unknown keys, so that a misspelt key is not mistaken for an omitted one."""


class _SavedPartBase(_Strict, frozen=True, tag_field="part", kw_only=True):
    source: str
    source_name: str = ""


class SavedText(_SavedPartBase, frozen=True, tag="text"):
    text: str


class SavedReasoning(_SavedPartBase, frozen=True, tag="reasoning"):
    text: str


class SavedMedia(_SavedPartBase, frozen=True, tag="media"):
    media_type: Annotated[str, Meta(pattern=r"\A[\w.+-]{1,80}/[\w.+-]{1,80}\Z")]
    tokens: Annotated[int, Meta(ge=0, le=10_000_000)]
    data: Annotated[bytes, _Filled]


class SavedCall(_SavedPartBase, frozen=True, tag="call"):
    id: Annotated[str, _Filled]
    tool: Annotated[str, _Filled]
    arguments: str


class SavedResult(_SavedPartBase, frozen=True, tag="result"):
    id: str
    tool: str
    text: str
    failed: bool = False


SavedPart = SavedText | SavedReasoning | SavedMedia | SavedCall | SavedResult
_PARTS_OF_ROLE = {
    "user": (SavedText, SavedMedia, SavedResult),
    "assistant": (SavedText, SavedReasoning, SavedCall),
}


class SavedMessage(_Strict, frozen=True):
    role: Literal["user", "assistant"]
    parts: Annotated[tuple[SavedPart, ...], _Filled]


class SavedTurn(_Strict, frozen=True):
    outcome: TurnOutcome
    messages: Annotated[tuple[SavedMessage, ...], _Filled]


class SavedSettings(_Strict, frozen=True):
    mode: Permission
    effort: Effort
    template: _Label
    model: _Label


class Saved(_Strict, frozen=True):
    format: str
    version: Annotated[int, Meta(ge=1)]
    name: str
    session: Annotated[str, Meta(pattern=r"\A[0-9a-f]{1,64}\Z")]
    settings: SavedSettings
    turns: Annotated[tuple[SavedTurn, ...], Meta(max_length=100_000)]


def flaws(turns: Sequence[SavedTurn]) -> Iterator[str]:
    """Yield each problem that would make a provider reject the conversation."""
    seen: set[str] = set()
    for number, turn in enumerate(turns, 1):
        if turn.messages[0].role != "user":
            yield f"turn {number} does not begin with the user"
        awaited: list[str] = []
        for message in turn.messages:
            parts = message.parts
            if not all(isinstance(part, _PARTS_OF_ROLE[message.role]) for part in parts):
                yield f"turn {number} gives the {message.role} a part that only the other side has"
            leading = [part.id for part in parts[: len(awaited)] if isinstance(part, SavedResult)]
            result_count = sum(isinstance(part, SavedResult) for part in parts)
            if sorted(leading) != sorted(awaited) or result_count != len(awaited):
                yield f"in turn {number}, the tool results do not match the calls before them"
            awaited = [part.id for part in parts if isinstance(part, SavedCall)]
            for call in awaited:
                if call in seen:
                    yield f"turn {number} uses the call id {call[:80]!r} a second time"
                seen.add(call)
        if awaited:
            yield f"turn {number} ends with a tool call that has no result"


def prompt_among(texts: Iterable[tuple[str, str]]) -> str:
    """Pick the text to show as a message's prompt, from its (source kind, text) pairs."""
    by_kind: dict[str, list[str]] = {}
    for kind, text in texts:
        by_kind.setdefault(kind, []).append(text)
    chosen = by_kind.get("typed") or by_kind.get("rewrite") or next(iter(by_kind.values()), [])
    return "".join(chosen).strip()


def export_turn(turn: ImportedTurn, blobs: Blobs) -> SavedTurn:
    messages = (
        SavedMessage(message.role, tuple(_export_part(part, blobs) for part in message.parts))
        for message in turn.messages
    )
    return SavedTurn(turn.outcome, tuple(messages))


def _export_part(part: Part, blobs: Blobs) -> SavedPart:
    origin = {"source": part.source.kind, "source_name": part.source.name}
    match part:
        case TextPart():
            return SavedText(blobs.get_text(part.content), **origin)
        case ReasoningPart():
            return SavedReasoning(blobs.get_text(part.content), **origin)
        case MediaPart(content=content):
            data = blobs.get(content.blob) if content.blob else content.text.encode()
            return SavedMedia(part.media_type, content.tokens, data, **origin)
        case CallPart(call=call):
            return SavedCall(call.id, call.name, call.arguments, **origin)
        case ResultPart():
            text = blobs.get_text(part.content)
            return SavedResult(part.call_id, part.tool, text, part.failed, **origin)


def import_turns(turns: Sequence[SavedTurn], blobs: Blobs) -> tuple[ImportedTurn, ...]:
    """Convert saved turns to a log's form, and store their long content in `blobs`.

    Tool calls get fresh ids, because the model may use the old ones again in the new session.
    """
    parts = (part for turn in turns for message in turn.messages for part in message.parts)
    calls = (part for part in parts if isinstance(part, SavedCall))
    ids = {call.id: f"saved_{number}" for number, call in enumerate(calls, 1)}

    def imported(message: SavedMessage, turn: int) -> Message:
        return Message(
            message.role, tuple(_import_part(part, turn, ids, blobs) for part in message.parts)
        )

    return tuple(
        ImportedTurn(tuple(imported(message, number) for message in turn.messages), turn.outcome)
        for number, turn in enumerate(turns, 1)
    )


def _import_part(part: SavedPart, turn: int, ids: dict[str, str], blobs: Blobs) -> Part:
    source = Source(part.source, part.source_name, turn)
    match part:
        case SavedText():
            return TextPart(source, blobs.put_text(part.text))
        case SavedReasoning():
            return ReasoningPart(source, blobs.put_text(part.text))
        case SavedMedia():
            content = Content("", blobs.put(part.data), len(part.data), part.tokens)
            return MediaPart(source, content, part.media_type)
        case SavedCall():
            return CallPart(source, ToolCall(ids[part.id], part.tool, part.arguments))
        case SavedResult():
            content = blobs.put_text(part.text)
            return ResultPart(source, ids[part.id], part.tool, content, part.failed)

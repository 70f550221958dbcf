"""What a judge is shown: the prompt, what was done, and the answer."""

from collections.abc import Iterator, Sequence

from events.content import (
    CallPart,
    Message,
    ResultPart,
    TextPart,
    separator,
    text_part,
    without_native,
)
from store.views.conversation import Conversation
from store.views.excerpt import excerpt_of
from store.views.turns import Entry

_EARLIER_MESSAGES = 4
_EARLIER_TOKENS = 2000


def dossier(conversation: Conversation, room_tokens: int) -> Message:
    """The prompt and the answer are always whole. Of the rest, the latest that fits."""
    turn = conversation.turns[-1]
    prompt, *work, answer = turn.entries
    said = excerpt_of(conversation, "trim", with_calls=False).entries
    earlier = [entry for entry in said if entry.turn != turn.number][-_EARLIER_MESSAGES:]
    room_tokens -= prompt.tokens + answer.tokens
    earlier_tokens = min(_EARLIER_TOKENS, room_tokens // 4)
    parts = (
        *_tagged("earlier", _latest(earlier, earlier_tokens)),
        *_tagged("prompt", _text(prompt)),
        *_tagged("work", _latest(work, room_tokens - earlier_tokens)),
        *_tagged("answer", _text(answer)),
    )
    return Message("user", parts)


def unsigned(shown: Message) -> Message:
    """A provider rejects its signature for a reply when that comes in a message of the user's."""
    texts = (part for part in shown.parts if isinstance(part, TextPart))
    return Message(shown.role, tuple(without_native(p) for p in texts if p.content.size_bytes))


def _latest(entries: Sequence[Entry], room_tokens: int) -> list[TextPart]:
    parts: list[TextPart] = []
    for entry in reversed(entries):
        if entry.tokens <= room_tokens:
            room_tokens -= entry.tokens
            parts[:0] = _retold(entry)
        elif not parts or parts[0] != _GAP:
            parts.insert(0, _GAP)
    return parts


def _retold(entry: Entry) -> Iterator[TextPart]:
    """As plain text, so that a judge does not take the calls for its own."""
    for part in entry.message.parts:
        match part:
            case TextPart():
                yield from (separator(f"\n[{entry.message.role}]\n"), part)
            case CallPart(call=call):
                yield text_part(f"\n[call {call.name}] {call.arguments}", part.source)
            case ResultPart():
                yield separator(f"\n[{'error from' if part.failed else 'result of'} {part.tool}]\n")
                yield TextPart(part.source, part.content)


def _text(entry: Entry) -> list[TextPart]:
    return [part for part in entry.message.parts if isinstance(part, TextPart)]


def _tagged(tag: str, parts: Sequence[TextPart]) -> tuple[TextPart, ...]:
    return (separator(f"<{tag}>\n"), *parts, separator(f"\n</{tag}>\n")) if parts else ()


_GAP = separator("\n[left out]")

"""Finds what the model no longer sees, in this session's log."""

import re
from collections.abc import Iterator
from typing import Annotated, NamedTuple

import msgspec
import trio

from actors.tools.base import Arguments, InternalTool, Output, ToolContext
from events.content import CallPart, Content, MediaPart, Part, ReasoningPart, ResultPart
from events.regex import regex
from events.tools import Plan, ToolReturned
from store.blobs import text_or_problem
from store.sessions import Session
from store.views.conversation import Conversation

_MOST_MATCHES = 6
_EXCERPT_CHARACTERS = 500
_FRAME_BYTES = 250
_PLACE = regex(r"#?([\w.-]{1,64})(?:\s*\+(\d{1,9}))?")


class RecallArguments(Arguments, frozen=True):
    query: Annotated[str, msgspec.Meta(min_length=1, max_length=500)]


class _Item(NamedTuple):
    id: str
    label: str
    text: str
    call: str
    """For a result, the id of its call, which names it as well."""


class Recall(InternalTool[RecallArguments]):
    name = "recall"
    read_only = True
    arguments = RecallArguments

    async def run(self, arguments: RecallArguments, plan: Plan, context: ToolContext) -> Output:
        return await trio.to_thread.run_sync(
            _recall, arguments.query.strip(), context, abandon_on_cancel=True
        )


def _recall(query: str, context: ToolContext) -> Output:
    if place := _PLACE.fullmatch(query):
        if item := next((it for it in _items(context) if place[1] in (it.id, it.call)), None):
            start, room_bytes = int(place[2] or 0), max(context.limit_bytes - _FRAME_BYTES, 100)
            page = item.text[start : start + room_bytes].encode()[:room_bytes]
            size = len(page.decode(errors="ignore"))
            return Output(_excerpt(item, start, size), summary=item.label)
        if re.match(r"#\d+\.\d", query):
            return Output(f"There is no #{place[1]}. Search by words instead.", failed=True)
    found = sorted(_matches(query, context), key=lambda match: -match[0])
    shown = [excerpt for _, excerpt in found[:_MOST_MATCHES]]
    if len(found) > len(shown):
        shown.append(f"[{len(found) - len(shown)} more match. Add words to narrow it.]")
    return Output(
        "\n\n".join(shown) or "Nothing in this session matches. Try fewer words.",
        summary=f"{len(found):,} found",
    )


def _matches(query: str, context: ToolContext) -> Iterator[tuple[int, str]]:
    """The whole phrase ranks first, then the most words."""
    phrase = query.lower()
    words = sorted(set(re.findall(r"\w{2,}", phrase)), key=lambda word: (-len(word), word))
    for item in _items(context):
        text = item.text.lower()
        places = [place for word in (phrase, *words) if (place := text.find(word)) >= 0]
        if places and 2 * len(places) >= len(words):
            start = max(places[0] - _EXCERPT_CHARACTERS // 3, 0)
            yield len(places), _excerpt(item, start, _EXCERPT_CHARACTERS)


def _excerpt(item: _Item, start: int, size: int) -> str:
    end = start + size
    more = (
        f"\n[Goes on at #{item.id}+{end}, of {len(item.text)} characters.]"
        if end < len(item.text)
        else ""
    )
    return f"[#{item.id}+{start}: {item.label}]\n{item.text[start:end]}{more}"


def _items(context: ToolContext) -> Iterator[_Item]:
    """Only what the conversation holds, so `!!` output and file backups are never among them."""
    session, conversation = context.session, Conversation()
    whole: dict[str, Content] = {}
    for record in session.reader().records():
        if record.concerns(context.agent):
            conversation.hear(record)
        if isinstance(record.event, ToolReturned) and record.event.full:
            whole[record.event.call] = record.event.full
    cuts = conversation.cuts
    for entry in (entry for turn in conversation.turns for entry in turn.entries):
        # What the user cleared or dropped was meant to be forgotten.
        if entry.number <= cuts.cleared_through or (entry.number, None) in cuts.dropped:
            continue
        trio.from_thread.check_cancelled()
        for index, part in enumerate(entry.message.parts):
            if (entry.number, index) not in cuts.dropped and (text := _text(part, whole, session)):
                label = f"turn {entry.turn}, {part.source.kind} {part.source.name}".rstrip()
                call = part.call_id if isinstance(part, ResultPart) else ""
                yield _Item(f"{entry.number}.{index}", label, text, call)


def _text(part: Part, whole: dict[str, Content], session: Session) -> str:
    match part:
        case CallPart():
            return (
                "" if part.call.name == Recall.name else f"{part.call.name} {part.call.arguments}"
            )
        case MediaPart() | ReasoningPart() | ResultPart(tool=Recall.name):
            return ""
        case ResultPart():
            return text_or_problem(session.blobs, whole.get(part.call_id, part.content))
    return text_or_problem(session.blobs, part.content)

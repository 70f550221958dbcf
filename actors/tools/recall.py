"""Finds what the model no longer sees, in this session's log."""

import re
from collections.abc import Iterator
from typing import Annotated, NamedTuple

import msgspec
import trio

from actors.tools.base import Arguments, InternalTool, Output, ToolContext
from events.content import CallPart, Content, MediaPart, Part, ReasoningPart, ResultPart
from events.regex import regex
from events.session import AgentStarted
from events.shell import ShellReturned, work_id
from events.tools import Plan, ToolReturned
from events.turns import LineSubmitted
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
    return _Recorded(context.session, context.agent).items(context.agent)


class _Recorded:
    """Only what conversations hold, so `!!` output and file backups are never among it."""

    def __init__(self, session: Session, agent: int) -> None:
        self._session = session
        self._conversations = {agent: Conversation()}
        self._agent_of_call: dict[str, int] = {}
        self._whole: dict[str, Content] = {}
        """By the id of a call or of a `!` command, its output before it was cut."""
        self._shell_ids: dict[Part, str] = {}
        shell_id = ""
        for record in session.reader().records():
            match event := record.event:
                case AgentStarted() if event.call and not agent:
                    self._agent_of_call[event.call] = record.agent
                    self._conversations[record.agent] = Conversation()
                case ToolReturned(full=Content() as full):
                    self._whole[event.call] = full
                case ShellReturned(makes_turn=True):
                    self._whole[shell_id := work_id(event.command)] = event.content
                case LineSubmitted():
                    outputs = (part for part in event.parts if part.source.kind == "shell")
                    self._shell_ids |= dict.fromkeys(outputs, shell_id)
            for number in {agent, record.agent} & self._conversations.keys():
                if record.concerns(number):
                    self._conversations[number].hear(record)

    def items(self, agent: int, *, is_own: bool = True) -> Iterator[_Item]:
        """A sub-agent's messages can be found for as long as its result can."""
        conversation = self._conversations[agent]
        cuts = conversation.cuts
        for entry in (entry for turn in conversation.turns for entry in turn.entries):
            # What the user cleared or dropped was meant to be forgotten.
            if entry.number <= cuts.cleared_through or (entry.number, None) in cuts.dropped:
                continue
            trio.from_thread.check_cancelled()
            where, prefix = (
                (f"turn {entry.turn}", "") if is_own else (f"agent {agent}", f"{agent}-")
            )
            for index, part in enumerate(entry.message.parts):
                if (entry.number, index) in cuts.dropped:
                    continue
                call = part.call_id if isinstance(part, ResultPart) else ""
                if text := self._text(part, call):
                    label = f"{where}, {part.source.kind} {part.source.name}".rstrip()
                    yield _Item(f"{prefix}{entry.number}.{index}", label, text, call)
                if (shell_id := self._shell_ids.get(part, "")) and f'"{shell_id}+' in text:
                    whole = text_or_problem(self._session.blobs, self._whole[shell_id])
                    yield _Item(shell_id, f"{label}, uncut", whole, "")
                if call in self._agent_of_call:
                    yield from self.items(self._agent_of_call[call], is_own=False)

    def _text(self, part: Part, call: str) -> str:
        match part:
            case CallPart():
                is_recall = part.call.name == Recall.name
                return "" if is_recall else f"{part.call.name} {part.call.arguments}"
            case MediaPart() | ReasoningPart() | ResultPart(tool=Recall.name):
                return ""
        return text_or_problem(self._session.blobs, self._whole.get(call, part.content))

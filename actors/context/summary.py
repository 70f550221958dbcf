"""Writing one summary. What does not fit in one request goes in several, each updating the last."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from events.content import (
    CallPart,
    Content,
    MediaPart,
    Message,
    Part,
    ResultPart,
    Source,
    TextPart,
    part_tokens,
    separator,
    text_part,
)
from events.history import SummaryStarted
from events.requests import ModelAsked, ReplyCompleted
from harness.earlier_calls import earlier_calls
from store.views.conversation import Conversation
from store.views.harness import Harness
from store.views.turns import Entry

_ARGUMENTS_CHARACTERS = 600

Passage = tuple[TextPart, ...]


class Summariser:
    def __init__(
        self,
        started: SummaryStarted,
        entries: Sequence[Entry],
        earlier: Content | None,
        room_tokens: int,
    ) -> None:
        """`room_tokens` is what one request may hold of the conversation."""
        self.started = started
        self.text = earlier
        self.tokens = sum(entry.tokens for entry in entries)
        self.room_tokens = room_tokens
        self.ask = ""
        parts = (part for entry in entries for part in entry.message.parts)
        self.unseen = [_name(part) for part in parts if _is_too_large(part, room_tokens)]
        self.portions = list(_portions(_passages(entries, room_tokens), room_tokens))

    def next_ask(self, ask: str, turn: int, harness: Harness) -> ModelAsked:
        name = "compaction-update-user" if self.text else "compaction-user"
        parts = [separator("<conversation>"), *self.portions[0], separator("\n</conversation>\n\n")]
        if self.text:
            earlier = TextPart(Source("summary"), self.text)
            parts[:0] = separator("<summary>\n"), earlier, separator("\n</summary>\n\n")
        parts.append(harness.part(name))
        if self.started.focus:
            parts.append(text_part(f"\n\n{self.started.focus}", Source("typed")))
        system, messages = (harness.part("compaction-system"),), (Message("user", tuple(parts)),)
        return ModelAsked(ask, turn, self.started.kind, system, messages)

    def fault_in(self, reply: ReplyCompleted) -> str:
        if reply.finish != "stop":
            return f"the summary was cut off ({reply.finish})"
        if not reply.text.strip():
            return "the summary was empty"
        if Content.inline(reply.text).tokens > self.room_tokens // 2:
            return "the summary was too long for the window"
        return ""

    def take(self, reply: ReplyCompleted) -> None:
        self.text = Content.inline(reply.text.strip())
        del self.portions[0]


def with_call_lists(
    entries: Iterable[Entry], conversation: Conversation, harness: Harness, logic: int
) -> Iterator[Entry]:
    """Follows each trimmed turn with its list of calls, as its words may not say what changed."""
    turns, cuts = {turn.number: turn for turn in conversation.turns}, conversation.cuts
    for number, group in groupby(entries, key=lambda entry: entry.turn):
        shown = list(group)
        yield from shown
        has_calls = any(isinstance(p, CallPart) for entry in shown for p in entry.message.parts)
        # The list goes only with a turn's end, or it would tell of calls past the summary's range.
        said = (entry for entry in reversed(turns[number].entries) if entry.spoken.message.parts)
        is_whole = turns[number].outcome and shown[-1].number == next(said, shown[-1]).number
        if number and is_whole and not has_calls:  # Turn 0 holds notes from between turns.
            note = earlier_calls(turns[number], cuts, harness, with_ids=False, logic=logic)
            if note:
                yield Entry(shown[-1].number, number, Message("user", (note,)))


def _passages(entries: Iterable[Entry], room_tokens: int) -> Iterator[Passage]:
    """Retells messages as text, so the summariser needs no tools and continues no chat."""
    for entry in entries:
        speaker: Passage = (separator(f"\n[{entry.message.role}, turn {entry.turn}]\n"),)
        for part in entry.message.parts:
            for passage in _split(part, room_tokens):
                yield (*(() if isinstance(part, ResultPart) else speaker), *passage)
                speaker = ()


def _is_too_large(part: Part, room_tokens: int) -> bool:
    """A blob cannot be cut without reading it. Alone in its request, it may overstep a little."""
    if not isinstance(part, TextPart | ResultPart):
        return False
    return bool(part.content.blob) and part.content.tokens > room_tokens * 1.4


def _name(part: Part) -> str:
    return f"{part.source.kind} {part.source.name}".strip()


def _split(part: Part, room_tokens: int) -> Iterator[Passage]:
    if isinstance(part, TextPart) and not part.content.blob and part.content.tokens > room_tokens:
        text = part.content.text
        step = max(len(text) * room_tokens // part.content.tokens, 1)
        for start in range(0, len(text), step):
            yield (text_part(text[start : start + step], part.source),)
    elif passage := _passage(part, room_tokens):
        yield passage


def _passage(part: Part, room_tokens: int) -> Passage:
    if isinstance(part, CallPart):
        arguments = part.call.arguments[:_ARGUMENTS_CHARACTERS]
        return (text_part(f"\n[call] {part.call.name} {arguments}", part.source),)
    if not isinstance(part, TextPart | ResultPart | MediaPart):
        return ()
    if isinstance(part, MediaPart) or _is_too_large(part, room_tokens):
        return (separator(f"\n[{_name(part)}: not shown]\n"),)
    text = TextPart(part.source, part.content)
    return (
        (separator(f"\n[result of {part.tool}]\n"), text)
        if isinstance(part, ResultPart)
        else (text,)
    )


def _portions(passages: Iterable[Passage], room_tokens: int) -> Iterator[Passage]:
    portion: list[TextPart] = []
    used_tokens = 0
    for passage in passages:
        tokens = sum(map(part_tokens, passage))
        if portion and used_tokens + tokens > room_tokens:
            yield tuple(portion)
            portion, used_tokens = [], 0
        portion += passage
        used_tokens += tokens
    yield tuple(portion)

"""What the model sees of the conversation."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from events.content import CallPart, Message, Part, ResultPart, Source, text_part
from events.history import SummaryAdopted
from events.requests import LeftOut
from events.settings import ContextPolicy
from store.views.conversation import Conversation
from store.views.turns import Cuts, Entry, Spoken, Turn

EARLIER_MESSAGES = 19
_SEPARATOR = text_part("\n\n", Source("separator"))


class Excerpt(NamedTuple):
    summary: SummaryAdopted | None
    entries: list[Entry]
    fallen: list[Entry]
    """The messages that are past the cap of `trim`, and that no summary covers yet."""
    left_out: tuple[LeftOut, ...]
    tokens: int
    trimmed: dict[int, Turn]
    """By number, the turns that are shown without their calls."""

    def followed_by(self, added: list[Entry]) -> "Excerpt":
        tokens = self.tokens + sum(entry.tokens for entry in added)
        return self._replace(entries=self.entries + added, tokens=tokens)


def excerpt_of(
    conversation: Conversation, policy: ContextPolicy, *, with_calls: bool = True
) -> Excerpt:
    """Between turns, it is what the next turn will start from."""
    cuts = conversation.cuts
    turns = _uncut_turns(conversation.turns, cuts)
    first_kept = _first_under_cap(turns, cuts) if policy == "trim" else 0
    fallen = [entry for turn in turns[:first_kept] for entry in _spoken(turn, cuts).entries]
    whole = _turns_with_calls(conversation)
    entries: list[Entry] = []
    trimmed: dict[int, Turn] = {}
    shortened = 0
    for turn in turns[first_kept:]:
        if with_calls and (policy == "keep" or turn.number in whole):
            entries += entries_of(turn, cuts)
        else:
            spoken = _spoken(turn, cuts)
            entries += spoken.entries
            shortened += spoken.shortened
            if spoken.shortened:
                trimmed[turn.number] = turn
    # A summary made in mid-turn must not take the place of the request that is being served.
    if turns and not turns[-1].outcome and turns[-1].entries[0].number <= cuts.through:
        entries.insert(0, turns[-1].entries[0])
    counts = {
        "cleared by /clear": cuts.cleared_through,
        "replaced by a summary": cuts.through - cuts.cleared_through,
        f"older than the {EARLIER_MESSAGES} latest (/context trim)": len(fallen),
        "tool calls, results or reasoning of earlier turns": shortened,
        "taken out by /drop": len(cuts.dropped),
    }
    left_out = tuple(LeftOut(reason, count) for reason, count in counts.items() if count)
    summary = cuts.summaries[-1] if cuts.summaries else None
    tokens = sum([entry.tokens for entry in entries], summary.content.tokens if summary else 0)
    return Excerpt(summary, entries, fallen, left_out, tokens, trimmed)


def _uncut_turns(turns: Sequence[Turn], cuts: Cuts) -> list[Turn]:
    uncut, through = [], cuts.through
    for turn in reversed(turns):
        if turn.entries:
            if turn.outcome and turn.entries[-1].number <= through:
                break
            uncut.append(turn)
    return uncut[::-1]


def _turns_with_calls(conversation: Conversation) -> list[int]:
    """The running turn, and one that was cut short just before, so that "continue" works."""
    numbers = []
    for turn in reversed(conversation.turns):
        if turn.entries and turn.number:
            if turn.outcome != "answered":
                numbers.append(turn.number)
            if turn.outcome:
                break
    return numbers


def _first_under_cap(turns: Sequence[Turn], cuts: Cuts) -> int:
    """The cap takes whole turns only, so that the excerpt starts with the user."""
    count = 0
    for index in reversed(range(len(turns))):
        count += _spoken(turns[index], cuts).messages if turns[index].outcome else 0
        if count >= EARLIER_MESSAGES:
            return index
    return 0


def _spoken(turn: Turn, cuts: Cuts) -> Spoken:
    """A finished turn gives the same until the cuts change, so the result is kept."""
    if turn.spoken_cache and turn.spoken_cache[0] is cuts:
        return turn.spoken_cache[1]
    entries = entries_of(turn, cuts)
    said = [entry.spoken for entry in entries if entry.spoken.message.parts]
    shortened = sum(entry.spoken is not entry for entry in entries)
    spoken = Spoken(said, shortened, len(list(groupby(entry.message.role for entry in said))))
    turn.spoken_cache = (cuts, spoken) if turn.outcome else None
    return spoken


def entries_of(turn: Turn, cuts: Cuts) -> list[Entry]:
    entries = turn.entries
    if entries[0].number <= cuts.through:
        entries = [entry for entry in entries if entry.number > cuts.through]
        # A summary of a trimmed excerpt can end between a call and its hidden result.
        if entries and isinstance(entries[0].message.parts[0], ResultPart):
            del entries[0]
    return list(_without_dropped(entries, cuts)) if cuts.dropped else entries


def _without_dropped(entries: Sequence[Entry], cuts: Cuts) -> Iterator[Entry]:
    """A call and its result go together, whichever of them was dropped."""

    def is_dropped(entry: Entry, index: int) -> bool:
        return (entry.number, None) in cuts.dropped or (entry.number, index) in cuts.dropped

    calls = {
        _call_id(part)
        for entry in entries
        for index, part in enumerate(entry.message.parts)
        if is_dropped(entry, index)
    } - {None}
    for entry in entries:
        parts = enumerate(entry.message.parts)
        kept = tuple(
            p for index, p in parts if not is_dropped(entry, index) and _call_id(p) not in calls
        )
        if kept:
            yield entry.keeping(kept)


def _call_id(part: Part) -> str | None:
    if isinstance(part, CallPart):
        return part.call.id
    return part.call_id if isinstance(part, ResultPart) else None


def merge_neighbours(messages: Iterable[Message]) -> list[Message]:
    """Providers want roles to alternate, and trimming or a turn cut short can break that."""
    merged: list[Message] = []
    role = ""
    for message in messages:
        if message.role == role:
            earlier = merged.pop().parts
            gap = () if isinstance(earlier[-1], ResultPart) else (_SEPARATOR,)
            message = Message(message.role, (*earlier, *gap, *message.parts))
        merged.append(message)
        role = message.role
    return merged

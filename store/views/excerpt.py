"""What the model sees of the conversation."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, groupby

from events.content import CallPart, Message, Part, ResultPart, Source, text_part
from events.history import SummaryAdopted
from events.requests import LeftOut
from events.settings import ContextPolicy
from store.views.conversation import Conversation, Cuts, Entry, Turn

EARLIER_MESSAGES = 19
_SEPARATOR = text_part("\n\n", Source("separator"))


@dataclass
class View:
    summary: SummaryAdopted | None
    entries: list[Entry]
    fallen: list[Entry]
    """What has slid off the cap, and no summary covers yet."""
    left_out: list[LeftOut]

    @property
    def tokens(self) -> int:
        summary_tokens = self.summary.content.tokens if self.summary else 0
        return summary_tokens + sum(entry.tokens for entry in self.entries)


def view_of(conversation: Conversation, policy: ContextPolicy, *, with_calls: bool = True) -> View:
    """Between turns, it is the view that the next turn will start from."""
    cuts = conversation.cuts
    turns = _uncut_turns(conversation.turns, cuts)
    earlier = [turn for turn in turns if turn.outcome]
    first_kept = _first_under_cap(earlier, cuts) if policy == "trim" else 0
    fallen = _spoken(_entries_of(turns[:first_kept], cuts))
    if policy == "keep" and with_calls:
        entries, trimmed = _entries_of(turns, cuts), 0
    else:
        whole = _turns_with_calls(conversation) if with_calls else []
        entries, trimmed = _trimmed(turns[first_kept:], cuts, whole)
    # A summary made in mid-turn must not take the place of the request that is being served.
    if turns and not turns[-1].outcome and turns[-1].entries[0].number <= cuts.through:
        entries.insert(0, turns[-1].entries[0])
    counts = {
        "cleared by /clear": cuts.cleared_through,
        "replaced by a summary": cuts.through - cuts.cleared_through,
        f"older than the {EARLIER_MESSAGES} latest (/context trim)": len(fallen),
        "tool calls, results or reasoning of earlier turns": trimmed,
        "taken out by /drop": len(cuts.dropped),
    }
    left_out = [LeftOut(reason, count) for reason, count in counts.items() if count]
    return View(cuts.summaries[-1] if cuts.summaries else None, entries, fallen, left_out)


def _uncut_turns(turns: Sequence[Turn], cuts: Cuts) -> list[Turn]:
    if not cuts.through:
        return [turn for turn in turns if turn.entries]
    uncut = []
    for turn in reversed(turns):
        if turn.entries and turn.outcome and turn.entries[-1].number <= cuts.through:
            break
        if turn.entries:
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


def _trimmed(turns: Sequence[Turn], cuts: Cuts, whole: list[int]) -> tuple[list[Entry], int]:
    """What was said in each turn but the `whole` ones, and how many messages lost something."""
    kept: list[Entry] = []
    count = 0
    for turn in turns:
        entries = _entries(turn, cuts)
        if turn.number in whole:
            kept += entries
        else:
            count += sum(entry.spoken is not entry for entry in entries)
            kept += _spoken(entries)
    return kept, count


def _first_under_cap(earlier: Sequence[Turn], cuts: Cuts) -> int:
    """Whole turns only, so that the view starts with the user."""
    count = 0
    for index in reversed(range(len(earlier))):
        spoken = _spoken(_entries(earlier[index], cuts))
        count += len(list(groupby(entry.message.role for entry in spoken)))
        if count >= EARLIER_MESSAGES:
            return index
    return 0


def _spoken(entries: Iterable[Entry]) -> list[Entry]:
    return [entry.spoken for entry in entries if entry.spoken.message.parts]


def _entries_of(turns: Sequence[Turn], cuts: Cuts) -> list[Entry]:
    # Without /drop only the first can have a cut in it, and under `keep` there are thousands.
    checked = len(turns) if cuts.dropped else 1
    return [
        *(entry for turn in turns[:checked] for entry in _entries(turn, cuts)),
        *chain.from_iterable(turn.entries for turn in turns[checked:]),
    ]


def _entries(turn: Turn, cuts: Cuts) -> list[Entry]:
    entries = turn.entries
    if entries[0].number <= cuts.through:
        entries = [entry for entry in entries if entry.number > cuts.through]
        # A summary of the trimmed view can end between a call and its hidden result.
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

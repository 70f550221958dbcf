"""The messages of a request: the excerpt, with the notes that make up for what it leaves out.

Each kind of note needs its harness entry, so the logs of a release that lacked it get none.
"""

from collections.abc import Iterator
from itertools import groupby

from events.content import Message, Source, TextPart, part_tokens, text_part
from events.model import Model
from harness.earlier_calls import earlier_calls
from harness.situation import Situations
from store.views.conversation import Conversation
from store.views.excerpt import Excerpt, merge_neighbours
from store.views.harness import Harness

_LASTING_SHARE = 0.3
"""Of the window. More would leave a compaction nothing to gain."""


def messages_of(
    excerpt: Excerpt,
    conversation: Conversation,
    situations: Situations,
    harness: Harness,
    model: Model,
) -> tuple[list[Message], int]:
    """The messages, and the tokens that the notes add."""
    notes = list(_lasting(excerpt, conversation, harness, model))
    messages = [Message("user", (note,)) for note in notes]
    entries, adopted = excerpt.entries, excerpt.summary
    # A summary follows a prompt whose work it tells of, or the model would start that work again.
    covers_prompt = bool(adopted and entries and entries[0].number <= adopted.through)
    if adopted:
        preface = text_part(
            harness.text("summary-preface") + "\n\n", Source("harness", "summary-preface")
        )
        summary = Message(
            "user", (preface, TextPart(Source("summary", adopted.kind), adopted.content))
        )
        messages += [] if covers_prompt else [summary]
    elif entries and entries[0].message.role != "user":
        messages.append(Message("user", (harness.part("dropped-prompt"),)))

    def add_note(note: TextPart | None) -> None:
        if note:
            notes.append(note)
            messages.append(Message("user", (note,)))

    told = situations.first
    for number, of_turn in groupby(entries, key=lambda entry: entry.turn):
        if not model.small and (facts := situations.of_turn.get(number)):
            add_note(situations.note(told, facts, harness))
            told = facts
        for entry in of_turn:
            messages.append(entry.message)
            messages += [summary] if covers_prompt and entry is entries[0] else []
        if model.tools and (turn := excerpt.trimmed.get(number)):
            add_note(earlier_calls(turn, conversation.cuts, harness, with_ids=not model.small))
    return merge_neighbours(messages), sum(map(part_tokens, notes))


def _lasting(
    excerpt: Excerpt, conversation: Conversation, harness: Harness, model: Model
) -> Iterator[TextPart]:
    """The skills and instructions that trimming or a summary took out. The latest go first."""
    if "still-in-force" not in harness.entries or not (lasting := conversation.lasting()):
        return
    shown = {id(part) for entry in excerpt.entries for part in entry.message.parts}
    room_tokens = model.window_tokens * _LASTING_SHARE
    kept: list[TextPart] = []
    for part in reversed(lasting):
        if id(part) not in shown and part.content.tokens <= room_tokens:
            room_tokens -= part.content.tokens
            kept.insert(0, TextPart(part.source, part.content))
    if kept:
        yield harness.part("still-in-force")
        yield from kept

"""The messages of a request: the excerpt, with the notes that make up for what it leaves out.

Each kind of note needs its harness entry, so the logs of a release that lacked it get none.
"""

from itertools import groupby

from events.agents import TODO_MARKS, TODO_TOOL
from events.content import Content, Message, ResultPart, Source, TextPart, part_tokens, text_part
from events.model import Model
from harness.earlier_calls import earlier_calls
from harness.situation import Situations
from store.views.conversation import Conversation
from store.views.excerpt import Excerpt, merge_neighbours
from store.views.harness import Harness

_PINNED_SHARE = 0.3
"""The share of the window that pinned parts may fill. More would make a compaction useless."""


def messages_of(
    excerpt: Excerpt,
    conversation: Conversation,
    situations: Situations,
    harness: Harness,
    model: Model,
    *,
    logic: int,
) -> tuple[list[Message], int]:
    """The messages, and the tokens that the notes add."""
    hidden = _hidden(excerpt, conversation, harness)
    notes, tasks = _still_in_force(hidden, harness, model), _open_task_list(hidden)
    if tasks and tasks.source.turn not in excerpt.trimmed:
        notes.append(tasks)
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
            cuts, with_ids = conversation.cuts, not model.small
            add_note(earlier_calls(turn, cuts, harness, with_ids=with_ids, logic=logic))
            add_note(tasks if tasks and tasks.source.turn == number else None)
    return merge_neighbours(messages), sum(map(part_tokens, notes))


def _hidden(
    excerpt: Excerpt, conversation: Conversation, harness: Harness
) -> list[ResultPart | TextPart]:
    """What still applies, although trimming or a summary took it out."""
    if "still-in-force" not in harness.entries or not (pinned := conversation.pinned_parts()):
        return []
    shown = {id(part) for entry in excerpt.entries for part in entry.message.parts}
    return [part for part in pinned if id(part) not in shown]


def _is_task_list(part: ResultPart | TextPart) -> bool:
    return isinstance(part, ResultPart) and part.tool == TODO_TOOL


def _open_task_list(hidden: list[ResultPart | TextPart]) -> TextPart | None:
    if not (latest := next(filter(_is_task_list, reversed(hidden)), None)):
        return None
    marks = (f"\n{mark}" for status, mark in TODO_MARKS.items() if status != "completed")
    # A blob cannot be read here, so a very long list is taken to be open.
    is_open = latest.content.blob or any(mark in latest.content.text for mark in marks)
    return TextPart(latest.source, latest.content) if is_open else None


def _still_in_force(
    hidden: list[ResultPart | TextPart], harness: Harness, model: Model
) -> list[TextPart]:
    """Skills and instructions, each once. If not all fit, the latest do."""
    room_tokens = model.window_tokens * _PINNED_SHARE
    kept: dict[Content, TextPart] = {}
    for part in reversed(hidden):
        if not (_is_task_list(part) or part.content in kept or part.content.tokens > room_tokens):
            room_tokens -= part.content.tokens
            kept[part.content] = TextPart(part.source, part.content)
    return [harness.part("still-in-force"), *reversed(kept.values())] if kept else []

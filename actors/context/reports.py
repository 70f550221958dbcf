"""What `/context` and `/drop` tell, and what `/drop` takes out."""

from collections import Counter
from itertools import groupby

from events.commands import CommandIssued
from events.content import CallPart, Part, ReasoningPart, ResultPart, part_tokens
from events.history import MessageDropped
from events.runtime.routing import Decisions
from events.text import one_line
from events.units import counted, format_count
from harness.prompt import Composed
from store.views.conversation import Conversation
from store.views.excerpt import Excerpt
from store.views.turns import Entry

_LISTED_MESSAGES = 40
_ATTACHED = ("file", "paste", "memory", "url", "resource")


def tokens_by_source(composed: Composed, policy: str, window_tokens: int) -> str:
    tokens = Counter({"tool definitions": composed.tool_tokens})
    for part in (
        *composed.system,
        *(part for message in composed.messages for part in message.parts),
    ):
        if part.source.kind != "separator":
            tokens[part.source.kind] += part_tokens(part)
    total = tokens.total()
    rows = [f"{kind:<22}{count:>9,}" for kind, count in tokens.most_common() if count]
    share = (
        f"  {total / window_tokens:.0%} of {format_count(window_tokens)}" if window_tokens else ""
    )
    left_out = [
        f"left out: {each.reason} ({counted(each.messages, 'message')})"
        for each in composed.left_out
    ]
    return "\n".join(
        [
            f"Estimated tokens, under /context {policy}:",
            *rows,
            f"{'total':<22}{total:>9,}{share}",
            *left_out,
        ]
    )


def drop(command: CommandIssued, excerpt: Excerpt, conversation: Conversation) -> Decisions:
    name = command.arguments.strip().removeprefix("@").strip('"')
    if not name:
        yield command.finish(_listing(excerpt))
        return
    visible = {entry.number: entry for entry in excerpt.entries}
    if name.isdecimal() and len(name) < 10 and (entry := visible.get(int(name))):
        yield MessageDropped(entry.number)
        yield command.finish(f"Dropped message {entry.number} (about {entry.tokens:,} tokens).")
        return
    # Parts are numbered as they were first recorded.
    attachments = [
        (MessageDropped(entry.number, index), part_tokens(part))
        for turn in conversation.turns
        for entry in turn.entries
        if entry.number in visible
        for index, part in enumerate(entry.message.parts)
        if part.source.kind in _ATTACHED
        and part.source.name == name
        and part in visible[entry.number].message.parts
    ]
    if not attachments:
        yield command.fail(f"No message or attachment {name} is in the context. /drop lists them.")
        return
    yield from (dropped for dropped, _ in attachments)
    tokens = sum(tokens for _, tokens in attachments)
    yield command.finish(f"Dropped @{name} (about {tokens:,} tokens).")


def _listing(excerpt: Excerpt) -> str:
    if not excerpt.entries:
        return "No message is in the context."
    largest = sorted(excerpt.entries, key=lambda entry: -entry.tokens)[:_LISTED_MESSAGES]
    rows = map(_row, sorted(largest, key=lambda entry: entry.number))
    which = (
        f"The {_LISTED_MESSAGES} largest messages"
        if len(excerpt.entries) > len(largest)
        else "Messages"
    )
    return "\n".join(
        [f"{which}, with their tokens. /drop NUMBER or /drop @NAME takes one out.", *rows]
    )


def _row(entry: Entry) -> str:
    told = " ".join(glimpse for glimpse, _ in groupby(map(_glimpse, entry.message.parts)))
    size = format_count(entry.tokens)
    return f"{entry.number:>4}  {entry.message.role:<9} {size:>6}  {one_line(told, 56)}"


def _glimpse(part: Part) -> str:
    if isinstance(part, CallPart):
        return f"[{part.call.name}]"
    if isinstance(part, ResultPart):
        return f"[result of {part.tool}]"
    if part.source.kind in _ATTACHED:
        return f"@{part.source.name}"
    if isinstance(part, ReasoningPart) or part.source.kind == "separator":
        return ""
    return one_line(part.content.text, 40) or "[long text]"

"""What the debugger says about an event, a view or an actor."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from actors.terminal.text import Line, Segment
from events.base import Record
from events.runtime.routing import Listener
from events.text import one_line
from replay.debugger.changes import changes_at, own_state
from replay.debugger.timeline import Timeline
from replay.debugger.values import brief, given_members, in_full, outline
from store.blobs import Blobs

_EVENT_LINES = 20_000
_STATE_LINES = 2000
_CHANGE_LINES = 40
_PREVIEW_LINES = 8
_LINKS = 30
_SUMMARY_CHARS = 76


def author_of(record: Record) -> str:
    return f"{record.actor}#{record.agent}" if record.agent else record.actor


def summary(record: Record, chars: int = _SUMMARY_CHARS) -> str:
    fields = (f"{step[1:]}={brief(item)}" for step, item in given_members(record.event) or ())
    name = f"{record.seq} {record.event.type_name()} ({author_of(record)})"
    return one_line(" ".join([name, *fields]), chars)


def event_page(
    record: Record,
    records: Sequence[Record],
    causes: Sequence[int],
    timeline: Timeline,
    blobs: Blobs,
) -> Iterator[Line]:
    """`causes` has, for each record, the `seq` of the one that it follows from, or 0."""
    fields = _bounded(in_full(record.event, blobs), _EVENT_LINES, "`troupe log` has the rest")
    # A long event goes last, or it would push its causes and effects far off the screen.
    most_lines = 2 * _PREVIEW_LINES
    is_long = len(fields) > most_lines or sum(map(len, fields)) > most_lines * _SUMMARY_CHARS
    preview = [*(line[:_SUMMARY_CHARS] for line in fields[:_PREVIEW_LINES]), "… in full below"]
    yield from _section("Event", preview if is_long else fields or ["no fields"])
    chain = map(summary, _chain(record, records, causes))
    links = _bounded(chain, _LINKS, "`cause` goes up the chain")
    yield from _section("Caused by", links or ["nothing: it is an observation"])
    if record.cause and 0 < record.cause < record.seq and record.cause != causes[record.seq - 1]:
        yield from _section("Decided on", [summary(records[record.cause - 1])])
    if decisions := _bounded(_decisions(record, records), _LINKS, "`next` goes through them"):
        yield from _section("Led to", decisions)
    changes = changes_at(timeline, record)
    yield from _section("Changed", [] if changes else ["nothing"])
    for label, lines in changes.items():
        yield [Segment(f"  {label}", "tool")]
        for line in _bounded(lines, _CHANGE_LINES, "`state NAME` has more"):
            yield [Segment(f"    {line}")]
    if is_long:
        yield from _section("Event in full", fields)


def state_page(label: str, listener: Listener) -> Iterator[Line]:
    lines = []
    state = own_state(listener)
    for name, item in state.items():
        # Limit each attribute separately, so that a long one does not hide those after it.
        limit = _STATE_LINES // len(state)
        first, *rest = _bounded(outline({name: item}), limit, "go back for less")
        lines += [first.replace(f"[{name}]", name, 1), *rest]
    return _section(f"State of {label}", lines or ["none"])


def _bounded(lines: Iterable[str], limit: int, advice: str) -> list[str]:
    kept = list(islice(lines, limit + 1))
    return kept if len(kept) <= limit else [*kept[:limit], f"… cut at {limit:,} lines; {advice}"]


def _section(title: str, lines: Iterable[str]) -> Iterator[Line]:
    yield [Segment(title, "accent")]
    yield from ([Segment(f"  {line}")] for line in lines)


def _chain(record: Record, records: Sequence[Record], causes: Sequence[int]) -> Iterator[Record]:
    while cause := causes[record.seq - 1]:
        yield (record := records[cause - 1])


def _decisions(record: Record, records: Sequence[Record]) -> Iterator[str]:
    """List the decisions that followed from a record in its batch, indented under their causes."""
    effects: dict[int, list[Record]] = {record.seq: []}
    for index in range(record.seq, len(records)):
        if (later := records[index]).cause is None:
            break
        if later.cause in effects:
            effects[later.cause].append(later)
            effects[later.seq] = []
    stack = [(0, effect) for effect in reversed(effects[record.seq])]
    while stack:
        depth, effect = stack.pop()
        yield " " * depth + summary(effect, max(_SUMMARY_CHARS - depth, 40))
        stack += ((depth + 1, later) for later in reversed(effects[effect.seq]))

"""The short note that stands for a turn's calls once they are trimmed."""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from events.content import CallPart, ResultPart, TextPart
from events.logic import CHANGES_LISTED_FIRST, JOB_IDS_LISTED
from events.regex import regex
from events.text import one_line
from store.views.excerpt import entries_of
from store.views.harness import Harness
from store.views.turns import CallSummary, Cuts, Turn

_LIMIT_BYTES = 400
_SUBJECT_COLUMNS = 60
_FILES_NAMED = 3
_CHANGE_RANK, _COMMAND_RANK = 1, 2
_FIRST_TEXT = regex(r'\s*\{\s*"\w+"\s*:\s*"([^"]{1,200})')
_QUERY = regex(r'"(?:query|pattern)"\s*:\s*("(?:[^"\\]|\\.){1,200}"?)')
_VERBS = {"read_file": "read", "list_files": "listed", "search_local": "searched"}


class _Line(NamedTuple):
    rank: int
    """When not all lines fit, those with a lower rank are kept first."""
    what: str
    ending: str
    id: str

    def text(self, with_id: bool) -> str:
        return f"\n- {self.what}{self.ending}" + f" #{self.id}" * with_id


def earlier_calls(
    turn: Turn, cuts: Cuts, harness: Harness, *, with_ids: bool, logic: int
) -> TextPart | None:
    entry = "earlier-calls" if with_ids else "earlier-calls-starter"
    if entry not in harness.entries:
        return None
    lines = list(_lines(turn, cuts, with_jobs=logic >= JOB_IDS_LISTED))
    # The last command ranks with the changes, as it is usually the one that checked them.
    commands = [place for place, line in enumerate(lines) if line.rank == _COMMAND_RANK]
    for place in commands[-1:] if logic >= CHANGES_LISTED_FIRST else commands:
        lines[place] = lines[place]._replace(rank=_CHANGE_RANK)
    # Of a call that was made again, only the last outcome still holds.
    latest = {line.what: (place, line) for place, line in enumerate(lines)}
    chosen, room_bytes = {}, _LIMIT_BYTES
    for place, line in sorted(latest.values(), key=lambda pair: (pair[1].rank, -pair[0])):
        text = line.text(with_ids)
        if len(text.encode()) <= room_bytes:
            chosen[place], room_bytes = text, room_bytes - len(text.encode())
    calls = "".join(text for _, text in sorted(chosen.items()))
    if others := len(latest) - len(chosen):
        calls += f"\n- and {others} more"
    return harness.part(entry, calls=calls) if calls else None


def _lines(turn: Turn, cuts: Cuts, *, with_jobs: bool) -> Iterator[_Line]:
    whole = {entry.number: entry.message.parts for entry in turn.entries}
    arguments: dict[str, str] = {}
    for entry in entries_of(turn, cuts):
        for part in entry.message.parts:
            if isinstance(part, CallPart):
                arguments[part.call.id] = part.call.arguments
            elif isinstance(part, ResultPart) and part.tool not in ("recall", "todo_write"):
                call = _summary_of(part, arguments.get(part.call_id, ""), turn)
                place = f"{entry.number}.{whole[entry.number].index(part)}"
                yield _Line(_rank(call), _what(part.tool, call), _ending(call, with_jobs), place)


def _summary_of(result: ResultPart, arguments: str, turn: Turn) -> CallSummary:
    # A saved session has no record of how its calls went.
    guessed = CallSummary(outcome="error" if result.failed else "ok")
    call = turn.call_summaries.get(result.call_id, guessed)
    if result.tool == "search_local" and (query := _QUERY.search(arguments)):
        return replace(call, subject=f"for {query[1]}")
    # A call that was refused at once has no plan.
    if not call.subject and (first := _FIRST_TEXT.match(arguments)):
        return replace(call, subject=first[1])
    return call


def _rank(call: CallSummary) -> int:
    if call.outcome == "denied":
        return 0
    if call.changed or call.access == "write":
        return _CHANGE_RANK
    return {"command": _COMMAND_RANK, "outside": 3}.get(call.access, 4)


def _what(tool: str, call: CallSummary) -> str:
    subject = one_line(call.subject, _SUBJECT_COLUMNS)
    if call.outcome not in ("ok", "error") or (
        call.outcome == "error" and call.access != "command"
    ):
        return f"{tool} {subject}".rstrip()
    if call.access == "command":
        return f"ran `{subject}`"
    return f"{'changed' if call.access == 'write' else _VERBS.get(tool, tool)} {subject}".rstrip()


def _ending(call: CallSummary, with_job: bool) -> str:
    # "ok" would be taken to mean that tests passed, though `| tail` hides their status.
    success = "exit 0" if call.access == "command" else "ok"
    ending = call.status or {"ok": success, "error": "failed"}.get(call.outcome, call.outcome)
    if call.job and with_job:
        ending += f" as {call.job}"
    if call.changed:
        names = ", ".join(one_line(name, _SUBJECT_COLUMNS) for name in call.changed[:_FILES_NAMED])
        ending += f", changed {names}" + "…" * (len(call.changed) > _FILES_NAMED)
    return "" if ending == "ok" else f": {ending}"

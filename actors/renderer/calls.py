"""How a finished tool call looks, alone or in a run of reads."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from actors.renderer.blocks import file_change, paragraphs, verbatim
from actors.renderer.wording import tool_ending, why_denied
from actors.terminal.text import Line, Segment, clip, line_width, wrap
from events.text import one_line, printable
from events.tools import Plan, ToolFinished, ToolReturned
from events.units import counted

_READS = {
    "read_file": ("read", "file", ""),
    "search_local": ("ran", "search", "searches"),
    "list_files": ("listed", "folder", ""),
}
_LEAST_SUBJECT_COLUMNS = 24
_INDENT = Segment("  ")


class EndedCall(NamedTuple):
    finished: ToolFinished
    plan: Plan | None
    summary: str
    was_asked: bool
    """If so, the question has already shown its diff."""
    changes: Sequence[str]

    @property
    def is_plain_read(self) -> bool:
        """One that failed or left the working folder never joins a run of reads."""
        is_inside = self.plan is not None and self.plan.inside
        return self.finished.tool in _READS and self.finished.outcome == "ok" and is_inside

    def subject_and_summary(self) -> tuple[str, str]:
        subject, tool = self.plan.subject if self.plan else "", self.finished.tool
        count, is_search, query = self.summary.partition(" for ")
        if tool == "search_local" and is_search and self.finished.outcome == "ok":
            return f'"{query}"' + f" in {subject}" * (subject not in ("", ".")), count
        return "./" if subject == "." else subject, self.summary


class OpenCalls:
    """Gathers what is known of each call, by its id, since nothing is shown until it ends."""

    def __init__(self) -> None:
        self.plans: dict[str, Plan] = {}
        self.asked: set[str] = set()
        self._summaries: dict[str, str] = {}
        self._changes: dict[str, list[str]] = {}

    def note_result(self, returned: ToolReturned) -> None:
        if returned.call in self.plans or returned.outcome != "ok":
            self._summaries[returned.call] = returned.summary

    def note_change(self, call: str, text: str) -> None:
        self._changes.setdefault(call, []).append(text)

    def end(self, finished: ToolFinished) -> EndedCall:
        call = finished.call
        was_asked = call in self.asked
        self.asked.discard(call)
        summary = self._summaries.pop(call, "" if was_asked else why_denied(finished))
        plan, changes = self.plans.pop(call, None), self._changes.pop(call, ())
        return EndedCall(finished, plan, summary, was_asked, changes)


def call_lines(call: EndedCall, columns: int, *, ascii: bool) -> Iterator[Line]:
    finished, plan = call.finished, call.plan
    subject, summary = call.subject_and_summary()
    is_ok, is_command = finished.outcome == "ok", bool(plan and plan.access == "command")
    diff = plan.diff if plan and is_ok and not call.was_asked else ""
    facts = [Segment(one_line(finished.tool, 80), "muted" if subject else "tool")]
    # Success goes without saying, unless the user has watched the call run.
    was_watched = is_command or finished.elapsed_s >= 1
    if was_watched or not is_ok:
        ending = printable(tool_ending(finished)).removeprefix(finished.tool)
        ending = ending if was_watched else ending.removesuffix(" (0s)")
        facts.append(Segment(ending, "muted" if is_ok else "error"))
    if diff.startswith("--- /dev/null\n"):
        summary = ""  # Its size follows.
    if is_ok and not is_command and summary and "\n" not in summary:
        facts.append(Segment(f" · {one_line(summary, columns)}", "muted"))
        summary = ""
    yield from _heading(_mark(is_ok=is_ok, ascii=ascii), subject, facts, columns)
    if summary and not is_ok and not is_command:
        yield from paragraphs(summary, "muted", columns, _INDENT)
    elif summary:
        yield from (clip([_INDENT, *row], columns - 1) for row in verbatim(summary, "muted"))
    if diff:
        yield from file_change(diff, columns, is_whole=False)
    for change in call.changes:
        yield from paragraphs(change, "muted", columns, _INDENT)


def read_lines(reads: Sequence[EndedCall], columns: int, *, ascii: bool) -> Iterator[Line]:
    if len(reads) < 2:
        for call in reads:
            yield from call_lines(call, columns, ascii=ascii)
        return
    counts = Counter(call.finished.tool for call in reads)
    done = ", ".join(
        f"{verb} {counted(counts[tool], noun, plural)}"
        for tool, (verb, noun, plural) in _READS.items()
        if counts[tool]
    )
    yield from wrap(
        [Segment(done.capitalize(), "tool")],
        columns - 1,
        [_mark(is_ok=True, ascii=ascii)],
        [_INDENT],
    )
    names = ", ".join(dict.fromkeys(map(_name_in_run, reads)))
    yield from paragraphs(names, "muted", columns, _INDENT)


def _name_in_run(call: EndedCall) -> str:
    subject, summary = call.subject_and_summary()
    # A read's summary has a comma only if it notes something unusual, such as an encoding.
    shows_summary = call.finished.tool == "search_local" or "," in summary
    return one_line(f"{subject} ({summary})" if shows_summary else subject, 200)


def _mark(*, is_ok: bool, ascii: bool) -> Segment:
    if is_ok:
        return Segment("+ " if ascii else "✓ ", "ok")
    return Segment("x " if ascii else "✗ ", "error")


def _heading(mark: Segment, subject: str, facts: Line, columns: int) -> list[Line]:
    """The subject gives way to the outcome, or takes a row of its own in a narrow window."""
    if not subject:
        return [clip([mark, *facts], columns - 1)]
    lead = [mark, Segment(one_line(subject, 2 * columns), "tool")]
    room = columns - 4 - line_width(facts)
    if room < min(_LEAST_SUBJECT_COLUMNS, line_width(lead)):
        return [clip(lead, columns - 1), clip([_INDENT, *facts], columns - 1)]
    return [[*clip(lead, room), Segment(" · ", "muted"), *facts]]

"""How each kind of finished thing looks in the scrollback."""

import re
from collections.abc import Iterator, Sequence

from actors.renderer.wording import tool_ending
from actors.terminal.markdown.syntax import highlight, highlight_diff
from actors.terminal.text import Line, Segment, clip, wrap
from events.agents import TODO_MARKS, Todo
from events.questions import QuestionAsked
from events.session import Level
from events.text import one_line, printable, visible
from events.tools import Plan, ToolFinished, ToolReturned

_DIFF_LINES = 40
_TODO_LOOKS = {"pending": ("○", ""), "in_progress": ("◐", "accent"), "completed": ("●", "muted")}
_LEVEL_STYLES = {"info": "muted", "warning": "warning", "error": "error"}


def verbatim(text: str, style: str = "") -> list[Line]:
    """Unwrapped, so that it copies clean."""
    return [[Segment(line, style)] for line in printable(text).rstrip("\n").split("\n")]


def patch(text: str) -> list[Line]:
    """In colour, and with every header, so that what is copied still applies."""
    lines: list[Line] = []
    for section in filter(None, re.split(r"(?m)^(?=diff --git )", text)):
        headers, start, hunks = section.partition("\n@@ ")
        lines += verbatim(headers, "muted") + highlight_diff(start[1:] + hunks)
    return lines


def paragraphs(text: str, style: str, columns: int, label: Segment | None = None) -> Iterator[Line]:
    indent = [Segment(" " * len(label.text))] if label else []
    first = [label] if label else []
    for line in printable(text).expandtabs(4).split("\n"):
        yield from wrap([Segment(line, style)], columns - 1, first, indent)
        first = indent


def report(text: str, columns: int) -> Iterator[Line]:
    """A command's output. Where it has columns, the last wraps under itself."""
    for line in printable(text).expandtabs(4).split("\n"):
        head = found[0] if (found := re.match(r".*  (?=\S)", line)) else ""
        if len(head) > columns // 2:
            head, line = "", re.sub(r"  +", "  ", line)
        hang = " " * len(head)
        yield from wrap([Segment(line[len(head) :])], columns - 1, [Segment(head)], [Segment(hang)])


def notice(level: Level, text: str, columns: int) -> Iterator[Line]:
    style = _LEVEL_STYLES[level]
    label = None if level == "info" else Segment(f"{level}: ", style)
    return paragraphs(text, style, columns, label)


def facts(text: str, columns: int) -> Iterator[Line]:
    """A dim line that breaks only between its facts."""
    row = ""
    for fact in text.split(" · "):
        if row and len(f"{row} · {fact}") >= columns:
            yield from paragraphs(row, "muted", columns)
            row = ""
        row = f"{row} · {fact}" if row else fact
    yield from paragraphs(row, "muted", columns)


def todo_lines(todos: Sequence[Todo], rows: int, *, ascii: bool) -> list[Line]:
    """A list that is too long is shown from its first open item."""
    first_open = next((n for n, todo in enumerate(todos) if todo.status != "completed"), 0)
    shown = todos if len(todos) <= rows else todos[first_open:][: max(rows - 1, 1)]
    lines: list[Line] = []
    for todo in shown:
        mark, style = _TODO_LOOKS[todo.status]
        mark = TODO_MARKS[todo.status] if ascii else mark
        lines.append([Segment(f"{mark} {printable(todo.content)}", style)])
    if len(shown) < len(todos):
        done = sum(todo.status == "completed" for todo in todos)
        lines.append([Segment(f"… {done} of {len(todos)} done", "muted")])
    return lines


def question(asked: QuestionAsked, columns: int) -> Iterator[Line]:
    """All of it, with nothing hidden: the user is about to approve exactly this."""
    yield from paragraphs(visible(asked.title), "question", columns)
    detail = visible(asked.detail)
    if detail and asked.detail_syntax == "diff":
        yield from highlight_diff(detail)
    elif detail:
        yield from highlight(detail, asked.detail_syntax)


def tool_result(
    finished: ToolFinished,
    plan: Plan | None,
    returned: ToolReturned | None,
    columns: int,
    *,
    ascii: bool,
    shows_diff: bool,
) -> Iterator[Line]:
    is_ok = finished.outcome == "ok"
    mark = ("+ " if ascii else "✓ ") if is_ok else ("x " if ascii else "✗ ")
    ending = printable(tool_ending(finished)).removeprefix(finished.tool)
    line = [
        Segment(mark, "ok" if is_ok else "error"),
        Segment(one_line(finished.tool, 80), "tool"),
        Segment(ending, "muted"),
    ]
    if plan and plan.subject:
        line += Segment(" · ", "muted"), Segment(one_line(plan.subject, 2 * columns))
    summary = returned.summary if returned else ""
    if is_ok and plan and plan.access != "command" and summary and "\n" not in summary:
        line.append(Segment(f" · {one_line(summary, columns)}", "muted"))
        summary = ""
    yield clip(line, columns - 1)
    if summary and not is_ok and not (plan and plan.access == "command"):
        yield from paragraphs(summary, "muted", columns, Segment("  "))
    elif summary:
        yield from (clip([Segment("  "), *row], columns - 1) for row in verbatim(summary, "muted"))
    if is_ok and plan and plan.diff and shows_diff:
        lines = highlight_diff(plan.diff)
        yield from lines[:_DIFF_LINES]
        if len(lines) > _DIFF_LINES:
            yield [Segment(f"… {len(lines) - _DIFF_LINES:,} more lines", "muted")]

"""How each kind of finished thing looks in the scrollback."""

import re
from collections.abc import Iterator, Sequence

from actors.terminal.markdown.syntax import highlight
from actors.terminal.text import Line, Segment, wrap
from events.agents import TODO_MARKS, Todo
from events.questions import QuestionAsked
from events.session import Level
from events.text import printable, visible
from events.units import counted, format_bytes

_DIFF_LINES = 40
_NEW_FILE_LINES = 10
_NO_LAST_LF = "\n\\ No newline"
_TODO_LOOKS = {"pending": ("○", ""), "in_progress": ("◐", "accent"), "completed": ("●", "muted")}
_LEVEL_STYLES = {"info": "muted", "warning": "warning", "error": "error"}


def verbatim(text: str, style: str = "") -> list[Line]:
    """Unwrapped, so that it copies clean."""
    return [[Segment(line, style)] for line in printable(text).rstrip("\n").split("\n")]


def patch(text: str) -> list[Line]:
    """In colour, and with every header, so that what is copied still applies."""
    from actors.terminal.diff import highlight_diff  # The prompt need not wait.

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
    """A dim line of facts joined by ` · `. It breaks between them where it can."""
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
    yield from paragraphs(visible(asked.title), "question", columns, Segment("? ", "question"))
    detail = visible(asked.detail)
    if detail and asked.detail_syntax == "diff":
        yield from file_change(detail, columns, is_whole=True)
    elif detail and all(choice.key != "y" for choice in asked.choices):
        # Wrapping drops spaces, so it is only for a question that approves nothing.
        for line in detail.split("\n"):
            yield from wrap([Segment(line)], columns - 1, [Segment("  ")], [Segment("    ")])
    elif detail:
        yield from ([Segment("  "), *line] for line in highlight(detail, asked.detail_syntax))


def file_change(diff: str, columns: int, *, is_whole: bool) -> Iterator[Line]:
    from actors.terminal.diff import FileDiff  # The prompt need not wait.

    change = FileDiff(diff)
    limit = len(change) if is_whole else _NEW_FILE_LINES if change.is_new else _DIFF_LINES
    if change.is_new:
        added = [line[1:] for line in diff.split("\n")[2:] if line.startswith("+")]
        size_bytes = len("\n".join(added).encode()) + (bool(added) and _NO_LAST_LF not in diff)
        size = f"{counted(len(added), 'line')}, {format_bytes(size_bytes)}"
        yield [Segment(f"  new file · {size}", "muted")]
    yield from change.lines(columns, limit)
    if len(change) > limit:
        yield [Segment(f"  … {counted(len(change) - limit, 'more line')}", "muted")]

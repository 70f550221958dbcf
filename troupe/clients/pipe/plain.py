"""The session as plain text: answers and command output on stdout, all else on stderr."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from actors.renderer.answer import Prose
from actors.renderer.retries import Retelling
from actors.renderer.tally import Tally
from actors.renderer.traffic import Traffic
from actors.renderer.wording import notice_of, progress_line, tool_ending, why_denied
from actors.terminal.text import Line
from actors.terminal.theme import Theme
from events.base import Event, Transient
from events.commands import CommandFinished
from events.content import Content
from events.model import ProgressMade
from events.questions import QuestionAnswered, QuestionAsked
from events.requests import AnswerRestarted, ChunkReceived, ReplyCompleted, RequestPrepared
from events.runs import AnswerChecked
from events.sandbox import ConnectionEvent
from events.shell import ShellReturned
from events.text import one_line, printable, visible
from events.tools import CallInspected, ToolFinished, ToolReturned, ToolStarted
from events.turns import CancelRequested, LineSubmitted, SessionIdled, TurnFinished

Written = Iterator[tuple[int, str]]
STDOUT, STDERR = 1, 2
_PROGRESS_COLUMNS = 78
_WAS_REASONING = "warning: That was the model's reasoning, as its `</think>` now shows."


class Styling(NamedTuple):
    """Given when stdout is a terminal: answers are then rendered, a finished line at a time."""

    theme: Theme
    columns: int


class PlainView:
    def __init__(
        self,
        read_text: Callable[[Content], str],
        styling: Styling | None,
        *,
        answer_only: bool,
        answers: bool,
        prompts: bool,
        progress_bar: bool,
        has_schema: bool = False,
    ) -> None:
        """`answer_only` holds text back until it is known to be the answer, not narration."""
        self._answer_only, self._prompts, self._progress_bar = answer_only, prompts, progress_bar
        self._read_text, self._styling = read_text, styling
        self._answers, self._has_schema = answers, has_schema
        self._fits_schema = False
        self._request = 0
        self._retelling = Retelling()
        self._held = ""
        """A whole answer, which a reminder or the judges may yet send back."""
        self._prose: Prose | None = None
        self._tally = Tally()
        self._traffic = Traffic()
        self._open_line: int | None = None
        self._progress = ("", -1)
        self._subjects: dict[str, str] = {}
        self._errors: dict[str, str] = {}
        self._idle = False

    def show(self, event: Event | Transient) -> Written:
        self._tally.apply(event)
        match event:
            case ChunkReceived() if event.request == self._request:
                yield from self._chunk(printable(event.text))
            case AnswerRestarted() if event.request == self._request:
                yield from self._end_text()
                self._request, self._held = event.request, ""
                if not self._answer_only:
                    yield from self._line(STDERR, _WAS_REASONING)
            case RequestPrepared(purpose="turn"):
                yield from self._release(STDERR)
                self._request, self._fits_schema = event.request, False
                self._retelling.start_attempt()
                if self._prose:
                    self._prose.retelling.start_attempt()
            case ReplyCompleted() if event.request == self._request:
                yield from self._complete_text()
                yield from self._end_text()
                if event.calls:
                    yield from self._release(STDERR)
            case AnswerChecked(problem="") if self._held:
                self._held, self._fits_schema = f"{event.json}\n", True
            case TurnFinished():
                yield from self._end_text()
                yield from self._release(
                    STDOUT if self._fits_schema or not self._has_schema else STDERR
                )
                if line := self._tally.line():
                    yield from self._line(STDERR, line)
            case CallInspected():
                self._subjects[event.call] = event.plan.subject
            case ToolStarted():
                yield from self._line(STDERR, f"{event.tool} {one_line(event.subject, 200)}")
            case ToolReturned(outcome="error"):
                self._errors[event.call] = event.summary
            case ToolFinished():
                why = self._errors.pop(
                    event.call, _refusal(event, self._subjects.pop(event.call, ""))
                )
                yield from self._line(STDERR, tool_ending(event) + (f"\n{why}" if why else ""))
            case ShellReturned() if event.content.size_bytes:
                fd = STDERR if self._answer_only and event.makes_turn else STDOUT
                yield from self._line(fd, self._read_text(event.content))
            case CommandFinished() if event.content:
                if event.is_patch:
                    yield from self._line(STDERR, event.text)
                yield from self._line(STDOUT, self._read_text(event.content))
            case CommandFinished() if event.text:
                yield from self._line(STDERR if event.failed else STDOUT, event.text)
            case QuestionAsked() if self._answers:
                yield from self._line(
                    STDERR, visible("\n".join(filter(None, (event.detail, event.title))))
                )
                yield STDERR, " / ".join(choice.label for choice in event.choices) + ": "
            case SessionIdled() | CancelRequested() | QuestionAnswered() | LineSubmitted():
                self._idle = isinstance(event, SessionIdled) or (
                    self._idle and not isinstance(event, LineSubmitted)
                )
                if self._idle and self._prompts:
                    yield STDOUT, "\nyou> "
            case ProgressMade():
                yield from self._show_progress(event)
        if isinstance(event, ConnectionEvent):
            for text in self._traffic.notices(event):
                yield from self._line(STDERR, visible(text))
        if notice := notice_of(event):
            level, text = notice
            yield from self._line(STDERR, text if level == "info" else f"{level}: {text}")

    def _chunk(self, text: str) -> Written:
        fresh, _ = self._retelling.add(text)
        if self._styling:
            self._prose = self._prose or Prose(
                self._styling.columns, ascii=self._styling.theme.ascii, is_reasoning=False
            )
            yield from self._painted(self._prose.feed(text))
        elif fresh and not self._answer_only:
            yield STDOUT, fresh
            self._open_line = None if fresh.endswith("\n") else STDOUT

    def _complete_text(self) -> Written:
        fell_short = self._retelling.complete()
        if self._prose:
            yield from self._painted(self._prose.complete())
        elif fell_short and self._retelling.text and not self._answer_only:
            yield from self._line(STDOUT, self._retelling.text)

    def _painted(self, lines: Iterable[Line]) -> Written:
        if self._styling:
            yield from ((STDOUT, self._styling.theme.paint(line) + "\n") for line in lines)

    def _end_text(self) -> Written:
        text, prose = self._retelling.text, self._prose
        self._request, self._retelling, self._prose = 0, Retelling(), None
        yield from self._close_line()
        if prose:
            yield from self._painted(prose.finish())
        elif self._answer_only and text.strip():
            self._held = text.removesuffix("\n") + "\n"

    def _release(self, fd: int) -> Written:
        held, self._held = self._held, ""
        if held:
            yield fd, held

    def _close_line(self) -> Written:
        if self._open_line is not None:
            yield self._open_line, "\n"
            self._open_line = None

    def _line(self, fd: int, text: str) -> Written:
        yield from self._close_line()
        yield fd, printable(text).rstrip("\n") + "\n"

    def _show_progress(self, progress: ProgressMade) -> Written:
        line = one_line(progress_line(progress), _PROGRESS_COLUMNS)
        step = progress.label, 4 * progress.done // (progress.total or 1)
        if not progress.label:
            if self._open_line == STDERR:
                yield from self._close_line()
        elif self._progress_bar:
            yield STDERR, f"\r{line:{_PROGRESS_COLUMNS}}"
            self._open_line = STDERR
        elif step != self._progress:
            yield from self._line(STDERR, line)
        self._progress = step


def _refusal(finished: ToolFinished, subject: str) -> str:
    if finished.outcome != "denied":
        return ""
    return f"{one_line(subject, 200)}\n{why_denied(finished)}".strip()

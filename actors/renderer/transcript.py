"""The session as styled lines for the scrollback. Live sessions and playback share it."""

import re
from collections.abc import Callable, Iterable

from actors.renderer import blocks
from actors.renderer.answer import Prose
from actors.renderer.banner import Banner
from actors.renderer.calls import EndedCall, OpenCalls, call_lines, read_lines
from actors.renderer.recap import RECAP_TURNS
from actors.renderer.standing import Standing
from actors.renderer.tally import Tally
from actors.renderer.traffic import Traffic
from actors.renderer.wording import notice_of, turn_changes
from actors.terminal.text import Line, Segment
from actors.world.capture import SENT_LIMIT_BYTES, head_and_tail
from events.base import Event, Transient
from events.commands import CommandFinished, CommandIssued, parse_line
from events.content import Content, Message, ResultPart, TextPart
from events.history import TurnsImported
from events.model import ModelUnavailable
from events.questions import QuestionAnswered, QuestionAsked, QuestionEvent, track_open_questions
from events.requests import AnswerRestarted, ChunkReceived, ReplyCompleted, RequestPrepared
from events.rewind import ChatRewindUndone, ChatRewound, SessionBranched
from events.sandbox import ConnectionEvent
from events.session import AppendFailed, Level, SessionOpened
from events.shell import ShellReturned
from events.text import one_line
from events.tools import CallInspected, ToolFinished, ToolReturned
from events.turns import (
    LineSubmitted,
    LineWithdrawn,
    SessionIdled,
    SteeringTaken,
    TurnFinished,
    TurnStarted,
)
from events.workspace import CheckpointTaken, TurnChangedFiles
from store.saved_format import prompt_among

_AFTER_FAILED_APPEND = "Make room, then press Enter to try again."
_RECAP_PROMPT_BYTES = 2000
_SENDER_COLUMNS = 40
_READS_IN_A_BLOCK = 30
_MOST_HELD_LINES = 12


class Transcript:
    def __init__(self, columns: int, read_text: Callable[[Content], str]) -> None:
        self.ascii = False
        self.has_picker = True
        self.standing = Standing()
        """The caller keeps this up to date, as it must also hear records that are not shown."""
        self.waiting: dict[int, str] = {}
        """Submitted lines that have not started. Each is echoed when it does."""
        self.relayed: set[int] = set()
        """`!` commands whose output goes straight to this screen, and is not shown again."""
        self._columns = columns
        self._read_text = read_text
        self._lines: list[Line] = []
        self._block = ""
        """The kind of the last block. A blank line goes between two kinds."""
        self._tally = Tally()
        self._traffic = Traffic()
        self._request = 0
        self._prose: Prose | None = None
        self._questions: dict[str, QuestionAsked] = {}
        self._calls = OpenCalls()
        self._has_shown_turn_changes = False
        self._in_turn = False
        self._unechoed = 0
        """The latest prompt that a command made. The command's own line stands for it."""
        self._senders: dict[int, str] = {}
        self._banner = Banner()
        self._held: list[tuple[str, Line]] = []
        """Notices that wait in the live region, so as not to split a banner that still grows."""
        self._next_prompt: TurnStarted | CommandIssued | None = None
        """A queued line's echo waits for one event, which may be the last turn's changes."""
        self._is_idle = True
        self._reads: list[EndedCall] = []
        """The latest run of reads. It stays in the live region until something else is shown."""
        self._is_imported = False
        self._was_rewound = False
        """Whether the command that is running has rewound the chat."""

    def resize(self, columns: int) -> None:
        self._columns = columns
        if self._prose:
            self._prose.resize(columns)

    def take(self) -> list[Line]:
        """The lines that were finished since the last call."""
        if isinstance(self._next_prompt, CommandIssued):  # No event may follow for a long time.
            self._echo_next_prompt()
        lines, self._lines = self._lines, []
        return lines

    def tail(self, max_rows: int) -> list[Line]:
        lines = list(read_lines(self._reads, self._columns, ascii=self.ascii))[:max_rows]
        if lines and self._block != "tool":
            lines.insert(0, [])
        if self._held:
            lines[:0] = [[], *(line for _, line in self._held)]
        if self._prose and (rows := self._prose.tail(max_rows)):
            lines += rows if self._block == self._prose.kind and not lines else [[], *rows]
        return lines

    def finish(self) -> None:
        """Moves what waits in the tail to the finished lines."""
        self._echo_next_prompt()
        self._end_prose()
        self._end_reads()
        self._release()

    def show(self, event: Event | Transient, seq: int) -> None:
        if not isinstance(event, TurnChangedFiles):
            self._echo_next_prompt()
        if isinstance(event, ChunkReceived):
            if event.request == self._request:
                self._stream(event.reasoning, is_reasoning=True)
                self._stream(event.text, is_reasoning=False)
            return
        self._tally.apply(event)
        self._show_lines(event, seq)
        in_banner = self._block == "banner"
        for kind, lines in self._banner.news(
            event, self.standing, self._columns, is_last=in_banner, is_asking=bool(self._questions)
        ):
            self._add(kind, lines)
        if self._banner.is_complete or isinstance(event, ModelUnavailable):
            self._release()
        self._show_turn(event)
        self._show_tools(event)
        self._show_questions(event)
        self._show_branches(event)
        if isinstance(event, ConnectionEvent):
            for text in self._traffic.notices(event):
                self._say("tool", "info", text)
        if notice := notice_of(event):
            self._show_notice(event, *notice)
        if isinstance(event, AppendFailed) and event.error:
            self._say("notice", "info", _AFTER_FAILED_APPEND)
        if isinstance(event, TurnFinished) and (line := self._tally.line()):
            self._add("notice", blocks.facts(line, self._columns))

    def divide(self, label: str) -> None:
        """Adds a labelled rule, for a break in the conversation such as a rewind."""
        rule = "--" if self.ascii else "──"
        self._say("divider", "info", f"{rule} {label} {rule}")

    def _add(self, kind: str, lines: Iterable[Line]) -> None:
        for line in lines:
            self._end_reads()
            is_early = self._block == "banner" and not self._banner.is_complete
            if is_early and kind in ("notice", "tool") and len(self._held) < _MOST_HELD_LINES:
                self._held.append((kind, line))
                continue
            if kind != "banner":
                self._release()
            self._append(kind, line)

    def _append(self, kind: str, line: Line) -> None:
        if self._block != kind and self._block:
            self._lines.append([])
        self._block = kind
        self._lines.append(line)

    def _release(self) -> None:
        held, self._held = self._held, []
        for kind, line in held:
            self._append(kind, line)

    def _say(self, kind: str, level: Level, text: str) -> None:
        self._add(kind, blocks.notice(level, text, self._columns))

    def _end_reads(self) -> None:
        if reads := self._reads:
            self._reads = []
            self._add("tool", read_lines(reads, self._columns, ascii=self.ascii))

    def _show_notice(self, event: Event | Transient, level: Level, text: str) -> None:
        match event:
            case LineWithdrawn(to_draft=True):
                pass  # The user sees it in the draft.
            case CheckpointTaken() if event.call in self._calls.plans:
                self._calls.note_change(event.call, text)
            case TurnChangedFiles():
                is_first, self._has_shown_turn_changes = not self._has_shown_turn_changes, True
                text = turn_changes(event, is_first=is_first, is_latest=not self._in_turn)
                self._add("notice", blocks.facts(text, self._columns))
            case _:
                self._say("notice", level, text)

    def _show_lines(self, event: Event | Transient, seq: int) -> None:
        match event:
            case SessionOpened():
                self._end_prose()  # An answer that a crash cut off.
                self._release()
                is_resumed = event.resumed or self._is_imported
                state = " · resumed" if is_resumed else " · /help for commands and keys"
                self._add("banner", [[Segment("troupe", "accent"), Segment(state, "muted")]])
            case TurnsImported():
                self._is_imported = True
                for turn in event.turns[-RECAP_TURNS:]:
                    for message in turn.messages:
                        self._recap(message)
            case LineSubmitted(follows_command=True):
                self._unechoed = seq
            case LineSubmitted():
                self.waiting[seq] = parse_line(event.shown or event.text).text
                self._senders[seq] = event.by
            case TurnStarted() if event.line != self._unechoed:
                self._start(event)
            case SessionIdled():
                self._is_idle = True
            case SteeringTaken() if event.line != self._unechoed:
                self._echo(event.line, event.text)
            case LineWithdrawn():
                self.waiting.pop(event.line, None)
                self._senders.pop(event.line, None)
            case CommandIssued():
                self._start(event)
            case ShellReturned() if event.command in self.relayed:
                self.relayed.remove(event.command)
            case ShellReturned() if event.content.size_bytes:
                output = head_and_tail(self._read_text(event.content), SENT_LIMIT_BYTES)
                self._add(self._block, blocks.verbatim(output))
            case CommandFinished(failed=True):
                self._say(self._block, "error", event.text)
            case CommandFinished() if self._was_rewound:
                heading, _, details = event.text.partition("\n")
                self.divide(heading)
                self._add(self._block, blocks.report(details, self._columns) if details else ())
            case CommandFinished():
                is_picked = event.options and self.has_picker
                if text := re.sub(r"\n  .*", "", event.text) if is_picked else event.text:
                    self._add(self._block, blocks.report(text, self._columns))
                if event.content and event.is_markdown:
                    self._stream(self._read_text(event.content), is_reasoning=False)
                    self._end_prose()
                elif event.content:
                    show = blocks.patch if event.is_patch else blocks.verbatim
                    self._add("source", show(self._read_text(event.content)))

    def _recap(self, message: Message) -> None:
        """Shows a message from a saved file, which has no events of its own."""
        texts = [
            (part.source.kind, self._read_text(part.content))
            for part in message.parts
            if isinstance(part, TextPart)
        ]
        for part in message.parts:
            if isinstance(part, ResultPart):
                line = f"{part.tool} ... {'failed' if part.failed else 'done'}"
                self._say("tool", "info", line)
        if message.role == "assistant":
            self._stream("".join(text for _, text in texts), is_reasoning=False)
            self._end_prose()
        elif prompt := prompt_among(texts):
            self._echo(0, head_and_tail(prompt, _RECAP_PROMPT_BYTES))

    def _start(self, event: TurnStarted | CommandIssued) -> None:
        self._next_prompt = event
        if self._is_idle:
            self._echo_next_prompt()
        self._is_idle = False

    def _echo_next_prompt(self) -> None:
        event, self._next_prompt = self._next_prompt, None
        if isinstance(event, TurnStarted):
            self._echo(event.line, event.text)
        elif event:
            self._echo(event.command, f"/{event.name} {event.arguments}")

    def _echo(self, line: int, otherwise: str) -> None:
        text = self.waiting.pop(line, otherwise)
        sender = one_line(self._senders.pop(line, "") or "you", _SENDER_COLUMNS)
        self._add(
            f"line {line}",
            blocks.paragraphs(text, "user", self._columns, Segment(f"{sender}> ", "prompt")),
        )

    def _show_turn(self, event: Event | Transient) -> None:
        match event:
            case TurnStarted():
                self._in_turn, self._is_idle = True, False
            case RequestPrepared(purpose="turn"):
                self._request = event.request
                if self._prose:
                    self._prose.retelling.start_attempt()
            case ReplyCompleted() if event.request == self._request:
                if self._prose:
                    self._add(self._prose.kind, self._prose.complete())
                self._end_prose()
            case AnswerRestarted() if event.request == self._request:
                self._end_prose()
                self.divide("that was reasoning; the answer follows")
            case TurnFinished():
                self._end_prose()
                self._end_reads()
                self._request, self._in_turn = 0, False
            case ModelUnavailable() if not self._in_turn:
                self._say("notice", "warning", event.reason)

    def _stream(self, text: str, *, is_reasoning: bool) -> None:
        if not text:
            return
        if self._prose and self._prose.is_reasoning != is_reasoning:
            if is_reasoning and self._prose.retelling.is_repeating:
                return  # A retry thinks again, but the answer has begun.
            self._end_prose()
        if self._prose is None:
            self._prose = Prose(self._columns, ascii=self.ascii, is_reasoning=is_reasoning)
        self._add(self._prose.kind, self._prose.feed(text))

    def _end_prose(self) -> None:
        if self._prose:
            self._add(self._prose.kind, self._prose.finish())
            self._prose = None

    def _show_branches(self, event: Event | Transient) -> None:
        match event:
            case ChatRewound() | ChatRewindUndone():
                self._was_rewound = True
            case CommandFinished():
                self._was_rewound = False
            case SessionBranched():
                how = "copied from the bundle of" if event.is_foreign else "forked from"
                self.divide(f"{how} {event.origin}" + f" at turn {event.turn}" * bool(event.turn))

    def _show_tools(self, event: Event | Transient) -> None:
        match event:
            case CallInspected():
                self._calls.plans[event.call] = event.plan
            case ToolReturned():
                self._calls.note_result(event)
            case ToolFinished():
                call = self._calls.end(event)
                if call.is_plain_read:
                    self._reads.append(call)
                else:
                    self._add("tool", call_lines(call, self._columns, ascii=self.ascii))
                if len(self._reads) == _READS_IN_A_BLOCK:
                    self._end_reads()

    def _show_questions(self, event: Event | Transient) -> None:
        """One at a time, so that the choices under the prompt belong to the text above them."""
        if not isinstance(event, QuestionEvent):
            return
        before = next(iter(self._questions.values()), None)
        track_open_questions(self._questions, event)
        if isinstance(event, QuestionAnswered) and before and before.question == event.question:
            labels = (choice.label for choice in before.choices if choice.key == event.key)
            answer = next(labels, event.key).replace(f"({event.key})", event.key, 1)
            said = f"{answer}: {event.text}" if event.text else answer
            said += f" (from {event.by})" if event.by else ""
            self._add(
                self._block,
                blocks.paragraphs(said, "muted", self._columns, Segment("> ", "question")),
            )
        if (first := next(iter(self._questions.values()), None)) and first is not before:
            self._calls.asked.add(first.question)
            self._add(f"question {first.question}", blocks.question(first, self._columns))

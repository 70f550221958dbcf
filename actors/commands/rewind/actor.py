"""Answers `/rewind`.

CommandIssued -> RewindPreviewed -> (question) -> (branch summary) -> RewindStarted
                                                                   -> FilesRestored
"""

from msgspec import Struct

from actors.base import Actor, Host
from actors.commands.rewind.account import Account
from events.commands import CommandFinished, CommandIssued
from events.content import Message, Source, text_part
from events.logic import CHAT_SUMMARY_LABEL, UNDO_AFTER_CRASH
from events.questions import Choice, QuestionAnswered, QuestionAsked, QuestionWithdrawn
from events.regex import regex
from events.requests import AskFailed, ModelAsked, ReplyCompleted
from events.rewind import (
    ChatRewindUndone,
    ChatRewound,
    FilesRestored,
    Restoration,
    RewindPreviewed,
    RewindStarted,
    SessionBranched,
)
from events.runtime.bus import Port
from events.runtime.routing import Decisions, applies, decides
from events.session import NoticeRaised, SessionOpened
from events.turns import NoteAdded
from events.units import counted

_ARGUMENTS = regex(r"([1-9]\d{0,8})? *(chat|files|both)? *(summary)?")
_CHAT, _FILES, _BOTH = Choice("c", "(c)hat"), Choice("f", "(f)iles"), Choice("b", "(b)oth")
_SUMMARY, _NO = Choice("s", "both, keeping a (s)ummary"), Choice("n", "(n)o")
_CHAT_SUMMARY = Choice("s", "chat, keeping a (s)ummary")
_SCOPES = {"c": "chat", "f": "files", "b": "both", "s": "both"}
_Step = CommandIssued | RewindPreviewed | QuestionAnswered | CommandFinished


class _Open(Struct):
    command: CommandIssued
    turns: list[int]
    preview: RewindPreviewed | None = None
    scope: str = ""
    wants_summary: bool = False
    started: RewindStarted | None = None

    @property
    def id(self) -> str:
        """The id of its question, and of its ask for a summary."""
        return f"rewind-{self.command.command}"


class _Done(Struct):
    """What is left to undo of a rewind."""

    turn: int
    has_chat: bool
    restored: tuple[Restoration, ...] = ()


class Rewinder(Actor):
    name = "rewind"
    serves = "all agents"

    def __init__(self) -> None:
        self._folder = ""
        self._account = Account()
        self._is_undoing = False
        self._open: _Open | None = None
        self._done: list[_Done] = []
        self._unfinished: RewindStarted | None = None

    @applies
    def _track_done(self, event: SessionBranched | SessionOpened | FilesRestored) -> None:
        match event:
            case SessionBranched(is_foreign=True):
                self._done = []
            case SessionOpened() if event.folder != self._folder:
                # As in a fork into a copy: the earlier rewinds were of the original's files.
                self._folder = event.folder
                for done in self._done:
                    done.restored = ()
            case FilesRestored() if self._is_overtaken(event):
                pass
            case FilesRestored():
                self._unfinished = None
                if self._done and self._is_undoing:
                    self._note_undone(self._done[-1], event.restored)
                elif self._done:
                    self._done[-1].restored = event.restored

    def _is_overtaken(self, outcome: FilesRestored) -> bool:
        """A cancelled rewind may end after its undo has started."""
        is_latest = self._unfinished and self._unfinished.command == outcome.command
        return not is_latest and self.views.session.has_passed(UNDO_AFTER_CRASH)

    def _opened(self, command: CommandIssued) -> _Open:
        numbers = [turn.number for turn in self.views.conversation.turns if turn.number]
        if not (found := _ARGUMENTS.fullmatch(command.arguments)):
            return _Open(command, [])
        count = int(found[1] or 1)
        scope = found[2] or ("both" if found[3] else "")
        return _Open(
            command,
            numbers[-count:] if count <= len(numbers) else [],
            scope=scope,
            wants_summary=bool(found[3]),
        )

    @applies
    def _advance(self, event: _Step | RewindStarted) -> None:
        if isinstance(event, CommandIssued) and event.name == "rewind":
            self._open = self._opened(event)
        if not (current := self._open):
            return
        match event:
            case RewindPreviewed(command=current.command.command):
                current.preview = event
            case QuestionAnswered() if self._is_answer(current, event):
                current.scope = _SCOPES.get(event.key, "")
                current.wants_summary = event.key == "s"
            case RewindStarted():
                current.started, self._is_undoing = event, event.is_undo
                self._unfinished = event
                if event.is_undo:
                    self._done[-1].has_chat = False
                else:
                    files = event.files if self.views.session.has_passed(UNDO_AFTER_CRASH) else ()
                    self._done.append(_Done(event.turn, event.chat, files))
            case CommandFinished(command=current.command.command) if not self._is_asking(current):
                self._open = None

    def _is_asking(self, current: _Open) -> bool:
        return current.id in self.views.questions.waiting

    def _is_answer(self, current: _Open, answer: QuestionAnswered) -> bool:
        return answer.question == current.id and answer is self.views.questions.timely_answer

    def _note_undone(self, done: _Done, restored: tuple[Restoration, ...]) -> None:
        """A file that met a conflict stays, so that the undo can be tried again."""
        paths = {(file.path, file.path_hex) for file in restored}
        done.restored = tuple(
            file for file in done.restored if (file.path, file.path_hex) not in paths
        )
        if not done.restored:
            self._done.pop()

    @decides
    def _go_on(self, event: _Step | ReplyCompleted | AskFailed | FilesRestored) -> Decisions:
        if not (current := self._open):
            return
        command = current.command
        match event:
            case CommandIssued(name="rewind", arguments="undo"):
                yield from self._undo(command)
            case CommandIssued(name="rewind") if not _ARGUMENTS.fullmatch(command.arguments):
                yield command.fail_with_usage()
            case CommandIssued(name="rewind") if not current.turns:
                count = sum(1 for turn in self.views.conversation.turns if turn.number)
                yield command.fail(
                    f"The chat has only {counted(count, 'turn')}."
                    if count
                    else "There is no turn to take back."
                )
            case RewindPreviewed(command=command.command) if not current.scope:
                choices = self._choices(has_files=bool(event.files))
                title = f"Go back {counted(len(current.turns), 'turn')}?"
                yield QuestionAsked(
                    current.id, title, choices, _NO.key, self._account.preview(current.turns, event)
                )
            case QuestionAnswered() if not self._is_answer(current, event):
                pass
            case QuestionAnswered() if not current.scope:
                advice = (
                    " With no terminal, name the scope: /rewind 1 both" if event.unattended else ""
                )
                yield command.finish(f"Nothing was rewound.{advice}")
            case RewindPreviewed(command=command.command) | QuestionAnswered():
                yield from self._go(current)
            case ReplyCompleted() | AskFailed() if event.ask == current.id:
                yield from self._go_with_summary(current, event)
            case FilesRestored(command=command.command) if current.started:
                preview = current.preview or RewindPreviewed(command.command)
                facts = current.started, current.scope, preview, event
                if note := self._account.note(*facts):
                    yield NoteAdded(0, note)
                yield command.finish(self._account.report(*facts))
            case CommandFinished(command=command.command) if self._is_asking(current):
                yield QuestionWithdrawn(current.id)
                yield command.finish()

    def _choices(self, *, has_files: bool) -> tuple[Choice, ...]:
        if has_files:
            return _CHAT, _FILES, _BOTH, _SUMMARY, _NO
        has_own_label = self.views.session.has_passed(CHAT_SUMMARY_LABEL)
        return _CHAT, _CHAT_SUMMARY if has_own_label else _SUMMARY, _NO

    @decides
    def _tell_if_cut_short(self, finished: CommandFinished) -> Decisions:
        """A crash or a cancel ends the command before its files are known to be back."""
        started = self._unfinished
        if not (started and started.command == finished.command and started.files):
            return
        names = self._account.names("unknown", [file.path for file in started.files])
        if note := self._account.part("rewind-interrupted", names):
            yield NoteAdded(0, note)
            yield NoticeRaised(
                "The rewind was interrupted, so only some files may be back. "
                f"/rewind undo {'finishes' if started.is_undo else 'reverses'} it.",
                "warning",
            )

    def _go(self, current: _Open) -> Decisions:
        if current.wants_summary and current.scope != "files":
            question = self._harness.part(
                "branch-summary", prompt=self._account.prompts.get(current.turns[0], "")
            )
            messages = (Message("user", (question,)),)
            yield ModelAsked(
                current.id,
                self._account.turn,
                "branch-summary",
                messages=messages,
                may_call=False,
                after_conversation=True,
            )
        else:
            yield from self._start(current)

    def _go_with_summary(self, current: _Open, reply: ReplyCompleted | AskFailed) -> Decisions:
        if isinstance(reply, AskFailed) or not reply.text.strip():
            reason = reply.failure.message if isinstance(reply, AskFailed) else "It was empty."
            yield current.command.fail(f"The summary failed, so nothing was rewound. {reason}")
            return
        yield from self._start(current)
        preface = self._harness.part("branch-summary-preface")
        yield NoteAdded(
            0, (preface, text_part(f"\n{reply.text.strip()}", Source("summary", "branch")))
        )

    def _start(self, current: _Open) -> Decisions:
        restorations = current.preview.files if current.preview and current.scope != "chat" else ()
        yield RewindStarted(
            current.command.command, current.turns[0], current.scope != "files", restorations
        )
        if current.scope != "files":
            yield ChatRewound(current.turns[0])

    def _undo(self, command: CommandIssued) -> Decisions:
        if not self._done:
            yield command.fail("There is no rewind to undo.")
            return
        done = self._done[-1]
        inverse = tuple(file.inverse() for file in done.restored)
        yield RewindStarted(command.command, done.turn, done.has_chat, inverse, is_undo=True)
        if done.has_chat:
            yield ChatRewindUndone()

    async def run(self, port: Port, host: Host) -> None:
        async for event in port.only(CommandIssued, RewindStarted):
            match event:
                case CommandIssued(name="rewind") if (current := self._open) and current.turns:
                    from actors.commands.rewind.work import preview

                    history, turn = self._account.history, current.turns[0]
                    await preview(port, host, self.views, history, event.command, turn)
                case RewindStarted():
                    from actors.commands.rewind.work import restore

                    await restore(port, host, self.views, event)

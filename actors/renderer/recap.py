"""Which of the earlier events a resumed session shows again."""

from msgspec import Struct
from msgspec.structs import replace

from events.agents import PlanningChanged
from events.base import Event, Record
from events.commands import CommandFinished, CommandIssued, parse_line
from events.history import ChatCleared, TurnsImported
from events.model import ModelSelected
from events.questions import QuestionAsked
from events.rewind import ChatRewindUndone, ChatRewound, SessionBranched
from events.runtime.routing import Listener, applies
from events.session import NoticeRaised, SessionOpened
from events.settings import SettingChanged, SettingsLoaded
from events.shell import SHELL_COMMANDS
from events.turns import LineSubmitted, TurnFinished, TurnStarted

RECAP_TURNS = 3
_OfLines = SessionOpened | CommandIssued | LineSubmitted
_OfTurns = (
    TurnStarted | TurnFinished | TurnsImported | ChatRewound | ChatRewindUndone | SessionBranched
)


class _Span(Struct, frozen=True):
    """Where a turn lies in the log. An imported one lies in a single event."""

    turn: int
    line: int
    """The `seq` of its prompt, which may have been typed during an earlier turn."""
    first: int
    last: int


class Recap(Listener):
    def __init__(self) -> None:
        self._spans: list[_Span] = []
        self._kept: list[int] = []
        """The turns that are still in the chat, as indexes of `_spans`."""
        self._before_rewinds: list[list[int]] = []
        self._shell: tuple[int, int] | None = None
        """The `!` line that the next turn comes from, if one does, and where it began to run."""
        self._is_in_turn = False
        self.opened_seq = 0
        """The `seq` of the latest `SessionOpened`."""

    @property
    def first_seq(self) -> int:
        """The `seq` at which the turns to show again begin, or 0 if there are none."""
        return min((self._spans[index].line for index in self._kept[-RECAP_TURNS:]), default=0)

    @applies
    def _track(self, event: _OfLines | _OfTurns) -> None:
        seq = self.seq
        match event:
            case SessionOpened():
                self.opened_seq = seq
            case CommandIssued(name="!"):
                self._shell = event.command, seq
            case LineSubmitted(follows_command=False):
                self._shell = None
            case TurnStarted():
                line, first = self._shell or (event.line, seq)
                self._shell, self._is_in_turn = None, True
                self._keep(_Span(event.turn, line, first, seq))
            case TurnFinished() if self._is_in_turn:
                span, self._is_in_turn = self._spans[-1], False
                self._spans[-1] = _Span(span.turn, span.line, span.first, seq)
            case TurnsImported():
                for turn in range(1, len(event.turns) + 1):
                    self._keep(_Span(turn, seq, seq, seq))
            case ChatRewound():
                self._before_rewinds.append(self._kept)
                self._keep_before(event.turn)
            case ChatRewindUndone() if self._before_rewinds:
                self._kept = self._before_rewinds.pop()
            case SessionBranched() if event.turn:
                self._keep_before(event.turn + 1)

    def _keep(self, span: _Span) -> None:
        self._kept.append(len(self._spans))
        self._spans.append(span)

    def _keep_before(self, turn: int) -> None:
        self._kept = [index for index in self._kept if self._spans[index].turn < turn]

    def selection(self, *, is_whole: bool = False) -> "Selection":
        kept, first_seq = set(self._kept), 0 if is_whole else self.first_seq
        abandoned = [s for i, s in enumerate(self._spans) if i not in kept and s.last >= first_seq]
        return Selection(abandoned, self.opened_seq)


class Selection(Struct, frozen=True):
    """Filters earlier records, leaving out rewound turns, old banners and slash commands."""

    abandoned: list[_Span]
    opened_seq: int

    def shown(self, record: Record) -> Record | None:
        event, seq = record.event, record.seq
        if isinstance(event, SettingChanged | SettingsLoaded | SessionBranched | PlanningChanged):
            return record
        if isinstance(event, SessionOpened | ModelSelected) and seq < self.opened_seq:
            return None  # An earlier banner.
        if isinstance(event, ChatCleared):  # Its command is left out, but the model has forgotten.
            return record._replace(event=NoticeRaised("The chat was cleared here."))
        gone = {s.turn for s in self.abandoned if seq == s.line or s.first <= seq <= s.last}
        if isinstance(event, TurnsImported):
            turns = (turn for number, turn in enumerate(event.turns, 1) if number not in gone)
            return record._replace(event=replace(event, turns=tuple(turns)))
        return None if gone or _is_of_slash_command(event) else record


def _is_of_slash_command(event: Event) -> bool:
    match event:
        case LineSubmitted():
            return parse_line(event.text).command not in ("", *SHELL_COMMANDS)
        case CommandIssued():
            return event.name not in SHELL_COMMANDS
        case QuestionAsked():
            return event.question.startswith("rewind-")
    return isinstance(event, CommandFinished | ChatRewound | ChatRewindUndone)

"""The whole picture: the transcript above, and the short live region under it."""

import os
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path

from actors.renderer.activity import Activity
from actors.renderer.blocks import todo_lines
from actors.renderer.choices import choice_lines
from actors.renderer.overview import footer_line
from actors.renderer.sub_agents import as_shown
from actors.renderer.transcript import Transcript
from actors.terminal.device import Frame, Live, Row, alert_sequence
from actors.terminal.line.layout import lay_out
from actors.terminal.text import Line, Segment, clip, line_width
from actors.terminal.theme import theme_or_default
from events.agents import PlanningChanged, Todo, TodosShown
from events.base import Record, Transient
from events.screen import AlertRaised, DraftChanged, JobsCounted
from events.session import NoticeRaised
from events.settings import SettingChanged, Settings, SettingsLoaded, apply_setting
from events.text import one_line
from events.turns import LineQueued
from events.units import counted
from store.blobs import text_or_problem
from store.sessions import Session

_TAIL_ROWS = 12
_WAITING_ROWS = 4
_TODO_ROWS = 8
_ROOMY_ROWS = 20
_NARROWEST_COLUMNS = 10


class Screen:
    def __init__(
        self,
        session: Session,
        size: Callable[[], os.terminal_size],
        themes: Path,
        environment: Mapping[str, str],
    ) -> None:
        self.activity = Activity()
        self.draft: DraftChanged | None = None
        self.footer: Line = []
        """Shown in the draft's place when there is no draft."""
        self._size, self._themes, self._environment = size, themes, environment
        read_text = partial(text_or_problem, session.blobs)
        self.transcript = Transcript(max(size().columns, _NARROWEST_COLUMNS), read_text)
        self._settings = Settings()
        self._jobs = 0
        self._todos: tuple[Todo, ...] = ()
        self._is_planning = False
        self._steering: set[int] = set()
        self._painted: list[str] = []
        self._alert = ""
        self._load_theme()

    def show(self, item: Record | Transient, *, alerts: bool = True) -> None:
        if isinstance(item, Record):
            self.transcript.standing.hear(item)
            if not (shown := as_shown(item)):
                return
            item = shown
        event, seq, time = (
            (item.event, item.seq, item.time) if isinstance(item, Record) else (item, 0, 0.0)
        )
        match event:
            case DraftChanged():
                self.draft = event
                return
            case TodosShown():
                self._todos = event.todos
            case PlanningChanged():
                self._is_planning = event.is_on
            case JobsCounted():
                self._jobs = event.running
            case SettingChanged() | SettingsLoaded():
                before, self._settings = self._settings, apply_setting(self._settings, event)
                if self._settings.theme != before.theme:
                    self._keep_finished()
                    self._load_theme()
            case LineQueued(steers=True):
                self._steering = {event.line} | (self._steering & self.transcript.waiting.keys())
            case AlertRaised() if alerts:
                self._alert = alert_sequence(event.text, self._environment)
        self.activity.apply(event, time)
        self.transcript.show(event, seq)

    def frame(self, now: float, *, last: bool = False) -> Frame:
        """What to paint next. Each finished line is in one frame only."""
        columns, rows = self._size()
        columns = max(columns, _NARROWEST_COLUMNS)
        self.transcript.resize(columns)
        if last:
            self.transcript.finish()
        self._keep_finished()
        finished, alert, self._painted, self._alert = self._painted, self._alert, [], ""
        return Frame(finished, Live() if last else self._live(now, columns, rows), alert)

    def _load_theme(self) -> None:
        self._theme, problem = theme_or_default(
            self._settings.theme, self._themes, self._environment
        )
        self.transcript.ascii = self._theme.ascii
        if problem:
            self.transcript.show(NoticeRaised(problem, "warning"), 0)

    def _keep_finished(self) -> None:
        self._painted += map(self._theme.paint, self.transcript.take())

    def _live(self, now: float, columns: int, rows: int) -> Live:
        room = max(rows - 1, 1)
        draft, cursor_row, cursor_column = (
            lay_out(self.draft, columns, max(room * 2 // 3, 1))
            if self.draft
            else ([self.footer], 0, min(line_width(self.footer), columns - 1))
        )
        if self.draft and not self.draft.candidates:
            draft = [*draft, *self._footer_lines(columns)][: max(room * 2 // 3, len(draft))]
        choices = self._choice_lines(columns)
        todos = () if choices else self._todos
        work = [
            *todo_lines(todos, max(min(_TODO_ROWS, room // 3), 1), ascii=self._theme.ascii),
            *self.activity.lines(now, columns, ascii=self._theme.ascii),
            *self._waiting_lines(columns),
        ]
        if choices:  # They come first, as they belong to the question above them.
            work = work[: max(room - len(draft) - len(choices) - 1, 0)]
        tail = self.transcript.tail(max(min(_TAIL_ROWS, room - 5), 1))
        above = [*tail, *choices, [], *work, *([[]] if work and room > _ROOMY_ROWS else [])]
        above = above[max(len(above) + len(draft) - room, 0) :]
        lines = (clip(line, columns - 1) for line in above + draft)
        painted = [Row(self._theme.paint(line), line_width(line)) for line in lines]
        return Live(painted, len(above) + cursor_row, cursor_column)

    def _choice_lines(self, columns: int) -> list[Line]:
        if not (question := next(iter(self.activity.questions.values()), None)):
            return []
        pointed = self.draft.pointed if self.draft else ""
        return [[], *choice_lines(question, pointed, columns, ascii=self._theme.ascii)]

    def _footer_lines(self, columns: int) -> list[Line]:
        notes = ([Segment(note, "accent")] for note in self._status_notes())
        return [footer_line(self.transcript.standing, columns), *notes]

    def _status_notes(self) -> Iterator[str]:
        if self._is_planning:
            yield "planning: the model can only look (/plan off)"
        if self._jobs:
            yield f"{counted(self._jobs, 'job')} in the background, until you leave (/jobs)"

    def _waiting_lines(self, columns: int) -> list[Line]:
        waiting = list(self.transcript.waiting.items())
        lines = [
            [
                Segment("steering: " if line in self._steering else "queued: ", "accent"),
                Segment(one_line(text, columns), "muted"),
            ]
            for line, text in waiting[:_WAITING_ROWS]
        ]
        if len(waiting) > _WAITING_ROWS:
            lines.append([Segment(f"and {len(waiting) - _WAITING_ROWS} more (/queue)", "muted")])
        return lines

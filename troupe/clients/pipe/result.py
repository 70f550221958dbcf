"""The one object that `--output-format json` prints, built from the run's records."""

from typing import Literal

import msgspec

from events.commands import CommandFinished
from events.content import repair
from events.requests import ModelAsked, ReplyCompleted
from events.runs import AnswerChecked, LimitReached
from events.runtime.routing import Listener, applies
from events.sandbox import ConnectionJudged, ConnectionWanted
from events.session import ExitRequested, NoticeRaised, SessionOpened
from events.shell import ShellReturned
from events.tools import ApprovalNeeded, CallInspected, StepJudged, ToolFinished, ToolStarted
from events.turns import TurnFinished, TurnStarted
from store.blobs import text_of_reply, text_or_problem
from store.sessions import Session
from store.views.spending import Spending
from troupe.clients.pipe.changed_files import ChangedFiles

Status = Literal["ok", "failed", "limit", "interrupted"]
_SIGNALLED = 128
"""An exit status above this stands for a signal."""


class Denial(msgspec.Struct, frozen=True):
    tool: str
    subject: str
    agent: int


class Result(Listener):
    """It exists before the session does, so that a run which never opens one has a result too."""

    def __init__(self) -> None:
        self.session: Session | None = None
        self._spent, self._files = Spending(), ChangedFiles()
        self._has_schema = self._is_ending = False
        self._ask = ""
        self._answer: ReplyCompleted | AnswerChecked | CommandFinished | ShellReturned | None = None
        self._failure = self._last_error = self._limit = ""
        self._subjects: dict[str, str] = {}
        self._tools: dict[str, str] = {}
        self._denied: list[Denial] = []

    @applies
    def _track_answer(
        self,
        event: SessionOpened
        | ExitRequested
        | TurnStarted
        | ModelAsked
        | ReplyCompleted
        | AnswerChecked
        | CommandFinished
        | ShellReturned,
    ) -> None:
        match event:
            case ExitRequested():
                self._is_ending = True
            case _ if self.record.agent:
                pass
            case SessionOpened():
                self._has_schema = bool(event.terms.answer_schema)
            case CommandFinished() if self._is_ending:
                pass  # It was cut short, and only says so.
            case TurnStarted():
                self._answer = None
            case ModelAsked(purpose="turn"):
                self._ask, self._answer = event.ask, None
            case AnswerChecked(problem=""):
                self._answer = event
            case _ if self._has_schema:
                pass
            case ReplyCompleted(ask=self._ask) if not event.calls:
                self._answer = event
            case CommandFinished(failed=False) if event.text or event.content:
                self._answer = event
            case ShellReturned():
                self._answer = event

    @applies
    def _track_failure(
        self, event: LimitReached | TurnFinished | CommandFinished | NoticeRaised
    ) -> None:
        match event:
            case LimitReached():
                self._limit = event.reason
            case _ if self.record.agent:
                pass
            case TurnFinished(outcome="failed"):
                self._failure = event.reason
            case CommandFinished(failed=True):
                self._failure = event.text
            case NoticeRaised(level="error"):
                self._last_error = event.text

    @applies
    def _track_denials(
        self,
        event: CallInspected
        | ToolStarted
        | ApprovalNeeded
        | StepJudged
        | ToolFinished
        | ConnectionWanted
        | ConnectionJudged,
    ) -> None:
        match event:
            case CallInspected() | ApprovalNeeded():
                self._subjects[event.call] = event.plan.subject
            case ConnectionWanted():
                self._subjects[event.connection] = event.target
            case ToolStarted():
                self._tools[event.call] = event.tool
            case StepJudged(is_refused=True):
                self._deny(self._tools.get(event.call, ""), event.call)
            case ToolFinished(outcome="denied"):
                self._deny(event.tool, event.call)
            case ConnectionJudged(is_refused=True):
                self._deny("connect", event.connection)

    def _deny(self, tool: str, name: str) -> None:
        denial = Denial(tool, self._subjects.get(name, ""), self.record.agent)
        if denial not in self._denied:
            self._denied.append(denial)

    def line(self, exit_status: int, error: str) -> bytes:
        """`error` is what ended the process, if the session did not close by itself."""
        spent, usage = self._spent, self._spent.usage
        status: Status = "limit" if self._limit else "failed" if exit_status else "ok"
        error = error or self._limit or self._failure or self._last_error or "The run failed."
        if exit_status > _SIGNALLED:
            status, error = "interrupted", f"Ended by signal {exit_status - _SIGNALLED}."
        result = {
            "status": status,
            "answer": self._answer_value(),
            "error": repair(error) if exit_status else None,
            "session": self.session and self.session.id,
            "usage": {
                "input_tokens": usage.input_tokens,
                "cached_tokens": usage.cached_tokens,
                "cache_write_tokens": usage.cache_write_tokens,
                "output_tokens": usage.output_tokens,
            },
            "cost_usd": round(spent.cost_usd, 8) if spent.is_cost_known else None,
            "denied": self._denied,
            "files_changed": self._files.paths,
            "files_complete": self._files.is_complete,
        }
        return msgspec.json.encode(result) + b"\n"

    def _answer_value(self) -> str | msgspec.Raw | None:
        if not (self.session and (answer := self._answer)):
            return None
        match answer:
            case AnswerChecked():
                return msgspec.Raw(answer.json)
            case ReplyCompleted():
                return text_of_reply(self.session.blobs, answer).strip("\n") or None
            case CommandFinished(content=None):
                return answer.text
        return text_or_problem(self.session.blobs, answer.content) if answer.content else None

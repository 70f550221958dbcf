"""Whether a confined command may connect to a host: by a rule, an earlier answer or a question.

It is a part of the tool runner, but not of any call, since a background job outlives its call.
"""

from actors.base import Component
from actors.tools.approval import (
    NO,
    RULE_KEYS,
    YES,
    choices_offering,
    refusal_reason,
    rules_granted,
)
from events.permissions import RulesAdded
from events.questions import (
    Choice,
    QuestionAnswered,
    QuestionAsked,
    QuestionEvent,
    QuestionWithdrawn,
)
from events.runtime.routing import Decisions, applies, decides
from events.sandbox import (
    ConnectionClosed,
    ConnectionEvent,
    ConnectionJudged,
    ConnectionWanted,
    JobDisconnected,
)
from events.session import SessionOpened
from events.settings import SettingChanged

QUESTIONS_LIMIT = 8
"""A command that tries host after host must not bury the user in questions."""
_FOR_COMMAND = Choice(YES.key, "(y)es, for this command")
_PRIVATE = "-private"
"""It ends the id of a question about a private address, which a late yes to the name must miss."""

_Subject = tuple[str, ...]
"""What one question is about. Connections with the same subject share it while it waits."""


class Connections(Component):
    def __init__(self) -> None:
        self._waiting: dict[str, ConnectionWanted] = {}
        """The connections that have no verdict yet."""
        self._questions: dict[str, ConnectionWanted] = {}
        """The connection that raised each open question."""
        self._answered: dict[str, ConnectionWanted] = {}
        """The same for each question whose latest answer came while it was open."""
        self._refusals: dict[str, dict[_Subject, str]] = {}
        """By job, the answers that hold until it ends. An empty refusal is a yes."""

    @applies
    def _track_connection(self, event: ConnectionEvent | SessionOpened) -> None:
        match event:
            case ConnectionWanted():
                self._waiting[event.connection] = event
            case ConnectionJudged() | ConnectionClosed():
                self._waiting.pop(event.connection, None)
            case JobDisconnected():
                self._refusals.pop(event.job, None)
                answered = self._answered.items()
                self._answered = {name: each for name, each in answered if each.job != event.job}
            case SessionOpened():
                self._waiting, self._questions, self._answered, self._refusals = {}, {}, {}, {}

    @applies
    def _track_question(self, event: QuestionEvent) -> None:
        if isinstance(event, QuestionAsked):
            if wanted := self._waiting.get(event.question.removesuffix(_PRIVATE)):
                self._questions[event.question] = wanted
            return
        self._answered.pop(event.question, None)
        wanted = self._questions.pop(event.question, None)
        if not wanted or isinstance(event, QuestionWithdrawn):
            return
        self._answered[event.question] = wanted
        if not event.unattended:
            # A no lasts too, or a program that retries would ask again at once.
            refusal = _refusal(wanted, event)
            if refusal or (event.key == YES.key and not wanted.private):
                self._refusals.setdefault(wanted.job, {})[_subject(wanted)] = refusal

    @decides
    def _judge(self, wanted: ConnectionWanted) -> Decisions:
        if (refusal := self._known_refusal(wanted)) is not None:
            yield ConnectionJudged(wanted.connection, refusal)
        elif not self.views.session.attended:
            yield ConnectionJudged(wanted.connection, _unattended(wanted))
        elif _subject(wanted) in map(_subject, self._questions.values()):
            return
        elif len(self._questions) >= QUESTIONS_LIMIT:
            yield ConnectionJudged(wanted.connection, "too many hosts are waiting for approval.")
        else:
            yield self.views.signed(_question(wanted))

    def _known_refusal(self, wanted: ConnectionWanted) -> str | None:
        """Empty if it is allowed, and None if only the user can say."""
        mode = self._settings.permission
        if mode == "read-only":
            return "the session is read-only."
        if mode == "full-access" or (
            not wanted.private and _rule(wanted) in self.views.session.rules
        ):
            return ""
        return self._refusals.get(wanted.job, {}).get(_subject(wanted))

    @decides
    def _heed(self, answer: QuestionAnswered) -> Decisions:
        if not (asked := self._answered.get(answer.question)):
            return
        refusal = _refusal(asked, answer)
        if not refusal and (added := rules_granted(answer, [_rule(asked)])):
            yield added
        for wanted in self._sharing(asked):
            yield ConnectionJudged(wanted.connection, refusal)

    @decides
    def _settle(self, _: RulesAdded | SettingChanged | ConnectionClosed) -> Decisions:
        """Withdraws each question that a rule or the mode has answered, or that nobody awaits."""
        for question, asked in self._questions.items():
            refusal, sharing = self._known_refusal(asked), self._sharing(asked)
            if refusal is not None or not sharing:
                yield QuestionWithdrawn(question)
                yield from (ConnectionJudged(each.connection, refusal or "") for each in sharing)

    def _sharing(self, asked: ConnectionWanted) -> list[ConnectionWanted]:
        return [each for each in self._waiting.values() if _subject(each) == _subject(asked)]


def _subject(wanted: ConnectionWanted) -> _Subject:
    if wanted.private:
        return wanted.job, wanted.target, *wanted.private
    return wanted.job, wanted.host


def _rule(wanted: ConnectionWanted) -> str:
    return f"connect {wanted.host}"


def _question(wanted: ConnectionWanted) -> QuestionAsked:
    choices = (_FOR_COMMAND, *choices_offering([_rule(wanted)])[1:])
    name, where = wanted.connection, ""
    if wanted.private:
        addresses = [each for each in wanted.private if each != wanted.host]
        name, choices = name + _PRIVATE, (YES, NO)
        where = f" (a private address outside the sandbox{''.join(f', {a}' for a in addresses)})"
    title = f"Let this command connect to {wanted.target}{where}?"
    return QuestionAsked(name, title, choices, NO.key, wanted.command, "bash")


def _refusal(wanted: ConnectionWanted, answer: QuestionAnswered) -> str:
    if answer.unattended:
        return _unattended(wanted)
    approving = (YES.key,) if wanted.private else (YES.key, *RULE_KEYS)
    return "" if answer.key in approving else refusal_reason(answer)


def _unattended(wanted: ConnectionWanted) -> str:
    if wanted.private:
        return "a private address needs approval every time, and there is no terminal to ask at."
    return f"there is no terminal to ask at, and no rule `{_rule(wanted)}`."

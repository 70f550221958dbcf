"""Rewrites a terse prompt before its turn. Whatever goes wrong, the original runs instead.

The session's template, if it has one, goes around the outcome.
"""

import re

from actors.base import Actor, answers
from events.base import Event
from events.commands import CommandIssued
from events.content import Message, Source, TextPart, estimate_tokens, separator, text_part
from events.hooks import HooksFinished
from events.logic import RESOURCE_REFERENCES
from events.mentions import find_mentions, resource_in
from events.model import Model, SearchOutcome
from events.regex import regex
from events.requests import AskFailed, AskWithdrawn, ModelAsked, ReplyCompleted
from events.runtime.routing import Decisions, applies, decides
from events.session import NoticeRaised, TimerCancelled, TimerFired, TimerSet
from events.settings import SettingChanged
from events.turns import (
    ExpansionWanted,
    LineSubmitted,
    PromptRefined,
    PromptRefused,
    TurnStarted,
    TurnStopping,
)
from events.units import format_duration
from harness.templates import fill
from store.views.excerpt import excerpt_of
from store.views.harness import not_among

TIMEOUT_S = 15.0
_FAILED = "Refinement failed, so the prompt runs as typed"
_RECENT_MESSAGES = 6
_RECENT_TOKENS = 3000
_SAID = ("typed", "rewrite", "model")
_CONFIRMATION = regex(
    r"(?:(?:y|n|yes|yeah|yep|no|nope|ok|okay|sure|please|thanks|thank you|continue|go on|go ahead"
    r"|go|do it|proceed|carry on|keep going|retry|try again|again|next|stop|lgtm"
    r"|\d{1,2})\b\W*){1,4}",
    re.IGNORECASE,
)


class Refiner(Actor):
    name = "refiner"
    serves = "each agent"

    def __init__(self) -> None:
        self._open: TurnStarted | None = None
        self._ask = ""
        self._told_of_failure = False
        self._line_of_command = 0
        """The latest prompt that a command wrote, and not the user."""

    @applies
    def _track(self, event: LineSubmitted | TurnStarted | ModelAsked | NoticeRaised) -> None:
        match event:
            case LineSubmitted(follows_command=True):
                self._line_of_command = self.seq
            case TurnStarted() if not event.parts:
                self._open, self._ask = event, ""
            case ModelAsked(purpose="refine"):
                self._ask = event.ask
            case NoticeRaised() if event.text.startswith(_FAILED):
                self._told_of_failure = True

    @applies
    def _close(self, _: ExpansionWanted | PromptRefused | TurnStopping) -> None:
        self._open = None

    @decides
    def _begin_when_ready(self, _: TurnStarted | SearchOutcome | HooksFinished) -> Decisions:
        if self._open and not self._ask and not self.views.hooks.holds_prompt:
            yield from self._begin(self._open)

    @decides
    def _conclude(self, event: ReplyCompleted | AskFailed | TimerFired) -> Decisions:
        if not (started := self._open):
            return
        match event:
            case ReplyCompleted(ask=self._ask):
                yield TimerCancelled(_timer(self._ask))
                rewrite = event.text.strip()
                is_kept = event.finish == "stop" and is_faithful(started.text, rewrite)
                if self.views.session.has_passed(RESOURCE_REFERENCES):
                    is_kept &= _resources(rewrite) == _resources(started.text)
                if is_kept:
                    yield PromptRefined(started.turn, rewrite)
                    yield self._wrapped(started, rewrite)
                else:
                    yield self._wrapped(started)
            case AskFailed(ask=self._ask):
                yield TimerCancelled(_timer(self._ask))
                # A fault of the session's own model is about to be told by the turn itself.
                if not self._told_of_failure and self._side_model():
                    yield NoticeRaised(f"{_FAILED}: {event.failure.message}", "warning")
                yield self._wrapped(started)
            case TimerFired() if event.timer == _timer(self._ask):
                yield AskWithdrawn(self._ask)
                if not self._told_of_failure:
                    why = f"It took over {format_duration(TIMEOUT_S)}. /refine off skips it."
                    yield NoticeRaised(f"{_FAILED}: {why}", "warning")
                yield self._wrapped(started)

    def _wrapped(self, started: TurnStarted, rewrite: str = "") -> Event:
        name, text = self._settings.template.lower(), rewrite or started.text
        if name:
            if name not in self._harness.templates:
                reason = not_among("template", name, self._harness.templates)
                advice = f"Add prompts/{name}.md to troupe's home, or use /template off."
                return PromptRefused(started.turn, started.text, f"{reason} {advice}")
            text = fill(self._harness.templates[name], text)
        source = Source("rewrite" if rewrite else "typed", name, started.turn)
        return ExpansionWanted(started.turn, text, source)

    def _begin(self, started: TurnStarted) -> Decisions:
        if started.line == self._line_of_command:  # Its wording was chosen with care already.
            source = Source("typed", turn=started.turn)
            yield ExpansionWanted(started.turn, started.text, source)
            return
        model = self._status.model
        is_wanted = self._settings.refine and not _CONFIRMATION.fullmatch(started.text.strip())
        if is_wanted and self._status.finding:
            return
        if (
            not (is_wanted and model)
            or model.small
            or estimate_tokens(len(started.text)) > model.window_tokens // 4
        ):
            yield self._wrapped(started)
            return
        parts = (
            *self._recent(model),
            separator("<prompt>\n"),
            text_part(started.text, Source("typed", turn=started.turn)),
            separator("\n</prompt>"),
        )
        ask = self.views.unique(f"refine-{started.turn}")
        system = (self._harness.part("refine-system"),)
        yield ModelAsked(
            ask,
            started.turn,
            "refine",
            system,
            (Message("user", parts),),
            model=self._side_model(),
            may_retry=False,
        )
        yield TimerSet(_timer(ask), TIMEOUT_S)

    def _side_model(self) -> str:
        """Only the user's own `PROVIDER/NAME` leads away from the session's provider."""
        model, chosen = self._status.model, self._settings.refine_model
        if "/" in chosen or model is None:
            return chosen
        name = chosen or model.cheap
        return name and f"{model.provider}/{name}"

    def _recent(self, model: Model) -> tuple[TextPart, ...]:
        """What was said, without what was attached to it."""
        entries = excerpt_of(self.views.conversation, "trim", with_calls=False).entries[:-1]
        room_tokens = min(_RECENT_TOKENS, model.window_tokens // 4)
        parts: list[TextPart] = []
        for entry in reversed(entries[-_RECENT_MESSAGES:]):
            said = self._said_in(entry.message)
            if said and (tokens := sum(part.content.tokens for part in said)) <= room_tokens:
                room_tokens -= tokens
                parts[:0] = separator(f"\n[{entry.message.role}]\n"), *said
        return (separator("<recent>"), *parts, separator("\n</recent>\n\n")) if parts else ()

    def _said_in(self, message: Message) -> list[TextPart]:
        """A review's findings count, since "fix that" means them. Older logs lack their label."""
        texts = [part for part in message.parts if isinstance(part, TextPart)]
        findings = [part for part in texts if part.source == Source("agent", "review")]
        if findings and "refine-review" in self._harness.entries:
            return [self._harness.part("refine-review"), separator("\n"), *findings]
        return [part for part in texts if part.source.kind in _SAID]

    @answers("refine")
    def _command(self, command: CommandIssued) -> Decisions:
        match command.words:
            case []:
                model = self._side_model() or "the session's"
                yield command.finish(
                    f"refine: {'on' if self._settings.refine else 'off'}, model: {model}"
                )
            case ["model", name]:
                yield SettingChanged(
                    "refine-model", "" if name == "default" else name, persist=True
                )
                yield command.finish(f"refine model: {name}")
            case _:
                yield from command.switch(is_on=self._settings.refine)


def is_faithful(original: str, rewrite: str) -> bool:
    """Whether the rewrite is a change that may take the original's place."""
    is_change = rewrite.split() not in ([], original.split())
    return (
        is_change
        and len(rewrite) <= 4 * len(original) + 200
        and _references(rewrite) == _references(original)
    )


def _resources(text: str) -> set[str]:
    return {found.name for each in find_mentions(text) if (found := resource_in(text, each))}


def _references(text: str) -> set[str]:
    return {mention.readings[-1].name for mention in find_mentions(text)}


def _timer(ask: str) -> str:
    return f"{ask}-timeout"

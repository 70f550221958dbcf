"""Before each request of a turn, folds or compacts if that is due.

A summary that fails changes nothing, and the turn goes on without it.
"""

import math
from collections.abc import Iterator

from actors.base import Actor
from actors.context.commands import answer
from actors.context.summary import Summariser
from events.base import Event
from events.commands import CommandFinished, CommandIssued
from events.content import ResultPart, estimate_tokens
from events.history import (
    ChatCleared,
    ContextReady,
    ContextWanted,
    SummaryAbandoned,
    SummaryAdopted,
    SummaryKind,
    SummaryStarted,
)
from events.model import Model, ModelSelected, ModelStatus, ModelUnavailable
from events.requests import (
    AskFailed,
    AskWithdrawn,
    ModelAsked,
    ReplyCompleted,
    RequestFailed,
    RequestPrepared,
    RequestSent,
)
from events.session import NoticeRaised, SessionOpened
from events.turns import TurnFinished, TurnStarted, TurnStopping
from harness.prompt import Prompt
from store.views.conversation import Entry

FOLD_TOKENS = 2000
COMPACT_AT = 0.75
_KEPT_SHARE = 0.25
"""Of the window, for the latest messages, which a compaction leaves as they are."""
_PORTION_SHARE = 0.5
_SHRINK_SHARE = 0.9
_READ_SHARE = 0.4
_LEAST_WINDOW_TOKENS = 256
_UNKNOWN_MODEL = Model("", "", "", "", 8192)


class Context(Actor):
    name = "context"
    hears_chunks = True

    def __init__(self) -> None:
        self._prompt = Prompt()
        self._status = ModelStatus()
        self._turn = 0
        self._waiting = False
        self._summariser: Summariser | None = None
        self._tried: set[SummaryKind] = set()
        """For the request that waits; and for the whole turn, if it failed."""
        self._failed: set[SummaryKind] = set()
        self._fold_at_tokens = FOLD_TOKENS
        self._sent = RequestSent(0, "", 0)
        self._purpose = ""
        self._ceiling_tokens = math.inf
        self._estimate_tokens = 0
        self._scale = 1.0
        """Real tokens for each estimated one, as the provider last reported."""
        self._told_of_keep = False

    def apply(self, event: Event) -> None:
        self._prompt.apply(event)
        self._status.apply(event)
        summariser = self._summariser
        match event:
            case ContextWanted():
                self._waiting, self._tried = True, set(self._failed)
            case ContextReady():
                self._waiting, self._estimate_tokens = False, event.tokens
                self._told_of_keep |= self._is_caching_wasted()
            case RequestPrepared():
                self._purpose = event.purpose
            case RequestSent():
                self._sent = event
            case ModelAsked() if summariser and event.purpose == summariser.started.kind:
                summariser.ask = event.ask
            case RequestFailed(request=self._sent.request) if event.failure.kind == "overflow":
                self._overflowed(estimate_tokens(self._sent.size_bytes))
            case ModelSelected():
                self._ceiling_tokens = math.inf
            case ReplyCompleted(request=self._sent.request) if self._purpose == "turn":
                if self._estimate_tokens:
                    read_tokens = min(event.usage.input_tokens, 2 * self._estimate_tokens)
                    self._scale = max(read_tokens / self._estimate_tokens, 1.0)
            case ReplyCompleted() if (
                summariser and event.ask == summariser.ask and not summariser.fault_in(event)
            ):
                summariser.take(event)
            case SummaryStarted():
                self._tried.add(event.kind)
                self._summariser = self._summariser_for(event)
            case SummaryAdopted() | ChatCleared():
                self._summariser, self._fold_at_tokens = None, FOLD_TOKENS
            case SummaryAbandoned():
                self._failed.add(event.kind)
                if event.kind == "fold" and summariser:
                    self._fold_at_tokens = summariser.tokens + FOLD_TOKENS
                self._summariser = None
            case TurnStarted():
                self._turn, self._failed = event.turn, set()
            case TurnStopping() | TurnFinished() | SessionOpened():
                self._waiting, self._summariser = False, None
            case CommandFinished() if summariser and event.command == summariser.started.command:
                self._summariser = None
            case AskWithdrawn() if summariser and event.ask == summariser.ask:
                self._summariser = None

    @property
    def _model(self) -> Model:
        return self._status.model or _UNKNOWN_MODEL

    @property
    def _window_tokens(self) -> float:
        """In estimated tokens."""
        return min(self._model.window_tokens / self._scale, self._ceiling_tokens)

    def _overflowed(self, sent_tokens: int) -> None:
        """The real window is smaller than the known one. Each overflow narrows the guess."""
        self._ceiling_tokens = max(min(self._ceiling_tokens, sent_tokens), _LEAST_WINDOW_TOKENS)

    def _summariser_for(self, started: SummaryStarted) -> Summariser:
        view = self._prompt.view(self._model)
        entries = [entry for entry in view.fallen + view.entries if entry.number <= started.through]
        earlier = view.summary.content if view.summary else None
        return Summariser(started, entries, earlier, int(self._window_tokens * _PORTION_SHARE))

    def decide(self, event: Event) -> Iterator[Event]:
        if summariser := self._summariser:
            yield from self._summarise(summariser, event)
        match event:
            case CommandIssued():
                yield from answer(
                    event,
                    self._prompt,
                    self._model,
                    window_tokens=self._model.window_tokens if self._status.model else 0,
                    kept_tokens=self._window_tokens * _KEPT_SHARE,
                )
            case ReplyCompleted(request=self._sent.request) if self._purpose == "turn":
                yield from self._doubt_usage(event)
            case (
                ContextWanted()
                | SummaryAdopted()
                | SummaryAbandoned()
                | ModelSelected()
                | ModelUnavailable()
            ):
                if self._waiting and not self._summariser and not self._status.finding:
                    yield from self._prepare()

    def _doubt_usage(self, reply: ReplyCompleted) -> Iterator[Event]:
        """Some servers cut a prompt that is over their window, and say nothing."""
        read_tokens = reply.usage.input_tokens
        # Attachments swell the body, and the estimate counts tools that may have been left out.
        sent_tokens = min(self._estimate_tokens, estimate_tokens(self._sent.size_bytes))
        if _LEAST_WINDOW_TOKENS <= read_tokens < sent_tokens * _READ_SHARE:
            yield NoticeRaised(
                f"The server read {read_tokens:,} tokens of about {sent_tokens:,}, so it"
                " may have cut the conversation. Raise its context size.",
                "warning",
            )

    def _prepare(self) -> Iterator[Event]:
        view = self._prompt.view(self._model)
        tokens = self._prompt.fixed_tokens(self._model) + view.tokens
        fallen_tokens = sum(entry.tokens for entry in view.fallen)
        is_fold_due = self._prompt.settings.auto_fold and fallen_tokens >= self._fold_at_tokens
        if self._status.model and is_fold_due and "fold" not in self._tried:
            yield SummaryStarted("fold", view.fallen[-1].number)
        elif (
            self._status.model
            and tokens >= self._window_tokens * COMPACT_AT
            and "compaction" not in self._tried
            and (through := self._cut_for_room(view.entries, tokens - view.tokens))
        ):
            yield SummaryStarted("compaction", through)
        else:
            if self._is_caching_wasted() and not self._told_of_keep:
                yield NoticeRaised(
                    f"{self._model.provider} caches a stable prefix. "
                    "/context keep makes use of that, and keeps tool calls."
                )
            is_known = self._status.model and not self._prompt.listing.is_open
            yield ContextReady(self._turn, tokens if is_known else 0)

    def _is_caching_wasted(self) -> bool:
        return self._model.caches and self._prompt.settings.context == "trim" and self._turn > 1

    def _cut_for_room(self, entries: list[Entry], fixed_tokens: int) -> int:
        """The last message to summarise, or 0 if a summary would gain too little."""
        window = self._window_tokens
        # The turn's own prompt stays whatever happens, so it is no use to summarise that alone.
        prompt = next((entry for entry in entries if entry.turn == self._turn), None)
        free = window * COMPACT_AT - fixed_tokens - (prompt.tokens if prompt else 0)
        others = [entry for entry in entries if entry is not prompt]
        # The newest results are what the model is about to read, so they stay if they can.
        kept_tokens, cut = 0, len(others)
        for index in reversed(range(len(others))):
            kept_tokens += others[index].tokens
            if kept_tokens > (free if cut == len(others) else min(window * _KEPT_SHARE, free / 2)):
                break
            if not isinstance(others[index].message.parts[0], ResultPart):
                cut = index
        gain_tokens = sum(entry.tokens for entry in others[:cut])
        return others[cut - 1].number if gain_tokens >= window / 20 else 0

    def _summarise(self, summariser: Summariser, event: Event) -> Iterator[Event]:
        started = summariser.started
        match event:
            case SummaryStarted():
                yield self._ask(summariser)
            case AskFailed(ask=summariser.ask) if event.failure.kind == "overflow" and (
                self._window_tokens * _PORTION_SHARE < summariser.room_tokens * _SHRINK_SHARE
            ):
                yield started  # Again, in smaller portions.
            case AskFailed(ask=summariser.ask):
                yield from self._abandon(started, event.failure.message.rstrip("."))
            case ReplyCompleted(ask=summariser.ask) if fault := summariser.fault_in(event):
                yield from self._abandon(started, fault)
            case ReplyCompleted(ask=summariser.ask) if summariser.portions:
                yield self._ask(summariser)
            case ReplyCompleted(ask=summariser.ask) if text := summariser.text:
                yield SummaryAdopted(started.kind, started.through, text, summariser.tokens)
                verb = "Folded" if started.kind == "fold" else "Compacted"
                told = f"{verb} about {summariser.tokens:,} tokens into {text.tokens:,}."
                if summariser.unseen:
                    told += f" Too large to include: {', '.join(summariser.unseen)}."
                told += " /compact show prints the summary; /compact undo takes it back."
                yield _outcome(started, told)

    def _ask(self, summariser: Summariser) -> ModelAsked:
        return summariser.next_ask(f"summary-{self.seq}", self._turn, self._prompt.harness)

    def _abandon(self, started: SummaryStarted, reason: str) -> Iterator[Event]:
        yield SummaryAbandoned(started.kind, reason)
        told = f"The {started.kind} failed, so the context is unchanged: {reason}."
        yield _outcome(started, told, failed=True)


def _outcome(started: SummaryStarted, told: str, *, failed: bool = False) -> Event:
    if started.command:
        return CommandFinished(started.command, told, failed)
    return NoticeRaised(told, "warning" if failed else "info")

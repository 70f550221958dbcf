"""Before each request of a turn, folds or compacts if that is due.

A summary that fails changes nothing, and the turn goes on without it.
"""

from msgspec.structs import replace

from actors.base import Actor
from actors.context.commands import answer
from actors.context.summary import Summariser, with_call_lists
from actors.context.window import ContextWindow
from events.base import Event
from events.commands import CommandFinished, CommandIssued
from events.content import Content, ResultPart
from events.history import (
    ChatCleared,
    ContextReady,
    ContextWanted,
    SummaryAbandoned,
    SummaryAdopted,
    SummaryKind,
    SummaryStarted,
)
from events.hooks import HooksFinished, HooksWanted
from events.logic import CALLS_IN_SUMMARIES
from events.model import SearchOutcome
from events.requests import AskFailed, AskWithdrawn, ModelAsked, ReplyCompleted
from events.runtime.routing import Decisions, applies, decides
from events.session import NoticeRaised, SessionOpened
from events.tools import ToolFinished
from events.turns import TurnFinished, TurnStarted, TurnStopping
from store.views.turns import Entry

FOLD_TOKENS = 2000
COMPACT_AT = 0.75
_PORTION_SHARE = 0.5
_SHRINK_SHARE = 0.9


class Context(Actor):
    name = "context"
    serves = "each agent"

    def __init__(self) -> None:
        self._window = ContextWindow()
        self._turn = 0
        self._waiting = False
        """Whether a turn waits for `ContextReady`."""
        self._summariser: Summariser | None = None
        self._tried: set[SummaryKind] = set()
        """Each kind is tried once for a request, and not again in a turn in which it failed."""
        self._failed: set[SummaryKind] = set()
        self._fold_at_tokens = FOLD_TOKENS
        self._told_of_keep = self._told_of_recall = False
        self._recalled_with_room = False

    @applies
    def _track_turn(
        self,
        event: TurnStarted
        | ContextWanted
        | ContextReady
        | TurnStopping
        | TurnFinished
        | SessionOpened,
    ) -> None:
        match event:
            case TurnStarted():
                self._turn, self._failed = event.turn, set()
            case ContextWanted():
                self._waiting, self._tried = True, set(self._failed)
            case ContextReady():
                self._waiting = False
                self._told_of_keep |= self._is_caching_wasted()
            case _:
                self._waiting, self._summariser = False, None

    @applies
    def _track_summary(
        self, event: SummaryStarted | SummaryAdopted | SummaryAbandoned | ChatCleared
    ) -> None:
        summariser, self._summariser = self._summariser, None
        match event:
            case SummaryStarted():
                self._tried.add(event.kind)
                self._summariser = self._summariser_for(event)
            case SummaryAbandoned():
                self._failed.add(event.kind)
                if event.kind == "fold" and summariser:
                    self._fold_at_tokens = summariser.tokens + FOLD_TOKENS
            case _:
                self._fold_at_tokens = FOLD_TOKENS

    @applies
    def _track_summarising(
        self, event: ModelAsked | ReplyCompleted | AskWithdrawn | CommandFinished
    ) -> None:
        if not (summariser := self._summariser):
            return
        match event:
            case ModelAsked(purpose=summariser.started.kind):
                summariser.ask = event.ask
            case ReplyCompleted(ask=summariser.ask) if not summariser.fault_in(event):
                summariser.take(event)
            case AskWithdrawn(ask=summariser.ask) | CommandFinished(summariser.started.command):
                self._summariser = None

    @applies
    def _track_recall(self, finished: ToolFinished) -> None:
        self._told_of_recall |= self._recalled_with_room
        self._recalled_with_room = False
        if finished.tool == "recall" and self._settings.context == "trim":
            prompt, model = self.views.prompt, self._window.model
            excerpt = prompt.excerpt(model)
            has_room = prompt.fixed_tokens(model) + excerpt.tokens < self._window.tokens / 2
            self._recalled_with_room = has_room and bool(excerpt.trimmed or excerpt.fallen)

    @decides
    def _suggest_keep(self, _: ToolFinished) -> Decisions:
        if self._recalled_with_room and not self._told_of_recall:
            yield NoticeRaised(
                "The model had to look up an earlier turn, though its window is mostly empty."
                " /context keep lets it keep its calls and their results."
            )

    def _summariser_for(self, started: SummaryStarted) -> Summariser:
        excerpt = self.views.prompt.excerpt(self._window.model)
        entries = [
            entry for entry in excerpt.fallen + excerpt.entries if entry.number <= started.through
        ]
        if self.views.session.has_passed(CALLS_IN_SUMMARIES):
            logic = self.views.session.opened.logic
            entries = list(with_call_lists(entries, self.views.conversation, self._harness, logic))
        earlier = excerpt.summary.content if excerpt.summary else None
        return Summariser(started, entries, earlier, int(self._window.tokens * _PORTION_SHARE))

    @decides
    def _answer(self, command: CommandIssued) -> Decisions:
        return answer(command, self.views, self._window)

    @decides
    def _prepare(
        self,
        _: ContextWanted | SummaryAdopted | SummaryAbandoned | SearchOutcome,
    ) -> Decisions:
        if not self._waiting or self._summariser or self._status.finding:
            return
        excerpt = self.views.prompt.excerpt(self._window.model)
        tokens = self.views.prompt.fixed_tokens(self._window.model) + excerpt.tokens
        fallen_tokens = sum(entry.tokens for entry in excerpt.fallen)
        is_fold_due = self._settings.auto_fold and fallen_tokens >= self._fold_at_tokens
        if self._status.model and is_fold_due and "fold" not in self._tried:
            yield SummaryStarted("fold", excerpt.fallen[-1].number)
        elif (
            self._status.model
            and tokens >= self._window.tokens * COMPACT_AT
            and "compaction" not in self._tried
            and (through := self._cut_for_room(excerpt.entries, tokens - excerpt.tokens))
        ):
            yield SummaryStarted("compaction", through)
        else:
            if self._is_caching_wasted() and not self._told_of_keep:
                yield NoticeRaised(
                    f"{self._window.model.provider} caches a stable prefix. "
                    "/context keep makes use of that, and keeps tool calls."
                )
            is_known = self._status.model and not self.views.tools.is_listing
            yield ContextReady(self._turn, tokens if is_known else 0)

    def _is_caching_wasted(self) -> bool:
        return self._window.model.caches and self._settings.context == "trim" and self._turn > 1

    def _cut_for_room(self, entries: list[Entry], fixed_tokens: int) -> int:
        """The last message to summarise, or 0 if a summary would gain too little."""
        window = self._window.tokens
        # The turn's own prompt stays whatever happens, so it is no use to summarise that alone.
        prompt = next((entry for entry in entries if entry.turn == self._turn), None)
        free = window * COMPACT_AT - fixed_tokens - (prompt.tokens if prompt else 0)
        others = [entry for entry in entries if entry is not prompt]
        # The newest results are what the model is about to read, so they stay if they can.
        kept_tokens, cut = 0, len(others)
        for index in reversed(range(len(others))):
            kept_tokens += others[index].tokens
            room = free if cut == len(others) else min(self._window.kept_tokens, free / 2)
            if kept_tokens > room:
                break
            if not isinstance(others[index].message.parts[0], ResultPart):
                cut = index
        gain_tokens = sum(entry.tokens for entry in others[:cut])
        return others[cut - 1].number if gain_tokens >= window / 20 else 0

    @decides
    def _summarise(
        self, event: SummaryStarted | HooksFinished | AskFailed | ReplyCompleted
    ) -> Decisions:
        if not (summariser := self._summariser):
            return
        started = summariser.started
        match event:
            case SummaryStarted():
                yield self._hooks_before(started) or self._ask(summariser)
            case HooksFinished(moment="PreCompact", verdict="block"):
                reason = f"the {event.by} blocked it: {event.reason.rstrip('.')}"
                yield from self._abandon(started, reason)
            case HooksFinished(moment="PreCompact", was_stopped=False):
                yield self._ask(summariser)
            case AskFailed(ask=summariser.ask) if event.failure.kind == "overflow" and (
                self._window.tokens * _PORTION_SHARE < summariser.room_tokens * _SHRINK_SHARE
            ):
                yield started  # The summary starts again, in smaller portions.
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

    def _hooks_before(self, started: SummaryStarted) -> HooksWanted | None:
        if started.kind != "compaction":
            return None
        wanted = self.views.hooks.wanted_at("PreCompact", "manual" if started.command else "auto")
        return wanted and replace(wanted, input=Content.inline(started.focus))

    def _ask(self, summariser: Summariser) -> ModelAsked:
        return summariser.next_ask(f"summary-{self.seq}", self._turn, self._harness)

    def _abandon(self, started: SummaryStarted, reason: str) -> Decisions:
        yield SummaryAbandoned(started.kind, reason)
        told = f"The {started.kind} failed, so the context is unchanged: {reason}."
        yield _outcome(started, told, failed=True)


def _outcome(started: SummaryStarted, told: str, *, failed: bool = False) -> Event:
    if started.command:
        return CommandFinished(started.command, told, failed)
    return NoticeRaised(told, "warning" if failed else "info")

"""A turn's new tokens, each counted once however often it is sent, and the limit on them.

What sub-agents use counts towards the turn that started them.
"""

from events.commands import CommandIssued
from events.content import Content, part_tokens
from events.requests import ModelAsked, ReplyCompleted
from events.runtime.routing import Listener, applies
from events.settings import Effort, Settings
from events.tools import CallEnding, ToolFinished, ToolReturned
from events.turns import NoteAdded, PromptResolved, TurnStarted

LIMIT_TOKENS: dict[Effort, int] = {"quick": 100_000, "balanced": 300_000, "max": 0}


class TurnUsage(Listener):
    name = "usage"

    def __init__(self) -> None:
        self._tokens = 0
        self._asks: dict[int, str] = {}
        """Each agent's latest ask."""
        self._open_calls: set[str] = set()

    @applies
    def _start_again(self, event: TurnStarted | CommandIssued) -> None:
        if not self.record.agent and (isinstance(event, TurnStarted) or event.name == "review"):
            self._tokens, self._asks, self._open_calls = 0, {}, set()

    @applies
    def _count(
        self, event: PromptResolved | NoteAdded | ModelAsked | ReplyCompleted | CallEnding
    ) -> None:
        match event:
            case PromptResolved() | NoteAdded():
                self._tokens += sum(map(part_tokens, event.parts))
            case ModelAsked(purpose="turn"):
                self._asks[self.record.agent] = event.ask
            case ReplyCompleted() if event.ask == self._asks.get(self.record.agent):
                self._tokens += event.usage.output_tokens or sum(map(part_tokens, event.parts))
                self._open_calls.update(call.id for call in event.calls)
            case ToolReturned() if event.call in self._open_calls:
                self._tokens += event.content.tokens + sum(map(part_tokens, event.media))
            case ToolFinished() if event.call in self._open_calls:
                self._tokens += Content.inline(event.note).tokens
                self._open_calls.remove(event.call)

    def left_tokens(self, settings: Settings) -> int:
        """0 if there is no limit."""
        limit_tokens = settings.token_limit or LIMIT_TOKENS[settings.effort]
        return limit_tokens and max(limit_tokens - self._tokens, 1)

    def reason_to_stop(self, settings: Settings) -> str:
        """Empty while the turn is under its limit."""
        limit_tokens = settings.token_limit or LIMIT_TOKENS[settings.effort]
        if not 0 < limit_tokens <= self._tokens:
            return ""
        setting = "/model tool set token-limit" if settings.token_limit else "/effort"
        return (
            f"This turn reached its usage limit of {limit_tokens:,} new tokens "
            f"(it used about {self._tokens:,}). Try a shorter prompt or /clear, "
            f"or raise the limit with {setting}."
        )

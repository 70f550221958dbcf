"""The hooks that may send an answer back, and the limit on how often they do."""

from msgspec.structs import replace

from actors.base import Component
from events.hooks import HooksFinished, HooksWanted
from events.runtime.routing import applies
from events.turns import TurnStarted

MOST_RETURNS = 8


class StopHooks(Component):
    def __init__(self) -> None:
        self._objections = 0

    @applies
    def _count(self, event: TurnStarted | HooksFinished) -> None:
        match event:
            case TurnStarted():
                self._objections = 0
            case HooksFinished(moment="Stop" | "SubagentStop", verdict="block"):
                self._objections += 1

    def wanted(self) -> HooksWanted | None:
        views = self.views
        wanted = (
            views.hooks.wanted_at("SubagentStop", views.kind.name if views.kind else "")
            if views.agent
            else views.hooks.wanted_at("Stop")
        )
        return wanted and replace(
            wanted, output=views.conversation.last_answer(), is_repeat=self._objections > 0
        )

    def reason_to_give_up(self, finished: HooksFinished) -> str:
        if self._objections <= MOST_RETURNS:
            return ""
        return f"The {finished.by} still objects, after sending back {MOST_RETURNS} answers."

"""Tells the model the date, the system, the branch and the mode.

The system prompt has them as they were at the first turn, and never changes with them, so that a
provider's cache holds. A later turn opens with a note of what has changed since.
"""

from events.content import TextPart
from events.runtime.routing import Listener, applies
from events.turns import TurnStarted
from store.views.harness import Harness
from store.views.session import SessionStatus

Facts = dict[str, str]


class Situations(Listener):
    name = "situations"

    def __init__(self, session: SessionStatus) -> None:
        self.of_turn: dict[int, Facts] = {}
        self.first: Facts = {}
        self._session = session

    @property
    def present(self) -> Facts:
        if not (seen := self._session.situation):
            return {}
        facts = {
            "date": seen.date,
            "system": seen.system,
            "user's shell": seen.shell,
            "git branch": seen.branch or "none",
            "permission mode": (seen.mode or self._session.settings.permission)
            + ", planning" * self._session.is_planning,
        }
        return facts | ({"virtualenv, not activated": seen.virtualenv} if seen.virtualenv else {})

    @applies
    def _note_turn(self, started: TurnStarted) -> None:
        if facts := self.present:
            self.first = self.first or facts
            self.of_turn[started.turn] = facts

    @staticmethod
    def note(told: Facts, facts: Facts, harness: Harness) -> TextPart | None:
        changes = {name: value for name, value in facts.items() if told.get(name) != value}
        return harness.part("situation-changed", facts=listed(changes)) if changes else None


def listed(facts: Facts) -> str:
    return "; ".join(f"{name}: {value}" for name, value in facts.items())

"""What the user has allowed for good in this folder."""

from events.base import Event, SessionEvent


class RulesLoaded(Event, frozen=True):
    rules: tuple[str, ...]


class RulesAdded(SessionEvent, frozen=True):
    rules: tuple[str, ...]

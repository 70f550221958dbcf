"""What the user has allowed in this folder, for good or until troupe exits."""

from events.base import Event, SessionEvent


class RulesLoaded(Event, frozen=True):
    rules: tuple[str, ...]


class RulesAdded(SessionEvent, frozen=True):
    rules: tuple[str, ...]
    for_session: bool = False
    """Such rules are not saved, and a resume starts without them."""


class RuleRemoved(SessionEvent, frozen=True):
    rule: str
    was_saved: bool

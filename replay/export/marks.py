"""The sentence with which a transcript marks a change to what the model sees."""

from events.base import Event
from events.history import ChatCleared, MessageDropped, SummaryUndone
from events.rewind import ChatRewindUndone, ChatRewound, SessionBranched
from events.text import one_line

_ORIGIN_COLUMNS = 200


def mark_of(event: Event) -> str:
    """Describe the event. Empty for other events, and for summaries, which are shown in full."""
    match event:
        case SummaryUndone():
            return "The last summary was undone."
        case MessageDropped():
            return f"/drop took from message {event.message}."
        case ChatCleared():
            return "The chat was cleared."
        case ChatRewound():
            return f"Rewound to before turn {event.turn}."
        case ChatRewindUndone():
            return "The rewind was undone."
        case SessionBranched():
            return f"Forked from session {one_line(event.origin, _ORIGIN_COLUMNS)}."
    return ""

"""Keeps `!!` commands and the patches of `/diff` out of the inspector and the asciicast.

A `!!` command's text can appear in three places: its own line, the watchdog's question while it
runs, and the output of `/queue` while it waits.
"""

import re

from msgspec.structs import replace

from events.base import Event, Record
from events.commands import CommandFinished, CommandIssued, parse_line
from events.questions import QuestionAsked
from events.screen import AlertRaised
from events.session import NoticeRaised, SessionOpened
from events.shell import ShellReturned
from events.turns import LineSubmitted, LineWithdrawn
from events.workspace import CheckpointTaken

_PRIVATE = "!!"
_ACTORS_THAT_QUOTE = ("shell", "watchdog")
_EVENTS_THAT_QUOTE = (QuestionAsked, NoticeRaised, AlertRaised)


class PrivateCommands:
    def __init__(self) -> None:
        self._lines: set[str] = set()
        self._running: set[int] = set()
        self._listing: int | None = None
        """The id of the latest `/queue` command."""

    def censored(self, record: Record) -> Event | None:
        """Return the event as it may be shown, or None to hide it. Pass every record, in order."""
        match event := record.event:
            case LineSubmitted() | LineWithdrawn() if parse_line(event.text).command == _PRIVATE:
                self._lines.add(event.text)
                return None
            case CommandIssued() if event.name == _PRIVATE:
                self._running.add(event.command)
                return None
            case CommandIssued(name="queue"):
                self._listing = event.command
            case CommandFinished() if event.command in self._running:
                self._running.remove(event.command)
                return None
            case CommandFinished() if event.command == self._listing:
                return replace(event, text=self._without_private_lines(event.text))
            case CommandFinished(is_patch=True):
                return replace(event, content=None)
            case ShellReturned(private=True) | CheckpointTaken(by="private shell"):
                return None
            case SessionOpened():
                self._running.clear()
        return None if self._running and _may_quote(record) else event

    def _without_private_lines(self, listing: str) -> str:
        # The longest first, as one may be the start of another.
        for line in sorted(self._lines, key=len, reverse=True):
            listing = re.sub(rf"^{re.escape(line)}$\n?", "", listing, flags=re.MULTILINE)
        return listing.removesuffix("\n")


def _may_quote(record: Record) -> bool:
    return record.actor in _ACTORS_THAT_QUOTE or isinstance(record.event, _EVENTS_THAT_QUOTE)

"""Which blobs an event cites, and which of them never leave the machine."""

import re
from collections.abc import Iterator

from events.base import Event, Record
from events.commands import CommandFinished
from events.rewind import FilesRestored, RewindPreviewed, RewindStarted
from events.shell import ShellReturned
from events.tools import FileBackedUp
from events.workspace import CheckpointTaken
from store.lines import record_json


def cited_blobs(record: Record) -> Iterator[str]:
    """Yield the value of every field named `*blob`. Quotes in text are escaped, so cannot match."""
    return (name.decode() for name in re.findall(rb'blob":"([^"]+)"', record_json(record)))


def is_private(event: Event) -> bool:
    """Whether the event's blobs are private: file backups, checkpoints, or the output of `!!`."""
    if isinstance(event, CommandFinished):
        return event.is_patch
    if isinstance(event, ShellReturned):
        return event.private
    return isinstance(
        event, FileBackedUp | CheckpointTaken | RewindPreviewed | RewindStarted | FilesRestored
    )

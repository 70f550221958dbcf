"""Each checkpoint of a session, with the call, request and prompt that led to it."""

from typing import NamedTuple

from events.base import Record
from events.requests import ReplyCompleted
from events.rewind import SessionBranched
from events.session import SessionOpened
from events.stalls import WorkStarted
from events.text import one_line
from events.tools import ToolStarted
from events.turns import TurnStarted
from events.workspace import CheckpointTaken

WITHOUT_A_CALL = {
    "outside": "a change from outside troupe, before or during turn {}",
    "private shell": "a `!!` command before turn {}",
    "rewind": "a rewind before turn {}",
}


class Step(NamedTuple):
    taken: CheckpointTaken
    seq: int
    time: float
    folder: str
    """Where it was taken. Empty if that was in a bundle's session."""
    call: str
    """In words, such as `bash_exec make fmt`."""
    request: int | None
    """The request whose reply made the call."""


class Steps:
    """Give it every record of a log, in order."""

    def __init__(self) -> None:
        self.all: list[Step] = []
        self.prompts: dict[int, str] = {}
        """The main agent's prompts, by turn."""
        self.copied_through = 0
        """The events up to this one are a copy of another session's."""
        self.last_opened: dict[str, int] = {}
        """For each folder, the `seq` of the session's latest opening in it."""
        self.folder = ""
        self._requests: dict[str, int] = {}
        self._calls: dict[str, str] = {}

    def read(self, record: Record) -> None:
        match event := record.event:
            case SessionOpened():
                self.folder, self.last_opened[event.folder] = event.folder, record.seq
            case SessionBranched():
                self.copied_through = record.seq
                if event.is_foreign:  # A stranger's log says nothing about the folders here.
                    self.all = [step._replace(folder="") for step in self.all]
                    self.folder, self.last_opened = "", {}
            case TurnStarted() if not record.agent:
                self.prompts[event.turn] = event.text
            case ReplyCompleted():
                self._requests |= {call.id: event.request for call in event.calls}
            case ToolStarted():
                self._calls[event.call] = f"{event.tool} {event.subject}"
            case WorkStarted():
                self._calls[event.call] = event.name
            case CheckpointTaken():
                self.all.append(self._step(record, event))

    def _step(self, record: Record, taken: CheckpointTaken) -> Step:
        key = taken.call
        call = one_line(self._calls.get(key, "a call"), 400)
        if taken.by in WITHOUT_A_CALL:
            call = WITHOUT_A_CALL[taken.by].format(taken.turn)
        request = self._requests.get(key)
        if not taken.before:  # It found the files as they were, whatever call it came with.
            call, request = "the first checkpoint in a folder", None
        return Step(taken, record.seq, record.time, self.folder, call, request)

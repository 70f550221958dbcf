"""What the executor keeps about one call while it is inspected or run."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

import trio
from msgspec import Struct, field

from actors.base import Views
from actors.tools.seen import Seen
from actors.world.capture import Capture
from events.content import Source, TextPart
from events.runtime.bus import Sender
from events.tools import ToolStopWanted
from events.workspace import CheckpointTaken

ON_JOBS = ("bash_job_wait", "bash_job_kill")
"""What a background job writes during one of these calls is that call's doing."""
SUMMARY_COLUMNS = 200


class CallingAgent(NamedTuple):
    """The agent that made a call."""

    port: Sender
    """It sends observations as that agent."""
    seen: Mapping[str, Seen]
    views: Views


class Running(Struct):
    caller: CallingAgent
    scope: trio.CancelScope = field(default_factory=trio.CancelScope)
    capture: Capture = field(default_factory=Capture)
    stop: ToolStopWanted | None = None
    to_background: trio.Event = field(default_factory=trio.Event)
    judged: trio.Event = field(default_factory=trio.Event)
    refusal: str = ""
    checkpoints: list[CheckpointTaken] = field(default_factory=list)
    known: Collection[Source] = ()
    """The sources of the subfolders' instructions that the agent already has."""
    instructions: tuple[TextPart, ...] = ()
    progress: tuple[int, str] = (0, "")
    """How many progress lines the tool has reported, and the latest of them."""

    def note_progress(self, line: str) -> None:
        self.progress = self.progress[0] + 1, line[:SUMMARY_COLUMNS]

"""The life of a tool call: requested, inspected, started, finished."""

from typing import Literal

from events.base import Event, SessionEvent, Value
from events.content import Content, MediaPart, TextPart, ToolCall, ToolSpec
from events.sandbox import Confinement

Outcome = Literal["ok", "error", "denied", "not started", "interrupted", "stalled", "unknown"]


class Plan(Value, frozen=True):
    """What a call would do, learnt without doing it. Permission is judged on this alone."""

    access: Literal["own", "read", "write", "command", "outside"]
    """`outside` is the network or an MCP server."""
    subject: str
    """What the user is shown: the path as the model named it, or the whole command."""
    path: str = ""
    """Absolute, with links resolved."""
    inside: bool = True
    """Whether all that it touches is known to be in the working folder, and not denied."""
    harmless: bool = False
    """It only looks: a command on the short list of such, or a request such as a GET."""
    diff: str = ""
    detail: str = ""
    """What else the user must see to judge it, such as a request's body."""
    commands: tuple[tuple[str, ...], ...] = ()
    """The words of each part that needs approval. Empty if the syntax was not understood."""
    host: str = ""
    private: bool = False
    """It reaches a private or loopback address."""
    confinement: Confinement = ""
    """The sandbox that a command would run in. Empty if it would run unconfined."""
    leaves_sandbox: bool = False
    """The model asks to run the command unconfined, for the reason in `detail`."""
    reads: tuple[tuple[str, ...], ...] = ()
    """For each of `commands`, the paths outside the folder that it names. Empty if none does."""
    plain_flags: tuple[str, ...] = ()
    """The flags in `commands` that only resemble those which write a file or run a program."""
    caveat: str = ""
    """Why it asks although the user may expect it not to, as a sentence for the question."""

    @property
    def may_write(self) -> bool:
        """Whether it could change the working folder. An MCP server's tool could."""
        is_web = self.access == "outside" and (self.host or self.harmless)
        only_looks = self.harmless or self.confinement == "read-only"
        return not (self.access in ("own", "read") or is_web or only_looks)


class ToolsOffered(Event, frozen=True):
    tools: tuple[ToolSpec, ...]
    read_only: tuple[str, ...] = ()
    """Names of the tools whose calls may run side by side."""


class RoundStarted(Event, frozen=True):
    """The calls of the reply that was just completed are to be answered."""

    turn: int


class SideRoundStarted(Event, frozen=True):
    """The calls of a side call's reply. They only read, never ask, and join no conversation."""

    ask: str
    calls: tuple[ToolCall, ...]
    tools: tuple[str, ...]
    """Names of the only tools that may run."""


class SideRoundFinished(Event, frozen=True):
    ask: str


class InspectionWanted(Event, frozen=True):
    call: str


class CallInspected(Event, frozen=True):
    call: str
    plan: Plan
    arguments: Content | None = None
    """As the tool reads them, in JSON. They are only given if a hook is set for the tool."""


class ToolStarted(Event, frozen=True):
    call: str
    tool: str
    subject: str


class FileBackedUp(SessionEvent, frozen=True):
    """A file's bytes before an edit. Private: they stay out of recall, summaries and exports."""

    call: str
    path: str
    before_blob: str
    """Empty when the file did not exist."""
    after_sha256: str


class ToolActive(Event, frozen=True):
    """A running call has had output since the last of these. See `activity_interval_s`."""

    call: str
    size_bytes: int
    last_line: str


class ApprovalNeeded(Event, frozen=True):
    """A running call has come upon a further step, such as a redirect to another host."""

    call: str
    plan: Plan


class StepJudged(Event, frozen=True):
    call: str
    refusal: str = ""
    """Empty if the step may be taken."""

    @property
    def is_refused(self) -> bool:
        return bool(self.refusal)


class BackgroundWanted(Event, frozen=True):
    """The user wants the running command to go on as a job."""


class ToolStopWanted(Event, frozen=True):
    """The note follows the output so far in the call's result."""

    call: str
    outcome: Outcome
    note: str


class ToolReturned(Event, frozen=True):
    """What a tool's task saw. The runner turns it into the call's one result, unless it is late."""

    call: str
    outcome: Outcome
    content: Content
    """What the model gets."""
    full: Content | None = None
    """The whole output, when `content` is cut."""
    media: tuple[MediaPart, ...] = ()
    summary: str = ""
    """A few lines for the screen."""
    seen: tuple[tuple[str, str], ...] = ()
    """Path and hash of each file whose present state the model now knows."""
    instructions: tuple[TextPart, ...] = ()
    """Those of a subfolder that the call is the first to work in."""
    unread: tuple[tuple[int, int], ...] = ()
    """Of a file in `seen`, the first and last line of each stretch that the call did not show."""


class ToolFinished(Event, frozen=True):
    """The one result that every call gets."""

    call: str
    tool: str
    outcome: Outcome
    note: str = ""
    """The result's text when the tool returned none. Otherwise `ToolReturned` holds it."""
    elapsed_s: float = 0
    blocked_by: str = ""
    """The label of the hook whose reason the note gives."""


class RoundFinished(Event, frozen=True):
    turn: int


CallEnding = ToolReturned | ToolFinished

"""Silence of running work, and the budget of tool rounds."""

from events.base import Event


def activity_interval_s(stall_timeout_s: float) -> float:
    """How often output is reported. Between two reports, busy work looks silent."""
    return min(max(stall_timeout_s / 10, 0.02), 1) if stall_timeout_s else 1


class WorkStarted(Event, frozen=True):
    """Slow work that is not a tool call: a `!` command, or a reference. It gets a monitor line.

    `ToolActive` reports its output, and `ToolStopWanted` stops it, both by this id.
    """

    call: str
    name: str
    subject: str = ""
    can_stall: bool = True


class WorkFinished(Event, frozen=True):
    call: str


class SilenceNoticed(Event, frozen=True):
    call: str
    since: float


class StallTimeoutRaised(Event, frozen=True):
    call: str
    timeout_s: float
    increment_s: float
    automatic: bool


class BudgetChanged(Event, frozen=True):
    """For the running turn only. 0 is unlimited."""

    rounds: int
    automatic: bool = False
    final: bool = False
    """The user does not want to be asked again."""

"""The user's own commands: `! CMD` and `!! CMD`."""

from typing import Literal

from events.base import Event
from events.content import Content

SHELL_COMMANDS = ("!", "!!")
"""Their names in `CommandIssued`."""

ShellOutcome = Literal["exited", "interrupted", "stalled"]


class ShellReturned(Event, frozen=True):
    command: int
    label: str
    """The line, shortened: `! make lint`."""
    outcome: ShellOutcome
    content: Content
    """The output as a terminal would finally show it, masked and capped."""
    status: int = 0
    """If it exited. Negative for a signal."""
    elapsed_s: float = 0
    private: bool = False
    """From `!!`: it stays out of requests, recall, summaries and exports."""

    @property
    def makes_turn(self) -> bool:
        return not self.private and self.outcome != "interrupted"


def work_id(command: int) -> str:
    return f"shell-{command}"

"""What a session hands to the window that runs a `!` command."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple


class PtyCommand(NamedTuple):
    id: int
    """The `command` of its `CommandIssued`."""
    label: str
    arguments: Sequence[str]
    folder: Path
    environment: Mapping[str, str]
    on_output: Callable[[bytes], None]

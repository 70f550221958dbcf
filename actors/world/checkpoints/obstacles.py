"""What rules checkpoints out before any is tried."""

from collections.abc import Mapping
from pathlib import Path

from events.settings import Settings
from store.home import Home
from store.programs import find_program


def why_no_checkpoints(
    settings: Settings, folder: Path, home: Home, environment: Mapping[str, str]
) -> str:
    """Empty if nothing does."""
    if not settings.checkpoints:
        return "`checkpoints` is off"
    if Path(environment.get("HOME") or "/").resolve().is_relative_to(folder):
        return "the working folder is, or holds, your home folder"
    if folder.is_relative_to(home.root.resolve()):
        return "the working folder is inside troupe's home"
    if not find_program("git", folder, environment):
        return "git is not installed"
    return ""

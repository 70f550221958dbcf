"""The mode of an interactive session when no source sets one."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from actors.world.checkpoints.obstacles import why_no_checkpoints
from events.settings import Permission, Settings
from store.config.deny import DenyList
from store.config.trust import repository_root
from store.home import Home

_IN_SANDBOX = (
    "The mode is `sandbox`, the default in a git repository. /rewind can restore files,"
    " but not those that git ignores."
)


class DefaultMode(NamedTuple):
    mode: Permission = Settings().permission
    notice: str = ""


def default_mode(
    settings: Settings, folder: Path, home: Home, environment: Mapping[str, str]
) -> DefaultMode:
    """`sandbox`, where checkpoints can undo its changes and git's history holds no denied file."""
    root, user = repository_root(folder), environment.get("HOME", "")
    is_repository = any(map(os.path.isfile, (root / ".git", root / ".git/HEAD")))
    # A repository of dotfiles does not make each folder of the user's home a project.
    if not is_repository or Path(user or "/").resolve().is_relative_to(root):
        return DefaultMode()
    if why_no_checkpoints(settings, folder, home, environment):
        return DefaultMode()
    if settings.deny:
        from actors.world.git import history_gives_away

        if reason := history_gives_away(folder, DenyList(settings.deny, folder, user), environment):
            return DefaultMode(notice=f"The mode is `ask` and not `sandbox`, since {reason}.")
    return DefaultMode("sandbox", _IN_SANDBOX)

"""Which ignore rules hold in the folder. The user's repository is only read, and only here."""

import os
import re
from collections.abc import Mapping
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from actors.world.git import run_git
from store.checkpoints.git import write_private


class Scope(NamedTuple):
    root: Path
    """The top of the repository, whose .gitignore files count too. Without one, the folder."""
    prefix: str
    """The folder's path from `root`, with a slash at its end, or nothing."""
    exclusions: tuple[str, ...]
    """Options of `git ls-files` for the rules that are in no .gitignore."""
    tracked_but_ignored: tuple[str, ...]
    """The repository tracks these, so git does not take them for ignored."""
    rules_file: Path
    """The further rules, copied so that they stay as they are for a session."""


def scope_of(folder: Path, home: Path, environment: Mapping[str, str], store: Path) -> Scope:
    def ask(*arguments: str) -> str:
        return os.fsdecode(run_git(folder, *arguments, environment=environment, check=False))

    root = Path(ask("rev-parse", "--show-toplevel").removesuffix("\n") or folder)
    # A folder that its repository ignores as a whole is a project of its own.
    if not folder.is_relative_to(root) or (root != folder and ask("check-ignore", ".")):
        root = folder
    user = Path(environment.get("HOME") or Path.home())
    default = Path(environment.get("XDG_CONFIG_HOME") or user / ".config", "git/ignore")
    files = (
        ask("config", "--path", "core.excludesFile").strip() or default,
        ask("rev-parse", "--git-path", "info/exclude").strip() if (root / ".git").exists() else "",
    )
    rules = b"\n".join((folder / name).read_bytes() for name in files if (folder / name).is_file())
    rules_file = store / f"exclude-{sha256(rules).hexdigest()[:12]}"
    write_private(rules_file, rules)
    exclusions = [f"--exclude-from={rules_file}"]
    if (home := home.resolve()).is_relative_to(root):
        exclusions.append(
            "--exclude=/" + re.sub(r"[\\*?\[ ]", r"\\\g<0>", str(home.relative_to(root)))
        )
    tracked = ask("ls-files", "-z", "--cached", "--ignored", "--exclude-standard").split("\0")[:-1]
    prefix = "" if root == folder else f"{folder.relative_to(root)}/"
    return Scope(root, prefix, tuple(exclusions), tuple(tracked), rules_file)

"""Where the user's repository stands. A rewind cannot take a commit back, so it names it."""

from collections.abc import Mapping
from pathlib import Path

from actors.world.git import GitError, run_git


def head_of(folder: Path, environment: Mapping[str, str]) -> str:
    """Such as `1a2b3c4d5e on main`, or nothing without a commit. It blocks."""
    arguments = "rev-parse", "HEAD", "--abbrev-ref", "HEAD", "--"
    try:
        printed = run_git(folder, *arguments, environment=environment)
    except GitError:
        return ""
    if len(lines := printed.decode(errors="replace").splitlines()) < 2:
        return ""
    commit, branch, *_ = lines
    return commit[:10] + ("" if branch == "HEAD" else f" on {branch}")

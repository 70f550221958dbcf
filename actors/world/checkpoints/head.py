"""Where the user's repository stands. A rewind cannot take a commit back, so it names it."""

import subprocess
from collections.abc import Mapping
from pathlib import Path

from store.checkpoints.git import git_program


def head_of(folder: Path, environment: Mapping[str, str]) -> str:
    """Such as `1a2b3c4d5e on main`, or nothing without a commit. It blocks."""
    # This reads only refs, so no program that the repository names can run.
    command = [git_program(), "rev-parse", "HEAD", "--abbrev-ref", "HEAD", "--"]
    clean = {name: value for name, value in environment.items() if not name.startswith("GIT_")}
    try:
        done = subprocess.run(
            command, cwd=folder, env=clean, stdin=subprocess.DEVNULL, capture_output=True
        )
    except OSError:
        return ""
    lines = done.stdout.decode(errors="replace").splitlines()
    if done.returncode or len(lines) < 2:
        return ""
    commit, branch, *_ = lines
    return commit[:10] + ("" if branch == "HEAD" else f" on {branch}")

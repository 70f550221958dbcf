"""The one way in which troupe itself runs git on the user's repository.

A repository's config and attributes can name programs, and a downloaded folder brings both. So
only commands that read are allowed, and each way for them to start a program is switched off.
Every function blocks.
"""

import os
import subprocess
from collections.abc import Mapping
from pathlib import Path

from events.content import repair
from events.regex import regex
from events.text import one_line
from store.checkpoints.git import git_program, split
from store.config.deny import DenyList
from store.config.trust import repository_root
from store.errors import TroupeError, explain

_TIMEOUT_S = 60
_NO_DIFF_PROGRAMS = ("--no-ext-diff", "--no-textconv", "--submodule=short")
# A submodule is compared by another git, under filters that only its own config lists.
_NO_SUBMODULES = "--ignore-submodules=dirty"
_COMMANDS = {
    "check-ignore": (),
    "config": (),
    "diff": (*_NO_DIFF_PROGRAMS, _NO_SUBMODULES),
    "log": (*_NO_DIFF_PROGRAMS, "--no-show-signature", "--format=medium"),
    "ls-files": (),
    "ls-tree": (),
    "rev-parse": (),
    "status": (_NO_SUBMODULES,),
}
"""The commands that may run, and the options that each is given first."""
_OVERRIDES = {"core.fsmonitor": "", "core.hooksPath": os.devnull}
_VARIABLES = {
    "GIT_OPTIONAL_LOCKS": "0",
    # A partial clone fetches missing objects, through a transport that its config can name.
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_ALLOW_PROTOCOL": "",
}
_INHERITED = regex(
    r"PATH|HOME|XDG_CONFIG_HOME|TMPDIR|TZ|LANG|LANGUAGE|LC_\w+|SUDO_UID|DEVELOPER_DIR"
    r"|(DY)?LD_\w*LIBRARY_PATH"
)
"""What git needs to start and to find the user's config. The rest may hold keys."""


class GitError(TroupeError):
    pass


def run_git(
    folder: Path, *arguments: str, environment: Mapping[str, str] = os.environ, check: bool = True
) -> bytes:
    """What git prints. A failure raises `GitError`; without `check`, a bad exit status does not."""
    command, *rest = arguments
    overrides = dict(_OVERRIDES)
    if command in ("diff", "status") or {"-m", "--modified"}.intersection(rest):
        # To compare a file with the index, git first passes it through its filter.
        names = split(run_git(folder, "config", "-z", "-l", "--name-only", environment=environment))
        overrides |= {name: "" for name in names if name.startswith("filter.")}
    variables = {name: value for name, value in environment.items() if _INHERITED.fullmatch(name)}
    variables |= _VARIABLES | {"GIT_CONFIG_COUNT": str(len(overrides))}
    for number, (name, value) in enumerate(overrides.items()):
        variables |= {f"GIT_CONFIG_KEY_{number}": name, f"GIT_CONFIG_VALUE_{number}": value}
    # Git before 2.31 ignores those variables, and `-c` cannot give a name that holds `=`.
    flags = [
        word
        for name in overrides
        if "=" not in name
        for word in ("-c", f"{name}={overrides[name]}")
    ]
    if not git_program():
        raise GitError("git is not installed")
    try:
        done = subprocess.run(
            [git_program(), "--no-pager", *flags, command, *_COMMANDS[command], *rest],
            cwd=folder,
            env=variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_TIMEOUT_S,
            start_new_session=True,  # Ctrl+C at the terminal is not meant for it.
        )
    except subprocess.TimeoutExpired:
        raise GitError(f"git {command} did not end within {_TIMEOUT_S} s") from None
    except OSError as error:
        raise GitError(f"git cannot run: {explain(error)}") from None
    if check and done.returncode:
        raise GitError(f"git failed: {one_line(done.stderr.decode(errors='replace'), 300)}")
    return done.stdout


def tracked_denied_files(
    folder: Path, deny: DenyList, environment: Mapping[str, str] = os.environ
) -> list[str]:
    """The denied files that `git show` would give away, as paths from the repository's root.

    They are those in the index or the last commit, anywhere in the repository. Raises `GitError`
    where there is a repository and git cannot tell.
    """
    root = repository_root(folder)
    if not deny.patterns or not os.path.lexists(root / ".git"):
        return []
    staged = run_git(root, "ls-files", "-z", "--recurse-submodules", environment=environment)
    # Before the first commit there is no HEAD.
    committed = run_git(
        root, "ls-tree", "-rz", "--name-only", "HEAD", environment=environment, check=False
    )
    return sorted(deny.tracked(root, set(split(staged + committed))))


def history_gives_away(folder: Path, deny: DenyList, environment: Mapping[str, str]) -> str:
    """Why git's history may show a denied file. Empty if it cannot."""
    try:
        names = tracked_denied_files(folder, deny, environment)
    except GitError as error:
        return f"it is not known whether git tracks a denied file ({error})"
    return repair(f"git tracks {names[0]}, which is on the deny list") if names else ""

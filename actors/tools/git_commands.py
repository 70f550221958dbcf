"""Which git commands write to the repository, and whether those that read could run a program."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePosixPath

from actors.tools.shell_syntax import Words, split_command
from actors.world.git import GitError, run_git
from actors.world.sandbox.repositories import GitSettings, common_dir, git_dir_of
from events.regex import regex
from store.config.trust import repository_root

_OPTIONS_WITH_VALUE = ("-C", "-c", "--git-dir", "--work-tree", "--namespace")
_READING = (
    "blame cat-file check-attr check-ignore count-objects describe diff diff-files diff-index"
    " diff-tree for-each-ref grep log ls-files ls-tree merge-base name-rev range-diff rev-list"
    " rev-parse shortlog show show-branch show-ref status version"
)
_LISTING = r"(-[arv]+ |--(all|remotes|verbose) )*((-l|--(list|contains|merged|no-merged)) .*)?"
_READING_FORMS = {
    "branch": rf"{_LISTING}|--show-current ",
    "config": r"(--(local|global) )?((--get\S*|--list|-l|get|list) .*|\w+\.\S+ )",
    "reflog": r"(?!expire|delete|drop).*",
    "remote": r"(-v )?|get-url .*",
    "stash": r"(list|show) .*",
    "submodule": r"(status .*)?",
    "tag": _LISTING,
    "worktree": r"list .*",
}
"""By subcommand, the arguments with which it only reads. Each is followed by a space."""
_LEAVE_REPOSITORY_ALONE = ("", "archive", "format-patch", "help", "ls-remote")
_GIT_IN_TEXT = regex(
    r"(?:^|[;&|(`{]|\b(?:then|do|else|if|env|time|xargs)[ \t])[ \t]*(?:\w+=\S*[ \t]+)*"
    r"(?:[\w./-]*/)?git[ \t]+([^;&|)`<>\n]*)",
    re.MULTILINE,
)
_NAMES_PROGRAM = regex(
    r"filter\..+|diff\.(external|.+\.(command|textconv))|gpg\.(.+\.)?program|hook\..+"
    r"|extensions\.partialclone|remote\..+\.promisor"
)


def split_git(arguments: Sequence[str]) -> tuple[str, Words]:
    """The subcommand, and the words after it."""
    place = 0
    while place < len(arguments) and arguments[place].startswith("-"):
        place += 2 if arguments[place] in _OPTIONS_WITH_VALUE else 1
    subcommand, *rest = arguments[place:] or [""]
    return subcommand, tuple(rest)


def only_reads(subcommand: str, arguments: Words) -> bool:
    if form := _READING_FORMS.get(subcommand):
        return bool(re.fullmatch(form, "".join(f"{word} " for word in arguments)))
    return subcommand in _READING.split()


def writes_to_git(command: str) -> bool:
    """For syntax that is not parsed this is a guess, and a miss only finds `.git` read-only."""
    if parts := split_command(command, globs=True):
        calls = [words[1:] for words in parts if PurePosixPath(words[0]).name == "git"]
    else:
        calls = [tuple(found.split()) for found in _GIT_IN_TEXT.findall(command)]
    return any(_writes(*split_git(arguments)) for arguments in calls)


def _writes(subcommand: str, arguments: Words) -> bool:
    if subcommand == "apply":
        return not {"--index", "--cached", "--3way", "-3"}.isdisjoint(arguments)
    return subcommand not in _LEAVE_REPOSITORY_ALONE and not only_reads(subcommand, arguments)


def program_named_by(folder: Path, environment: Mapping[str, str]) -> str:
    """What could make a git that only reads run a program here. Empty if nothing could.

    `core.fsmonitor` is left out, since it is switched off for such commands. This blocks.
    """

    def git(*arguments: str) -> str:
        return os.fsdecode(run_git(root, *arguments, environment=environment))

    root = repository_root(folder)
    if not os.path.lexists(root / ".git"):
        return ""
    try:
        fields = git("config", "-z", "--list", "--show-scope").split("\0")
        hooks = [root / git("rev-parse", "--git-common-dir").removesuffix("\n") / "hooks"]
        staged = git("ls-files", "-z", "--stage").split("\0")
    except GitError:
        return "settings that git cannot read"
    for scope, entry in zip(fields[::2], fields[1::2], strict=False):
        name, _, value = entry.partition("\n")
        if scope in ("local", "worktree") and _NAMES_PROGRAM.fullmatch(name):
            return f"the setting {name}"
        if name == "core.hookspath" and scope != "command":
            hooks.append(root / os.path.expanduser(value))  # noqa: PTH111
    if any(os.path.lexists(place / "post-index-change") for place in hooks):
        return "a post-index-change hook"
    submodules = (entry.partition("\t")[2] for entry in staged if entry.startswith("160000"))
    for name in submodules:
        if (root / name).is_symlink():
            return f"a link in the place of the submodule {name}"
        is_present = os.path.lexists(root / name / ".git")
        if is_present and (found := program_named_by(root / name, environment)):
            return found
    return ""


def steers_git(path: Path, environment: Mapping[str, str]) -> bool:
    """Whether a repository above it takes it for a hook or a part of its config. This blocks."""
    home = Path(environment.get("HOME") or "/")
    for work_tree in (place for place in path.parents if os.path.lexists(place / ".git")):
        settings = GitSettings(work_tree, home, environment)
        if git_dir := git_dir_of(work_tree / ".git", settings):
            named = (*settings.named_by(git_dir, work_tree), common_dir(git_dir))
            if any(path.is_relative_to(os.path.realpath(each)) for each in named):
                return True
    return False

"""Where a repository keeps its data, and which files tell git what to run. This all blocks."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from actors.world.git import GitError, run_git
from events.regex import regex
from store.visited import Stamp, Visited

_STEERING = ("config", "config.worktree", "hooks", "commondir", "gitdir")
_MORE_GIT_DIRS = ("modules", "worktrees")
_NAMES_PATH = r"^(include\.path|includeif\..*\.path|core\.hookspath|core\.worktree)$"
_CARRIED_OVER = regex(
    r"(user|author|committer)\.(name|email)|init\.defaultbranch|safe\.directory|pull\.(ff|rebase)"
    r"|core\.(autocrlf|eol|quotepath)|(commit|tag)\.gpgsign|filter\.lfs\.\w+"
)
"""Without the last two, a commit would be made unsigned, or with large files in it, in silence."""

_Setting = tuple[str, str]


class GitSettings:
    """Reads git's config files with git, and each again only when it has changed."""

    def __init__(self, folder: Path, home: Path, environment: Mapping[str, str]) -> None:
        self._folder, self._home, self._environment = folder, home, environment
        self._known: dict[Path, tuple[Stamp | None, list[_Setting]]] = {}
        self._of_user = self._ask("--global", "--includes", "--list")

    def identity(self, ignore_file: Path) -> str:
        """A global config with who the user is, and none of their credentials or aliases."""
        kept = [setting for setting in self._of_user if _CARRIED_OVER.fullmatch(setting[0])]
        # Housekeeping goes on after its command has ended, and so would be cut off.
        own = [("core.excludesfile", str(ignore_file)), ("gc.auto", "0"), ("maintenance.auto", "0")]
        lines = []
        for name, value in (*kept, *own):
            section, _, key = name.rpartition(".")
            quoted = re.sub(r'["\\]', r"\\\g<0>", value).replace("\n", r"\n")
            lines.append(f'[{section}]\n\t{key} = "{quoted}"\n')
        return "".join(lines)

    def ignored_everywhere(self) -> bytes:
        base = self._environment.get("XDG_CONFIG_HOME") or self._home / ".config"
        name = dict(self._of_user).get("core.excludesfile", f"{base}/git/ignore")
        with suppress(OSError):
            return self._path(name, self._home).read_bytes()
        return b""

    def work_tree(self, git_dir: Path) -> Path | None:
        """The folder that a submodule's or a worktree's data says that it belongs to."""
        if name := dict(self._in(git_dir / "config")).get("core.worktree"):
            return self._path(name, git_dir).resolve()
        return marker.parent if (marker := _pointed_to(git_dir / "gitdir")) else None

    def named_by(self, git_dir: Path, work_tree: Path) -> Iterator[Path]:
        """The included files and the hooks, wherever they are and whether or not they exist."""
        hooks = [value for name, value in self._of_user if name == "core.hookspath"]
        pending = [common_dir(git_dir) / "config", git_dir / "config.worktree"]
        for file in pending:
            for name, value in self._in(file):
                if name == "core.hookspath":
                    hooks.append(value)
                elif name.startswith("include"):
                    included = Path(os.path.realpath(self._path(value, file.parent)))
                    pending += [included] * (included not in pending)
        yield from pending[2:]
        for folder in (git_dir / "hooks", *(self._path(name, work_tree) for name in hooks)):
            yield folder
            with suppress(OSError), os.scandir(folder) as entries:
                yield from [Path(os.path.realpath(hook)) for hook in entries if hook.is_symlink()]

    def _path(self, name: str, start: Path) -> Path:
        return self._home / name[2:] if name.startswith("~/") else start / name

    def _in(self, file: Path) -> list[_Setting]:
        try:
            stamp = Visited().add(str(file))
        except OSError:
            return []
        known = self._known.get(file)
        if not (stamp and known and known[0] == stamp):
            known = stamp, self._ask("-f", str(file), "--get-regexp", _NAMES_PATH)
            self._known[file] = known
        return known[1]

    def _ask(self, *arguments: str) -> list[_Setting]:
        try:
            listed = run_git(
                self._folder, "config", "-z", *arguments, environment=self._environment, check=False
            )
        except GitError:
            return []  # There is no git that the files could steer.
        entries = (entry.partition("\n") for entry in os.fsdecode(listed).split("\0")[:-1])
        return [(name, value if has_value else "true") for name, has_value, value in entries]


def git_dir_of(marker: Path, settings: GitSettings) -> Path | None:
    """The data that a `.git` stands for.

    A command can write a `.git` file that names any repository of the user's, so data outside the
    work tree counts only if it names the work tree in turn.
    """
    git_dir = Path(os.path.realpath(marker)) if marker.is_dir() else _pointed_to(marker)
    if not git_dir or not git_dir.is_dir():
        return None
    is_own = git_dir.is_relative_to(marker.parent) or settings.work_tree(git_dir) == marker.parent
    return git_dir if is_own else None


def common_dir(git_dir: Path) -> Path:
    """Where a worktree's objects and refs are. Its `commondir` is not believed, being a file."""
    above = git_dir.parent.parent
    is_worktree = git_dir.parent.name == "worktrees" and (above / "HEAD").is_file()
    return above if is_worktree else git_dir


def git_dirs_in(git_dir: Path) -> Iterator[Path]:
    """Itself, and the data of its submodules and worktrees."""
    yield git_dir
    pending = [git_dir / name for name in _MORE_GIT_DIRS]
    for folder in pending:
        if folder.is_symlink():
            yield folder
        elif os.path.lexists(folder / "HEAD"):
            yield from git_dirs_in(folder)
        elif folder.is_dir():
            pending += folder.iterdir()


def steering_files(git_dir: Path) -> list[Path]:
    """The places in a repository's data that tell git what to run, whether or not they exist."""
    return [git_dir] if git_dir.is_symlink() else [git_dir / name for name in _STEERING]


def is_from_worktree_add(path: Path) -> bool:
    if path.parent.parent.name != "worktrees" or path.is_symlink():
        return False
    leads_home = _pointed_to(path) == path.parent.parent.parent
    return path.name == "gitdir" or (path.name == "commondir" and leads_home)


def _pointed_to(file: Path) -> Path | None:
    with suppress(OSError, ValueError):
        if file.is_file():
            name = os.fsdecode(file.read_bytes()).removeprefix("gitdir: ").rstrip("\r\n")
            return Path(os.path.realpath(file.parent / name))
    return None

"""Decides what a command may read and write, from how the folder is now. Every method blocks."""

import glob
import os
import pwd
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from actors.world.sandbox import repositories, toolchains
from actors.world.sandbox.finder import PROTECTED_NAMES, Finder
from actors.world.sandbox.layout import Rule, arrange, rule_above, with_aliases
from events.sandbox import Confinement
from store.config.deny import DenyList
from store.config.trust import repository_root
from store.home import Home
from store.programs import is_beyond_commands

_SHARED_TEMPORARY = ("/tmp", "/var/tmp", "/run/user")


class Access(Struct, frozen=True):
    """The settings `sandbox-read`, `sandbox-write` and `deny`."""

    read: tuple[str, ...]
    write: tuple[str, ...]
    deny: DenyList
    skills: tuple[str, ...] = ()
    """The folders of the user's own skills, whose scripts a command may read and run."""


class Survey(NamedTuple):
    rules: dict[Path, Rule]
    protected: dict[Path, str]
    """The protected paths that exist. For a link, which no mount can hold, its target."""
    git_data: set[Path]
    """The repositories' data that the command may write."""
    absent: list[Path]
    """The places in `git_data` where a new file would tell git what to run."""


class Policy:
    def __init__(
        self, folder: Path, troupe_home: Path, environment: Mapping[str, str], temporary: Path
    ) -> None:
        self._folder, self._troupe_home = folder, Home(troupe_home)
        self._homes = homes(environment)
        self._finder = Finder()
        home = self._homes[0] if self._homes else temporary
        self._home, self._git = home, repositories.GitSettings(folder, home, environment)
        hidden = dict.fromkeys((*self._homes, *map(_real, _SHARED_TEMPORARY)))
        self._scratch = {
            path: temporary / f"scratch-{number}"
            for number, path in enumerate(hidden)
            if path.is_dir()
        }
        for scratch in self._scratch.values():
            scratch.mkdir()
        self.git_settings = temporary / "git/config"
        self._write_git_settings()
        self.caches = [path for home in self._homes for path in toolchains.caches(home)]
        found = toolchains.toolchains(self._homes, folder, environment)
        self._links = _links_among(found)
        self._fixed = [
            *(Rule("scratch", path, scratch) for path, scratch in self._scratch.items()),
            *self._readable(found),
            *(Rule("cache", path) for path in self.caches),
            Rule("read", self.git_settings.parent),
        ]

    def _write_git_settings(self) -> None:
        ignore_file = self.git_settings.with_name("ignore")
        ignore_file.parent.mkdir()
        ignore_file.write_bytes(self._git.ignored_everywhere())
        self.git_settings.write_bytes(os.fsencode(self._git.identity(ignore_file)))
        if scratch := self._scratch.get(self._home):
            shutil.copy(self.git_settings, scratch / ".gitconfig")

    def for_probe(self, readable: Iterable[Path]) -> dict[Path, Rule]:
        return arrange([*self._fixed, *self._readable(readable)])

    def for_copy(self, copy: Path, lent: Iterable[Path]) -> dict[Path, Rule]:
        """`copy` takes the folder's place, and `lent` are real entries that show in it."""
        rules = [
            *self._fixed,
            *self._readable(toolchains.virtualenvs(self._folder, self._homes)),
            Rule("write", self._folder, copy),
            *(Rule("protect", path) for path in lent),
            *(
                Rule("deny", path)
                for path in _existing(self._troupe_home.real_places(self._folder))
            ),
        ]
        return with_aliases(rules, self._links)

    def survey(self, confinement: Confinement, access: Access) -> Survey:
        folder, top = self._folder, self._top()
        also_read, also_written = self._added(access.read), self._added(access.write)
        written = [] if confinement == "read-only" else [folder, *map(_real, also_written)]
        denied, held, git_data = self._search(top, also_read + also_written, confinement, access)
        git_written = git_data if confinement == "git" else set()
        denied += self._denied_by_path(access.deny)
        rules = [
            *self._fixed,
            *self._readable(toolchains.virtualenvs(folder, self._homes)),
            *(Rule("read", _real(path)) for path in (*also_read, *also_written)),
            *(Rule("read", path) for path in (top, folder, *git_data)),
            *(Rule("write", path) for path in (*written, *git_written)),
        ]
        rules += (Rule("protect", real) for real in _existing(held))
        skills = self._added(access.skills)
        for skill in skills:
            denied += self._finder.find(_real(skill), access.deny).denied
        denied += self._troupes_to_deny(rules, skills)
        rules += self._readable(skills)
        rules += (Rule("deny", real) for real in _existing(denied))
        links = _links_among((*also_read, *also_written, *skills))
        return Survey(
            with_aliases(rules, (*self._links, *links)),
            held,
            git_written,
            [path for path in _steering_in(git_written) if not os.path.lexists(path)],
        )

    def _troupes_to_deny(self, rules: list[Rule], skills: list[Path]) -> Iterator[Path]:
        """Nothing can show in a denied place, so one that holds a skill is only left hidden."""
        real_skills = _existing(skills)
        for place in self._troupe_home.real_places(self._folder):
            if not any(place in skill.parents for skill in real_skills):
                yield place
                continue
            above = rule_above(place, arrange(rules))
            is_opened = any(rule.path.is_relative_to(place) for rule in rules) or any(
                map(place.is_relative_to, real_skills)
            )
            if is_opened or not (above and above.kind == "scratch"):
                yield place

    def _top(self) -> Path:
        """Without the rest of the repository, git would take all of that for deleted."""
        root = repository_root(self._folder)
        return self._folder if any(home.is_relative_to(root) for home in self._homes) else root

    def _search(
        self, top: Path, added: list[Path], confinement: Confinement, access: Access
    ) -> tuple[list[Path], dict[Path, str], set[Path]]:
        """The denied paths, the protected ones as `Survey` has them, and the repositories' data."""
        denied, protected = self._finder.find(top, access.deny)
        for place in added:
            found = self._finder.find(_real(place), access.deny)
            denied += found.denied + [place] * access.deny.covers(place)
            protected += found.protected
        protected += (self._folder / name for name in PROTECTED_NAMES)
        git_data, steering, markers = self._repositories(protected, top)
        if confinement == "git":
            protected = [path for path in protected if path.name != ".git" or not path.is_dir()]
        else:
            protected += git_data
        held = filter(os.path.lexists, (*protected, *markers, *steering))
        return denied, {path: _target(path) for path in held}, git_data

    def _repositories(
        self, protected: list[Path], top: Path
    ) -> tuple[set[Path], list[Path], list[Path]]:
        """Their data, whatever steers them, and the `.git` files of submodules and worktrees."""
        work_trees = {
            git_dir: marker.parent
            for marker in {top / ".git", *protected}
            if marker.name == ".git" and (git_dir := repositories.git_dir_of(marker, self._git))
        }
        data = set(map(repositories.common_dir, work_trees))
        steering, markers = [], []
        for git_dir in {each for common in data for each in repositories.git_dirs_in(common)}:
            work_tree = work_trees.get(git_dir) or self._git.work_tree(git_dir)
            steering += repositories.steering_files(git_dir)
            if work_tree:
                steering += self._git.named_by(git_dir, work_tree)
                markers += [work_tree / ".git"] * (work_tree / ".git").is_file()
                # It may be hidden, and git prunes the data of a worktree that it cannot see.
                if git_dir.parent.name == "worktrees" and not work_tree.is_relative_to(top):
                    steering.append(git_dir)
        return data, steering, markers

    def created_since(self, before: Survey, access: Access) -> list[Path]:
        _, now, _ = self._search(
            self._top(), self._added(access.read + access.write), "folder", access
        )
        new = {path for path, target in now.items() if before.protected.get(path) != target}
        within = {*new, *before.git_data}
        return sorted(path for path in new - before.git_data if within.isdisjoint(path.parents))

    def remove_planted(self, survey: Survey) -> list[Path]:
        """git must be able to make files in its data, so a new one cannot be refused beforehand."""
        planted = [
            path
            for path in _steering_in(survey.git_data)
            if os.path.lexists(path) and survey.protected.get(path) != _target(path)
            if not repositories.is_from_worktree_add(path)
        ]
        for path in planted:
            if path.is_dir() and not path.is_symlink():
                shutil.rmtree(path)
            else:
                path.unlink()
            if target := survey.protected.get(path):
                path.symlink_to(target)
        return planted

    def _added(self, names: tuple[str, ...]) -> list[Path]:
        named = (self._folder / self._from_home(name) for name in names)
        return [
            Path(os.path.normpath(path))
            for path in named
            if path.exists() and is_beyond_commands(str(path), self._folder)
        ]

    def _denied_by_path(self, deny: DenyList) -> Iterator[Path]:
        """The system is too large to search, so only a pattern that gives a place holds there."""
        for pattern in map(self._from_home, deny.patterns):
            if pattern.startswith("/") and not pattern.startswith("/**"):
                matches = glob.glob(pattern, recursive=True, include_hidden=True)  # noqa: PTH207
                yield from (Path(match) for match in matches if deny.covers(match))

    def _from_home(self, name: str) -> str:
        return f"{self._home}{name[1:]}" if name == "~" or name.startswith("~/") else name

    def _readable(self, paths: Iterable[Path]) -> Iterator[Rule]:
        """A home that is itself on PATH stays hidden."""
        return (Rule("read", real) for real in _existing(paths) if real not in self._scratch)


def homes(environment: Mapping[str, str]) -> list[Path]:
    """HOME, and the account's own home if that is another."""
    names = [environment.get("HOME", "")]
    with suppress(KeyError):
        names.append(pwd.getpwuid(os.getuid()).pw_dir)
    found = dict.fromkeys(_real(name) for name in names if name)
    return [home for home in found if home.is_dir() and home != home.parent]


def _steering_in(git_data: set[Path]) -> list[Path]:
    git_dirs = {each for data in git_data for each in repositories.git_dirs_in(data)}
    return [path for git_dir in git_dirs for path in repositories.steering_files(git_dir)]


def _links_among(paths: Iterable[Path]) -> list[Path]:
    steps = {step for path in paths for step in (path, *path.parents)}
    return [_real(step.parent) / step.name for step in steps if os.path.islink(step)]  # noqa: PTH114


def _target(path: Path) -> str:
    return str(path.readlink()) if path.is_symlink() else ""


def _existing(paths: Iterable[Path]) -> set[Path]:
    return {real for real in map(_real, paths) if os.path.exists(real)}  # noqa: PTH110


def _real(path: Path | str) -> Path:
    return Path(os.path.realpath(path))

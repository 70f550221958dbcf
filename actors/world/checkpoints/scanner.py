"""Puts the folder's present files into the store, as a tree. It runs in a trio worker thread.

Git's index is only a cache of what each file looked like, so that a scan costs about as much as
`git status`. The folder's sessions share it. A scan works on a copy, and the state file then
names that copy, so a crash at any point leaves the last state whole.
"""

import json
import os
import re
import secrets
import stat
import time
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from hashlib import sha256
from pathlib import Path

import msgspec
import trio

from actors.world.checkpoints.scope import Scope, scope_of
from actors.world.checkpoints.untracked import UntrackedCache
from store.checkpoints.git import (
    CheckpointError,
    CheckpointStore,
    joined,
    output_of,
    split,
    write_private,
)
from store.checkpoints.snapshots import FILE_LIMIT_BYTES, Manifest
from store.config.deny import DenyList

LIMIT_FILES = 200_000
LIMIT_BYTES = 2_000_000_000
_BATCH_FILES = 5000
_PACK_FROM_FILES = 200
_ATTEMPTS = 3
_NAMED_FOLDERS = 100
_IGNORE_FILES = "--exclude-per-directory=.gitignore"
_OTHERS = "ls-files", "--others", "-z", _IGNORE_FILES
_EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"
_EMPTY_BLOB = "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391"
_PLACEHOLDER = "troupe-placeholder"


class TooLarge(CheckpointError):
    pass


class State(msgspec.Struct):
    index: str = ""
    tree: str = ""
    manifest: Manifest = msgspec.field(default_factory=Manifest)
    recent: dict[str, int] = {}
    """Git compares times by the second, so these files are told apart by `st_ctime_ns`."""


class Scanner:
    def __init__(
        self,
        store: CheckpointStore,
        session: str,
        folder: Path,
        home: Path,
        environment: Mapping[str, str],
    ) -> None:
        """`home` is troupe's own, which is never recorded."""
        self._store, self._folder, self._home, self._environment = store, folder, home, environment
        self._claim = store.claim_of(session)
        self._scope: Scope | None = None
        self._variables: dict[str, str] = {}
        self._cache = UntrackedCache(folder, folder)

    def distrust_times(self) -> None:
        """The next scan reads every folder, since not every file system keeps their times."""
        self._cache.forget()

    def scan(self, deny_list: DenyList, progress: Callable[[int, int], None]) -> State:
        """`progress` is told how many of the new files are stored, and how many there are."""
        with self._store.locked():
            scope, is_first = self._scope, False
            if not (scope and scope.rules_file.exists()):  # The store may have been deleted.
                is_first = True
                scope = scope_of(self._folder, self._home, self._environment, self._store.path)
                self._cache = UntrackedCache(self._folder, scope.root)
                self._store.pack_loose_objects(at_least=_PACK_FROM_FILES)
            key = sha256(
                ascii((scope.root, scope.exclusions, deny_list.patterns)).encode()
            ).hexdigest()[:12]
            file = self._store.path / f"state-{key}.json"
            self._deny_list, self._progress = deny_list, progress
            # Git fails on a file that changes under it, and on an index that a power loss spoilt.
            for attempt in range(_ATTEMPTS):
                try:
                    state = self._update(file, scope, is_first=is_first)
                    break
                except CheckpointError as error:
                    if isinstance(error, TooLarge):
                        raise
                    time.sleep(0.05 * attempt)
            else:
                file.unlink(missing_ok=True)
                state = self._update(file, scope, is_first=True)
            self._scope = scope
            # Once the lock is free, another session may scan, and a third one be deleted.
            write_private(self._claim, json.dumps({"tree": state.tree}).encode())
            return state

    def _update(self, file: Path, scope: Scope, *, is_first: bool) -> State:
        state, started_ns = self._read(file), time.time_ns()
        index = self._store.path / f"{file.stem}-{secrets.token_hex(4)}.index"
        self._variables = {"GIT_INDEX_FILE": str(index), "GIT_WORK_TREE": str(scope.root)}
        try:
            if state.index:
                os.link(
                    self._store.path / state.index, index
                )  # Git replaces it, never rewrites it.
            gone, touched, new, folders = self._look(scope, state)
            if is_first and state.index:
                gone |= self._ignored_by_now(scope)
            rewritten = {p for p, ctime in state.recent.items() if self._ctime_ns(p) != ctime}
            tracked = scope.tracked_but_ignored if is_first or not state.index else ()
            found, left_out = self._sort(({*touched, *rewritten, *tracked} - gone) | new)
            # Git would skip a rewritten file whose times look the same, unless it is dropped first.
            dropped = gone | (touched - found.keys()) | (rewritten - touched)
            old = state.manifest
            repositories = self._repositories(old, found)
            unseen = left_out, self._bare(folders), repositories
            is_alike = unseen == (old.left_out, old.bare_folders, old.repositories)
            if state.index and is_alike and not (dropped or found):
                return state
            if dropped:
                self._git("update-index", "--force-remove", "-z", "--stdin", paths=dropped)
            self._add(list(found))
            manifest = _with_modes(state, dropped, found, left_out)
            if dropped or new:
                folders = [path for path in self._untracked(scope) if path.endswith("/")]
            manifest.bare_folders, manifest.repositories = self._bare(folders), repositories
            since_ns = started_ns - 1_100_000_000
            recent = {p: ns for p, ns in state.recent.items() if p not in dropped}
            recent |= {path: status.st_ctime_ns for path, status in found.items()}
            recent = {path: ns for path, ns in recent.items() if ns >= since_ns}
            tree = self._write_tree(scope)
            self._cache.follow(state.index, index.name, found)
            state = State(index.name, tree, manifest, recent)
            write_private(file.with_suffix(".new"), json.dumps(msgspec.to_builtins(state)).encode())
            file.with_suffix(".new").replace(file)
            return state
        finally:
            for each in self._store.path.glob(f"{file.stem}-*"):
                if each.name != state.index:
                    each.unlink(missing_ok=True)

    def _read(self, file: Path) -> State:
        try:
            state = msgspec.convert(json.loads(file.read_bytes()), State)
        except (OSError, ValueError):
            return State()
        return state if (self._store.path / state.index).is_file() else State()

    def _git(self, *arguments: str, paths: Iterable[str] = ()) -> bytes:
        trio.from_thread.check_cancelled()
        return self._store.git(*arguments, given=joined(paths), cwd=self._folder, **self._variables)

    def _look(self, scope: Scope, state: State) -> tuple[set[str], set[str], set[str], list[str]]:
        """The files that are gone, may have changed or are new, and folders with no old file."""
        arguments = "diff-files", "--name-status", "--relative", "-z"
        with self._store.start(*arguments, cwd=self._folder, **self._variables) as differing:
            folders_in_index = partial(self._folders_of, state.tree)
            search = partial(self._untracked, scope)
            untracked = self._cache.listing(state.index, folders_in_index, search)
            output = split(output_of(differing))
        statuses = dict(zip(output[1::2], output[::2], strict=True))
        # Git does not list a folder while the index has a file of that name.
        if swapped := {p for p, s in statuses.items() if s != "M" and self._is_folder(p)}:
            self._git("update-index", "--force-remove", "-z", "--stdin", paths=swapped)
            untracked = self._untracked(scope)
        gone = {path for path, status in statuses.items() if status == "D"} | swapped
        folders = [path for path in untracked if path.endswith("/")]
        new = {*untracked} - {*folders} | (self._files_in(scope, folders) if folders else set())
        if len(new) > LIMIT_FILES:
            raise TooLarge(f"the folder has over {LIMIT_FILES:,} files that git does not ignore")
        return gone, statuses.keys() - gone, new, folders

    def _ignored_by_now(self, scope: Scope) -> set[str]:
        """Git goes on tracking these, and the index outlives the session that first saw them."""
        listing = "ls-files", "--cached", "--ignored", "-z", _IGNORE_FILES, *scope.exclusions
        return {*split(self._git(*listing))} - {*scope.tracked_but_ignored}

    def _folders_of(self, tree: str) -> list[str]:
        trio.from_thread.check_cancelled()
        return self._store.folders_in(tree) if tree else []

    def _is_folder(self, path: str) -> bool:
        whole = self._folder / path
        return whole.is_dir() and os.path.realpath(whole) == str(whole)

    def _untracked(self, scope: Scope) -> list[str]:
        """A folder with no recorded file stands for all that it holds, and ends in a slash."""
        return split(self._git(*_OTHERS, *scope.exclusions, "--directory"))

    def _bare(self, folders: list[str]) -> list[str]:
        """With these, a rewind can tell a folder that a command made from one that was empty."""
        subfolders = {path: next(os.walk(self._folder / path), ("", [""]))[1] for path in folders}
        return [path if subfolders[path] else path[:-1] for path in folders if path != "./"]

    def _repositories(self, known: Manifest, changed: Iterable[str]) -> list[str]:
        """It looks only around the files that changed, so that the cost follows the changes."""
        parents = {path.rpartition("/")[0] for path in changed}
        folders = {each for path in parents for each in (Path(path), *Path(path).parents)}
        names = {".git", *known.repositories, *(str(folder / ".git") for folder in folders)}
        return sorted(name for name in names if os.path.lexists(self._folder / name))

    def _files_in(self, scope: Scope, folders: list[str]) -> set[str]:
        """Git lists a nested repository as one folder, unless the index has a file inside it."""
        within = folders if len(folders) <= _NAMED_FOLDERS else ()
        listing = "--literal-pathspecs", *_OTHERS, *scope.exclusions, "--", *within
        placeholders: list[str] = []
        while True:
            found = split(self._git(*listing))
            nested = [path + _PLACEHOLDER for path in found if path.endswith("/")]
            if not nested or nested[0] in placeholders:
                break
            entries = (f"100644 {_EMPTY_BLOB}\t{scope.prefix}{path}" for path in nested)
            self._git("update-index", "-z", "--index-info", paths=entries)
            placeholders += nested
        if placeholders:
            self._git("update-index", "--force-remove", "-z", "--stdin", paths=placeholders)
        return set(found)

    def _ctime_ns(self, path: str) -> int:
        try:
            return os.lstat(f"{self._folder}/{path}").st_ctime_ns
        except OSError:
            return 0

    def _sort(self, paths: set[str]) -> tuple[dict[str, os.stat_result], list[str]]:
        """The files to store, with their status, and those to leave out."""
        found, left_out = {}, []
        for path in sorted(paths):
            whole = f"{self._folder}/{path}"
            try:
                status = os.lstat(whole)
            except OSError:
                continue
            is_link = stat.S_ISLNK(status.st_mode)
            if not (is_link or stat.S_ISREG(status.st_mode)):
                continue
            is_storable = is_link or (
                status.st_size <= FILE_LIMIT_BYTES and os.access(whole, os.R_OK)
            )
            if (
                is_storable
                and ".git" not in path.casefold().split("/")
                and not self._deny_list.covers(path)
            ):
                found[path] = status
            else:
                left_out.append(path)
        if sum(status.st_size for status in found.values()) > LIMIT_BYTES:
            raise TooLarge(
                f"the folder has over {LIMIT_BYTES // 10**9} GB that git does not ignore"
            )
        return found, left_out

    def _add(self, paths: list[str]) -> None:
        # A "big" file goes straight into a pack. Before 2.37, git would make a pack for each.
        is_packed = len(paths) >= _PACK_FROM_FILES and self._version() >= (2, 37)
        options = ("-c", "core.bigFileThreshold=1") if is_packed else ()
        for start in range(0, len(paths), _BATCH_FILES):
            self._progress(start, len(paths))
            arguments = "update-index", "--add", "--remove", "--replace", "-z", "--stdin"
            self._git(*options, *arguments, paths=paths[start : start + _BATCH_FILES])

    def _version(self) -> tuple[int, ...]:
        return tuple(map(int, re.findall(rb"\d+", self._git("version"))[:2]))

    def _write_tree(self, scope: Scope) -> str:
        tree = self._git("write-tree").decode().strip()
        if not tree:
            raise CheckpointError("git printed nothing for `write-tree`.")
        if scope.prefix and tree != _EMPTY_TREE:
            return self._git("rev-parse", f"{tree}:{scope.prefix}").decode().strip()
        return tree


def _with_modes(
    state: State, dropped: set[str], found: dict[str, os.stat_result], left_out: list[str]
) -> Manifest:
    bits = {p: stat.S_IMODE(s.st_mode) for p, s in found.items() if stat.S_ISREG(s.st_mode)}
    usual = state.manifest.usual_mode
    if not state.index and bits:
        usual = Counter(bits.values()).most_common(1)[0][0] & 0o666
    modes = state.manifest.modes
    manifest = Manifest(
        usual, {p: modes[p] for p in modes.keys() - dropped - found.keys()}, left_out
    )
    for path, mode in bits.items():
        if mode != manifest.expected_mode(is_executable=bool(mode & stat.S_IXUSR)):
            manifest.modes[path] = mode
    return manifest

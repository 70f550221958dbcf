"""Reads snapshots: their files, and what differs between two. Everything here blocks."""

import json
import re
import stat
import tempfile
from collections.abc import Collection
from itertools import accumulate
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec

from events.workspace import Snapshot
from store.blobs import Blobs
from store.checkpoints.git import CheckpointError, CheckpointStore, split

FILE_LIMIT_BYTES = 10_000_000
LEFT_OUT = f"ignored files, denied files, files over {FILE_LIMIT_BYTES // 10**6} MB, and .git"
"""What no checkpoint holds. Whatever reports on files says so."""


class Manifest(msgspec.Struct):
    usual_mode: int = 0o644
    """The permission bits of a file that is not executable, unless `modes` names it."""
    modes: dict[str, int] = {}
    left_out: list[str] = []
    """The files that are too large, denied or unreadable. Ignored ones are not listed."""
    bare_folders: list[str] = []
    """The topmost folders with no recorded file. A slash ends those that hold further folders."""
    repositories: list[str] = []
    """Each `.git` beside recorded files. A rewind names one that came or went."""
    ignored_since: list[str] = []
    """The topmost paths that left the session's checkpoints by being ignored, and not deleted."""

    def expected_mode(self, *, is_executable: bool) -> int:
        return self.usual_mode | ((self.usual_mode & 0o444) >> 2 if is_executable else 0)

    def encode(self) -> bytes:
        # Unlike msgspec, json keeps a name that is not valid UTF-8.
        return json.dumps(msgspec.structs.asdict(self), sort_keys=True).encode()


class FileState(NamedTuple):
    oid: str
    """The git object that holds the file's bytes, or a link's target."""
    mode: int
    """As `st_mode` has it: the kind of file and its permission bits."""

    @property
    def is_link(self) -> bool:
        return stat.S_ISLNK(self.mode)


class Change(NamedTuple):
    """A side is None where the snapshot has no such file."""

    path: str
    before: FileState | None
    after: FileState | None
    is_whole: bool = True
    """False if the missing side was left out, so the file may well have been there."""

    @property
    def how(self) -> Literal["created", "modified", "deleted"]:
        if not self.is_whole or (self.before and self.after):
            return "modified"
        return "created" if self.after else "deleted"


class Snapshots:
    """A snapshot may come from a stranger's bundle, so its ids and paths are checked."""

    def __init__(self, store: CheckpointStore, blobs: Blobs, *, is_foreign: bool = False) -> None:
        self.store, self.blobs, self.is_foreign = store, blobs, is_foreign

    def manifest(self, snapshot: Snapshot) -> Manifest:
        try:
            return msgspec.convert(json.loads(self.blobs.get(snapshot.manifest_blob)), Manifest)
        except (ValueError, RecursionError) as error:
            raise CheckpointError(f"A checkpoint's list of modes is damaged: {error}") from None

    def files(self, snapshot: Snapshot) -> dict[str, FileState]:
        manifest, files = self.manifest(snapshot), {}
        for entry in split(self.store.git("ls-tree", "-r", "-z", tree_of(snapshot))):
            fields, _, path = entry.partition("\t")
            git_mode, _, oid = fields.split()
            if state := _state(safe_path(path), git_mode, oid, manifest):
                files[path] = state
        return files

    def folders(self, snapshot: Snapshot) -> set[str]:
        """One that holds unlisted folders is there twice, once with a slash at its end."""
        listing = self.store.folders_in(tree_of(snapshot))
        bare = self.manifest(snapshot).bare_folders
        return {*listing, *bare, *(name.rstrip("/") for name in bare)}

    def changes(self, before: Snapshot, after: Snapshot) -> list[Change]:
        """In the order of their paths."""
        old, new = self.manifest(before), self.manifest(after)
        trees = tree_of(before), tree_of(after)
        output = split(self.store.git("diff-tree", "-r", "-z", "--no-renames", *trees))
        sides = {}
        for fields, path in zip(output[::2], output[1::2], strict=True):
            old_mode, new_mode, old_oid, new_oid, _ = fields[1:].split()
            sides[safe_path(path)] = (
                _state(path, old_mode, old_oid, old),
                _state(path, new_mode, new_oid, new),
            )
        remoded = {path for path, _ in old.modes.items() ^ new.modes.items()}
        if old.usual_mode != new.usual_mode or remoded - sides.keys():
            earlier, later = self.files(before), self.files(after)
            sides |= {p: (earlier[p], s) for p, s in later.items() if earlier.get(p, s) != s}
        unseen = {*old.left_out, *new.left_out}
        if any(Path(path).name == ".gitignore" for path in sides):
            unseen.update(self._ignored_in(before, [p for p, (was, _) in sides.items() if not was]))
        if ignored := set(new.ignored_since):
            unseen.update(path for path in sides if not ignored.isdisjoint(way_to(path)))
        return [Change(path, *sides[path], path not in unseen) for path in sorted(sides)]

    def _ignored_in(self, snapshot: Snapshot, paths: Collection[str]) -> list[str]:
        """A file that stops being ignored looks new, and a rewind must not delete it."""
        rules = {
            path: state.oid
            for path, state in self.files(snapshot).items()
            if Path(path).name == ".gitignore"
        }
        with tempfile.TemporaryDirectory() as folder:
            for path, data in zip(rules, self.store.read(rules.values()), strict=True):
                Path(folder, path).parent.mkdir(parents=True, exist_ok=True)
                Path(folder, path).write_bytes(data)
            return self.store.ignored_among(paths, Path(folder), Path(folder))


def tree_of(snapshot: Snapshot) -> str:
    if not re.fullmatch(r"[0-9a-f]{40}", snapshot.tree):
        raise CheckpointError(f"{snapshot.tree[:50]!r} is not the name of a checkpoint.")
    return snapshot.tree


def way_to(path: str) -> list[str]:
    """Its folders from the topmost down, and then the path itself."""
    return list(accumulate(path.split("/"), "{}/{}".format))


def safe_path(path: str) -> str:
    if not {"", ".", "..", ".git"}.isdisjoint(path.casefold().split("/")):
        raise CheckpointError(f"A checkpoint names the path {path[:200]!r}, which is not allowed.")
    return path


def _state(path: str, git_mode: str, oid: str, manifest: Manifest) -> FileState | None:
    if git_mode == "120000":
        return FileState(oid, stat.S_IFLNK | 0o777)
    if not git_mode.startswith("100"):
        return None
    bits = manifest.modes.get(path, manifest.expected_mode(is_executable=git_mode == "100755"))
    return FileState(oid, stat.S_IFREG | (bits & 0o7777))

"""Writes a snapshot's files into a folder of their own."""

import os
import shutil
import stat
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from events.workspace import Snapshot
from store.checkpoints.git import CheckpointError
from store.checkpoints.snapshots import FileState, Snapshots, safe_path

_FOLDER = os.O_RDONLY | os.O_DIRECTORY
_SET_ID = stat.S_ISUID | stat.S_ISGID


def check_vacant(folder: Path) -> None:
    if os.path.lexists(folder) and (not folder.is_dir() or any(folder.iterdir())):
        raise CheckpointError(f"{folder} exists and is not an empty folder. Name a new one.")


def write_files(snapshots: Snapshots, snapshot: Snapshot, folder: Path) -> list[str]:
    """`folder` must be new or empty. No link is followed below it, and no file is overwritten.

    A stranger's links that could lead out of it are not made. Returns their paths.
    """
    check_vacant(folder)
    files, was_there = snapshots.files(snapshot), folder.exists()
    # Such as an empty `logs`. One that held further folders is more likely a cache, or `.venv`.
    bare = [safe_path(p) for p in snapshots.manifest(snapshot).bare_folders if not p.endswith("/")]
    folder.mkdir(parents=True, exist_ok=True)
    try:
        for path in bare:  # First, while there is no link to follow.
            (folder / path).mkdir(parents=True, exist_ok=True)
        return _write_all(snapshots, files, folder)
    except BaseException:  # Half of the files would pass for all of them.
        tops = {folder / path.partition("/")[0] for path in (*bare, *files)}
        for top in tops if was_there else [folder]:
            with suppress(OSError):
                shutil.rmtree(top) if top.is_dir() and not top.is_symlink() else top.unlink()
        raise


def _write_all(snapshots: Snapshots, files: dict[str, FileState], folder: Path) -> list[str]:
    refused = []
    with closing(snapshots.store.read(state.oid for state in files.values())) as contents:
        for (path, state), data in zip(files.items(), contents, strict=True):
            if snapshots.is_foreign and state.is_link and _may_leave(path, os.fsdecode(data)):
                refused.append(path)
                continue
            if snapshots.is_foreign:  # A stranger's program must not get this user's rights.
                state = state._replace(mode=state.mode & ~_SET_ID)
            try:
                _write(folder, path, state, data)
            except (OSError, ValueError) as error:
                reason = error.strerror if isinstance(error, OSError) else error
                raise CheckpointError(
                    f"{path[:200]!r} cannot be written in {folder}: {reason}."
                ) from None
    return refused


def _may_leave(link: str, target: str) -> bool:
    """A `..` is safe only at the target's start, as any name before it could be another link."""
    parts = [part for part in target.split("/") if part not in ("", ".")]
    ups = parts.count("..")
    return target.startswith("/") or ups > link.count("/") or ".." in parts[ups:]


def _write(folder: Path, path: str, state: FileState, data: bytes) -> None:
    *parents, name = path.split("/")
    with ExitStack() as opened:
        opened.callback(os.close, at := os.open(folder, _FOLDER))
        for parent in parents:
            try:
                at = os.open(parent, _FOLDER | os.O_NOFOLLOW, dir_fd=at)
            except FileNotFoundError:
                os.mkdir(parent, dir_fd=at)
                at = os.open(parent, _FOLDER | os.O_NOFOLLOW, dir_fd=at)
            opened.callback(os.close, at)
        if state.is_link:
            os.symlink(data, name, dir_fd=at)
            return
        fd = os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=at)
        with os.fdopen(fd, "wb") as file:
            file.write(data)
            file.flush()
            os.fchmod(file.fileno(), stat.S_IMODE(state.mode))

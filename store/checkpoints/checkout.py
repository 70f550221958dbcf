"""Writes a snapshot's files into a folder of their own."""

import os
import stat
from contextlib import ExitStack, closing
from pathlib import Path

from events.workspace import Snapshot
from store.checkpoints.git import CheckpointError
from store.checkpoints.snapshots import FileState, Snapshots

_FOLDER = os.O_RDONLY | os.O_DIRECTORY
_SET_ID = stat.S_ISUID | stat.S_ISGID


def check_vacant(folder: Path) -> None:
    if os.path.lexists(folder) and (not folder.is_dir() or any(folder.iterdir())):
        raise CheckpointError(f"{folder} exists and is not an empty folder. Name a new one.")


def write_files(snapshots: Snapshots, snapshot: Snapshot, folder: Path) -> None:
    """`folder` must be new or empty. No link is followed below it, and no file is overwritten."""
    check_vacant(folder)
    files = snapshots.files(snapshot)
    folder.mkdir(parents=True, exist_ok=True)
    with closing(snapshots.store.read(state.oid for state in files.values())) as contents:
        for (path, state), data in zip(files.items(), contents, strict=True):
            if snapshots.is_foreign:  # A stranger's program must not get this user's rights.
                state = state._replace(mode=state.mode & ~_SET_ID)
            try:
                _write(folder, path, state, data)
            except (OSError, ValueError) as error:
                reason = error.strerror if isinstance(error, OSError) else error
                raise CheckpointError(
                    f"{path[:200]!r} cannot be written in {folder}: {reason}."
                ) from None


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

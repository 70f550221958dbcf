"""Atomic file writes: after a crash, a file has either its old content or its new content."""

import fcntl
import os
import secrets
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO


def sync_to_disk(descriptor: int) -> None:
    """On macOS `fsync` stops at the drive's cache, and only `F_FULLFSYNC` goes further."""
    if full_sync := getattr(fcntl, "F_FULLFSYNC", None):
        with suppress(OSError):  # Some file systems lack it. A real fault fails `fsync` too.
            fcntl.fcntl(descriptor, full_sync)
            return
    os.fsync(descriptor)


@contextmanager
def replacing(
    path: Path, *, mode: int | None = None, dir_fd: int | None = None
) -> Iterator[BinaryIO]:
    """Open a temporary file, which is synced and renamed to `path` if the block succeeds.

    The folder must exist. Without `mode`, an existing file keeps its own and a new one follows
    the umask. With `dir_fd`, the path is relative to that folder.
    """
    if mode is None and os.access(path, os.F_OK, dir_fd=dir_fd):
        mode = stat.S_IMODE(os.stat(path, dir_fd=dir_fd).st_mode)
    # Not derived from the target's name, which may already be as long as a name can be.
    draft = path.with_name(f".troupe-{secrets.token_hex(8)}.tmp")
    flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
    descriptor = os.open(draft, flags, 0o666 if mode is None else 0o600, dir_fd=dir_fd)
    try:
        with os.fdopen(descriptor, "wb") as file:
            yield file
            file.flush()
            if mode is not None:
                os.fchmod(descriptor, mode)
            sync_to_disk(descriptor)
        os.replace(draft, path, src_dir_fd=dir_fd, dst_dir_fd=dir_fd)
    except BaseException:
        with suppress(FileNotFoundError):
            os.unlink(draft, dir_fd=dir_fd)
        raise
    sync_folder(path.parent, dir_fd)


def write_atomically(
    path: Path, data: bytes | bytearray, *, mode: int | None = None, dir_fd: int | None = None
) -> None:
    with replacing(path, mode=mode, dir_fd=dir_fd) as file:
        file.write(data)


def sync_folder(path: Path, dir_fd: int | None = None) -> None:
    """Make the folder's new, renamed and removed entries survive a power cut."""
    descriptor = os.open(path, os.O_RDONLY, dir_fd=dir_fd)
    try:
        sync_to_disk(descriptor)
    finally:
        os.close(descriptor)

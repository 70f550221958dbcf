"""Puts new bytes in a user's file, and leaves everything else about the file as it was."""

import errno
import os
import stat
from pathlib import Path

from actors.world.nofollow import folder_of, open_in
from actors.world.streams import write_all
from store.atomic import replacing, sync_to_disk, write_atomically


def save(path: Path, data: bytes) -> None:
    """`path` has its links resolved, so a symbolic link to it stays a link."""
    with folder_of(path, creates=True) as folder:
        try:
            original = open_in(folder, path.name, os.O_RDONLY)
        except FileNotFoundError:
            write_atomically(Path(path.name), data, dir_fd=folder)
            return
        try:
            _replace(folder, path.name, original, data)
        finally:
            os.close(original)


def _replace(folder: int, name: str, original: int, data: bytes) -> None:
    status = os.fstat(original)
    if status.st_nlink > 1:
        _write_in_place(folder, name, data)  # A rename would part it from its other names.
        return
    try:
        with replacing(Path(name), mode=stat.S_IMODE(status.st_mode), dir_fd=folder) as draft:
            draft.write(data)
            draft.flush()  # A later write would strip a file capability again.
            _copy_properties(original, draft.fileno())
    except OSError as error:
        # Someone else's file, a read-only folder or a mounted file: no copy can stand in.
        if error.errno not in (errno.EPERM, errno.EACCES, errno.EBUSY, errno.EROFS):
            raise
        _write_in_place(folder, name, data)


def _copy_properties(original: int, draft: int) -> None:
    wanted, present = os.fstat(original), os.fstat(draft)
    if (wanted.st_uid, wanted.st_gid) != (present.st_uid, present.st_gid):
        os.fchown(draft, wanted.st_uid, wanted.st_gid)
    if not hasattr(os, "listxattr"):  # Python has these calls on Linux alone.
        return
    try:
        names = os.listxattr(original)
    except OSError as error:
        if error.errno == errno.ENOTSUP:
            return
        raise
    for inherited in set(os.listxattr(draft)) - set(names):
        os.removexattr(draft, inherited)
    for name in names:
        os.setxattr(draft, name, os.getxattr(original, name))


def _write_in_place(folder: int, name: str, data: bytes) -> None:
    descriptor = open_in(folder, name, os.O_WRONLY)
    try:
        # Grow first, so that a full disk is met before any old byte is lost.
        old_size_bytes = os.fstat(descriptor).st_size
        try:
            _write_at(descriptor, data[old_size_bytes:], old_size_bytes)
        except OSError:
            os.ftruncate(descriptor, old_size_bytes)
            raise
        _write_at(descriptor, data[:old_size_bytes], 0)
        os.ftruncate(descriptor, len(data))
        sync_to_disk(descriptor)
    finally:
        os.close(descriptor)


def _write_at(descriptor: int, data: bytes, offset_bytes: int) -> None:
    os.lseek(descriptor, offset_bytes, os.SEEK_SET)
    write_all(descriptor, data)

"""Puts new bytes in a user's file, and leaves everything else about the file as it was."""

import errno
import os
from pathlib import Path

from actors.world.streams import write_all
from store.atomic import replacing, sync_to_disk, write_atomically


def save(path: Path, data: bytes) -> None:
    """`path` has its links resolved, so a symbolic link to it stays a link."""
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, data)
    elif path.stat().st_nlink > 1:
        _write_in_place(path, data)  # A rename would part it from its other names.
    else:
        try:
            with replacing(path) as draft:
                draft.write(data)
                draft.flush()  # A later write would strip a file capability again.
                _copy_properties(path, draft.fileno())
        except OSError as error:
            # Someone else's file, a read-only folder or a mounted file: no copy can stand in.
            if error.errno not in (errno.EPERM, errno.EACCES, errno.EBUSY, errno.EROFS):
                raise
            _write_in_place(path, data)


def _copy_properties(original: Path, draft: int) -> None:
    wanted, present = original.stat(), os.fstat(draft)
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


def _write_in_place(path: Path, data: bytes) -> None:
    descriptor = os.open(path, os.O_WRONLY)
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

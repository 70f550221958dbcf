"""Opens a path that has been judged, and whose links are resolved, without following any link.

troupe's file tools run outside the sandbox. A confined background job can put a link in the place
of a file or a folder at any moment, also between the judgement and the use.
"""

import errno
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

# Passing through a folder needs no right to list it, where the system has a flag for that.
_PASSING = getattr(os, "O_PATH", getattr(os, "O_SEARCH", os.O_RDONLY)) | os.O_DIRECTORY


@contextmanager
def folder_of(path: Path, *, creates: bool = False) -> Iterator[int]:
    """A descriptor to use as `dir_fd` with the path's name."""
    folder = os.open(path.anchor, _PASSING)
    try:
        for name in path.parts[1:-1]:
            try:
                below = open_in(folder, name, _PASSING)
            except FileNotFoundError:
                if not creates:
                    raise
                with suppress(FileExistsError):
                    os.mkdir(name, dir_fd=folder)
                below = open_in(folder, name, _PASSING)
            os.close(folder)
            folder = below
        yield folder
    finally:
        os.close(folder)


def open_in(folder: int, name: str, flags: int) -> int:
    try:
        return os.open(name, flags | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
    except NotADirectoryError:
        status_in(folder, name)  # A link gives the same error as a file does.
        raise


def status_in(folder: int, name: str) -> os.stat_result:
    status = os.lstat(name or ".", dir_fd=folder)
    if stat.S_ISLNK(status.st_mode):
        raise OSError(errno.ELOOP, os.strerror(errno.ELOOP))
    return status

"""Looking at files, and putting earlier versions back. Everything here blocks."""

import os
import stat
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, suppress
from functools import partial
from hashlib import sha1, sha256
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from actors.world.nofollow import folder_of
from actors.world.save import save
from events.content import repair
from events.rewind import FilesRestored, Restoration
from store.atomic import sync_folder, write_atomically
from store.blobs import Blobs
from store.checkpoints.git import CheckpointStore
from store.errors import TroupeError

CHANGED = "it was changed since"
_CHUNK_BYTES = 1 << 20


class Version(NamedTuple):
    """A file's bytes, named as a blob, as an object of the checkpoints, or as both."""

    blob: str = ""
    oid: str = ""
    mode: int = 0
    """As `st_mode` has it. An edit's backup does not know it, and has 0."""


def before_of(file: Restoration) -> Version | None:
    version = Version(file.before_blob, file.before_oid, file.before_mode)
    return version if version.blob or version.oid else None


def after_of(file: Restoration) -> Version | None:
    version = Version(file.after_blob, file.after_oid, file.after_mode)
    return version if version.blob or version.oid else None


def path_of(file: Restoration) -> Path:
    return Path(os.fsdecode(bytes.fromhex(file.path_hex)) or file.path)


def conflict(path: Path | str, error: OSError | TroupeError | str) -> str:
    return repair(f"{path}: {error.strerror or error if isinstance(error, OSError) else error}")


def present(path: Path) -> Version | None:
    """None also where a folder has the name, or where the way to it leads through a link."""
    if obstacle_above(path) or not os.path.lexists(path):
        return None
    status = path.lstat()
    if stat.S_ISDIR(status.st_mode):
        return None
    if stat.S_ISLNK(status.st_mode):
        target = os.fsencode(os.readlink(path))  # noqa: PTH115 - Path would tidy it.
        return _version([target], len(target), stat.S_IFLNK | 0o777)
    if not stat.S_ISREG(status.st_mode):
        raise TroupeError("it is now a pipe, socket or device")
    with path.open("rb") as file:
        chunks = iter(lambda: file.read(_CHUNK_BYTES), b"")
        return _version(chunks, status.st_size, status.st_mode)


def _version(chunks: Iterable[bytes], size_bytes: int, mode: int) -> Version:
    blob, oid = sha256(), sha1(b"blob %d\0" % size_bytes, usedforsecurity=False)
    for chunk in chunks:
        blob.update(chunk)
        oid.update(chunk)
    return Version(blob.hexdigest(), oid.hexdigest(), mode)


def obstacle_above(path: Path) -> Path | None:
    """The link or file that stands where one of the path's folders should."""
    for parent in reversed(path.parents):
        try:
            if not stat.S_ISDIR(parent.lstat().st_mode):
                return parent
        except FileNotFoundError:
            break
    return None


def obstacles(path: Path) -> Iterator[Path]:
    """The files that must go before there can be a file with this name."""
    if above := obstacle_above(path):
        yield above
    elif path.is_dir() and not path.is_symlink():
        yield from (each for each in path.rglob("*") if each.is_symlink() or not each.is_dir())


class Files:
    def __init__(self, folder: Path, blobs: Blobs, store: CheckpointStore) -> None:
        self.folder, self.blobs, self.store = folder, blobs, store

    def same(self, first: Version | None, second: Version | None) -> bool:
        """Whether they are the same kind of file with the same bytes."""
        if not (first and second):
            return first is second
        if stat.S_ISLNK(first.mode) != stat.S_ISLNK(second.mode):
            return False
        if first.oid and second.oid:
            return first.oid == second.oid
        return self._blob_name(first) == self._blob_name(second)

    def _blob_name(self, version: Version) -> str:
        return version.blob or sha256(b"".join(self.store.read([version.oid]))).hexdigest()

    def restore(self, command: int, files: Sequence[Restoration]) -> FilesRestored:
        """Deletes first, since a file may come back where a folder is now, or the reverse."""
        restored, conflicts = [], []
        wanted: list[str] = []
        # One git process reads them all: it takes each id from the list as it is added.
        with closing(self.store.read(iter(wanted.pop, None))) as objects:
            for file in sorted(files, key=lambda file: after_of(file) is not None):
                try:
                    if file.after_oid:
                        wanted[:] = [file.after_oid]
                        data = next(objects, None)
                    else:
                        data = self.blobs.get(file.after_blob) if file.after_blob else b""
                    if data is None:
                        raise TroupeError("the checkpoints are damaged")
                    restored.append(self._put_back(file, data))
                except (OSError, TroupeError) as error:
                    conflicts.append(conflict(file.path, error))
        self._remove_emptied(file for file in restored if not after_of(file))
        return FilesRestored(command, tuple(restored), tuple(conflicts))

    def _put_back(self, file: Restoration, data: bytes) -> Restoration:
        path, before, after = path_of(file), before_of(file), after_of(file)
        if not self.folder.is_dir() and path.is_relative_to(self.folder):
            raise TroupeError("the working folder is gone")
        if self._is(now := present(path), after):  # As after a rewind that was cut short.
            return replace(
                file,
                before_blob=file.after_blob,
                before_oid=file.after_oid,
                before_mode=file.after_mode,
            )
        if not self._is(now, before):
            raise TroupeError(CHANGED)
        if after and not now:
            file = replace(file, new_folders=_make_room(path))
        name = Path(path.name)
        with folder_of(path) as folder:
            if not after:
                os.unlink(name, dir_fd=folder)
                return file
            mode = stat.S_IMODE(after.mode) if after.mode else None
            write = partial(write_atomically, name, data, dir_fd=folder)
            if stat.S_ISLNK(after.mode):
                with suppress(FileNotFoundError):
                    os.unlink(name, dir_fd=folder)
                os.symlink(os.fsdecode(data), name, dir_fd=folder)
                sync_folder(name.parent, folder)
            elif not now:
                write(mode=mode if after.mode else file.mode or None)
            elif stat.S_ISLNK(now.mode):
                write(mode=0o600 if mode is None else mode)
            elif after.mode not in (0, now.mode) or (file.by_command and path.stat().st_nlink > 1):
                # A command may have linked it to a file elsewhere, which must stay as it is.
                write(mode=mode)
            else:
                save(path, data)
        return file

    def _is(self, now: Version | None, version: Version | None) -> bool:
        return self.same(now, version) and not (
            now and version and version.mode not in (0, now.mode)
        )

    def _remove_emptied(self, deleted: Iterable[Restoration]) -> None:
        made = {each for file in deleted for each in path_of(file).parents[: file.new_folders]}
        for folder in sorted(made, reverse=True):
            if not obstacle_above(folder):
                with suppress(OSError):  # It holds something else.
                    folder.rmdir()


def _make_room(path: Path) -> int:
    """Gives the number of folders that it made."""
    if obstacle := next(obstacles(path), None):
        raise TroupeError(f"{obstacle} is in the way")
    if path.is_dir():
        for folder in (*sorted(path.rglob("*"), reverse=True), path):
            folder.rmdir()
    missing = list(takewhile(lambda parent: not parent.exists(), path.parents))
    with folder_of(path, creates=True):
        return len(missing)

"""Looking at edited files, and putting their bytes back. Everything here blocks."""

import os
import stat
from collections.abc import Iterable, Sequence
from hashlib import sha256
from pathlib import Path

from actors.world.save import save
from events.rewind import FilesRestored, Restoration, RewindPreviewed
from events.tools import FileBackedUp
from store.atomic import write_atomically
from store.blobs import Blobs
from store.errors import TroupeError, explain

_CHANGED = "it was changed since"


def preview(command: int, edits: Sequence[FileBackedUp], blobs: Blobs) -> RewindPreviewed:
    """Also keeps each file's present bytes, so that the rewind can be undone."""
    files, conflicts = [], []
    for path in dict.fromkeys(edit.path for edit in edits):
        own = [edit for edit in edits if edit.path == path]
        try:
            data = _read(path)
            if _hash(data) == own[0].before_blob:
                continue
            # A change by hand between two edits would be lost just as one after them.
            found = [*(edit.before_blob for edit in own[1:]), _hash(data)]
            if data is None or any(
                now not in (edit.after_sha256, edit.before_blob)
                for edit, now in zip(own, found, strict=True)
            ):
                raise TroupeError(_CHANGED)
            mode = stat.S_IMODE(Path(path).stat().st_mode)
            files.append(Restoration(path, blobs.put(data), own[0].before_blob, mode))
        except (OSError, TroupeError) as error:
            conflicts.append(_conflict(path, error))
    return RewindPreviewed(command, tuple(files), tuple(conflicts))


def restore(command: int, files: Iterable[Restoration], blobs: Blobs) -> FilesRestored:
    restored, conflicts = [], []
    for file in files:
        try:
            if _hash(_read(file.path)) != file.before_blob:
                raise TroupeError(_CHANGED)
            if not file.before_blob:
                Path(file.path).parent.mkdir(parents=True, exist_ok=True)
                write_atomically(
                    Path(file.path), blobs.get(file.after_blob), mode=file.mode or None
                )
            elif file.after_blob:
                save(Path(file.path), blobs.get(file.after_blob))
            else:
                Path(file.path).unlink()
            restored.append(file)
        except (OSError, TroupeError) as error:
            conflicts.append(_conflict(file.path, error))
    return FilesRestored(command, tuple(restored), tuple(conflicts))


def _read(path: str) -> bytes | None:
    if os.path.realpath(path) != path or (Path(path).exists() and not Path(path).is_file()):
        raise TroupeError("it is no longer a plain file in that place")
    return Path(path).read_bytes() if Path(path).exists() else None


def _hash(data: bytes | None) -> str:
    return "" if data is None else sha256(data).hexdigest()


def _conflict(path: str, error: OSError | TroupeError) -> str:
    return explain(error) if isinstance(error, OSError) and error.filename else f"{path}: {error}"

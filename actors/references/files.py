"""Finds and reads the files that references name. Everything here blocks."""

import os
import stat
from pathlib import Path

from actors.references.limits import Missed, check_size
from actors.world.lookalike import on_disk


def locate(name: str, folder: Path, home: str) -> Path | None:
    """A keyboard and a file system may use different characters for a name that looks the same."""
    if name == "~" or name.startswith("~/"):
        folder, name = Path(home or Path.home()), name[1:].lstrip("/")
    path = folder / on_disk(name, folder)
    return path if os.path.lexists(path) else None


def read_file(path: Path, label: str, limit_bytes: int) -> bytes:
    """Every file that a reference sends is read here."""
    try:
        status = path.stat()  # Before opening: a FIFO would block.
        if not stat.S_ISREG(status.st_mode):
            is_folder = stat.S_ISDIR(status.st_mode)
            raise Missed("it is a folder" if is_folder else "it is not a regular file")
        check_size(label, status.st_size, limit_bytes)
        with os.fdopen(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
            data = file.read(limit_bytes + 1)
    except OSError as error:
        raise Missed(f"it cannot be read ({error.strerror})") from error
    check_size(label, len(data), limit_bytes)
    return data

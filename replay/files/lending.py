"""What the real folder lends to a scratch copy: the entries that checkpoints leave out."""

import os
import stat
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path, PurePosixPath

from actors.world.checkpoints.ignored import ignore_rules
from store.home import Home

# These hold what was computed from today's code.
_CACHES = {"__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache"}
_PACKAGE_FOLDERS = {"node_modules", "vendor"}
_MARKS_OF_ENVIRONMENTS = ("pyvenv.cfg", "conda-meta")


def left_out_entries(
    folder: Path, home: Home, recorded: Collection[str], left_out: Collection[str]
) -> list[str]:
    """Only the topmost entries are listed. `recorded` and `left_out` are the last checkpoint's."""
    holding = {str(parent) for path in recorded for parent in PurePosixPath(path).parents}
    found: list[str] = []
    level = [""]
    with ignore_rules(folder, home) as rules:
        while entries := [e for path in level for e in _entries(folder, path) if e not in recorded]:
            ignored, level = rules.ignored_among(entries), []
            for path in entries:
                is_folder = (folder / path).is_dir() and not (folder / path).is_symlink()
                # Such a folder often ignores all that it holds, rather than being ignored itself.
                is_whole = is_folder and holds_packages(folder / path)
                is_left_out = path in ignored or path in left_out or Path(path).name == ".git"
                if (is_left_out or is_whole) and path not in holding:
                    found.append(path)
                elif is_folder:
                    level.append(f"{path}/")
    return found


def holds_packages(folder: Path) -> bool:
    return folder.name in _PACKAGE_FOLDERS or any(
        os.path.lexists(folder / mark) for mark in _MARKS_OF_ENVIRONMENTS
    )


def make_room(copy: Path, path: str) -> bool:
    """Makes the folders around `path`. False if the copy has its own entry there, or in the way."""
    for parent in reversed(PurePosixPath(path).parents):
        with suppress(FileExistsError):
            (copy / parent).mkdir()
        if not stat.S_ISDIR((copy / parent).lstat().st_mode):
            return False
    return not os.path.lexists(copy / path)


def _entries(folder: Path, prefix: str) -> list[str]:
    try:
        return [prefix + e.name for e in (folder / prefix).iterdir() if e.name not in _CACHES]
    except OSError:
        return []

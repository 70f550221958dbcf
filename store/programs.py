"""Finds the programs that troupe itself runs, never where a confined command can write."""

import os
import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

_MOST_STEPS = 256


def find_program(name: str, folder: Path, environment: Mapping[str, str] = os.environ) -> str:
    """An active virtualenv puts part of the folder on PATH. Empty if it is nowhere else."""
    return shutil.which(name, path=os.pathsep.join(search_path(folder, environment))) or ""


def find_bash(folder: Path, environment: Mapping[str, str] = os.environ) -> str:
    """Falls back on the system's own folders, as PATH may name none of them."""
    return find_program("bash", folder, environment) or shutil.which("bash", path=os.defpath) or ""


def search_path(folder: Path, environment: Mapping[str, str]) -> list[str]:
    entries = dict.fromkeys(os.get_exec_path(environment))
    return [entry for entry in entries if is_beyond_commands(entry, folder)]


def is_beyond_commands(name: str, folder: Path) -> bool:
    """Whether no step of a path lies in the folder, where a command could have laid a link."""
    path = Path(os.path.normpath(name))
    if folder == folder.parent:  # There is no sandbox at the root, and nothing lies beyond it.
        return path.is_absolute()
    if not path.is_absolute():
        return False
    # Links are followed one at a time, since a chain of them may pass through the folder.
    place, pending = Path(path.anchor), list(reversed(path.parts))
    for _ in range(_MOST_STEPS):
        if not pending:
            return True
        place = Path(os.path.normpath(place / pending.pop()))
        if place.is_relative_to(folder):
            return False
        with suppress(OSError):
            pending += reversed(place.readlink().parts)
            place = place.parent
    return False

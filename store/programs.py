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
    if not name.startswith("/"):
        return False
    if folder == folder.parent:  # There is no sandbox at the root, and nothing lies beyond it.
        return True
    # Links are followed one at a time, since a chain of them may pass through the folder. Every
    # command asks about all of PATH, so this avoids pathlib, which is slow.
    place, pending, inside = "", os.path.normpath(name).split("/")[::-1], f"{folder}/"
    for _ in range(_MOST_STEPS):
        if not pending:
            return True
        if (step := pending.pop()) in ("", "."):
            continue
        above = place
        place = place.rpartition("/")[0] if step == ".." else f"{place}/{step}"
        if f"{place}/".startswith(inside):
            return False
        with suppress(OSError):
            target = os.readlink(place)  # noqa: PTH115
            pending += reversed(target.split("/"))
            place = "" if target.startswith("/") else above
    return False

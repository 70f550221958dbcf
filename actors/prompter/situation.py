"""Looks at the date, the system and the branch. It runs before each line, so it starts no git."""

import os
import platform
import time
from contextlib import suppress
from functools import cache
from pathlib import Path

from actors.base import Host
from events.content import repair
from events.harness import SituationSeen
from events.regex import regex
from store.config.trust import repository_root

_HEAD = regex(rb"ref: refs/heads/([^\s.]\S{0,99})|([0-9a-f]{10})[0-9a-f]{30,}")
_READ_BYTES = 4096
_VIRTUALENVS = (".venv", "venv")


def situation_of(host: Host, mode: str) -> SituationSeen:
    shell = Path(host.environment.get("SHELL") or "unknown").name
    date, branch = time.strftime("%Y-%m-%d"), _branch(host.folder)
    return SituationSeen(date, _system(), repair(shell), branch, mode, _inactive_virtualenv(host))


def _inactive_virtualenv(host: Host) -> str:
    """Git ignores it, so no listing shows it, and the model would run the system's Python."""
    for name in _VIRTUALENVS:
        if os.path.lexists(host.folder / name / "pyvenv.cfg"):
            active = host.environment.get("VIRTUAL_ENV")
            is_active = active and os.path.realpath(active) == os.path.realpath(host.folder / name)
            return "" if is_active else name
    return ""


@cache
def _system() -> str:
    machine = os.uname()
    name = "macOS" if machine.sysname == "Darwin" else machine.sysname
    with suppress(OSError):
        name += f" ({platform.freedesktop_os_release()['PRETTY_NAME']})"
    return repair(f"{name} {machine.machine}")


def _branch(folder: Path) -> str:
    data = repository_root(folder) / ".git"
    if pointer := _start_of(data).removeprefix(b"gitdir: ").strip().replace(b"\0", b""):
        data = data.parent / os.fsdecode(pointer)
    if not (found := _HEAD.match(_start_of(data / "HEAD"))):
        return "unknown" if os.path.lexists(data) else ""
    return found[1].decode(errors="replace") if found[1] else f"detached at {found[2].decode()}"


def _start_of(path: Path) -> bytes:
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return file.read(_READ_BYTES)
    return b""

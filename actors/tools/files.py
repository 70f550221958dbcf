"""What the file tools share: judging a path, opening it safely, and staying off the event loop."""

import hashlib
import os
import stat
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO, TypeVar

import trio

from actors.tools.base import ToolContext, ToolError
from events.content import repair
from events.tools import Plan
from store.textfile import NotText

EDITABLE_BYTES = 16 * 1024 * 1024

_RUNS_CODE = (".git", ".troupe", ".mcp.json")

ResultT = TypeVar("ResultT")


def resolve(name: str, folder: Path) -> Path:
    if "\0" in name:
        raise ToolError("A path cannot hold a NUL character.")
    try:
        path = Path(name).expanduser()
    except RuntimeError:  # Not a user's home but a name, such as `~$report.docx`.
        path = Path(name)
    return Path(os.path.realpath(folder / path))


def is_freely_writable(name: str, context: ToolContext) -> bool:
    """Inside the folder, and not a file through which git or troupe would run code."""
    from actors.tools.git_commands import steers_git

    folder = context.folder
    path = resolve(name, folder)
    if not context.is_inside(path):
        return False
    named = Path(os.path.normpath(folder / name))
    parts = path.relative_to(folder).parts
    parts += named.relative_to(folder).parts if named.is_relative_to(folder) else ()
    if any(part.casefold() in _RUNS_CODE for part in parts):
        return False
    if context.settings.permission == "sandbox" and steers_git(path, context.environment):
        return False
    return not any(path.is_relative_to(resolve(special, folder)) for special in _RUNS_CODE)


def plan_reading(name: str, context: ToolContext) -> Plan:
    """Learns nothing about the file, since reading it may yet be denied."""
    context.refuse_if_denied(name)
    path = resolve(name, context.folder)
    return Plan("read", name, path=repair(str(path)), inside=context.is_inside(path))


def approved_path(plan: Plan, folder: Path) -> Path:
    path = resolve(plan.subject, folder)
    if repair(str(path)) != plan.path:
        raise ToolError(f"{plan.subject} now leads to another place. Call the tool again.")
    return path


def open_regular(path: Path) -> BinaryIO:
    """Looks before opening: a FIFO would block, and opening a device can act on it."""
    mode = path.stat().st_mode
    if stat.S_ISDIR(mode):
        raise ToolError(f"{repair(str(path))} is a folder. Use list_files to see what it holds.")
    if not stat.S_ISREG(mode):
        raise ToolError(f"{repair(str(path))} is a pipe, socket or device, not a regular file.")
    return os.fdopen(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb")


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


async def in_thread(name: str, work: Callable[[], ResultT], *, writes: bool = False) -> ResultT:
    """Run file work, with failures as `ToolError`. Cancelling abandons it unless it `writes`."""
    try:
        return await trio.to_thread.run_sync(work, abandon_on_cancel=not writes)
    except FileNotFoundError as error:
        raise ToolError(f"{name} does not exist. Use list_files to see what does.") from error
    except OSError as error:
        raise ToolError(f"Cannot use {name}: {error.strerror or error}.") from error
    except NotText as error:
        raise ToolError(f"{name} is not a text file: {error}.") from error

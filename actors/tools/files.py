"""What the file tools share: judging a path, opening it safely, and staying off the event loop."""

import hashlib
import os
import stat
from collections.abc import Callable
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path
from typing import BinaryIO, TypeVar
from urllib.parse import unquote

import trio

from actors.tools.base import ToolContext, ToolError
from actors.tools.walk import entries, shown
from actors.world.lookalike import on_disk
from actors.world.nofollow import folder_of, open_in, status_in
from actors.world.walk import Deadline
from events.content import repair
from events.tools import Plan
from store.textfile import NotText

EDITABLE_BYTES = 16 * 1024 * 1024

_RUNS_CODE = (".git", ".troupe", ".mcp.json")
_LISTED_ENTRIES = 20
_SUGGESTION_LIMIT_S = 0.5

ResultT = TypeVar("ResultT")


def resolve(name: str, folder: Path) -> Path:
    if "\0" in name:
        raise ToolError("A path cannot hold a NUL character.")
    try:
        path = Path(name).expanduser()
    except RuntimeError:  # Not a user's home but a name, such as `~$report.docx`.
        path = Path(name)
    return Path(os.path.realpath(folder / path))


def meant(name: str, folder: Path, *, must_exist: bool = True) -> str:
    """The name of the file that the model clearly means. One that exists is taken as it is."""
    if "\0" in name or os.path.lexists(resolve(name, folder)):
        return name
    bare = name.strip().strip("'\"`")
    bare = unquote(bare[len("file://") :]) if bare.startswith("file:///") else bare
    readings = [name]
    if must_exist:
        readings += bare, bare.removeprefix("@"), bare.replace("\\ ", " "), bare.replace("\\", "/")
        readings += bare.lstrip("/"), bare.removeprefix(f"{folder.name}/")
    for reading in filter(None, dict.fromkeys(readings)):
        written = os.path.expanduser(reading)  # noqa: PTH111
        spelt = on_disk(written, folder, any_case=must_exist)
        # A name that is not valid UTF-8 cannot be logged.
        if repair(spelt) == spelt and (not must_exist or os.path.lexists(folder / spelt)):
            return reading if spelt == written else spelt
    return meant(name, folder, must_exist=False) if must_exist else name


def missing(name: str, context: ToolContext, advice: str = "") -> ToolError:
    """Names the working folder's files that the model may have meant."""
    wanted = Path(name).name.casefold()
    found: dict[str, list[str]] = {}
    with suppress(OSError):  # Running out of time is one too.
        for entry in entries(context.folder, context, Deadline(_SUGGESTION_LIMIT_S)):
            found.setdefault(entry.name.casefold(), []).append(entry.path)
    close = [wanted] if wanted in found else get_close_matches(wanted, list(found)[:5000], 3, 0.75)
    paths = [path for each in close for path in found[each][:5]]
    if not paths and sum(map(len, found.values())) <= _LISTED_ENTRIES:
        paths = sorted(path for each in found.values() for path in each)
    names = [shown(p, context.folder) for p in paths if not context.deny_list.covers(p)]
    hint = "Use list_files to see what does."
    if names and close:
        hint = f"Did you mean {' or '.join(names)}?"
    elif names:
        hint = f"The working folder holds {', '.join(names)}."
    return ToolError(f"{name} does not exist. {hint} {advice}".rstrip())


def is_freely_writable(name: str, path: Path, context: ToolContext) -> bool:
    """Inside the folder, and not a file through which git or troupe would run code.

    `path` is where the name led. Resolved again, it could lead elsewhere.
    """
    from actors.tools.git_commands import steers_git

    folder = context.folder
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


def resolve_allowed(name: str, context: ToolContext) -> Path:
    """Where it leads is checked by itself, since a link may be made between the two steps."""
    context.refuse_if_denied(name)
    path = resolve(name, context.folder)
    context.refuse_if_denied(str(path))
    return path


def plan_reading(name: str, context: ToolContext) -> Plan:
    """Learns nothing about the file, since reading it may yet be denied."""
    context.refuse_if_denied(name)
    name = meant(name, context.folder)
    path = resolve_allowed(name, context)
    is_free = context.is_inside(path) or context.is_in_skill(path)
    return Plan("read", name, path=repair(str(path)), inside=is_free)


def approved_path(plan: Plan, folder: Path) -> Path:
    path = resolve(meant(plan.subject, folder, must_exist=plan.access == "read"), folder)
    if repair(str(path)) != plan.path:
        raise ToolError(f"{plan.subject} now leads to another place. Call the tool again.")
    return path


def open_regular(path: Path) -> BinaryIO:
    """Looks before opening: a FIFO would block, and opening a device can act on it."""
    with folder_of(path) as folder:
        mode, name = status_in(folder, path.name).st_mode, repair(str(path))
        if stat.S_ISDIR(mode):
            raise ToolError(f"{name} is a folder. Use list_files to see what it holds.")
        if not stat.S_ISREG(mode):
            raise ToolError(f"{name} is a pipe, socket or device, not a regular file.")
        return os.fdopen(open_in(folder, path.name, os.O_RDONLY), "rb")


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

"""What a tool is: typed arguments, a plan that permission is judged on, and the work itself."""

import os
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar, cast

import msgspec
import trio
from msgspec import field

from actors.tools.seen import Seen, Stretches
from actors.world.capture import SENT_LIMIT_BYTES
from actors.world.images import Picture
from actors.world.tasks import Tasks
from events.agents import AgentKind
from events.base import Event, Transient
from events.settings import Settings
from events.tools import Plan
from store.config.deny import DenyList
from store.config.secrets import MASK, Secrets
from store.memory.folder import Memory
from store.programs import is_beyond_commands
from store.sessions import Session
from store.views.harness import Harness

if TYPE_CHECKING:
    from actors.tools.confiner import Confiner
    from actors.world.delegation import Delegation

KeptT = TypeVar("KeptT")


class Arguments(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A tool's arguments. Their descriptions are in the harness, in `tool-<name>.yaml`."""


class ToolError(Exception):
    """Goes to the model as the call's result, so it says what to do instead."""


class Denied(ToolError):
    pass


def refuse_new_masks(before: str, after: str) -> None:
    if added := Counter(MASK.findall(after)) - Counter(MASK.findall(before)):
        raise ToolError(
            f"{next(iter(added))} stands for a secret that you were not shown, and must not take"
            " its place. Nothing was done. edit_file keeps the value of a mask that is in both"
            " old_string and new_string. In a command, name the variable."
        )


class Output(msgspec.Struct, frozen=True):
    text: str
    failed: bool = False
    summary: str = ""
    """A short line for the screen, such as `12 lines`. Without one, the text's end is shown."""
    seen: tuple[tuple[str, str], ...] = ()
    """Resolved path and SHA-256 of each file whose present state the model now knows."""
    images: tuple[Picture, ...] = ()
    limit_bytes: int = 0
    """The size at which it is cut, if that is not the usual one."""
    unread: Stretches = ()
    """The lines of the file in `seen` that it does not show."""


class ToolContext(msgspec.Struct, frozen=True):
    folder: Path
    """The working folder, with links resolved."""
    environment: Mapping[str, str]
    """The environment for child processes, which holds no provider's key."""
    seen: Mapping[str, Seen]
    """By resolved path, each file that the model has read or written."""
    stream: Callable[[bytes], None]
    """Takes output as it comes. It precedes `Output.text`, and outlives a cancelled call."""
    back_up: Callable[[Path, bytes | None, bytes], Awaitable[None]]
    """Given a file's bytes before (None if new) and after; returns once they are in the log."""
    memory: Memory
    session: Session
    harness: Harness
    settings: Settings
    approve: Callable[[Plan], Awaitable[None]]
    """Asks permission for a step that the call's plan did not cover. Raises `Denied` if refused."""
    to_background: trio.Event
    """It is set when the user presses Ctrl+B."""
    resources: "SessionResources"
    secrets: Secrets
    """Every result is masked anyway. This is for text that is cut, or that goes into a plan."""
    deny_list: DenyList
    progress: Callable[[str], None]
    """Shows a line in the monitor and counts as activity, without being output."""
    limit_bytes: int = SENT_LIMIT_BYTES
    """A result over this size has its middle cut out before the model gets it."""
    window_tokens: int = 0
    agent: int = 0
    call: str = ""
    report: Callable[[Event], None] = lambda _: None
    """Logs an observation of the tool's own."""
    troupe_home: tuple[Path, ...] = ()
    """troupe's home with links resolved, and any part of it that is kept elsewhere."""

    def is_inside(self, path: Path) -> bool:
        """Whether a resolved path is in the working folder. troupe's own files never are."""
        return path.is_relative_to(self.folder) and not self.is_troupes(path)

    def is_in_skill(self, path: Path) -> bool:
        """Whether a resolved path is one of a skill's own files, which are free to read."""
        skills = (
            s for s in self.harness.skills.values() if not (s.within and self.is_troupes(path))
        )
        for place in (Path(skill.path).parent for skill in skills):
            # A command may have put a link to anywhere in the place of a skill in the folder.
            is_trusted = is_beyond_commands(str(place), self.folder)
            if path.is_relative_to(place.resolve() if is_trusted else place):
                return True
        return False

    def is_troupes(self, path: Path | str) -> bool:
        return any(_holds(place, path) for place in self.troupe_home)

    @property
    def holds_troupe_home(self) -> bool:
        return any(_holds(self.folder, at) or _holds(at, self.folder) for at in self.troupe_home)

    @property
    def page_bytes(self) -> int:
        """What a tool that gives a page at a time may fill, leaving room for its note."""
        return self.limit_bytes * 7 // 8

    def refuse_if_denied(self, name: str) -> None:
        if self.deny_list.covers(os.path.expanduser(name)):  # noqa: PTH111
            raise Denied(f"{name} is on the user's deny list. Do not try to reach it another way.")


def _holds(place: Path, path: Path | str) -> bool:
    # On macOS, another letter case names the same file.
    return f"{path}/".casefold().startswith(f"{place}".rstrip("/").casefold() + "/")


class SessionResources(msgspec.Struct, frozen=True):
    """What tools keep from one call to the next, such as caches and jobs, until troupe exits."""

    tasks: Tasks
    flash: Callable[[Transient], None]
    confiner: "Confiner"
    delegation: Callable[[AgentKind], "Delegation"]
    _kept: dict[type, Any] = field(default_factory=dict)

    def of(self, kind: type[KeptT]) -> KeptT:
        """The one instance of a class, such as a cache, made on first use."""
        if kind not in self._kept:
            self._kept[kind] = kind()
        return cast(KeptT, self._kept[kind])


ArgumentsT = TypeVar("ArgumentsT", bound=Arguments)


class Tool(ABC, Generic[ArgumentsT]):
    name: ClassVar[str]
    arguments: type[ArgumentsT]
    read_only: ClassVar[bool] = False
    """Whether its calls may run side by side."""
    needed_variable: ClassVar[str] = ""
    """The tool is offered only if this environment variable is set."""

    @abstractmethod
    async def inspect(self, arguments: ArgumentsT, context: ToolContext) -> Plan:
        """Say what the call would do, and change nothing."""

    @abstractmethod
    async def run(self, arguments: ArgumentsT, plan: Plan, context: ToolContext) -> Output:
        """Do what was approved: if the world has moved from `plan`, raise `ToolError`."""


class InternalTool(Tool[ArgumentsT]):
    """Touches only troupe's own state, so it needs no permission."""

    async def inspect(self, arguments: ArgumentsT, context: ToolContext) -> Plan:
        """The first argument, if there is one, is shown as the call's subject."""
        return Plan("own", next(iter(msgspec.structs.astuple(arguments)), ""))

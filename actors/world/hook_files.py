"""The hooks in the settings' files: as the log may hold them, and as they are run."""

from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from actors.base import Host
from events.content import repair
from events.hooks import AROUND_CALLS, Hook, HooksLoaded
from harness.agents import TOOLS_BY_COMMON_NAME
from store.config.hooks import WrittenHook
from store.config.secrets import Secrets
from store.config.settings import Layer, file_layer
from store.config.trust import load_repository, repository_root


class HookCommand(NamedTuple):
    text: str
    project: Path
    """The folder that holds the hook's `.troupe`, or else the repository's root."""


def hooks_loaded(own: Layer, of_repository: Layer, host: Host) -> HooksLoaded:
    mask = Secrets(host.environment, detects=True).mask
    hooks = []
    for written, is_from_repository in _of_both(own, of_repository):
        hook = Hook(
            _id_of(written, is_from_repository),
            written.moment,
            mask(repair(written.command)),
            written.timeout_s,
            repair(written.matcher),
            is_from_repository,
        )
        hooks.append(replace(hook, aliases=_aliases(hook)))
    return HooksLoaded(tuple(hooks))


def read_commands(host: Host) -> dict[str, HookCommand]:
    """By id, whether trusted or not: only the log says which ids may run. This blocks."""
    written = load_repository(host.home, host.folder).written
    return {
        _id_of(hook, is_from_repository): HookCommand(
            hook.command,
            Path(written.origin).parents[1] if is_from_repository else repository_root(host.folder),
        )
        for hook, is_from_repository in _of_both(file_layer(host.home.settings), written)
    }


def _of_both(own: Layer, of_repository: Layer) -> Iterator[tuple[WrittenHook, bool]]:
    yield from ((hook, False) for hook in own.hooks)
    yield from ((hook, True) for hook in of_repository.hooks)


def _id_of(hook: WrittenHook, is_from_repository: bool) -> str:
    return sha256(f"{is_from_repository} {hook.command!a}".encode()).hexdigest()[:32]


def _aliases(hook: Hook) -> tuple[tuple[str, str], ...]:
    if hook.moment not in AROUND_CALLS:
        return ()
    return tuple(
        (tool, name)
        for name, (tool, *_) in TOOLS_BY_COMMON_NAME.items()
        if hook.matches(name) and not hook.matches(tool)
    )

"""Which session a window opens next, after `/new`, `/resume` or `/fork`."""

import sys
from collections.abc import Mapping
from pathlib import Path

from msgspec.structs import replace

from actors.base import Launch
from events.session import SwitchWanted
from store.config.settings import Layer
from store.sessions import BundledSession, Session, find_session_or_saved
from troupe.commands.common import home, tell_left_out, working_folder
from troupe.commands.own_folder import enter_own_folder
from troupe.commands.progress import progress
from troupe.fork import fork_session

_CARRIED_OVER = ("model", "base-url", "permission", "template")
_ROUTE = {"model", "base-url"}
"""One is never carried over without the other, or a key could go to the wrong endpoint."""


def next_start(
    wanted: SwitchWanted, closed: Session, launch: Launch, changed: Mapping[str, object]
) -> tuple[Session | Path | None, Launch]:
    """`changed` holds the settings that the user changed in the closed session.

    They beat the command line's flags, which would otherwise bring back a mode that was left.
    """
    flags, folder = launch.flags.values, working_folder()
    carried = {*flags, *(() if wanted.way == "resume" else _CARRIED_OVER)}
    if carried & _ROUTE:
        carried |= _ROUTE
    flags = flags | {name: value for name, value in changed.items() if name in carried}
    launch = replace(launch, flags=Layer("flag", flags), saved=None, folder_notice="")
    if wanted.way == "new":
        return None, launch
    if wanted.way == "fork":
        return fork_session(closed, home(), folder, int(wanted.target or 0)).session, launch
    found = find_session_or_saved(home(), folder, wanted.target)
    if isinstance(found, BundledSession):
        found = adopt(found, folder)
    if isinstance(found, Session):
        launch = replace(launch, folder_notice=enter_own_folder(found, home(), folder))
    return found, launch


def adopt(bundled: BundledSession, folder: Path) -> Session:
    tell_left_out(bundled)
    with progress("Copying the bundle"):
        session = fork_session(bundled, home(), folder).session
    print(f"Session {session.id} is a copy of {bundled.id}, with your own model.", file=sys.stderr)
    return session

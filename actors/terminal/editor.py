"""Lends the terminal to the user's own editor."""

import shlex
from collections.abc import Mapping
from pathlib import Path

import trio

from actors.terminal.device import Terminal
from store.errors import TroupeError, explain


async def edit_file(
    path: Path, terminal: Terminal, folder: Path, environment: Mapping[str, str]
) -> None:
    """Raises `TroupeError` unless the editor ends well."""
    editor = environment.get("VISUAL", "").strip() or environment.get("EDITOR", "").strip() or "vi"
    try:
        async with terminal.lent():
            done = await trio.run_process(
                [*shlex.split(editor), path],
                stdin=terminal.keys_fd,
                stdout=terminal.screen_fd,
                cwd=folder,
                env=environment,
                check=False,
            )
    except (OSError, ValueError) as error:
        raise TroupeError(
            f"Editing failed ({explain(error)}); check $VISUAL and $EDITOR."
        ) from None
    if done.returncode:
        raise TroupeError(f"`{editor}` ended with status {done.returncode}.")

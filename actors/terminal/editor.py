"""Lends the terminal to the user's own editor."""

import os
import shlex
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

import trio

from actors.terminal.device import Terminal
from events.content import TEXT_LIMIT_BYTES
from store.config.secrets import child_environment
from store.errors import TroupeError, explain
from store.programs import find_program
from store.textfile import NotText, decode


async def edit_file(
    path: Path, terminal: Terminal, folder: Path, environment: Mapping[str, str]
) -> None:
    """Raises `TroupeError` unless the editor ends well."""
    chosen = environment.get("VISUAL", "").strip() or environment.get("EDITOR", "").strip()
    editor = chosen or "vi"
    # Its plugins may rely on a key that the user exported, but a stored key is troupe's alone.
    exported = {name: os.environ[name] for name in environment if name in os.environ}
    try:
        name, *flags = shlex.split(editor)
        # The editor is not confined, so one that a command laid on PATH must not take its place.
        program = find_program(name, folder, environment) if "/" not in name else name
        if not (program or chosen):
            raise ValueError("vi is not installed")
        async with terminal.lent():
            done = await trio.run_process(
                [program or name, *flags, path],
                stdin=terminal.keys_fd,
                stdout=terminal.screen_fd,
                cwd=folder,
                env=exported | child_environment(environment),
                check=False,
            )
    except (OSError, ValueError) as error:
        raise TroupeError(
            f"Editing failed ({explain(error)}); check $VISUAL and $EDITOR."
        ) from None
    if done.returncode:
        raise TroupeError(f"`{editor}` ended with status {done.returncode}.")


async def edit_text(
    text: str, terminal: Terminal, folder: Path, environment: Mapping[str, str]
) -> str:
    """Gives the edited text. Raises `TroupeError` if the text should stay as it was."""
    try:
        with TemporaryDirectory(prefix="troupe-") as place:
            path = Path(place, "prompt.md")
            await trio.Path(path).write_bytes(text.encode())
            await edit_file(path, terminal, folder, environment)
            if path.stat().st_size > TEXT_LIMIT_BYTES:
                raise TroupeError("The edited text is over the limit of 16 MB.")
            return decode(await trio.Path(path).read_bytes()).text.rstrip("\n")
    except NotText:
        raise TroupeError("What the editor saved is not text.") from None
    except OSError as error:
        raise TroupeError(f"Editing failed ({explain(error)}).") from None

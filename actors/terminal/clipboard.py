"""The user's clipboard. A copy uses both OSC 52 and a program, as no terminal confirms OSC 52."""

import subprocess
from base64 import b64encode
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import trio

from actors.terminal.device import Terminal, through_tmux
from store.config.secrets import child_environment
from store.errors import TroupeError
from store.programs import find_program

# Each command has beside it the variable that must be set for it to have a display.
_TEXT_WRITERS = (
    (("pbcopy",), ""),
    (("wl-copy",), "WAYLAND_DISPLAY"),
    (("xclip", "-selection", "clipboard"), "DISPLAY"),
)
_IMAGE_READERS = (
    (("osascript", "-e", "the clipboard as «class PNGf»"), ""),
    (("wl-paste", "--type", "image/png"), "WAYLAND_DISPLAY"),
    (("xclip", "-selection", "clipboard", "-target", "image/png", "-out"), "DISPLAY"),
)
_PNG = b"\x89PNG"
_PROGRAM_TIMEOUT_S = 3
_SEQUENCE_LIMIT_BYTES = 700_000
"""In base64 this stays under the 1 MiB at which tmux drops a sequence."""


async def copy(text: str, terminal: Terminal | None, environment: Mapping[str, str]) -> str:
    """Returns the message for the user, or raises `TroupeError` if nothing was copied."""
    data = text.encode()
    obstacle = ""
    if terminal is None or environment.get("TERM") == "linux":
        obstacle = "there is no terminal that takes OSC 52"
    elif len(data) > _SEQUENCE_LIMIT_BYTES:
        obstacle = "the answer is too long for OSC 52"
    else:
        await terminal.send(_sequence(data, environment))
    if program := await _copy_by_program(data, environment):
        return f"Copied the last answer with {program}."
    if obstacle:
        raise TroupeError(
            f"Nothing was copied: {obstacle}, and none of pbcopy, wl-copy and xclip worked. "
            "Install one, or print the answer with /raw."
        )
    return "Sent the last answer to the terminal's clipboard. If it does not paste, use /raw."


async def read_image(folder: Path, environment: Mapping[str, str]) -> bytes:
    """The PNG on the clipboard. No terminal hands one over, so only a program can."""
    problem = "Reading an image needs wl-paste or xclip, and a display. Name its file with @."
    for name, command in _usable(_IMAGE_READERS, folder, environment):
        problem = f"{name} found no image on the clipboard."
        with (
            trio.move_on_after(_PROGRAM_TIMEOUT_S),
            suppress(OSError, ValueError, subprocess.CalledProcessError),
        ):
            done = await trio.run_process(
                command,
                capture_stdout=True,
                stderr=subprocess.DEVNULL,
                env=child_environment(environment),
            )
            data = done.stdout
            if name == "osascript":  # It prints «data PNGf89504E47…».
                data = bytes.fromhex(data.decode().strip().removeprefix("«data PNGf")[:-1])
            if data.startswith(_PNG):
                return data
    raise TroupeError(problem)


def _usable(
    programs: Sequence[tuple[Sequence[str], str]], folder: Path, environment: Mapping[str, str]
) -> Iterator[tuple[str, list[str]]]:
    """The name and command of each program that is installed and has its display."""
    for (name, *options), display in programs:
        path = find_program(name, folder, environment)
        if path and (not display or environment.get(display)):
            yield name, [path, *options]


def _sequence(data: bytes, environment: Mapping[str, str]) -> str:
    sequence = f"\x1b]52;c;{b64encode(data).decode()}\a"
    # tmux takes the first with `set-clipboard on`, and the second with `allow-passthrough on`.
    return sequence + through_tmux(sequence) if "TMUX" in environment else sequence


async def _copy_by_program(data: bytes, environment: Mapping[str, str]) -> str:
    for name, command in _usable(_TEXT_WRITERS, Path.cwd(), environment):
        with (
            trio.move_on_after(_PROGRAM_TIMEOUT_S),
            suppress(OSError, subprocess.CalledProcessError),
        ):
            # Two of them leave a child to hold the selection, and it must outlive this terminal.
            await trio.run_process(
                command,
                stdin=data,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                env=child_environment(environment),
                start_new_session=True,
            )
            return name
    return ""

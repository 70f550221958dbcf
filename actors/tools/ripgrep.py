"""Asks ripgrep which files may match, so that a search need not read the others.

Nothing that ripgrep reads is shown. The search reads each of these files itself, under the deny
list and the masks.
"""

import os
import re
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from actors.tools.base import ToolContext
from actors.world.ignores import Ignores
from actors.world.walk import Deadline
from events.regex import regex
from store.programs import find_program

_OPTIONS = (
    *("--no-config", "--files-with-matches", "--null", "--no-messages", "--hidden"),
    *("--multiline", "--crlf", "--no-ignore", "--glob=!.git"),
)
_SHARED_SYNTAX = regex(
    r"(?:\\[dwsbDWSnt]|\\[^\w<>]|\(\?:|\((?![?*])|\{\d+(?:,\d*)?\}|[^\\(\[{]"
    r"|\[\^?(?:\\[dwsDWSnt]|\\[^\w<>]|(?!&&|--|~~)[^\\\[\]])++\])*+"
)
"""The regular expressions that mean the same to ripgrep as to Python."""
_NOT_UTF8 = r"(?-u:(?:^|[\x00-\x7F])[\x80-\xBF]|[\xC0-\xFF][\x00-\x7F\xC0-\xFF]|[\xF8-\xFF])"
_NOTEBOOK = '"nbformat":'
_PLAIN_NAME = regex(r"[\w.*-]+")
_PLAIN_PATH = regex(r"[\w./@+-]+")
_MOST_EXCLUDED = 1000
_POLL_S = 0.1


def candidates(
    patterns: Sequence[str],
    glob: str,
    ignores: Ignores,
    context: ToolContext,
    deadline: Deadline,
    *,
    any_case: bool,
) -> list[str] | None:
    """Absolute paths, nearest first. None if ripgrep is missing, or cannot take the patterns."""
    program = find_program("rg", context.folder, context.environment)
    if not program or not all(map(_SHARED_SYNTAX.fullmatch, patterns)):
        return None
    # ripgrep sees bytes: not the text of a legacy encoding, nor what a notebook has escaped.
    wider = [_NOT_UTF8] * (not all(map(str.isascii, patterns)))
    wider += [_NOTEBOOK] * bool(wider or re.search(r"[^\w ]", patterns[0]))
    command = [program, *_OPTIONS, "--ignore-case" if any_case else "--case-sensitive"]
    command += (*_narrowing(glob, ignores), *(f"--regexp={p}" for p in (*patterns, *wider)), ".")
    try:
        process = subprocess.Popen(
            command,
            cwd=ignores.start,
            env={},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,  # Ctrl+C at the terminal is not meant for it.
        )
    except (OSError, ValueError):
        return None
    with process:
        try:
            context.deny_list.covers(ignores.start)  # Its search for links can run meanwhile.
            listed, complaint = _output(process, deadline)
        finally:
            process.kill()
    # Status 2 with no complaint means that some file could not be opened.
    if process.returncode not in (0, 1, 2) or (process.returncode == 2 and complaint):
        return None
    names = [name[2:] for name in os.fsdecode(listed).split("\0")[:-1]]
    names.sort(key=lambda name: (name.count("/"), name.replace("/", "\0")))
    return [ignores.start + name for name in names]


def _output(process: subprocess.Popen[bytes], deadline: Deadline) -> tuple[bytes, bytes]:
    while True:
        deadline.check()
        with suppress(subprocess.TimeoutExpired):
            return process.communicate(timeout=_POLL_S)


def _narrowing(glob: str, ignores: Ignores) -> list[str]:
    """Only for speed: the search applies the glob and the ignore rules to what comes back."""
    options: list[str] = []
    if not ignores.is_from_git:  # Rules are read on the way, and the big folders are at the top.
        for name in os.listdir(ignores.start):  # noqa: PTH208
            ignores.covers(ignores.start + name + "/" * Path(ignores.start, name).is_dir())
    name = glob.rpartition("/")[2]
    if _PLAIN_NAME.fullmatch(name) and name.startswith("*.") and not re.search("[!,{]", glob):
        options += f"--type-add=wanted:{name}", "--type=wanted"
    folders_first = sorted(ignores.found, key=lambda path: (not path.endswith("/"), len(path)))
    names = (path.removeprefix(ignores.start) for path in folders_first[:_MOST_EXCLUDED])
    return options + [f"--glob=!/{name}" for name in names if _PLAIN_PATH.fullmatch(name)]

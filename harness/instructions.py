"""A project's own rules: AGENTS.md, or else CLAUDE.md."""

import os
from pathlib import Path

from events.content import repair
from events.harness import Instructions
from harness.markdown import Reader
from store.errors import TroupeError

LIMIT_BYTES = 32_000
"""Each file is limited, since it is in every request."""
_NAMES = ("AGENTS.md", "CLAUDE.md")


def load_instructions(
    root: Path, folder: Path, reader: Reader
) -> tuple[tuple[Instructions, ...], list[str]]:
    """At most one file from each level, the root's first, and the problems met."""
    files: list[Instructions] = []
    problems = []
    for place in reversed((folder, *folder.parents)):
        path = next((place / name for name in _NAMES if os.path.lexists(place / name)), None)
        if path is None or not place.is_relative_to(root):
            continue
        try:
            text = reader.text(path, root).strip()
        except TroupeError as error:
            problems.append(f"{error}. The file was skipped.")
            continue
        if len(data := text.encode()) > LIMIT_BYTES:
            text = data[:LIMIT_BYTES].decode(errors="ignore").rsplit("\n", 1)[0]
            problems.append(f"{path} is over 32 KB, so the model gets only its start. Shorten it.")
        if text:
            files.append(Instructions(repair(str(path.relative_to(root))), text))
    return tuple(files), problems

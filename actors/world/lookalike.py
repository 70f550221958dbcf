"""Text and file names that look the same and are stored differently."""

import os
import unicodedata
from contextlib import suppress
from pathlib import Path

INVISIBLE = "\u00ad\u200b\u200c\u200d\u200e\u200f\u2060\ufe0f\ufeff"
_PLAIN = str.maketrans(
    dict.fromkeys("\u2018\u2019\u201a\u201b\u2032\u02bc", "'")
    | dict.fromkeys("\u201c\u201d\u201e\u201f\u2033", '"')
    | dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2015\u2212", "-")
    | dict.fromkeys(map(chr, (0xA0, *range(0x2000, 0x200B), 0x202F, 0x205F, 0x3000)), " ")
    | dict.fromkeys(INVISIBLE, "")
    | {"\u2026": "..."}
)


def plain(text: str) -> str:
    """The same for every kind of quote, dash and space, and however an accent is stored."""
    return text if text.isascii() else unicodedata.normalize("NFC", text.translate(_PLAIN))


def on_disk(name: str, folder: Path, *, any_case: bool = False) -> str:
    """The name, with each step that does not exist spelt as the only entry that looks like it."""
    if "\0" in name or os.path.lexists(folder / name):
        return name
    steps: list[str] = []
    for step in name.split("/"):
        parent = folder / "".join(f"{each}/" for each in steps)
        is_there = os.path.lexists(parent / step)
        steps.append(step if is_there else _twin(step, parent, any_case))
    return "/".join(steps)


def _twin(step: str, parent: Path, any_case: bool) -> str:
    with suppress(OSError, ValueError):
        names, wanted = os.listdir(parent), plain(step)  # noqa: PTH208
        twins = [name for name in names if plain(name) == wanted]
        if any_case and not twins:
            twins = [name for name in names if plain(name).casefold() == wanted.casefold()]
        if len(twins) == 1:
            return twins[0]
    return step

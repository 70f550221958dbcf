"""What a command's arguments show that it would read. Every function here blocks."""

import glob
import os
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path, PurePosixPath

from actors.tools.base import ToolContext
from actors.tools.shell_syntax import Words
from events.content import repair
from events.regex import regex

_READ_NO_FILE = ("echo", "printf", "tr", "which")
_DEVICES = ("/dev/null", "/dev/stdin", "/dev/stdout", "/dev/stderr")
_RECURSES = regex(r"-\w*[rRd].*|--(rec|der|dir).*")
_FOLLOWS_LINKS = regex(r"-\w*[RL].*|--(der|follow).*")
_NAMES_LIST = regex(r"--files(0)?(-.*)?")
_WALK_LIMIT_ENTRIES = 50_000


class OutOfReach(Exception):
    """The command may read what no rule can allow. The text tells the user what."""


def outside_reads(words: Words, place: Path, context: ToolContext) -> tuple[str, ...]:
    """The paths outside the folder that a command names, when it runs in `place`."""
    outside: list[str] = []
    for path in _named_paths(words, place):
        _refuse_if_barred(path, context)
        if not context.is_inside(real := Path(os.path.realpath(path))):
            outside.append(repair(str(real)))
    return tuple(dict.fromkeys(outside))


def check_unnamed_reads(words: Words, place: Path, context: ToolContext) -> None:
    """Looks through the folders that a command would search, which no sandbox will do for it."""
    program, arguments = PurePosixPath(words[0]).name, words[1:]
    if program in ("wc", "du", "file", "sort") and any(map(_NAMES_LIST.match, arguments)):
        raise OutOfReach("it takes the names of files from a list")
    is_grep = program in ("grep", "egrep", "fgrep") and any(map(_RECURSES.fullmatch, arguments))
    if not (is_grep or program in ("diff", "rg") or "--no-index" in arguments):
        return
    follows_links = program == "diff" or any(map(_FOLLOWS_LINKS.fullmatch, arguments))
    if not (follows_links or context.deny_list.patterns or context.holds_troupe_home):
        return
    # The pattern may happen to name a file, so it is not known whether any path was given.
    operands = [word for word in arguments if not word.startswith("-")]
    has_paths = program == "diff" or (len(operands) > 1 and os.path.lexists(place / operands[-1]))
    starts = [*_named_paths(words, place), *([] if has_paths else [place])]
    for count, path in enumerate(_below(starts, follows_links=follows_links)):
        if count == _WALK_LIMIT_ENTRIES:
            raise OutOfReach("it searches too many files to check")
        if follows_links or not path.is_symlink():
            _refuse_if_barred(path, context)
            if context.is_troupes(path):
                raise OutOfReach("it searches troupe's home")


def _below(starts: list[Path], *, follows_links: bool) -> Iterator[Path]:
    for start in starts:
        for parent, folders, files in os.walk(start, followlinks=follows_links):
            yield from (Path(parent, name) for name in (*folders, *files))


def _refuse_if_barred(path: Path, context: ToolContext) -> None:
    written = Path(os.path.normpath(path))
    name = repair(os.path.relpath(written, context.folder))
    if context.deny_list.covers(path):
        raise OutOfReach(f"{name} is on the deny list")
    if context.is_inside(written) and not context.is_inside(Path(os.path.realpath(path))):
        raise OutOfReach(f"{name} is a link that leads out of the folder")


def _named_paths(words: Words, place: Path) -> Iterator[Path]:
    """Any argument, or value of a flag, that names something which exists."""
    program = PurePosixPath(words[0]).name
    for word in () if program in _READ_NO_FILE else words[1:]:
        names = [word]
        if word.startswith("--"):
            names.append(word.partition("=")[2])
        elif flags := re.match(r"-\w{1,8}", word):
            names += (word[end:] for end in range(2, flags.end() + 1))
        elif glob.has_magic(word):
            names += islice(glob.iglob(word, root_dir=place), _WALK_LIMIT_ENTRIES)  # noqa: PTH207
        for name in names:
            is_delimiter = (program, name) == ("cut", "/")
            if name not in ("", *_DEVICES) and not is_delimiter and os.path.lexists(place / name):
                yield place / name

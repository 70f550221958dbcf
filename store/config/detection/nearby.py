"""The secrets in the folder's dotenv and key files, which a command can print without a name."""

import os
import time
from collections import deque
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from events.regex import regex
from store.config.detection.find import find_secrets
from store.config.detection.finding import KnownValue, looks_random
from store.config.detection.variables import is_dotenv
from store.config.trust import repository_root
from store.textfile import NotText, read_small_file
from store.visited import Visited, Walks

_DEEPEST_FOLDER = 3
_MOST_ENTRIES = 2000
"""The search runs for every tool call, so it must stay short in a huge folder."""
_MOST_VALUES = 500
_LEAD_CHARACTERS = 200
_LONG_CHARACTERS = 20
_SKIPPED_FOLDERS = ("node_modules", "venv", "vendor", "target", "__pycache__")
_KEY_FILE = regex(r".*\.(?:pem|key|p8)|id_(?:rsa|dsa|ecdsa|ed25519)")
_SAMPLE_FILE = regex(r"example|sample|template|\.dist$")
_SEARCHES = Walks[list[Path]]()


def values_near(folder: Path) -> list[KnownValue]:
    """Dotenv files come first, so that a folder full of test keys cannot crowd them out."""
    root = repository_root(folder)
    # A search holds for a second at most, since not every file system keeps its folders' times.
    key = folder, root, int(time.monotonic())
    found = _SEARCHES.found(key, lambda seen: list(_secret_files(folder, root, seen)))
    paths = sorted(found, key=lambda path: (not is_dotenv(path.name), path))
    return list(islice((value for path in paths for value in _values_in(path)), _MOST_VALUES))


def _values_in(path: Path) -> Iterator[KnownValue]:
    try:
        text = read_small_file(path)
    except (OSError, NotText):
        return
    for kind, (start, end), is_named in find_secrets(text, path.name):
        value = text[start:end]
        lead = text[max(0, start - _LEAD_CHARACTERS) : start].rpartition("\n")[2]
        if is_named and kind in lead:
            yield KnownValue(value, kind, lead=lead[lead.index(kind) :])
        if looks_random(value) or len(value) >= _LONG_CHARACTERS:
            yield KnownValue(value, kind, is_named)


def _secret_files(folder: Path, root: Path, visited: Visited) -> Iterator[Path]:
    waiting = deque([(folder, 0)])
    waiting += ((each, _DEEPEST_FOLDER) for each in folder.parents if each.is_relative_to(root))
    room = _MOST_ENTRIES
    while waiting and room > 0:
        place, depth = waiting.popleft()
        try:
            visited.add(str(place))
            with os.scandir(place) as scanned:
                entries = [(e.name, e.is_dir(follow_symlinks=False)) for e in islice(scanned, room)]
        except OSError:
            visited.doubt()
            continue
        room -= len(entries)
        for name, is_folder in entries:
            if is_folder:
                if depth < _DEEPEST_FOLDER and name[0] != "." and name not in _SKIPPED_FOLDERS:
                    waiting.append((place / name, depth + 1))
            elif _holds_secrets(name) and (depth, name) != (0, ".env"):
                yield place / name
    # The usual file is found however full the folder is. It is looked for after the folder's stamp
    # was taken, or one that appeared in between would stay unknown.
    if os.path.lexists(folder / ".env"):
        yield folder / ".env"


def _holds_secrets(name: str) -> bool:
    return bool(is_dotenv(name) or _KEY_FILE.fullmatch(name)) and not _SAMPLE_FILE.search(name)

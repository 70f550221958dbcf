"""Keeps what a folder of troupe's own files says beside them, as Python keeps bytecode.

Parsing the built-in YAML, and loading every tool for its schema, would take a fifth of the launch.
"""

import os
import sys
from collections.abc import Callable
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import TypeVar

import msgspec

ParsedT = TypeVar("ParsedT")


def parsed_once(
    folder: Path, suffix: str, parse: Callable[[], ParsedT], kind: type[ParsedT]
) -> ParsedT:
    """What `parse` makes of the folder's files with this suffix.

    The cache starts with a hash of those files, of the module that parses them and of its own
    content, so one that is stale or damaged is only made again.
    """
    sources = sha256()
    names = sorted(entry.path for entry in os.scandir(folder) if entry.name.endswith(suffix))
    for name in (parse.__code__.co_filename, *names):
        with open(name, "rb", buffering=0) as file:  # noqa: PTH123
            sources.update(b"%b\0%b\0" % (os.fsencode(name), file.read()))

    def seal(content: bytes) -> bytes:
        return sha256(sources.digest() + content).hexdigest().encode()

    cache = folder / "__pycache__/parsed"
    with suppress(OSError, msgspec.DecodeError):
        first_line, _, content = cache.read_bytes().partition(b"\n")
        if first_line == seal(content):
            return msgspec.json.decode(content, type=kind)
    content = msgspec.json.encode(parsed := parse())
    if not sys.dont_write_bytecode:
        with suppress(OSError):  # The installation may be read-only.
            cache.parent.mkdir(exist_ok=True)
            cache.write_bytes(b"%b\n%b" % (seal(content), content))
    return parsed

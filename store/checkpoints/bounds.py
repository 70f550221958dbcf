"""Refuses a stranger's pack that is small, but unpacks to far more than checkpoints can hold.

Deflate and deltas can hide a huge object, and a few trees that name each other can stand for
billions of files. Everything here blocks.
"""

import re
from contextlib import closing
from functools import cache

from events.regex import regex
from store.checkpoints.git import OBJECT_LIMIT_BYTES, CheckpointError, CheckpointStore

ENTRIES_LIMIT = 1_000_000
CONTENT_LIMIT_BYTES = 10_000_000_000
_ENTRY = regex(rb"\d+ [^\0]*\0(.{20})", re.DOTALL)


def check_bounds(store: CheckpointStore) -> None:
    """`store` holds only the pack."""
    form = "--batch-check=%(objectname) %(objecttype) %(objectsize)"
    rows = map(str.split, store.git("cat-file", "--batch-all-objects", form).decode().splitlines())
    sizes, trees = {}, set[str]()
    for oid, kind, size in rows:
        sizes[oid] = int(size)
        trees.update([oid] if kind == "tree" else ())
    if max(sizes.values(), default=0) > OBJECT_LIMIT_BYTES:
        raise CheckpointError(f"it holds an object of over {OBJECT_LIMIT_BYTES // 10**6} MB.")
    wanted: list[str] = []
    # One git process reads them all: it takes each id from the list as it is added.
    with closing(store.read(iter(wanted.pop, None))) as contents:

        @cache
        def extent(tree: str) -> tuple[int, int]:
            """The entries and the bytes that it stands for, at any depth."""
            wanted.append(tree)
            entries = size_bytes = 0
            for oid in map(bytes.hex, _ENTRY.findall(next(contents))):
                below, held_bytes = extent(oid) if oid in trees else (0, sizes.get(oid, 0))
                entries, size_bytes = entries + 1 + below, size_bytes + held_bytes
            if entries > ENTRIES_LIMIT or size_bytes > CONTENT_LIMIT_BYTES:
                raise CheckpointError(
                    f"a checkpoint has over {ENTRIES_LIMIT:,} files "
                    f"or {CONTENT_LIMIT_BYTES // 10**9} GB."
                )
            return entries, size_bytes

        try:
            for tree in trees:
                extent(tree)
        except RecursionError:
            raise CheckpointError("its folders are nested too deeply.") from None

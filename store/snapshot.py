"""The actors' state at a point of the log, so that a long session resumes at once.

It is a cache. It counts only for the very code and the very log bytes that it was made from, and
it never leaves this machine. Without it, the state is built from the log's start.
"""

import gc
import os
import sys
from contextlib import suppress
from functools import cache
from hashlib import sha256
from pathlib import Path

from events.runtime.engine import Engine
from events.runtime.routing import DeciderT
from store.atomic import write_atomically
from store.log import LogWriter

WORTH_EVENTS = 1000
"""With fewer new events than this, applying them is as quick as keeping a snapshot."""
_NAME = "snapshot.pickle"
_STATE_PACKAGES = ("actors", "events", "harness", "store")
_BLOCK_BYTES = 2**20


def load_snapshot(log: LogWriter, engine: Engine[DeciderT]) -> bool:
    """Whether there was one. If so, the log and the new engine stand where it was taken."""
    # Whatever is wrong with a cache, the log is the answer.
    with suppress(Exception), log.path.with_name(_NAME).open("rb") as file:
        import pickle
        import zlib

        size_bytes, seal = file.readline().split()
        payload = file.read()
        if seal == _seal(log.path, int(size_bytes), payload):
            gc.disable()  # Or it would scan the growing heap again and again.
            try:
                position, state = pickle.loads(zlib.decompress(payload))
            finally:
                gc.freeze()
                gc.enable()
            if engine.adopt(state):
                log.position = position
                return True
    return False


def save_snapshot(log: LogWriter, engine: Engine[DeciderT]) -> None:
    import pickle
    import zlib

    with suppress(OSError, pickle.PicklingError, AttributeError, TypeError, RecursionError):
        pickled = pickle.dumps((log.position, engine.state()), pickle.HIGHEST_PROTOCOL)
        payload, size_bytes = zlib.compress(pickled, 1), log.position[1][-1]
        header = b"%d %b\n" % (size_bytes, _seal(log.path, size_bytes, payload))
        write_atomically(log.path.with_name(_NAME), header + payload, mode=0o600)


def _seal(log: Path, size_bytes: int, payload: bytes) -> bytes:
    digest = sha256(_code_version() + payload)
    with log.open("rb") as file:
        while size_bytes > 0 and (block := file.read(min(size_bytes, _BLOCK_BYTES))):
            digest.update(block)
            size_bytes -= len(block)
    return digest.hexdigest().encode()


@cache
def _code_version() -> bytes:
    root = Path(__file__).parents[1]
    stamps = [sys.version, os.uname().nodename]
    for package in _STATE_PACKAGES:
        for path in sorted((root / package).rglob("*.py")):
            status = path.stat()
            stamps.append(f"{path} {status.st_size} {status.st_mtime_ns}")
    return sha256(ascii(stamps).encode()).digest()

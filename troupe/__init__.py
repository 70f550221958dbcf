"""The entry point: the command line, and the wiring."""

import gc
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from os.path import dirname, realpath


class _OwnPackages:
    """Imports troupe's own packages first. A project on PYTHONPATH may use the same names."""

    @staticmethod
    def find_spec(
        name: str, path: Sequence[str] | None = None, target: object = None
    ) -> ModuleSpec | None:
        if name in ("actors", "events", "harness", "replay", "store"):
            return PathFinder.find_spec(name, [dirname(dirname(realpath(__file__)))])  # noqa: PTH120
        return None


def main(orders_fd: int | None = None) -> int:
    """`orders_fd` is given to the process of a detached session, in place of a command line."""
    gc.disable()  # Imports create no garbage. `run` enables it again.
    sys.setswitchinterval(0.001)  # So that a key waits less for a thread that imports or parses.
    sys.meta_path.insert(0, _OwnPackages)
    try:
        from troupe.cli import run

        return run(sys.argv[1:], orders_fd)
    except KeyboardInterrupt:
        return 130
    finally:
        gc.freeze()  # Or the exit would search every object for garbage.

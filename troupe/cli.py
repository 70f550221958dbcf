"""Runs a command, and turns whatever goes wrong into a message and an exit status."""

import gc
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from events.text import printable
from store.errors import TroupeError, explain
from troupe.arguments import build_parser


def run(argv: Sequence[str], orders_fd: int | None = None) -> int:
    arguments = build_parser().parse_args(argv if orders_fd is None else [])
    # A closed standard stream would hand its number to the next file opened, such as the log.
    while (fd := os.open(os.devnull, os.O_RDWR)) <= 2:
        sys.stdout = sys.stdout or os.fdopen(fd, "w")
    os.close(fd)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    try:
        command = import_module(f"troupe.commands.{arguments.command or 'session'}")
        gc.freeze()
        gc.set_threshold(20_000)  # Reading a long log makes many objects, and all of them stay.
        gc.enable()
        status: int = (
            command.run(arguments)
            if orders_fd is None
            else import_module("troupe.detached").serve(orders_fd)
        )
        sys.stdout.flush()
        return status
    except (Exception, BaseExceptionGroup) as error:
        if os.environ.get("TROUPE_TRACEBACK"):
            raise
        return _report(error)


def _report(error: BaseException) -> int:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    match error:
        case KeyboardInterrupt():
            return 130
        case BrokenPipeError():  # As with `| head`. Avoid a second error at exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return 0
        case TroupeError() | OSError():
            message = explain(error)
        case MemoryError():
            message = "out of memory. Free some, or use a smaller session or input."
        case _:
            message = f"internal error: {error!r}. Set TROUPE_TRACEBACK=1 for the details."
    print(f"troupe: {printable(message)}", file=sys.stderr)
    return error.status if isinstance(error, TroupeError) else 1

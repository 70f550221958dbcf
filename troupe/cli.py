"""Runs a command, and turns whatever goes wrong into a message and an exit status."""

import gc
import io
import os
import sys
from argparse import Namespace
from collections.abc import Sequence
from importlib import import_module
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING

from events.text import printable
from store.errors import TroupeError, UsageError, explain, first_of
from troupe.arguments import build_parser
from troupe.parser import BadUsage

if TYPE_CHECKING:
    from troupe.clients.pipe.result import Result


def run(argv: Sequence[str], orders_fd: int | None = None) -> int:
    try:
        arguments = build_parser().parse_args(argv if orders_fd is None else [])
    except BadUsage as refusal:
        if "--output-format=json" in argv or ("--output-format", "json") in pairwise(argv):
            return _print_result(_new_result(), 2, refusal.message)
        raise
    # A closed standard stream would hand its number to the next file opened, such as the log.
    while (fd := os.open(os.devnull, os.O_RDWR)) <= 2:
        sys.stdout = sys.stdout or os.fdopen(fd, "w")
    os.close(fd)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    wants_result = arguments.output_format == "json" and arguments.command in (None, "fork")
    arguments.result = result = _new_result() if wants_result else None
    try:
        status, message = _run_command(arguments, orders_fd), ""
    except (Exception, BaseExceptionGroup, KeyboardInterrupt) as error:
        if os.environ.get("TROUPE_TRACEBACK"):
            raise
        status, message = _explain(error)
    if message:
        print(f"troupe: {printable(message)}", file=sys.stderr)
    return _print_result(result, status, message) if result else status


def _run_command(arguments: Namespace, orders_fd: int | None) -> int:
    if arguments.folder is not None:
        _enter(arguments.folder)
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


def _enter(folder: str) -> None:
    from store.home import Home

    if os.environ.get("TROUPE_HOME"):  # It may be relative to the folder that is being left.
        os.environ["TROUPE_HOME"] = str(Home.of(os.environ).root)
    try:
        os.chdir(os.path.expanduser(folder))  # noqa: PTH111
    except OSError as error:
        raise UsageError(f"-C cannot enter {folder!r}: {error.strerror}.") from None
    os.environ["PWD"] = str(Path.cwd())


def _new_result() -> "Result":
    from troupe.clients.pipe.result import Result

    return Result()


def _print_result(result: "Result", status: int, message: str) -> int:
    from actors.world.streams import write_all

    try:
        write_all(1, result.line(status, message))
    except OSError as error:
        print(f"troupe: The result cannot be written: {error.strerror}.", file=sys.stderr)
        return status or 1
    return status


def _explain(error: BaseException) -> tuple[int, str]:
    """The exit status, and the message if one is due."""
    match error := first_of(error):
        case KeyboardInterrupt():
            return 130, ""
        case BrokenPipeError():  # As with `| head`. Avoid a second error at exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return 0, ""
        case TroupeError() | OSError():
            message = explain(error)
        case MemoryError():
            message = "out of memory. Free some, or use a smaller session or input."
        case _:
            message = f"internal error: {error!r}. Set TROUPE_TRACEBACK=1 for the details."
    return error.status if isinstance(error, TroupeError) else 1, message

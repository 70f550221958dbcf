"""Steps through a recorded session, forward and back."""

import sys
from collections.abc import Mapping

from actors.terminal.device import Terminal, has_terminal
from actors.terminal.text import plain
from actors.terminal.theme import theme_or_default
from events.settings import Settings
from events.text import printable
from replay.debugger.cursor import Cursor
from replay.debugger.window import DebuggerWindow
from replay.player.console import run_console
from replay.player.tape import read_tape
from store.errors import UsageError
from store.home import Home
from store.sessions import Session


def debug(
    session: Session, *, until: int | None, home: Home, environment: Mapping[str, str]
) -> int:
    """Open the debugger at event `until`, and return the exit status."""
    with read_tape(session) as records:
        cursor = Cursor(records, session.blobs, min(until or 1, len(records)))
        if not has_terminal(environment):
            return _run_script(cursor)
        terminal = Terminal(0, 1, environment)
        theme, _ = theme_or_default(Settings().theme, home.themes, environment)
        return run_console(DebuggerWindow(cursor, lambda: terminal.size, theme), terminal)


def _run_script(cursor: Cursor) -> int:
    """Run commands from stdin. Stop at a failure, since the rest would act on the wrong event."""
    _print_page(cursor)
    for number, line in enumerate(sys.stdin.buffer, 1):
        command = line.decode(errors="replace").strip()
        if command in ("quit", "q"):
            break
        if command and not command.startswith("#"):
            print(f"\n> {printable(command)}")
            try:
                cursor.run(command)
            except UsageError as error:
                raise UsageError(f"Line {number}: {error}") from None
            _print_page(cursor)
    return 0


def _print_page(cursor: Cursor) -> None:
    print(*(printable(plain(line)) for line in [cursor.heading(), *cursor.page()]), sep="\n")
    sys.stdout.flush()

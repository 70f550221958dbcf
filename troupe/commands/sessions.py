"""`troupe sessions`."""

import shutil
import sys
from argparse import Namespace
from pathlib import Path

import msgspec

from events.text import one_line
from events.units import counted
from store.checkpoints.cleanup import delete_with_checkpoints
from store.errors import UsageError
from store.search import SearchHit, search
from store.sessions import Overview, check_deletable, list_sessions
from store.state import state_of
from troupe.commands.common import (
    home,
    local_time,
    named_session,
    print_json,
    print_table,
    working_folder,
)
from troupe.commands.progress import progress

_LEAST_TEXT_COLUMNS = 20


def run(arguments: Namespace) -> int:
    if arguments.action == "delete":
        return _delete(arguments)
    if arguments.search is not None and not arguments.search.strip():
        raise UsageError("--search needs some text to look for.")
    sessions = list_sessions(home(), None if arguments.all else working_folder())
    listed = []
    with progress("Reading sessions") as shown:
        for session in shown.over(sessions):
            found = search(session, arguments.search) if arguments.search else None
            if found or not arguments.search:
                listed.append((session.overview(), found))
    if arguments.json:
        for overview, found in listed:
            state = {"state": state_of(Path(overview.path))}
            print_json(
                msgspec.to_builtins(overview)
                | state
                | (msgspec.structs.asdict(found) if found else {})
            )
    elif listed:
        _print_rows(listed, with_folder=arguments.all)
    elif arguments.search:
        rest = "" if arguments.all else " --all searches every folder's."
        print(f"No session holds {arguments.search!r}.{rest}", file=sys.stderr)
    elif arguments.all:
        print("No sessions yet.", file=sys.stderr)
    else:
        print("No sessions in this folder. --all lists every folder's.", file=sys.stderr)
    return 0


def _print_rows(listed: list[tuple[Overview, SearchHit | None]], *, with_folder: bool) -> None:
    shown = [each for each in listed if each[0].turns] or listed
    rows = [_row(*each, with_folder=with_folder) for each in shown]
    header = [name for name in rows[0] if any(row[name] for row in rows)]
    cells = [[row[name] for name in header] for row in rows]
    if sys.stdout.isatty():  # The last column is free text, so it gives way to a narrow window.
        widths = [max(map(len, column)) + 2 for column in zip(header, *cells, strict=True)]
        room = max(shutil.get_terminal_size().columns - sum(widths[:-1]) - 1, _LEAST_TEXT_COLUMNS)
        cells = [[*row[:-1], one_line(row[-1], room)] for row in cells]
    print_table(header, cells)
    if hidden := len(listed) - len(shown):
        print(f"--json also lists {counted(hidden, 'session')} without a turn.", file=sys.stderr)


def _row(overview: Overview, found: SearchHit | None, *, with_folder: bool) -> dict[str, str]:
    return {
        "id": overview.id,
        "last activity": local_time(overview.last_activity),
        "state": state_of(Path(overview.path)),
        "turns": str(overview.turns),
        "folder": one_line(overview.folder, 200) if with_folder else "",
        "fork of": one_line(overview.origin, 40),
        "saved as": one_line(", ".join(found.saved_names), 40) if found else "",
        "first prompt": one_line(overview.first_prompt, 30 if found else 60),
        "match": one_line(found.preview, 120) if found else "",
    }


def _delete(arguments: Namespace) -> int:
    if not arguments.id:
        raise UsageError("Name the session, as in: troupe sessions delete ID")
    session = named_session(arguments.id)
    check_deletable(session)
    overview = session.overview()
    described = (
        f"session {session.id}: {counted(overview.turns, 'turn')}, "
        f"last active {local_time(overview.last_activity)}, in {one_line(overview.folder, 200)}\n"
        f"  {one_line(overview.first_prompt, 76)}"
    ).rstrip()
    if sys.stdin and sys.stdin.isatty() and not arguments.yes:
        question = f"This is {described}\nDelete it for good? [y/N] "
        print(question, end="", file=sys.stderr, flush=True)
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            print("Nothing was deleted.", file=sys.stderr)
            return 0
    with progress("Deleting"):
        delete_with_checkpoints(home(), session)
    print(f"Deleted {described}")
    return 0

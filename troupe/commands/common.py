"""Helpers that the commands share, to find sessions and to print results."""

import os
import sys
import time
from argparse import Namespace
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from events.text import printable
from events.units import counted
from store.errors import TroupeError, UsageError
from store.home import Home
from store.saved import find_saved
from store.sessions import (
    BundledSession,
    Session,
    find_session,
)

if TYPE_CHECKING:
    from replay.audit.corpus import Corpus
    from replay.audit.period import Period


def home() -> Home:
    return Home.of(os.environ)


def environment_with_keys() -> dict[str, str]:
    from actors.llm.credentials import stored_keys

    try:
        return {**os.environ, **stored_keys(home(), os.environ)}
    except TroupeError as error:
        print(f"troupe: {error}. The file was skipped.", file=sys.stderr)
        return dict(os.environ)


def working_folder() -> Path:
    try:
        return Path.cwd().resolve()
    except FileNotFoundError:
        raise TroupeError("The working folder no longer exists. Change to one that does.") from None


def named_session(name: str | None) -> Session:
    session = find_session(home(), working_folder(), name)
    tell_left_out(session)
    return session


def tell_left_out(session: Session) -> None:
    if isinstance(session, BundledSession) and (left_out := session.bundle.manifest.left_out):
        blobs = counted(len(left_out), "private blob")
        kinds = "file backups" if session.bundle.has_files else "file backups, checkpoints"
        note = f"{session.log.name} leaves out {blobs} ({kinds}, `!!` output)."
        print(printable(note), file=sys.stderr)


def session_names(name: str | None) -> list[str | None]:
    """Expand a folder to the bundles in it. Any other name is returned unchanged."""
    if not name or not Path(name).is_dir():
        return [name]
    bundles = sorted(path for path in Path(name).glob("*.troupe") if path.is_file())
    if not bundles:
        raise TroupeError(f"{name} holds no bundle. `troupe export -o NAME.troupe` writes one.")
    return [str(path) for path in bundles]


def sessions_to_audit(arguments: Namespace) -> list[Session]:
    """The sessions that the reports would read, all at once. One that cannot be opened raises."""
    from replay.audit.corpus import Unread

    sessions = []
    for each in corpus_to_audit(arguments):
        if isinstance(each, Unread):
            raise TroupeError(each.problem)
        sessions.append(each[0])
    return sessions


def names_a_folder(name: str | None) -> bool:
    """A saved session may have the name of a folder, such as `docs`, and then it wins."""
    return bool(name and os.path.isdir(name) and not find_saved(working_folder(), name))  # noqa: PTH112


def corpus_to_audit(arguments: Namespace) -> "Corpus":
    """The folder of bundles that is named, or with `--all` troupe's home, or else one session."""
    from replay.audit.corpus import Corpus

    if names_a_folder(arguments.id):
        return Corpus.of_bundles(Path(arguments.id))
    if arguments.all and arguments.id:
        raise UsageError("Give a session or --all, not both. --all also takes a folder of bundles.")
    return Corpus.of_home(home()) if arguments.all else Corpus.of([named_session(arguments.id)])


def period_of(arguments: Namespace) -> "Period":
    from replay.audit.period import Period

    return Period.parse(arguments.since, arguments.until, time.time())


def print_json(value: object) -> None:
    sys.stdout.buffer.write(msgspec.json.encode(value) + b"\n")


def print_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    cells = [header, *([str(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        print("  ".join(map(str.ljust, row, widths)).rstrip())


def local_time(timestamp: float, form: str = "%Y-%m-%d %H:%M") -> str:
    return datetime.fromtimestamp(timestamp).strftime(form)

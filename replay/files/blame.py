"""Who wrote each line of a file, by the checkpoints of every session that worked in its folder.

The file's recorded versions are put in the order of time, and each line keeps its writer for as
long as it survives. So a line that one session wrote stays that session's, though to another
session it was a change from outside.
"""

import re
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from actors.world.checkpoints.ignored import ignore_rules
from events.session import SessionOpened
from replay.files.versions import FileHistory, Version, Writer, versions_of
from store.checkpoints.cleanup import has_lost_sessions
from store.checkpoints.git import CheckpointStore, one_per_line, output_of, scratch_store
from store.checkpoints.sessions import stores_of
from store.checkpoints.snapshots import FILE_LIMIT_BYTES, LEFT_OUT
from store.errors import TroupeError
from store.home import Home
from store.sessions import Session, list_sessions
from store.textfile import NotText, decode

_WRITERS = ("edit", "command", "shell")
_HUNK = re.compile(rb"^@@ -\d+(?:,(\d+))? \+(\d+)(?:,(\d+))? @@", re.MULTILINE)


class Blame(NamedTuple):
    lines: list[tuple[str, Writer | None]]
    notes: list[str]


def blame(home: Home, file: Path) -> Blame:
    """`file` is absolute, with links resolved."""
    data, present = _read(file)
    sessions = [each for each in list_sessions(home, None) if _has_worked_above(each, file)]
    stores = {store.path: store for session in sessions for store in stores_of(session)}
    with scratch_store(*stores.values()) as store:
        histories = [FileHistory(session, store, file) for session in sessions]
        histories = [history for history in histories if history.folder]
        _check_recorded(home, file, histories)
        writers = _writers(store, versions_of(file, histories), data)
    notes = [gap for history in histories for gap in history.gaps]
    if lost := next((folder for folder in file.parents if has_lost_sessions(home, folder)), None):
        notes.insert(0, f"A session that worked in {lost} has been deleted, with its checkpoints.")
    elif not histories:
        notes.append("No session has worked in this file's folder.")
    return Blame(list(zip(present, writers, strict=True)), notes)


def _read(file: Path) -> tuple[bytes, list[str]]:
    if file.exists() and not file.is_file():
        raise TroupeError(f"{file} is not a plain file.")
    if file.stat().st_size > FILE_LIMIT_BYTES:
        raise _left_out(file)
    try:
        return (data := file.read_bytes()), _lines(data)
    except NotText as error:
        raise TroupeError(f"{file} has no lines: {error}.") from None


def _lines(data: bytes) -> list[str]:
    """A change of encoding or line ends changes no line."""
    text = decode(data).text
    return text.removesuffix("\n").split("\n") if text else []


def _left_out(file: Path) -> TroupeError:
    return TroupeError(f"Who wrote {file} is not known, since checkpoints leave out {LEFT_OUT}.")


def _has_worked_above(session: Session, file: Path) -> bool:
    return any(Path(each.folder) in file.parents for each in session.find_all(SessionOpened))


def _check_recorded(home: Home, file: Path, histories: Sequence[FileHistory]) -> None:
    """Of a file that is left out, "troupe did not write it" would be a guess."""
    if not histories:
        return
    latest = histories[0]
    with ignore_rules(Path(latest.folder), home) as rules:
        is_ignored = ".git" in latest.path.split("/") or rules.ignored_among([latest.path])
    if is_ignored or latest.is_left_out():
        raise _left_out(file)


def _writers(
    store: CheckpointStore, versions: Sequence[Version], data: bytes
) -> list[Writer | None]:
    """For each line of `data`, which is the file as it is now."""
    lines: list[str] = []
    writers: list[Writer | None] = []
    known: dict[str, list[Writer | None]] = {}
    oids = (oid for each in versions for oid in (each.before, each.after) if oid)
    with closing(store.read(oids)) as contents:
        for writer, before_oid, after_oid in versions:
            before, after = (
                _recorded(next(contents)) if oid else [] for oid in (before_oid, after_oid)
            )
            is_written = writer.step.taken.by in _WRITERS and before_oid != after_oid
            if not is_written and after_oid in known:
                # A version that comes back, as by a rewind, has the writers that it had.
                lines, writers = after, known[after_oid]
                continue
            survivors = _survivors(store, lines, after)
            if is_written:
                # The two differ where another session changed the file while the call ran.
                found = survivors if before == lines else _survivors(store, before, after)
                new = [writer if index is None else None for index in found]
            else:
                new = [None] * len(after)
            # Another session may have seen a call's lines, as an outsider's, before the call ended.
            kept = (None if old is None else writers[old] for old in survivors)
            writers = [earlier or this for earlier, this in zip(kept, new, strict=True)]
            lines, known[after_oid] = after, writers
    blob = store.git("hash-object", "--stdin", "--no-filters", given=data).decode().strip()
    if blob in known:
        return known[blob]
    return [None if old is None else writers[old] for old in _survivors(store, lines, _lines(data))]


def _recorded(data: bytes) -> list[str]:
    try:
        return _lines(data)
    except NotText:
        return []


def _survivors(scratch: CheckpointStore, old: list[str], new: list[str]) -> list[int | None]:
    """For each new line, its index among the old ones, or None if it is not one of them."""
    if old == new or not (old and new):
        return list(range(len(new))) if old else [None] * len(new)
    for name, lines in ("old", old), ("new", new):
        (scratch.path / name).write_bytes(one_per_line(lines))
    git = scratch.start("diff", "--no-index", "--text", "--histogram", "-U0", "old", "new")
    indexes: list[int | None] = []
    next_old = 0
    for removed, start, added in _HUNK.findall(output_of(git, success=1)):
        added = int(added or 1)
        # A hunk that adds nothing gives the line before it.
        unchanged = int(start) - bool(added) - len(indexes)
        indexes += [*range(next_old, next_old + unchanged), *[None] * added]
        next_old += unchanged + int(removed or 1)
    return [*indexes, *range(next_old, len(old))]

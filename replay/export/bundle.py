"""Packs a session into a bundle, without its private data unless its files are asked for."""

import os
from collections.abc import Iterable, Iterator
from contextlib import closing
from typing import BinaryIO

from events.content import repair
from events.shell import ShellReturned
from replay.audit.gaps import gap_in
from store.bundle import FORMAT, VERSION, Manifest, write_zip
from store.checkpoints.sessions import History, open_history
from store.citations import cited_blobs, is_private
from store.config.secrets import Secrets
from store.errors import TroupeError
from store.sessions import Session
from store.textfile import NotText, decode


def write_bundle(session: Session, file: BinaryIO) -> None:
    """Write the bundle. If the session is still running, only its complete batches are included."""
    _write(session, file, None)


def write_bundle_with_files(session: Session, file: BinaryIO) -> list[str]:
    """Returns the paths at which some version of a file seems to hold a secret."""
    with open_history(session) as history:
        _write(session, file, history)
        return sorted(set(_paths_with_secrets(history)))


def _write(session: Session, file: BinaryIO, history: History | None) -> None:
    reader = session.reader()
    snapshots = history.checkpoints.snapshots if history else []
    shared = {snapshot.manifest_blob for snapshot in snapshots}
    private: set[str] = set()
    gap = gap_in(session)
    for record in reader.records():
        event = record.event
        if isinstance(event, ShellReturned) and event.private and event.content.text:
            raise TroupeError(
                f"Event {record.seq} holds the output of `!!` in the log itself, so a bundle "
                "cannot leave it out. Export markdown, or a fork from an earlier turn."
            )
        (private if is_private(event) else shared).update(cited_blobs(record))
        # A running session may have taken further checkpoints since those were read.
        if history and record.seq == history.checkpoints.last_seq:
            break
    write_zip(
        file,
        Manifest(FORMAT, VERSION, session.id, tuple(sorted(private - shared)), gap),
        reader.lines_through(record.seq if history else reader.last_seq),
        ((name, session.blobs.get(name)) for name in sorted(shared)),
        history.pack() if history else None,
    )


def _paths_with_secrets(history: History) -> Iterable[str]:
    secrets, versions = Secrets(os.environ, detects=True), sorted(set(_versions(history)))
    with closing(history.snapshots.store.read(oid for _, oid in versions)) as contents:
        for (path, _), data in zip(versions, contents, strict=True):
            try:
                text = decode(data).text
            except NotText:
                text = data.decode(errors="replace")
            if secrets.find(text, path):
                yield repair(path)


def _versions(history: History) -> Iterator[tuple[str, str]]:
    """The path and object of every version of every file."""
    snapshots, checkpoints = history
    for taken in checkpoints.taken:
        if taken.before:
            changes = snapshots.changes(taken.before, taken.after)
            yield from ((each.path, each.after.oid) for each in changes if each.after)
        else:
            yield from ((path, state.oid) for path, state in snapshots.files(taken.after).items())

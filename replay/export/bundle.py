"""Packs a session into a bundle, without its private data."""

from typing import BinaryIO

from events.shell import ShellReturned
from store.bundle import FORMAT, VERSION, Manifest, write_zip
from store.citations import cited_blobs, is_private
from store.errors import TroupeError
from store.sessions import Session


def write_bundle(session: Session, file: BinaryIO) -> None:
    """Write the bundle. If the session is still running, only its complete batches are included."""
    reader = session.reader()
    shared: set[str] = set()
    private: set[str] = set()
    for record in reader.records():
        event = record.event
        if isinstance(event, ShellReturned) and event.private and event.content.text:
            raise TroupeError(
                f"Event {record.seq} holds the output of `!!` in the log itself, so a bundle "
                "cannot leave it out. Export markdown, or a fork from an earlier turn."
            )
        (private if is_private(event) else shared).update(cited_blobs(record))
    write_zip(
        file,
        Manifest(FORMAT, VERSION, session.id, tuple(sorted(private - shared))),
        reader.lines_through(reader.last_seq),
        ((name, session.blobs.get(name)) for name in sorted(shared)),
    )

"""A recorded session's checkpoints, wherever they are kept. Everything here blocks."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from store.checkpoints.git import CheckpointError, CheckpointStore
from store.checkpoints.snapshots import Snapshots
from store.sessions import BundledSession, Session
from store.views.workspace import Checkpoints


class History(NamedTuple):
    snapshots: Snapshots
    checkpoints: Checkpoints


@contextmanager
def open_history(session: Session) -> Iterator[History]:
    checkpoints = Checkpoints()
    for record in session.reader().records():
        checkpoints.hear(record)
    if not checkpoints.taken:
        raise CheckpointError(f"Session {session.id} has no checkpoints of its files.")
    if isinstance(session, BundledSession):
        raise CheckpointError(
            f"{session.log} holds no files. Have it exported again, with --with-files."
        )
    store = CheckpointStore.of(session.folder.parent.parent)
    yield History(Snapshots(store, session.blobs), checkpoints)

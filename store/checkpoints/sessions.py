"""A recorded session's checkpoints, wherever they are kept. Everything here blocks."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from events.base import Record
from events.rewind import SessionBranched
from events.session import SessionOpened
from events.turns import TurnFinished
from store.checkpoints.git import CheckpointError, CheckpointStore, scratch_store
from store.checkpoints.snapshots import Snapshots
from store.home import Home
from store.sessions import BundledSession, Session
from store.views.workspace import Checkpoints


class NoCheckpoints(CheckpointError):
    pass


class RecordedCheckpoints(Checkpoints):
    """Also notes what only a reader of the whole log needs."""

    def __init__(self) -> None:
        super().__init__()
        self.untracked_turns: set[int] = set()
        """No checkpoints were being taken when these turns ended."""
        self.is_foreign = False
        """Whether the log began as a copy of a bundle."""

    def read(self, record: Record) -> None:
        self.hear(record)
        match record.event:
            case TurnFinished(turn=turn) if not (record.agent or self.is_on):
                self.untracked_turns.add(turn)
            case SessionBranched(is_foreign=True):
                self.is_foreign = True


class History(NamedTuple):
    snapshots: Snapshots
    checkpoints: RecordedCheckpoints


@contextmanager
def open_history(session: Session, *, through_seq: int = 0) -> Iterator[History]:
    """With `through_seq`, the log is read only up to that event, so damage may follow it."""
    checkpoints = RecordedCheckpoints()
    for record in session.reader().records():
        checkpoints.read(record)
        if record.seq == through_seq:
            break
    if not checkpoints.taken:
        raise NoCheckpoints(f"Session {session.id} has no checkpoints of its files.")
    is_bundle = isinstance(session, BundledSession)
    with scratch_store(*stores_of(session)) as store:
        if isinstance(session, BundledSession):
            unpack_files(session, store)
        is_foreign = is_bundle or checkpoints.is_foreign
        yield History(Snapshots(store, session.blobs, is_foreign=is_foreign), checkpoints)


def unpack_files(session: BundledSession, store: CheckpointStore) -> None:
    if not session.bundle.has_files:
        raise NoCheckpoints(
            f"{session.log} holds no files. Have it exported again, with --with-files."
        )
    with session.bundle.open_files() as pack:
        try:
            store.add_pack(pack)
        except CheckpointError as error:
            raise CheckpointError(f"The files in {session.log} cannot be read: {error}") from None


def stores_of(session: Session) -> list[CheckpointStore]:
    """The stores of the folders that the session, or what it was forked from, has worked in."""
    if isinstance(session, BundledSession):
        return []
    project = session.folder.parent.parent
    home, projects = Home(project.parent.parent), {project}
    for event in session.find_all(SessionOpened, SessionBranched):
        if isinstance(event, SessionOpened):
            projects.add(home.project(Path(event.folder)))
        elif isinstance(event, SessionBranched) and event.is_foreign:
            # A stranger's log must not reach the checkpoints of other folders.
            projects = {project}
    stores = map(CheckpointStore.of, sorted(projects))
    return [store for store in stores if (store.path / "objects").is_dir()]

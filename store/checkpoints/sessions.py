"""A recorded session's checkpoints, wherever they are kept. Everything here blocks."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import NamedTuple

from events.base import Record
from events.rewind import SessionBranched
from events.session import SessionOpened
from events.turns import TurnFinished
from events.workspace import Snapshot
from store.checkpoints.bounds import check_bounds
from store.checkpoints.git import CheckpointError, CheckpointStore, one_per_line, scratch_store
from store.checkpoints.snapshots import Snapshots, tree_of
from store.home import Home
from store.log import LogDamaged
from store.sessions import BundledSession, Session
from store.views.workspace import Checkpoints


class NoCheckpoints(CheckpointError):
    pass


class RecordedCheckpoints(Checkpoints):
    """Also notes what only a reader of the whole log needs."""

    def __init__(self) -> None:
        super().__init__()
        self.untracked_turns: set[int] = set()
        """No checkpoints were being taken when these turns ended, or they are missing."""
        self.is_foreign = False
        """Whether the log began as a copy of a bundle."""
        self.last_seq = 0

    @property
    def snapshots(self) -> list[Snapshot]:
        """Each distinct one."""
        sides = (side for each in self.taken for side in (each.before, each.after))
        return list(dict.fromkeys(filter(None, sides)))

    def files_after(self, turn: int) -> Snapshot:
        """Raises if they are not known."""
        if turn in self.untracked_turns:
            raise NoCheckpoints(f"Turn {turn} has no checkpoints, so its files are not known.")
        if not (snapshot := self.after_turn(turn)):
            raise NoCheckpoints(f"The first checkpoint was taken only after turn {turn}.")
        return snapshot

    def forget_missing(self, store: CheckpointStore) -> None:
        """A fork of a bundle without files has a log that names checkpoints which are not here."""
        answers = store.git(
            "cat-file",
            "--batch-check=%(objecttype) %(objectname)",
            given=one_per_line(map(tree_of, self.snapshots)),
        )
        here = {line[5:] for line in answers.decode().splitlines() if line.startswith("tree ")}
        kept, gap_from = [], 0
        for each in self.taken:
            if each.after.tree in here and (not each.before or each.before.tree in here):
                # A turn without a checkpoint of its own had the files of the last one.
                self.untracked_turns.update(range(gap_from or each.turn, each.turn))
                kept.append(each)
                gap_from = 0
            else:
                self.untracked_turns.add(each.turn)
                gap_from = gap_from or each.turn
        self.untracked_turns.update(range(gap_from or self.turn, self.turn))
        self.taken = kept

    def read(self, record: Record) -> None:
        self.hear(record)
        self.last_seq = record.seq
        match record.event:
            case TurnFinished(turn=turn) if not (record.agent or self.is_on):
                self.untracked_turns.add(turn)
            case SessionBranched(is_foreign=True):
                self.is_foreign = True


class History(NamedTuple):
    snapshots: Snapshots
    checkpoints: RecordedCheckpoints

    def pack(self) -> Iterator[bytes]:
        """Every checkpoint, as the pieces of one git pack."""
        return self.snapshots.store.pack_of(map(tree_of, self.checkpoints.snapshots))


@contextmanager
def open_history(
    session: Session, *, salvage: bool = False, on_record: Callable[[Record], None] = lambda _: None
) -> Iterator[History]:
    """With `salvage`, the log is read up to any damage."""
    checkpoints = RecordedCheckpoints()
    with suppress(LogDamaged) if salvage else nullcontext():
        for record in session.reader().records():
            checkpoints.read(record)
            on_record(record)
    if not checkpoints.taken:
        raise NoCheckpoints(f"Session {session.id} has no checkpoints of its files.")
    is_bundle = isinstance(session, BundledSession)
    with scratch_store(*stores_of(session)) as store:
        if isinstance(session, BundledSession):
            unpack_files(session, store)
        checkpoints.forget_missing(store)
        if not checkpoints.taken:
            raise NoCheckpoints(f"The checkpoints of session {session.id} are not on this machine.")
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
            check_bounds(store)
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

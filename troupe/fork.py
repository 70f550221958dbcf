"""Makes a new session from the start of another, or from a bundle."""

import os
import shutil
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from actors.base import Views
from actors.cast import CAST
from events.base import Event, Record
from events.history import TurnsImported
from events.rewind import SessionBranched
from events.runtime.engine import Engine, describe
from events.runtime.routing import Decider
from events.session import ActorFailed, LogStarted
from events.turns import CancelRequested, TurnFinished
from events.workspace import CheckpointTaken
from store.atomic import replacing
from store.blobs import BlobError
from store.checkpoints.git import CheckpointStore, git_program, scratch_store
from store.checkpoints.sessions import stores_of, unpack_files
from store.checkpoints.snapshots import tree_of
from store.citations import cited_blobs, is_private
from store.errors import TroupeError, UsageError
from store.home import Home
from store.lines import encode_batch
from store.log import LogDamaged
from store.sessions import BundledSession, Session, create_session


@dataclass(frozen=True)
class Fork:
    session: Session
    damage: LogDamaged | None
    """The damage in the parent's log that ended the copy early, if any."""


def fork_session(
    parent: Session, home: Home, folder: Path, turn: int = 0, *, salvage: bool = False
) -> Fork:
    """Copy through `turn`, or everything if it is 0. With `salvage`, copy up to any damage."""
    copy = _Copy(parent, create_session(home, folder))
    try:
        damage = None
        try:
            copy.take_through(turn)
        except LogDamaged as error:
            if turn or not salvage or not copy.engine.last_seq:
                raise
            damage = error
        copy.write(turn)
    except BaseException:
        shutil.rmtree(copy.child.folder, ignore_errors=True)
        raise
    return Fork(copy.child, damage)


class _Copy:
    def __init__(self, parent: Session, child: Session) -> None:
        self.child = child
        self.engine: Engine[Decider] = Engine(CAST, Views, self._history)
        self._parent, self._reader = parent, parent.reader()
        self._head = b""
        self._blobs: set[str] = set()
        self._trees: set[str] = set()

    def take_through(self, turn: int) -> None:
        last_turn = 0
        for batch in self._reader.batches():
            for record in batch:
                self._vet(record)
                self._take_blobs(record)
                if isinstance(record.event, TurnFinished) and not record.agent:
                    last_turn = record.event.turn
                elif isinstance(record.event, TurnsImported):
                    last_turn = len(record.event.turns)
                elif isinstance(record.event, CheckpointTaken):
                    self._trees.add(tree_of(record.event.after))
            self._restore(batch)
            if 0 < turn <= last_turn:
                return
        if turn:
            has = f"its last is {last_turn}" if last_turn else "it has none"
            raise UsageError(f"Session {self._parent.id} has no finished turn {turn}; {has}.")
        if not self.engine.last_seq:
            raise TroupeError(f"Session {self._parent.id} has no event to copy.")

    def write(self, turn: int) -> None:
        """Write the copy and its fork event atomically, so an imported log is never unmarked."""
        copied = self.engine.last_seq
        mark = SessionBranched(self._parent.id, turn, self._is_foreign(copied), self.child.id)
        lines, head = encode_batch(self._observe(mark), self._head)
        # Cancel whatever was running or queued now, while no actor's task can act on it.
        if len(cancelled := self._observe(CancelRequested())) > 1:
            lines += encode_batch(cancelled, head)[0]
        log = chain(self._reader.lines_through(copied), lines)
        with (
            self._adopting_checkpoints() if mark.is_foreign else nullcontext(),
            replacing(self.child.log, mode=0o600) as file,
        ):
            file.writelines(log)

    @contextmanager
    def _adopting_checkpoints(self) -> Iterator[None]:
        """A log from a bundle may read only its own folder's store, so they are copied there.

        The store stays locked until the log names them, so that no clean-up takes them.
        """
        parent = self._parent
        bundle = parent if isinstance(parent, BundledSession) and parent.bundle.has_files else None
        if not (self._trees and (bundle or stores_of(parent)) and git_program()):
            yield
            return
        store = CheckpointStore.of(self.child.folder.parent.parent)
        with scratch_store(*stores_of(parent)) as source, tempfile.TemporaryFile() as pack:
            if bundle:
                unpack_files(bundle, source)
            pack.writelines(source.pack_of(self._trees & source.objects().keys()))
            pack.seek(0)
            with store.locked():
                store.add_pack(pack)
                yield

    def _observe(self, event: Event) -> list[Record]:
        now = max(round(time.time(), 3), self.engine.last_time)
        return self.engine.observe(Record(self.engine.last_seq + 1, now, "bus", None, event))

    def _is_foreign(self, copied: int) -> bool:
        """Whether the parent came from a bundle, even if that is recorded after the copied part."""
        if isinstance(self._parent, BundledSession):
            return True
        with self._parent.log.open("rb") as file:
            return any(b'"is_foreign":true' in line for line in islice(file, copied, None))

    def _vet(self, record: Record) -> None:
        event = record.event
        if (record.seq == 1) != isinstance(event, LogStarted):
            raise LogDamaged(self._parent.log, record.seq, "is out of place")
        # An actor skips the event that it failed on. A log must not make it skip the fork event.
        if isinstance(event, ActorFailed) and event.on >= record.seq:
            raise LogDamaged(self._parent.log, record.seq, "reports a failure that is yet to come")

    def _take_blobs(self, record: Record) -> None:
        is_optional = is_private(record.event)
        is_checkpoint = isinstance(record.event, CheckpointTaken)
        if is_optional and isinstance(self._parent, BundledSession) and not is_checkpoint:
            return
        for name in set(cited_blobs(record)) - self._blobs:
            try:
                data = self._parent.blobs.get(name)
            except BlobError as error:
                if is_optional:
                    continue
                raise LogDamaged(self._parent.log, record.seq, f"is bad: {error}") from None
            with suppress(OSError):  # A link saves room; where none can be made, `put` copies.
                os.link(self._parent.blobs.folder / name, self.child.blobs.folder / name)
            self._blobs.add(self.child.blobs.put(data))

    def _restore(self, batch: Sequence[Record]) -> None:
        try:
            self.engine.restore(batch)
        except Exception as error:
            raise TroupeError(
                f"{self._parent.log}: the batch at event {batch[0].seq} does not fit the events "
                f"before it ({describe(error)}). Fork from an earlier turn, with --at."
            ) from None
        self._head = self._reader.head

    def _history(self) -> Iterator[Record]:
        return islice(self._parent.reader().records(), self.engine.batch[0].seq - 1)

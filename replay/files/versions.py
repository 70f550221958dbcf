"""The versions of one file that a session's checkpoints hold."""

from collections.abc import Collection, Iterable
from pathlib import Path
from typing import NamedTuple

from events.units import counted
from replay.files.steps import Step, Steps
from store.checkpoints.git import CheckpointStore, split
from store.checkpoints.sessions import RecordedCheckpoints
from store.checkpoints.snapshots import Snapshots, tree_of
from store.log import LogDamaged
from store.sessions import Session


class Writer(NamedTuple):
    session: str
    step: Step
    prompt: str


class Version(NamedTuple):
    """The file on both sides of a step, as git objects. An empty one means no file."""

    writer: Writer
    before: str
    after: str


class FileHistory:
    """`folder` is where the session met the file. It is empty if the session never did."""

    def __init__(self, session: Session, store: CheckpointStore, file: Path) -> None:
        self._session, self._snapshots = session, Snapshots(store, session.blobs)
        self._log, checkpoints = Steps(), RecordedCheckpoints()
        self.gaps: list[str] = []
        try:
            for record in session.reader().records():
                self._log.read(record)
                checkpoints.read(record)
        except LogDamaged as damage:
            self.gaps.append(f"Session {session.id} is damaged from event {damage.seq} on.")
        opened = self._log.last_opened
        above = [folder for folder in opened if Path(folder) in file.parents]
        self.folder = max(above, key=opened.__getitem__, default="")
        self.path = str(file.relative_to(self.folder)) if self.folder else ""
        checkpoints.forget_missing(store)
        if unknown := len(checkpoints.untracked_turns):
            self.gaps.append(
                f"Session {session.id} has no checkpoints of {counted(unknown, 'turn')}."
            )
        self._trees = {tree_of(snapshot) for snapshot in checkpoints.snapshots}
        self._oids_by_path: dict[str, dict[str, str]] = {}
        kept = set(map(id, checkpoints.taken))
        # What the session did after it left this folder did not change the files here.
        self.steps = [
            step
            for step in self._log.all
            if id(step.taken) in kept
            and (step.folder == self.folder or step.seq < opened.get(self.folder, 0))
        ]

    def took(self, step: Step) -> bool:
        return step.seq > self._log.copied_through

    def is_left_out(self) -> bool:
        last = self.steps[-1].taken.after if self.steps else None
        return bool(last and self.path in self._snapshots.manifest(last).left_out)

    def version(self, step: Step, file: Path) -> tuple[Version | None, Path]:
        """None if the step left the file alone. Also returns the file's name before the step."""
        if Path(self.folder) not in file.parents:
            return None, file
        taken, path = step.taken, str(file.relative_to(self.folder))
        oids = self._oids(path)
        before = after = oids[taken.after.tree]
        if taken.before and (before := oids[taken.before.tree]) == after:
            return None, file
        if taken.before and not before:
            changes = self._snapshots.changes(taken.before, taken.after)
            gone = (c.path for c in changes if c.before and c.before.oid == after and not c.after)
            if earlier_name := next(gone, ""):
                file, before = Path(self.folder, earlier_name), after
            elif not all(c.is_whole for c in changes if c.path == path):
                before = after  # It was left out until now, so what changed is not known.
        writer = Writer(self._session.id, step, self._log.prompts.get(taken.turn, ""))
        return Version(writer, before, after), file

    def _oids(self, path: str) -> dict[str, str]:
        if path not in self._oids_by_path:
            self._oids_by_path[path] = _oids_at(self._snapshots.store, self._trees, path)
        return self._oids_by_path[path]


def versions_of(file: Path, histories: Iterable[FileHistory]) -> list[Version]:
    """Oldest first, and through whole-file renames."""
    steps: dict[tuple[float, int], tuple[FileHistory, Step]] = {}
    for history in histories:
        for step in history.steps:
            # A fork has a copy of its parent's steps. The session that took them wins.
            if history.took(step) or (step.time, step.seq) not in steps:
                steps[step.time, step.seq] = history, step

    def order(pair: tuple[FileHistory, Step]) -> tuple[bool, float, int]:
        """What a session brought from another folder goes before all that happened here."""
        history, step = pair
        return step.folder == history.folder, step.time, step.seq

    versions: list[Version] = []
    for history, step in sorted(steps.values(), key=order, reverse=True):
        version, file = history.version(step, file)
        versions += [version] if version else []
    return versions[::-1]


def _oids_at(store: CheckpointStore, trees: Collection[str], path: str) -> dict[str, str]:
    """For each tree, the object of the file at `path`, or nothing."""
    if path.isprintable():
        asked = "".join(f"{tree}:{path}\n" for tree in trees).encode()
        answers = store.git("cat-file", "--batch-check=%(objecttype) %(objectname)", given=asked)
        found = answers.decode().splitlines()
    else:  # Such a name does not fit on a line of a batch.
        listings = (store.git("--literal-pathspecs", "ls-tree", "-z", t, "--", path) for t in trees)
        found = ["".join(split(listing)).partition(" ")[2] for listing in listings]
    return {
        tree: line[5:45] if line.startswith("blob ") else ""
        for tree, line in zip(trees, found, strict=True)
    }

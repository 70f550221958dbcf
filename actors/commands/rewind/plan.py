"""Works out what a rewind would do to each file. Everything here blocks.

Backups of edits, checkpoints and earlier rewinds all become steps of one file from a version to
another. The file goes back to where its first step began, if each step began where the last one
ended and the file is still there. Any gap is somebody else's change, and so a conflict.
"""

import os
import stat
from collections import defaultdict
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from actors.commands.rewind.files import (
    CHANGED,
    Files,
    Version,
    after_of,
    before_of,
    conflict,
    obstacles,
    path_of,
    present,
)
from actors.commands.rewind.history import Entry, Rewound
from events.content import repair
from events.rewind import Restoration, RewindPreviewed
from events.tools import FileBackedUp
from events.workspace import CheckpointTaken, HeadSeen, Snapshot
from store.checkpoints.snapshots import FileState, Snapshots
from store.errors import TroupeError


class _Step(NamedTuple):
    before: Version | None
    after: Version | None
    call: str = ""
    by_command: bool = False
    is_certain: bool = True
    """A backup is logged before its write, which may then fail."""
    is_whole: bool = True


class Planner:
    def __init__(self, files: Files) -> None:
        self._files, self._folder = files, files.folder
        self._snapshots = Snapshots(files.store, files.blobs)
        self._steps: dict[Path, list[_Step]] = defaultdict(list)
        self._made: set[Path] = set()
        """The folders that the steps made."""
        self._others: dict[Path, bool] = {}
        """What others changed meanwhile, and whether `!!` did."""
        self._origins: dict[Path, Version | None] = {}
        """What those files were, if the others changed them before any step did."""
        self._conflicts: list[str] = []
        self._written: set[str] = set()
        """The objects that commands and edits left under any name."""
        self._has_begun = False
        """Whether the first turn's own work has."""

    def preview(self, command: int, turn: int, entries: Sequence[Entry]) -> RewindPreviewed:
        """Also keeps the present bytes of files in no checkpoint, so that it can be undone."""
        if not self._folder.is_dir():
            return RewindPreviewed(command, conflicts=("every file: the working folder is gone",))
        for entry in entries:
            self._take(entry, turn)
        planned = {}
        for path, steps in self._steps.items():
            try:
                if file := self._plan(path, steps):
                    planned[path] = file
            except (OSError, TroupeError) as error:
                self._conflicts.append(conflict(path, error))
                self._others.pop(path, None)
        deleted = {path for path, file in planned.items() if not after_of(file)}
        for path in [path for path, file in planned.items() if not before_of(file)]:
            if obstacle := next((each for each in obstacles(path) if each not in deleted), None):
                self._conflicts.append(conflict(path, f"{obstacle} is in the way"))
                del planned[path]
        others = {
            repair(str(path)): is_private
            for path, is_private in self._others.items()
            if not self._ends_as_it_began(path, planned.get(path))
        }
        return RewindPreviewed(
            command,
            tuple(planned.values()),
            tuple(self._conflicts),
            outside=tuple(path for path, is_private in others.items() if not is_private),
            private_count=sum(others.values()),
        )

    def _ends_as_it_began(self, path: Path, planned: Restoration | None) -> bool:
        steps = self._steps.get(path)
        origin = steps[0].before if steps and path not in self._origins else self._origins.get(path)
        try:
            return self._is_unchanged(after_of(planned) if planned else present(path), origin)
        except (OSError, TroupeError):
            return False

    def _take(self, entry: Entry, turn: int) -> None:
        match entry:
            case HeadSeen():
                self._has_begun = True
            case FileBackedUp():
                before = Version(entry.before_blob) if entry.before_blob else None
                step = _Step(before, Version(entry.after_sha256), entry.call, is_certain=False)
                self._steps[Path(entry.path)].append(step)
            case Rewound():
                for file in entry.files:
                    path = path_of(file)
                    self._steps[path].append(
                        _Step(
                            before_of(file), after_of(file), "", file.by_command, entry.is_certain
                        )
                    )
                    self._made.update(path.parents[: file.new_folders] if after_of(file) else ())
            case CheckpointTaken(by="outside" | "private shell") if entry.turn == turn and not (
                self._steps or self._has_begun
            ):
                pass  # It came before the turn's own work.
            case CheckpointTaken(by="edit" | "command" | "shell" | "outside" | "private shell"):
                try:
                    self._take_checkpoint(entry)
                except (OSError, TroupeError) as error:
                    self._conflicts.append(conflict(f"changes in turn {entry.turn}", error))

    def _take_checkpoint(self, taken: CheckpointTaken) -> None:
        if not taken.before:
            if taken.by != "outside":
                raise TroupeError("the checkpoint before them is lost")
            return
        changes = self._snapshots.changes(taken.before, taken.after)
        if taken.by in ("outside", "private shell"):
            for each in changes:
                self._others[path := self._folder / each.path] = taken.by != "outside"
                if not self._steps.get(path):
                    self._origins.setdefault(path, _version(each.before))
            return
        old, new = self._snapshots.manifest(taken.before), self._snapshots.manifest(taken.after)
        unseen = {*old.left_out, *old.repositories} ^ {*new.left_out, *new.repositories}
        found = dict.fromkeys(sorted(unseen), _Step(None, None, is_whole=False))
        for each in changes:
            self._written.update([each.after.oid] if each.after else ())
            sides = _version(each.before), _version(each.after)
            found[each.path] = _Step(*sides, "", taken.by != "edit", is_whole=each.is_whole)
        for name, step in found.items():
            steps = self._steps[self._folder / name]
            if name != repair(name):  # Its backup names it inexactly.
                twins = self._steps.get(self._folder / repair(name), [])
                twins[:] = [each for each in twins if each.call != taken.call]
            if steps and steps[-1].call == taken.call:  # The same edit, known from its backup.
                steps[-1] = step if step.is_whole else steps[-1]
            else:
                steps.append(step)
        if old.bare_folders != new.bare_folders or any(not each.before for each in changes):
            self._note_new_folders(taken.before, taken.after)

    def _note_new_folders(self, before: Snapshot, after: Snapshot) -> None:
        old = self._snapshots.folders(before)
        unexplored = tuple(name for name in old if name.endswith("/"))
        self._made.update(
            self._folder / name
            for name in self._snapshots.folders(after) - old
            if not name.startswith(unexplored) and name.rstrip("/") not in old
        )

    def _plan(self, path: Path, steps: Sequence[_Step]) -> Restoration | None:
        if not all(step.is_whole for step in steps):
            raise TroupeError("checkpoints leave it out")
        if not steps:
            return None
        same, now = self._files.same, present(path)
        target, gap_at = steps[0].before, 0
        possible = [target]
        for index, step in enumerate((*steps, _Step(now, now))):
            found = step.before
            matches = [each for each in possible if same(each, found)]
            if not gap_at and all(self._is_unchanged(each, target) for each in possible):
                target = found  # The steps so far came to nothing.
            elif not matches:
                gap_at = index
            elif target and found and _has_own_mode(found, target, matches):
                target = target._replace(mode=found.mode)
            possible = [step.after] if step.is_certain else [step.after, found]
        if self._is_unchanged(now, target):
            return None
        if gap_at:
            # If a later step moved somebody else's version, its new name goes. So that version
            # comes back under this name, or it would be left in neither place.
            later = steps[gap_at:]
            if not self._was_moved(later) or same(now, later[0].before):
                raise TroupeError(CHANGED)
            target = later[0].before
        return self._restoration(path, steps, now, target)

    def _was_moved(self, steps: Sequence[_Step]) -> bool:
        """Whether the steps took away the version that they began with, perhaps to another name."""
        if not (steps and (first := steps[0].before)):
            return False
        return first.oid in self._written or not all(step.after for step in steps)

    def _is_unchanged(self, first: Version | None, second: Version | None) -> bool:
        modes = {each.mode for each in (first, second) if each} - {0}
        return len(modes) < 2 and self._files.same(first, second)

    def _restoration(
        self, path: Path, steps: Sequence[_Step], now: Version | None, target: Version | None
    ) -> Restoration:
        kept, wanted = now or Version(), target or Version()
        if any(step.after and step.after.oid == kept.oid for step in steps if kept.oid):
            kept = kept._replace(blob="")
        elif now:
            kept = Version(self._files.blobs.put(path.read_bytes()), mode=now.mode)
        name = repair(str(path))
        return Restoration(
            name,
            kept.blob,
            wanted.blob,
            stat.S_IMODE(kept.mode),
            before_oid=kept.oid,
            after_oid=wanted.oid,
            before_mode=kept.mode,
            after_mode=wanted.mode,
            path_hex="" if name == str(path) else os.fsencode(path).hex(),
            new_folders=len(list(takewhile(self._made.__contains__, path.parents))),
            by_command=any(step.by_command for step in steps),
        )


def _version(state: FileState | None) -> Version | None:
    return Version(oid=state.oid, mode=state.mode) if state else None


def _has_own_mode(found: Version, target: Version, expected: Sequence[Version | None]) -> bool:
    """Whether `found` has a mode that no step gave it, which is therefore kept."""
    if not stat.S_ISREG(found.mode) or stat.S_ISLNK(target.mode):
        return False
    return not target.mode or all(each and each.mode not in (0, found.mode) for each in expected)

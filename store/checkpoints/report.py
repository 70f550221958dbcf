"""What a turn or a whole session changed: a patch, and what the patch does not say."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from events.content import repair
from events.text import one_line
from events.units import counted
from events.workspace import CheckpointTaken
from store.checkpoints.git import CheckpointError
from store.checkpoints.masking import masked_patch
from store.checkpoints.patch import git_mode, patch_of
from store.checkpoints.sessions import History, RecordedCheckpoints
from store.checkpoints.snapshots import LEFT_OUT, Change, Snapshots
from store.config.secrets import Secrets
from store.errors import UsageError

_OF_A_TURN = ("edit", "command", "shell")
_NAMED = 10


class ChangeReport(NamedTuple):
    summary: str
    """It names no file, so it may be logged."""
    notes: list[str]
    patch: bytes


def report_changes(
    history: History, turn: int | None, secrets: Secrets | None = None
) -> ChangeReport:
    """One net change for each file that troupe touched, in a turn or else in the whole session.

    With `secrets`, the patch is masked, and so may not apply.
    """
    snapshots, checkpoints = history
    if turn is not None:
        _check_turn(checkpoints, turn)
    authors = _OF_A_TURN if turn else (*_OF_A_TURN, "rewind")
    changes: list[Change] = []
    mixed: set[str] = set()
    for run in _unbroken_runs(each for each in checkpoints.taken if turn in (None, each.turn)):
        own = [index for index, each in enumerate(run) if each.by in authors]
        if not own:
            continue
        steps = run[own[0] : own[-1] + 1]
        assert steps[0].before
        net = snapshots.changes(steps[0].before, steps[-1].after)
        if others := [each for each in steps if each.by not in authors]:
            net = _touching(net, _paths(snapshots, (each for each in steps if each.by in authors)))
            mixed |= _paths(snapshots, others) & {repair(change.path) for change in net}
        changes += net
    count = len({change.path for change in changes})
    summary = (
        f"{f'Turn {turn}' if turn else 'The session'} changed "
        f"{counted(count, 'file') if count else 'no files'}. Checkpoints leave out {LEFT_OUT}."
    )
    notes = {
        "Changed, but left out of the patch": [c.path for c in changes if not c.is_whole],
        "A patch cannot carry the new permissions of": [c.path for c in changes if _loses_mode(c)],
        "The patch includes what someone else changed meanwhile in": sorted(mixed),
        "There are no checkpoints of turn": (
            [] if turn else list(map(str, sorted(checkpoints.untracked_turns)))
        ),
    }
    told = [f"{note}: {some_of(names)}" for note, names in notes.items() if names]
    patch = masked_patch(snapshots, changes, secrets) if secrets else patch_of(snapshots, changes)
    return ChangeReport(summary, told, patch)


def last_turn(checkpoints: RecordedCheckpoints) -> int:
    """A turn that is running or was cut off counts once it has changed a file."""
    return max(checkpoints.turn - 1, last_changing_turn(checkpoints))


def last_changing_turn(checkpoints: RecordedCheckpoints) -> int:
    """0 if no turn has changed a file."""
    return max((each.turn for each in checkpoints.taken if each.by in _OF_A_TURN), default=0)


def some_of(names: Sequence[str]) -> str:
    more = f" and {len(names) - _NAMED:,} more" if len(names) > _NAMED else ""
    return ", ".join(one_line(repair(name), 200) for name in names[:_NAMED]) + more


def _check_turn(checkpoints: RecordedCheckpoints, turn: int) -> None:
    last = last_turn(checkpoints)
    if not 1 <= turn <= last:
        has = f"the last is {last}" if last else "none has ended yet"
        raise UsageError(f"There is no turn {turn}; {has}.")
    if turn in checkpoints.untracked_turns:
        raise CheckpointError(f"Turn {turn} has no checkpoints, so its changes are not known.")


def _unbroken_runs(taken: Iterable[CheckpointTaken]) -> Iterator[list[CheckpointTaken]]:
    """History starts anew in another folder, and no change leads from one run to the next."""
    run: list[CheckpointTaken] = []
    for each in taken:
        if each.before:
            run.append(each)
        else:
            yield run
            run = []
    yield run


def _paths(snapshots: Snapshots, steps: Iterable[CheckpointTaken]) -> set[str]:
    paths: set[str] = set()
    for step in steps:
        if step.unlisted and step.before:
            paths.update(repair(each.path) for each in snapshots.changes(step.before, step.after))
        paths.update(file.path for file in step.files)
    return paths


def _touching(changes: Iterable[Change], paths: Collection[str]) -> list[Change]:
    """Where a file gave way to a folder or the reverse, a patch applies only with both halves."""

    def folders(path: str) -> set[str]:
        return set(map(str, PurePosixPath(path).parents))

    related = set(paths).union(*map(folders, paths))
    return [
        change
        for change in changes
        if (path := repair(change.path)) in related or any(f in paths for f in folders(path))
    ]


def _loses_mode(change: Change) -> bool:
    before, after = change.before, change.after
    if not (before and after):
        return False
    return before.mode != after.mode and git_mode(before) == git_mode(after)

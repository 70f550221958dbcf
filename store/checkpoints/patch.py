"""Changes as a patch that `git apply` takes. Everything here blocks."""

import stat
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from store.checkpoints.git import CheckpointStore, joined, scratch_store
from store.checkpoints.snapshots import Change, FileState, Snapshots


def patch_of(snapshots: Snapshots, changes: Iterable[Change], *, has_binary: bool = True) -> bytes:
    """A change that is not whole is left out. A path that comes again gets another section."""
    rounds: defaultdict[int, list[Change]] = defaultdict(list)
    seen: Counter[str] = Counter()
    for change in changes:
        if change.is_whole:
            rounds[seen[change.path]].append(change)
            seen[change.path] += 1
    with scratch_store(snapshots.store) as scratch:
        return b"".join(_patch(scratch, each, has_binary) for each in rounds.values())


def _patch(scratch: CheckpointStore, changes: Sequence[Change], has_binary: bool) -> bytes:
    before = _tree(scratch, ((change.path, change.before) for change in changes))
    after = _tree(scratch, ((change.path, change.after) for change in changes))
    form = "--binary" if has_binary else "--patch"
    return scratch.git("diff-tree", "-r", form, "--no-renames", before, after)


def _tree(scratch: CheckpointStore, files: Iterable[tuple[str, FileState | None]]) -> str:
    entries = (f"{git_mode(state)} {state.oid}\t{path}" for path, state in files if state)
    (scratch.path / "index").unlink(missing_ok=True)
    scratch.git("update-index", "-z", "--index-info", given=joined(entries))
    return scratch.git("write-tree").decode().strip()


def git_mode(state: FileState) -> str:
    return "120000" if state.is_link else "100755" if state.mode & stat.S_IXUSR else "100644"

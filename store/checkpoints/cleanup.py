"""Deletes a session, and the checkpoints that only it held. Everything here blocks."""

import shutil
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from events.regex import regex
from events.rewind import SessionBranched
from events.session import SessionOpened
from store.checkpoints.git import CheckpointStore, one_per_line
from store.checkpoints.sessions import stores_of
from store.errors import TroupeError, explain
from store.home import Home
from store.log import is_being_written
from store.sessions import Session, delete_session, list_sessions

# The logs are searched as text, so that a damaged one still keeps its checkpoints.
_NAMED_OBJECT = regex(rb'(?:"tree|_oid)": ?"([0-9a-f]{40})"')
_DELETION_MARK = "sessions-deleted"


def delete_with_checkpoints(home: Home, session: Session) -> None:
    stores, folders = stores_of(session), _own_folders(session)
    delete_session(session)
    try:
        for project in map(home.project, folders):
            if CheckpointStore.of(project).path.is_dir():
                (project / _DELETION_MARK).touch(0o600)
        for store in stores:
            _free_unused(home, store)
    except (TroupeError, OSError) as error:
        raise TroupeError(
            f"Session {session.id} is deleted, but the checkpoints of its files remain: "
            f"{explain(error)}"
        ) from None


def has_lost_sessions(home: Home, folder: Path) -> bool:
    """Whether a session that may have written the folder's files has been deleted."""
    return (home.project(folder) / _DELETION_MARK).exists()


def _own_folders(session: Session) -> set[Path]:
    """Where it worked itself. What precedes a branch is another session's doing."""
    folders: set[Path] = set()
    for event in session.find_all(SessionOpened, SessionBranched):
        folders = folders | {Path(event.folder)} if isinstance(event, SessionOpened) else set()
    return folders


def _free_unused(home: Home, store: CheckpointStore) -> None:
    with store.locked():
        # A fork, or a session that has moved, is kept with another folder's sessions.
        users = [
            session
            for session in list_sessions(home, None)
            if any(each.path == store.path for each in stores_of(session))
        ]
        if not users:  # The folder itself stays, since its lock may be waited for.
            for entry in store.path.iterdir():
                shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
            return
        kept = {oid for session in users for oid in _objects_named_in(session.log)}
        claims = {store.claim_of(each.id) for each in users if is_being_written(each.log)}
        for claim in store.path.glob("claim-*.json"):
            if claim in claims:
                kept |= _objects_named_in(claim)
            else:
                claim.unlink()
        for state in store.path.glob("state-*.json"):
            cached = _objects_named_in(state)
            if claims:  # Without it, an open session would have to read every file again.
                kept |= cached
            elif not cached <= kept:
                for file in (state, *store.path.glob(f"{state.stem}-*")):
                    file.unlink()
        _keep_only(store, kept & store.objects().keys())


def _objects_named_in(file: Path) -> set[str]:
    with suppress(FileNotFoundError), file.open("rb") as lines:
        return {oid.decode() for line in lines for oid in _NAMED_OBJECT.findall(line)}
    return set()


def _keep_only(store: CheckpointStore, roots: Collection[str]) -> None:
    """The new pack is on disk before anything is removed, so a crash loses nothing."""
    arguments = "pack-objects", "-q", "--revs", "--delta-base-offset", "objects/pack/pack"
    packs = store.git(*arguments, given=one_per_line(roots)).decode().split() if roots else []
    names = {f"pack-{pack}" for pack in packs}
    # Git finds a pack by its index, so the indexes go first.
    for file in sorted(store.path.glob("objects/pack/*"), key=lambda file: file.suffix != ".idx"):
        if file.stem not in names:
            file.unlink()
    for folder in (*store.path.glob("objects/??"), *store.path.glob("objects/tmp_*")):
        shutil.rmtree(folder) if folder.is_dir() else folder.unlink()

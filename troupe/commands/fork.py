"""`troupe fork`."""

import os
import sys
from argparse import Namespace
from contextlib import suppress
from pathlib import Path

from events.text import printable
from store.checkpoints.checkout import check_vacant, write_files
from store.checkpoints.cleanup import delete_with_checkpoints
from store.checkpoints.report import some_of
from store.checkpoints.sessions import open_history
from store.checkpoints.snapshots import LEFT_OUT
from store.errors import TroupeError, UsageError
from store.sessions import Session
from troupe.commands.common import home, named_session, working_folder
from troupe.commands.launch import launch_of
from troupe.commands.progress import progress
from troupe.commands.session import open_session
from troupe.fork import Fork, fork_session


def run(arguments: Namespace) -> int:
    if arguments.at is not None and arguments.at < 1:
        raise UsageError("--at needs a turn, and the first is 1.")
    if arguments.into == "":
        raise UsageError("--into needs the name of a new folder.")
    (launch, options), parent = launch_of(arguments), named_session(arguments.id)
    turn, notes = arguments.at or 0, list[str]()
    with progress("Forking"):
        if arguments.into:
            folder = Path(os.path.realpath(Path(arguments.into).expanduser()))
            fork, notes = _fork_into(parent, folder, turn)
            # TROUPE_HOME may be a relative path.
            os.environ.update(TROUPE_HOME=str(home().root), PWD=str(folder))
            os.chdir(folder)
        else:
            fork = fork_session(parent, home(), working_folder(), turn, salvage=True)
    where = f" at turn {arguments.at}" if arguments.at else ""
    if fork.damage:
        where = f" ahead of event {fork.damage.seq}, which is damaged"
    said = f"Session {fork.session.id} is a fork of {parent.id}{where}."
    print(printable("\n".join([said, *notes])), file=sys.stderr)
    return open_session(fork.session, launch, options)


def _fork_into(parent: Session, folder: Path, turn: int) -> tuple[Fork, list[str]]:
    """Also returns what to say of the files. A failure leaves neither a session nor a file."""
    check_vacant(folder)
    with open_history(parent, salvage=True) as (snapshots, checkpoints):
        fork = fork_session(parent, home(), folder, turn, salvage=True)
        try:
            # Without a turn, the copy holds what came after the last one too.
            is_running = checkpoints.taken[-1].turn == checkpoints.turn
            snapshot = checkpoints.files_after(turn or checkpoints.turn - (not is_running))
            left_out = snapshots.manifest(snapshot).left_out
            refused = write_files(snapshots, snapshot, folder)
        except BaseException:
            with suppress(TroupeError, OSError):
                delete_with_checkpoints(home(), fork.session)
            raise
    named = {"Too large, denied or unreadable": left_out, "Links that would lead out": refused}
    return fork, [
        f"It works in {folder}, with the files as they were then.",
        f"Checkpoints leave out {LEFT_OUT}.",
        *(f"{why}, so not written: {some_of(paths)}" for why, paths in named.items() if paths),
    ]

"""A session that is resumed from elsewhere goes on in the folder where it last worked."""

import os
from pathlib import Path

from events.rewind import SessionBranched
from events.session import SessionOpened
from store.home import Home
from store.sessions import Session


def enter_own_folder(session: Session, home: Home, here: Path) -> str:
    """Changes the process's directory if need be. Gives what to tell the user, if anything."""
    events = session.find_all(SessionOpened, SessionBranched)
    # What precedes a branch is a copy, which may name any folder of a stranger's choosing.
    if not (events and isinstance(last := events[-1], SessionOpened)):
        return ""
    own = Path(last.folder)
    began_here = session.folder.parent.parent == home.project(here)
    # The log cannot spell a name that is not UTF-8, so a folder that is not found may be this one.
    if own == here or (began_here and not own.exists()):
        return ""
    if began_here:
        return f"This session last worked in {own}. It is back in {here}, where it began."
    try:
        os.chdir(own)
    except OSError as error:
        return (
            f"This session's folder, {own}, cannot be used ({error.strerror}). It works in {here}."
        )
    os.environ["PWD"] = str(own)
    if os.environ.get("TROUPE_HOME"):
        os.environ["TROUPE_HOME"] = str(home.root)  # It may have been relative.
    return (
        f"This session works in its own folder, {own}. "
        f"To go on in {here} instead, use: troupe fork {session.id}"
    )

"""`troupe fork`."""

import sys
from argparse import Namespace

from events.text import printable
from store.errors import UsageError
from troupe.commands.common import home, named_session, working_folder
from troupe.commands.progress import progress
from troupe.commands.session import launch_of, open_session
from troupe.fork import fork_session


def run(arguments: Namespace) -> int:
    if arguments.at is not None and arguments.at < 1:
        raise UsageError("--at needs a turn, and the first is 1.")
    (launch, options), parent = launch_of(arguments), named_session(arguments.id)
    with progress("Forking"):
        fork = fork_session(parent, home(), working_folder(), arguments.at or 0, salvage=True)
    where = f" at turn {arguments.at}" if arguments.at else ""
    if fork.damage:
        where = f" ahead of event {fork.damage.seq}, which is damaged"
    print(printable(f"Session {fork.session.id} is a fork of {parent.id}{where}."), file=sys.stderr)
    return open_session(fork.session, launch, options)

"""`troupe diff`."""

import sys
from argparse import Namespace

from events.text import printable
from store.checkpoints.report import report_changes
from store.checkpoints.sessions import open_history
from troupe.commands.common import named_session
from troupe.commands.progress import progress


def run(arguments: Namespace) -> int:
    session = named_session(arguments.id)
    with progress("Reading checkpoints"), open_history(session) as history:
        summary, notes, patch = report_changes(history, arguments.turn)
    if sys.stdout.isatty():  # A file's bytes must not drive the terminal.
        patch = printable(patch.decode(errors="replace")).encode()
    sys.stdout.buffer.write(patch)
    sys.stdout.flush()
    print(printable("\n".join([summary, *notes])), file=sys.stderr)
    return 0

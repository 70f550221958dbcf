"""`troupe inspect`."""

import os
import sys
import threading
import webbrowser
from argparse import Namespace
from contextlib import suppress
from pathlib import Path

from replay.inspector.live import LiveSession
from replay.inspector.overview import CorpusPages
from replay.inspector.server import Inspector
from store.errors import UsageError
from store.programs import search_path
from troupe.commands.common import corpus_to_audit, environment_with_keys, named_session, period_of
from troupe.commands.progress import progress


def run(arguments: Namespace) -> int:
    if arguments.all:
        period, corpus = period_of(arguments), corpus_to_audit(arguments)
        with progress("Reading sessions") as shown:
            overview = CorpusPages(corpus, period, environment_with_keys(), shown.over)
        inspector = Inspector(overview.answer)
    elif arguments.since or arguments.until:
        raise UsageError("--since and --until need --all.")
    else:
        session = named_session(arguments.id)
        with progress("Reading the session"):
            inspector = Inspector(LiveSession(session, environment_with_keys()).answer)
    with inspector, suppress(KeyboardInterrupt):
        print(inspector.address, flush=True)
        what = "Each session's page follows it" if arguments.all else "The page follows the session"
        print(f"{what}. Ctrl-C stops serving it.", file=sys.stderr)
        if not arguments.no_browser:
            # `webbrowser` takes no path, and would run a program that a command laid on PATH.
            os.environ["PATH"] = os.pathsep.join(search_path(Path.cwd(), os.environ))
            # Some browsers return only when they are closed.
            threading.Thread(target=_open, args=(inspector.address,), daemon=True).start()
        inspector.serve_forever()
    return 0


def _open(address: str) -> None:
    if not webbrowser.open(address):
        print("No browser could be started. Open the address yourself.", file=sys.stderr)

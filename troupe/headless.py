"""Opens a session. It has no terminal: whatever shows it, or speaks in it, is a client."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from actors.base import Host
from actors.cast import CAST
from actors.stage import Stage
from store.log import LogWriter


@contextmanager
def open_headless(host: Host) -> Iterator[Stage]:
    """Locks the log and records the opening. `Stage.run` then runs the session to its end."""
    with closing(LogWriter(host.session.log)) as log:
        yield Stage(CAST, log, host)

"""The session's own temporary folder, which is removed even if troupe is killed."""

import os
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from actors.world.sandbox.layout import SandboxError

_REMOVAL_WAIT_S = 0.5
# Only troupe holds this script's input open. If that ends without a line, troupe has died, and
# its commands have a second left to live.
_JANITOR = """
read -r _ || { sleep 1.5; cat "$1"/absent-* | xargs -0 rm -rf --; }
chmod -R u+rwx "$1"; rm -rf "$1"
"""


class Temporary:
    def __init__(self, folder: Path) -> None:
        places = (Path(name).resolve() for name in (tempfile.gettempdir(), "/tmp", "/var/tmp"))
        place = next((place for place in places if not place.is_relative_to(folder)), None)
        if place is None:
            raise SandboxError(f"{folder} holds every temporary folder. Work in a narrower one.")
        self.path = Path(tempfile.mkdtemp(prefix="troupe-sandbox-", dir=place))
        self._janitor = subprocess.Popen(
            ["/bin/sh", "-c", _JANITOR, "troupe", self.path],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd="/",
            env={"PATH": os.defpath},
            start_new_session=True,
        )

    @contextmanager
    def removing_if_killed(self, paths: Sequence[Path]) -> Iterator[None]:
        if not paths:
            yield
            return
        with tempfile.NamedTemporaryFile(prefix="absent-", dir=self.path, buffering=0) as listed:
            listed.write(b"".join(os.fsencode(path) + b"\0" for path in paths))
            yield

    def close(self) -> None:
        """A large cache goes on being removed after troupe has exited."""
        if self._janitor.stdin and not self._janitor.stdin.closed:
            with suppress(subprocess.TimeoutExpired):
                self._janitor.communicate(b"\n", _REMOVAL_WAIT_S)

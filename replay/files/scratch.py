"""Runs a command on a checkpoint's files, in a copy that is thrown away.

Under bubblewrap the copy is mounted over the real folder. So a path that leads there, as that of
an editable install does, leads to the copy, and nothing that the command writes reaches the folder.
"""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from events.text import one_line
from events.workspace import Snapshot
from replay.files.lending import holds_packages, make_room
from store.checkpoints.checkout import write_files
from store.checkpoints.snapshots import Snapshots
from store.errors import TroupeError

Isolation = Literal["overlay", "read-only", "none"]
"""How the real folder's dependencies reach the copy. `none` is without bubblewrap."""

_COPIED_LIMIT_BYTES = 1_000_000
_OUTPUT_TAIL_BYTES = 8000
_NAMESPACES = (
    *("--unshare-user", "--cap-drop", "ALL", "--unshare-pid", "--die-with-parent"),
    *("--dev-bind", "/", "/", "--proc", "/proc"),
)


class Outcome(NamedTuple):
    status: int
    output: str
    """Its end, of both streams."""


class Scratch:
    def __init__(
        self,
        snapshots: Snapshots,
        folder: Path | None,
        lent: Sequence[str],
        environment: Mapping[str, str],
    ) -> None:
        """`folder` is the real one, if this machine has it, and `lent` are entries of it."""
        self._snapshots, self._folder, self._lent = snapshots, folder, lent
        self._environment = environment
        self._bwrap = _find_bwrap()
        self.isolation: Isolation = "none"
        self.problem = "bubblewrap is not installed"
        """Why there is no isolation."""
        self.refused_links: set[str] = set()
        for isolation in ("overlay", "read-only") if folder and self._bwrap else ():
            self.isolation = isolation
            with tempfile.TemporaryDirectory(prefix="troupe-") as copy:
                self.problem = self._mounting_problem(self._mount(Path(copy)))
            if not self.problem:
                break
        else:
            self.isolation = "none"

    def run(self, snapshot: Snapshot, command: str, within: Path) -> Outcome:
        """`within` is the subfolder to run in."""
        with (
            tempfile.TemporaryDirectory(prefix="troupe-", ignore_cleanup_errors=True) as parent,
            tempfile.TemporaryFile() as output,
        ):
            copy = Path(parent).resolve() / (self._folder.name if self._folder else "files")
            self.refused_links.update(write_files(self._snapshots, snapshot, copy))
            # The subfolder may be newer than these files.
            make_room(copy, f"{within}/file")
            environment = dict(self._environment)
            if self._folder and self.isolation != "none":
                mounts = self._mount(copy)
                # A failure to start must never pass for the command's own.
                if problem := self._mounting_problem(mounts):
                    raise TroupeError(f"The command cannot be run: {problem}")
                launcher, start = [*mounts, "--chdir", str(self._folder / within), "--"], copy
            else:
                self._link(copy)
                launcher, start = [], copy / within
                paths = [copy / "src", copy, environment.get("PYTHONPATH")]
                environment["PYTHONPATH"] = os.pathsep.join(map(str, filter(None, paths)))
                environment["PYTHONDONTWRITEBYTECODE"] = "1"
            status = subprocess.run(
                [*launcher, shutil.which("bash") or "/bin/sh", "-c", command],
                cwd=start,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            ).returncode
            output.seek(max(output.seek(0, os.SEEK_END) - _OUTPUT_TAIL_BYTES, 0))
            return Outcome(status, output.read().decode(errors="replace"))

    def _mount(self, copy: Path) -> list[str]:
        """Bubblewrap's command line, up to the command."""
        arguments = [self._bwrap, *_NAMESPACES, "--bind", str(copy), str(self._folder)]
        for real in self._lend_small_entries(copy):
            if self.isolation == "overlay" and real.is_dir():
                arguments += "--overlay-src", str(real), "--tmp-overlay", str(real)
            else:
                arguments += "--ro-bind", str(real), str(real)
        return arguments

    def _link(self, copy: Path) -> None:
        """Only packages are linked, since a build would write through a link to its folder."""
        for real in self._lend_small_entries(copy):
            if self._folder and real.is_dir() and holds_packages(real):
                (copy / real.relative_to(self._folder)).symlink_to(real)

    def _lend_small_entries(self, copy: Path) -> list[Path]:
        """Copies links and small files. Returns the other entries that the copy has room for."""
        others = []
        for path in self._lent:
            assert self._folder
            real = self._folder / path
            is_usable = os.access(real, os.R_OK) and (real.is_dir() or real.is_file())
            if not ((is_usable or real.is_symlink()) and make_room(copy, path)):
                continue
            if real.is_symlink() or (real.is_file() and real.stat().st_size <= _COPIED_LIMIT_BYTES):
                # Outside the mounts, a worktree's `.git` file would lead to the real repository.
                if self.isolation != "none" or real.name != ".git":
                    shutil.copy2(real, copy / path, follow_symlinks=False)
            else:
                others.append(real)
        return others

    def _mounting_problem(self, mounts: Sequence[str]) -> str:
        done = subprocess.run([*mounts, "--", "/bin/sh", "-c", ":"], cwd="/", capture_output=True)
        said = one_line(done.stderr.decode(errors="replace"), 200)
        return f"bubblewrap failed ({said})" if done.returncode else ""


def _find_bwrap() -> str:
    folders = [folder for folder in os.get_exec_path() if Path(folder).is_absolute()]
    return shutil.which("bwrap", path=os.pathsep.join(folders)) or ""

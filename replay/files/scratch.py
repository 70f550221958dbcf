"""Runs a command on a checkpoint's files, in a copy that is thrown away.

Under bubblewrap the copy is mounted over the real folder. So a path that leads there, as that of
an editable install does, leads to the copy, and nothing that the command writes reaches the folder.
The user's own code keeps the network and the home, as it has at a shell. A bundle's is confined.
"""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO, Literal, NamedTuple

from actors.world.sandbox.session import Sandbox, SandboxError
from events.text import one_line
from events.workspace import Snapshot
from replay.files.confined import in_sandbox
from replay.files.lending import holds_packages, make_room
from store.checkpoints.checkout import write_files
from store.checkpoints.snapshots import Snapshots
from store.errors import TroupeError
from store.home import Home
from store.programs import find_bash, find_program, search_path

Isolation = Literal["overlay", "read-only", "sandbox", "none"]
"""How the real folder's dependencies reach the copy. The sandbox lends them read-only, and `none`
is without bubblewrap."""

_COPIED_LIMIT_BYTES = 1_000_000
_OUTPUT_TAIL_BYTES = 8000
_NAMESPACES = (
    *("--unshare-user", "--cap-drop", "ALL", "--unshare-pid", "--die-with-parent"),
    *("--dev-bind", "/", "/", "--proc", "/proc"),
)


class RunResult(NamedTuple):
    status: int
    output: str
    """The end of what it wrote to stdout and stderr."""


class Scratch:
    def __init__(
        self,
        snapshots: Snapshots,
        folder: Path | None,
        lent: Sequence[str],
        home: Home,
        environment: Mapping[str, str],
    ) -> None:
        """`folder` is the real one, if this machine has it, and `lent` are entries of it."""
        self._snapshots, self._folder, self._lent = snapshots, folder, lent
        self._home, self._environment = home, environment
        # The folder that bisect runs in may be another session's, whose commands wrote there.
        elsewhere = {"PATH": os.pathsep.join(search_path(Path.cwd(), environment))}
        self._bwrap = find_program("bwrap", folder or Path.cwd(), elsewhere)
        self._shell = find_bash(folder or Path.cwd(), elsewhere) or "/bin/sh"
        self.isolation: Isolation = "none"
        self.problem = "bubblewrap is not installed"
        """Why there is no isolation."""
        self.refused_links: set[str] = set()
        if snapshots.is_foreign and self._bwrap:
            # A sandbox that fails stops the run, and never gives way to less.
            self.isolation = "sandbox"
            return
        for isolation in ("overlay", "read-only") if folder and self._bwrap else ():
            self.isolation = isolation
            with tempfile.TemporaryDirectory(prefix="troupe-") as copy:
                self.problem = self._mounting_problem(self._mount(Path(copy)))
            if not self.problem:
                break
        else:
            self.isolation = "none"

    def run(self, snapshot: Snapshot, command: str, within: Path) -> RunResult:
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
            if not self._folder or self.isolation == "none":
                paths = [copy / "src", copy, environment.get("PYTHONPATH")]
                environment["PYTHONPATH"] = os.pathsep.join(map(str, filter(None, paths)))
                environment["PYTHONDONTWRITEBYTECODE"] = "1"
            run = self._run_confined if self.isolation == "sandbox" else self._run_freely
            status = run([self._shell, "-c", command], copy, within, environment, output)
            output.seek(max(output.seek(0, os.SEEK_END) - _OUTPUT_TAIL_BYTES, 0))
            return RunResult(status, output.read().decode(errors="replace"))

    def _run_freely(
        self,
        command: Sequence[str],
        copy: Path,
        within: Path,
        environment: Mapping[str, str],
        output: IO[bytes],
    ) -> int:
        if self._folder and self.isolation != "none":
            mounts = self._mount(copy)
            # A failure to start must never pass for the command's own.
            if problem := self._mounting_problem(mounts):
                raise TroupeError(f"The command cannot be run: {problem}")
            launcher, start = [*mounts, "--chdir", str(self._folder / within), "--"], copy
        else:
            self._link(copy)
            launcher, start = [], copy / within
        return subprocess.run(
            [*launcher, *command],
            cwd=start,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        ).returncode

    def _run_confined(
        self,
        command: Sequence[str],
        copy: Path,
        within: Path,
        environment: Mapping[str, str],
        output: IO[bytes],
    ) -> int:
        lent = self._lend_small_entries(copy)

        async def work(sandbox: Sandbox) -> int:
            said = bytearray()
            # A failure to start must never pass for the command's own.
            trial = [command[0], "-c", ":"]
            if await sandbox.run_on_copy(trial, copy, lent, within, environment, said.extend):
                problem = one_line(said.decode(errors="replace"), 200)
                raise SandboxError(f"The command cannot be run in the sandbox: {problem}")
            return await sandbox.run_on_copy(
                command, copy, lent, within, environment, lambda data: output.writelines([data])
            )

        return in_sandbox(self._folder or copy, self._home, self._environment, work)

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

import json
import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.kit.user import ROOT


class Box:
    """A home with a project in it, and a sandbox that starts at the first command."""

    def __init__(self, root, uid):
        self.home, self.system_tmp = root / "home", root / "tmp"
        self.folder = self.home / "code/project"
        self.folder.mkdir(parents=True)
        self.system_tmp.mkdir()
        (self.home / ".gitconfig").write_text("[user]\nname = Test User\nemail = u@example.com\n")
        self.env = {
            "PATH": os.environ["PATH"],
            "PYTHONPATH": str(ROOT),
            "HOME": str(self.home),
            "TMPDIR": str(self.system_tmp),
            "TROUPE_HOME": str(self.home / ".troupe"),
        }
        self._as_user = [] if uid == os.getuid() else ["unshare", f"--map-user={uid}"]
        self._as_user += [f"--map-group={uid}"] * bool(self._as_user)
        self.process = None

    def start(self):
        """Why there is no sandbox, or nothing."""
        self.process = subprocess.Popen(
            [*self._as_user, sys.executable, Path(__file__).with_name("driver.py")],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            cwd=self.folder,
            env=self.env,
            text=True,
        )
        return json.loads(self.process.stdout.readline())

    def run(self, command, confinement="folder", **options):
        assert self.process or self.start() == ""
        request = {"command": command, "confinement": confinement, **options}
        print(json.dumps(request), file=self.process.stdin, flush=True)
        return SimpleNamespace(**json.loads(self.process.stdout.readline()))

    def works(self, command, confinement="folder", **options):
        done = self.run(command, confinement, **options)
        assert done.status == 0, done.out
        return done.out

    def outside(self, command, cwd=None):
        done = subprocess.run(
            command, shell=True, cwd=cwd or self.folder, env=self.env, capture_output=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.decode()

    def close(self):
        if self.process:
            self.process.communicate(timeout=30)


def _box(tmp_path, uid):
    box = Box(tmp_path.resolve(), uid)
    yield box
    box.close()


@pytest.fixture
def box(tmp_path):
    yield from _box(tmp_path, os.getuid())


@pytest.fixture(params=[0, os.getuid() or 1000], ids=["root", "ordinary"])
def either(tmp_path, request):
    yield from _box(tmp_path, request.param)

"""A scan skips the search for new files while no folder has changed. It must miss none."""

import os
import subprocess
import time

import pytest
import trio

from actors.world.checkpoints.scanner import Scanner
from store.checkpoints.git import CheckpointStore, split
from store.config.deny import DenyList

FILES = {
    ".gitignore": "*.top\n",
    "app/src/deep/.gitignore": ".gitignore\n*.log\n",
    **dict.fromkeys(("app/src/deep/a.py", "app/src/deep/a.log", "app/src/a.top"), ""),
    "app/bare/only.top": "",
}


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


@pytest.fixture
def scan(tmp_path):
    """Gives the files that a session's checkpoint of the repository's folder `app` holds."""
    write(root := tmp_path / "repository", FILES)
    subprocess.run(["git", "init", "-q", root], check=True)
    store, scanners = CheckpointStore(tmp_path / "store"), {}
    environment = {"PATH": os.environ["PATH"], "HOME": str(tmp_path)}

    def scan(session="one"):
        time.sleep(0.1)  # A folder that has just changed is searched whatever its time.
        if session not in scanners:
            scanners[session] = Scanner(store, session, root / "app", tmp_path / "h", environment)
        deny = DenyList((), root / "app", "")
        state = trio.run(trio.to_thread.run_sync, scanners[session].scan, deny, lambda *_: None)
        return set(split(store.git("ls-tree", "-r", "-z", "--name-only", state.tree)))

    return scan


@pytest.mark.parametrize(
    "change, found",
    [
        ({"app/src/deep/b.py": ""}, {"src/deep/b.py"}),
        ({"app/src/new/b.py": ""}, {"src/new/b.py"}),
        ({"app/bare/b.py": ""}, {"bare/b.py"}),
        ({"app/src/deep/.gitignore": ".gitignore\n"}, {"src/deep/a.log"}),
        ({".gitignore": ""}, {"src/a.top", "bare/only.top"}),
    ],
)
def test_a_file_that_appears_after_quiet_scans_is_found(scan, tmp_path, change, found):
    assert scan() == scan() == scan() == {"src/deep/a.py"}
    write(tmp_path / "repository", change)
    assert scan() == {"src/deep/a.py", *found}


@pytest.mark.parametrize("session", ["one", "another"])
def test_a_folder_that_any_session_has_added_is_watched_too(scan, tmp_path, session):
    scan()
    write(tmp_path / "repository", {"app/lib/x/a.py": ""})
    assert scan(session) == scan() == scan()
    write(tmp_path / "repository", {"app/lib/x/b.py": ""})
    assert scan() == {"src/deep/a.py", "lib/x/a.py", "lib/x/b.py"}

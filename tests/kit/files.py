"""A folder's files, on disk and in checkpoints, in one form: path to mode and bytes."""

import os
import subprocess
from pathlib import Path

from events.workspace import CheckpointTaken
from store.checkpoints.git import CheckpointStore
from store.checkpoints.snapshots import Snapshots
from tests.kit.server import Call, Say


def git(folder, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    environment = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
    done = subprocess.run(
        ["git", *identity, *arguments], cwd=folder, env=environment, capture_output=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.decode()


def on_disk(folder):
    files = {}
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name != ".git"]
        for path in (Path(parent, name) for name in (*folders, *names) if name != ".git"):
            name = str(path.relative_to(folder))
            if path.is_symlink():
                files[name] = "link", os.fsencode(path.readlink())
            elif path.is_file():
                files[name] = oct(path.stat().st_mode & 0o7777), path.read_bytes()
    return files


def recorded(user, snapshot=None):
    """By default, the latest session's last checkpoint."""
    snapshots = Snapshots(CheckpointStore.of(user.home.project(user.folder)), user.session.blobs)
    files = snapshots.files(snapshot or user.events(CheckpointTaken)[-1].after)
    contents = snapshots.store.read(state.oid for state in files.values())
    return {
        path: ("link" if state.is_link else oct(state.mode & 0o7777), data)
        for (path, state), data in zip(files.items(), contents, strict=True)
    }


async def work(user, *steps, resume=False):
    """A step is a function to call, a line that starts with / or !, or a command for the model."""
    user.env["TROUPE_PERMISSION"] = "full-access"
    async with user.live(resume=resume) as live:
        for step in steps:
            if callable(step):
                step()
            elif step.startswith(("/", "!")):
                await live.say(step)
            else:
                user.server.script(Say(calls=[Call("bash_exec", {"command": step})]), "done")
                await live.say("go")


def crash_after(session, kind):
    """Leaves the log as if the process had died once its last event of this kind was on disk."""
    batches = [
        batch
        for batch in session.reader().batches()
        if any(isinstance(r.event, kind) for r in batch)
    ]
    lines = session.log.read_bytes().splitlines(keepends=True)
    session.log.write_bytes(b"".join(lines[: batches[-1][-1].seq]))

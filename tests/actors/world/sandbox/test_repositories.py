import os
import time

import pytest

from actors.world.sandbox.repositories import GitSettings


def test_a_repository_that_takes_the_place_of_one_made_with_it_is_read(tmp_path):
    for attempt in range(100):
        old, new = (tmp_path / f"{name}-{attempt}" for name in ("old", "new"))
        for work_tree, hooks in (old, b"first"), (new, b"second"):
            (work_tree / ".git").mkdir(parents=True)
            # `open` would ask for the file's time, after which Linux gives it a finer one.
            descriptor = os.open(work_tree / ".git/config", os.O_WRONLY | os.O_CREAT, 0o600)
            os.write(descriptor, b"[core]\nhooksPath = %b\n" % hooks)
            os.close(descriptor)
        if (old / ".git/config").stat().st_ctime_ns == (new / ".git/config").stat().st_ctime_ns:
            break
    else:
        pytest.skip("This file system never gives two files the same time.")
    settings = GitSettings(tmp_path, tmp_path, {"PATH": os.environ["PATH"], "HOME": str(tmp_path)})
    time.sleep(0.1)  # A file that has just changed is read whatever its time.

    assert old / "first" in settings.named_by(old / ".git", old)
    old.rename(tmp_path / "retired")
    new.rename(old)
    assert old / "second" in settings.named_by(old / ".git", old)

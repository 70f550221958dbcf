"""bubblewrap starts before its rules are known. Until it has them all, nothing may run."""

import os
from contextlib import closing
from functools import partial

import pytest

from actors.world.sandbox.policy import Policy
from actors.world.sandbox.session import Access, Sandbox
from store.config.deny import DenyList


@pytest.fixture
async def touch(tmp_path):
    """Runs a confined command that makes the file `ran`, with this much in its environment."""
    (folder := tmp_path / "project").mkdir()
    environment = {"PATH": os.environ["PATH"], "HOME": str(tmp_path)}
    access = Access((), (), DenyList((), folder, str(tmp_path)))
    with closing(Sandbox(folder, tmp_path / ".troupe", environment)) as sandbox:
        probed = await sandbox.probe()
        if probed.kind != "bubblewrap":
            assert not os.environ.get("CI"), probed.problem
            pytest.skip(f"It needs bubblewrap. {probed.problem}")
        run = partial(sandbox.run, ["touch", "ran"], "folder", access, on_output=bytearray().extend)
        yield lambda **variables: run(environment=environment | variables)


async def test_options_that_no_pipe_holds_at_once_arrive_whole(touch, tmp_path):
    assert await touch(A="a" * 100_000, B="b" * 100_000) == 0
    assert (tmp_path / "project/ran").exists()


async def test_nothing_runs_if_the_rules_cannot_be_found(touch, tmp_path, monkeypatch):
    def fail(*_):
        raise OSError("no rules")

    monkeypatch.setattr(Policy, "survey", fail)
    with pytest.raises(OSError, match="no rules"):
        await touch()
    assert not (tmp_path / "project/ran").exists()


async def test_nothing_runs_if_troupe_stops_short_of_the_last_step(touch, tmp_path, monkeypatch):
    monkeypatch.setattr(os, "pwrite", lambda *_: 0)
    assert await touch() != 0
    assert not (tmp_path / "project/ran").exists()

from contextlib import closing

import pytest

from actors.base import Views
from actors.cast import CAST
from events.runtime.engine import Engine
from store.log import LogDamaged, LogWriter
from store.snapshot import load_snapshot
from tests.kit.server import Call, Say
from tests.simulation.state import differences


@pytest.fixture
async def snapshot(user, server, monkeypatch):
    monkeypatch.setattr("actors.stage.WORTH_EVENTS", 10)
    server.script(Say(calls=[Call("list_files")]))
    async with user.live() as live:
        await live.say("one", "two")
    return user.session.folder / "snapshot.pickle"


async def resume(user, monkeypatch):
    """How many events had to be applied."""
    applied, restore = [], Engine.restore
    monkeypatch.setattr(
        Engine, "restore", lambda self, batch: (applied.extend(batch), restore(self, batch))
    )
    async with user.live(resume=True, stand_ins=()) as live:
        count = len(applied)
        await live.say("three")
    rebuilt = Engine(CAST, Views, list)
    for batch in user.session.reader().batches():
        rebuilt.restore(batch)
    assert not list(differences(rebuilt.roster.listeners(), live.bus.engine.roster.listeners()))
    assert user.sent()[0] == ("user", "one")
    return count


async def test_a_resume_starts_from_the_snapshot(user, snapshot, monkeypatch):
    assert await resume(user, monkeypatch) == 0


@pytest.mark.parametrize("spoil", ["delete", "cut", "new code"])
async def test_it_is_disposable(user, snapshot, monkeypatch, spoil):
    if spoil == "new code":
        monkeypatch.setattr("store.snapshot._code_version", lambda: b"other")
    else:
        snapshot.unlink() if spoil == "delete" else snapshot.write_bytes(snapshot.read_bytes()[:-9])
    assert await resume(user, monkeypatch) > 10


async def test_it_does_not_hide_damage_to_the_log(user, snapshot):
    user.expects_damage = True
    user.session.log.write_bytes(user.session.log.read_bytes().replace(b'"one"', b'"One"', 1))
    with pytest.raises(LogDamaged):
        async with user.live(resume=True):
            pass


async def test_other_actors_do_not_take_it(user, snapshot):
    with closing(LogWriter(user.session.log)) as log:
        assert not load_snapshot(log, Engine(CAST[1:], Views, list)) and log.position[0] == b""


def test_a_piped_session_leaves_a_snapshot_too(user):
    user.run(input="hi\n" + "/history\n" * 260)
    with closing(LogWriter(user.session.log)) as log:
        assert load_snapshot(log, Engine(CAST, Views, list))

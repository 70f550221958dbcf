import pytest

from actors.base import Views
from actors.cast import CAST
from events.runtime.engine import Engine
from store.log import LogDamaged
from tests.kit.server import Call, Say
from tests.simulation.state import differences


@pytest.fixture
async def two_turns(user, server):
    server.script(Say(calls=[Call("list_files")]))
    async with user.live() as live:
        await live.say("one", "two")


async def test_a_resumed_session_has_the_state_that_its_whole_log_builds(user, two_turns):
    async with user.live(resume=True) as live:
        await live.say("three")
    roster = live.bus.engine.roster
    rebuilt = Engine([type(actor) for actor in roster.actors], Views, list)
    for batch in user.session.reader().batches():
        rebuilt.restore(batch)
    assert len(rebuilt.roster.actors) == len(CAST)
    assert not list(differences(rebuilt.roster.listeners(), roster.listeners()))
    assert user.sent()[0] == ("user", "one")


async def test_a_resume_does_not_hide_damage_to_the_log(user, two_turns):
    user.expects_damage = True
    user.session.log.write_bytes(user.session.log.read_bytes().replace(b'"one"', b'"One"', 1))
    with pytest.raises(LogDamaged):
        async with user.live(resume=True):
            pass

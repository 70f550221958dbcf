"""What the llm actor makes of a lost connection, and of its own failure."""

from actors.base import Views
from actors.llm.actor import Llm
from events.base import Record
from events.model import Model, ModelSelected, ModelWanted, SideModelWanted
from events.requests import ModelAsked, ReplyCompleted, RequestFailed
from events.runtime.engine import Engine
from events.session import ActorFailed
from events.turns import TurnFinished
from tests.kit.server import Say

DROPPED = Say("never", cut_after_chars=0)


async def say_to_an_embedded_model(user, line):
    """The test's server takes the place of the embedded one."""
    async with user.live() as live:
        if not live.events(ModelSelected):  # The model of the settings must not come second.
            await live.until(ModelSelected)
        live.post(ModelSelected(Model("local", "embedded", "chat", user.server.base_url, 100_000)))
        await live.until(ReplyCompleted)  # It is warmed up first.
        user.server.script(DROPPED)
        await live.say(line)
    assert len(user.events(RequestFailed)) == 1


async def test_an_embedded_model_that_drops_the_connection_is_found_again_and_retried(user, server):
    await say_to_an_embedded_model(user, "hello")
    assert len(user.events(ModelWanted)) == 2
    assert [turn.outcome for turn in user.events(TurnFinished)] == ["answered"]


async def test_a_side_model_that_drops_the_connection_leaves_the_embedded_one_be(user, server):
    user.env |= {"TROUPE_REFINE": "on", "TROUPE_REFINE_MODEL": "ollama/test-model"}
    await say_to_an_embedded_model(user, "hello")
    assert [request.json["model"] for request in server.requests[1:]] == ["test-model", "embedded"]
    assert len(user.events(ModelWanted)) == 1


def test_a_search_for_a_side_model_that_died_with_the_actor_is_started_again():
    engine = Engine([Llm], Views, list)
    selected = ModelSelected(Model("compat", "own", "chat", "", 1000))
    wanted = SideModelWanted("ollama/side")
    asked = ModelAsked("refine-2", 2, "refine", model=wanted.name)
    for event in (selected, wanted, ActorFailed("llm", "run", 0, "planted"), selected, asked):
        batch = engine.observe(Record(engine.last_seq + 1, 0, "test", None, event))
    assert [record.event for record in batch[1:]] == [wanted]

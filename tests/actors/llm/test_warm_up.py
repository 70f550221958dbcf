"""What an embedded model reads before the first prompt."""

import pytest
from msgspec.structs import replace

from events.model import ModelSelected
from events.requests import AskFailed, ModelAsked, ReplyCompleted, RequestSent
from tests.kit.real_model import SMALL_MODEL
from tests.kit.server import Fail


async def make_embedded(live, **changes):
    model = live.events(ModelSelected)[-1].model
    live.post(ModelSelected(replace(model, provider="local", **changes)))
    await live.until(ModelSelected)


@pytest.mark.parametrize("small", [True, False])
async def test_it_reads_exactly_what_the_first_request_starts_with(user, server, small):
    server.script("x", "ok")
    async with user.live() as live:
        await live.until(ModelSelected)
        await live.say("/context")
        await make_embedded(live, small=small)
        await live.until(ReplyCompleted)
        await live.say("again")
    ahead, turn = (request.json for request in server.requests)
    assert ahead.pop("max_tokens") == 1
    assert ahead["messages"].pop() != turn["messages"].pop() == {"role": "user", "content": "again"}
    assert ahead == turn


async def test_its_failure_is_not_retried_and_harms_no_turn(user, server):
    server.script("ok", Fail(500, "busy"), "fine")
    async with user.live() as live:
        await live.say("hi")
        await make_embedded(live)
        await live.until(AskFailed)
        await live.say("again")
    assert len(server.requests) == 3 and user.sent()[-1] == ("user", "again")


async def test_nothing_is_read_ahead_when_nobody_types(user, server):
    server.script("ok", "ok")
    async with user.live(interactive=False) as live:
        await live.say("hi")
        await make_embedded(live)
        await live.say("again")
    assert [asked.purpose for asked in user.events(ModelAsked)] == ["turn", "turn"]


async def test_a_real_model_reuses_it_even_for_a_prompt_that_comes_meanwhile(
    user, small_models_dir
):
    user.home.root.mkdir()
    user.home.models.symlink_to(small_models_dir)
    user.env["TROUPE_MODEL"] = f"local/{SMALL_MODEL}"
    async with user.live() as live:
        await live.until(RequestSent)
        await live.say("What is the capital of France? Answer in one word.")
    ahead, turn = (reply.usage for reply in user.events(ReplyCompleted))
    assert ahead.output_tokens == 1 and turn.cached_tokens > 0.9 * ahead.input_tokens

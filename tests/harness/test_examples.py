import json

from msgspec.structs import replace

from events.model import ModelSelected
from harness.prompt import STARTER_TOOLS


async def say_hi(user, server, **changes):
    server.script("ok")
    async with user.live() as live:
        selected = await live.until(ModelSelected)
        live.post(ModelSelected(replace(selected.model, **changes)))
        await live.say("hi")
    return server.requests[0].json["messages"][1:]


async def test_the_examples_call_the_small_models_tools_with_their_real_arguments(user, server):
    messages = await say_hi(user, server, small=True)
    calls = [call["function"] for message in messages for call in message.get("tool_calls", ())]
    shown = {(call["name"], tuple(json.loads(call["arguments"]))) for call in calls}
    assert shown == set(STARTER_TOOLS.items())
    assert messages[-1] == {"role": "user", "content": "hi"}


async def test_a_larger_model_gets_no_examples(user, server):
    assert len(await say_hi(user, server, small=False)) == 1


async def test_a_users_examples_replace_them_and_a_call_with_no_result_is_left_out(user, server):
    body = "user: One?\ncall: read_file {}\nanswer: Two\nlines."
    user.write_home("harness/examples-starter.yaml", json.dumps({"body": body}))
    await say_hi(user, server, small=True)
    assert user.sent() == [("user", "One?"), ("assistant", "Two\nlines."), ("user", "hi")]

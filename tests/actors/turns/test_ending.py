"""How a script's turn ends: whole answers, and answers that fit a schema."""

import json

import pytest

from events.runs import Terms
from events.turns import TurnFinished
from tests.kit.server import Call, Fail, Say

SCHEMA = {
    "type": "object",
    "properties": {"n": {"type": "integer"}},
    "required": ["n"],
    "additionalProperties": False,
}
SCRIPT = Terms(is_script=True)
WITH_SCHEMA = Terms(is_script=True, answer_schema=json.dumps(SCHEMA))
LOOK = Say(calls=[Call("list_files")])


async def ending(user, terms):
    async with user.live(interactive=False, terms=terms) as live:
        await live.say("go")
        return live.events(TurnFinished)[-1]


@pytest.mark.parametrize(
    ("steps", "reason"),
    [
        ([Say("Half of", finish="length")], "cut off at the model's output limit"),
        ([Say(finish="content_filter")], "stopped early: content_filter"),
        ([Say(), Say(" \n", reasoning="Hm.")], "was empty"),
        ([Say(), "Here."], ""),
        ([LOOK, LOOK, "Not done."], "budget of tool rounds was spent"),
    ],
)
async def test_a_script_s_turn_fails_without_a_whole_answer(user, server, steps, reason):
    user.env |= {"TROUPE_ROUNDS": "2", "TROUPE_AUTO_ROUNDS": "off"}
    server.script(*steps)
    finished = await ending(user, SCRIPT)
    assert finished.outcome == ("failed" if reason else "answered") and reason in finished.reason
    assert len(server.requests) == len(steps)


async def test_a_miss_is_sent_back_twice_with_its_fault(user, server):
    server.script("Three.", '{"n": 1.5}', '{"n": 1, "m": 2}', '{"n": 1}')
    finished = await ending(user, WITH_SCHEMA)
    assert finished.outcome == "failed" and "'m' was unexpected" in finished.reason
    assert len(server.requests) == 3
    assert json.dumps(SCHEMA) in user.sent(0)[-1][1]
    assert "not one JSON value" in user.sent(1)[-1][1] and "$.n: 1.5" in user.sent(2)[-1][1]


STRICT = {"name": "answer", "schema": SCHEMA, "strict": True}


@pytest.mark.parametrize(
    ("model", "path", "wanted", "beside_tools"),
    [
        ("compat/m", "response_format", {"type": "json_schema", "json_schema": STRICT}, False),
        ("ollama/test-model", "format", SCHEMA, False),
        ("openai/gpt-5", "text.format", {"type": "json_schema", **STRICT}, True),
        ("anthropic/claude-sonnet-4-5", "output_config.format.schema", SCHEMA, True),
        ("gemini/gemini-2.5-pro", "generationConfig.responseJsonSchema", SCHEMA, False),
        ("gemini/gemini-3-pro", "generationConfig.responseJsonSchema", SCHEMA, True),
    ],
)
async def test_the_provider_gets_the_schema_where_it_leaves_tools_usable(
    user, server, model, path, wanted, beside_tools
):
    def given(request):
        value = request.json
        for key in path.split("."):
            value = (value or {}).get(key)
        return value

    user.env["TROUPE_MODEL"] = model
    server.script(LOOK, "Three.", '{"n": 3}')
    assert (await ending(user, WITH_SCHEMA)).outcome == "answered"
    early = wanted if beside_tools else None
    assert list(map(given, server.requests)) == [early, early, wanted]


async def test_a_refused_schema_is_left_out_and_another_is_still_offered(user, server):
    user.env["TROUPE_MODEL"] = "anthropic/claude-sonnet-4-5"
    server.script(Fail(400, "output_config.format.schema: not supported"), '{"n": 3}', "[]")
    assert (await ending(user, WITH_SCHEMA)).outcome == "answered"
    await ending(user, Terms(is_script=True, answer_schema='{"type":"array"}'))
    assert ["output_config" in each.json for each in server.requests] == [True, False, True]

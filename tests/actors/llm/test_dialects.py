"""What servers demand and refuse beyond their protocol. The strict server holds each rule."""

import io
import json
from datetime import UTC, datetime

import pytest
from PIL import Image

from actors.llm.prices import look_up
from actors.llm.wire.schemas import portable_schema
from events.content import ToolSpec
from events.mcp import ServerTool, ServerToolsListed
from events.requests import AnswerRestarted, RequestPrepared, Usage
from events.session import NoticeRaised
from events.turns import TurnFinished
from tests.kit import server_anthropic
from tests.kit.server import Call, Fail, Raw, Say

LOOK = Call("list_files", {"path": "."})
EITHER = {
    "anyOf": [
        {"properties": {"id": {"type": "integer"}, "at": {}}, "required": ["at", "id"]},
        {"$ref": "#/$defs/named"},
    ],
    "$defs": {"named": {"properties": {"id": {"type": "string"}}, "required": ["id"]}},
}


def notices(live):
    return [notice.text for notice in live.events(NoticeRaised)]


def outcomes(live):
    return [finished.outcome for finished in live.events(TurnFinished)]


def offer(live, *schemas):
    specs = [ToolSpec(f"s__t{n}", json.dumps(schema)) for n, schema in enumerate(schemas)]
    tools = [ServerTool("s", spec.name, spec) for spec in specs]
    live.post(ServerToolsListed(tools=tuple(tools)))


@pytest.mark.parametrize(
    ("model", "complaint", "field"),
    [
        ("compat/m", "Unrecognized request argument: stream_options", b"stream_options"),
        ("openai/gpt-5.5", "You must be verified to generate reasoning summaries", b'"summary"'),
        ("anthropic/m", "tools.0.custom.eager_input_streaming: Extra inputs", b"eager_input"),
        ("gemini/gemini-3-pro", "Thinking is not enabled for this model", b"thinkingConfig"),
    ],
)
async def test_a_refused_option_is_left_out_from_then_on(user, server, model, complaint, field):
    user.env["TROUPE_MODEL"] = model
    server.script(Fail(400, complaint))
    async with user.live() as live:
        await live.say("a", "b")
    assert outcomes(live) == ["answered"] * 2
    assert [each.attempt for each in live.events(RequestPrepared)] == [1, 2, 1]
    assert len([text for text in notices(live) if "does not take" in text]) == 1
    async with user.live() as live:
        await live.say("another session")
    assert [field in request.body for request in server.requests] == [True, False, False, False]


async def test_only_the_refused_level_of_effort_is_left_out(user, server):
    user.env["TROUPE_MODEL"] = "openai/gpt-5.5"
    server.script(Fail(400, "reasoning.effort: 'none' is not supported"))
    async with user.live() as live:
        await live.say("/thinking off", "a", "/thinking high", "b")
    efforts = [request.json.get("reasoning", {}).get("effort") for request in server.requests]
    assert efforts == ["none", None, "high"]


async def test_a_refusal_that_leaving_out_does_not_mend_fails_and_is_forgotten(user, server):
    server.script(*[Fail(400, "bad stream_options or cache_control")] * 2)
    async with user.live() as live:
        await live.say("a")
    assert (outcomes(live), len(server.requests)) == (["failed"], 2)
    async with user.live(resume=True) as live:
        await live.say("b")
    assert "stream_options" in server.requests[-1].json


@pytest.mark.parametrize(("name", "effort"), [("gpt-6.2-sol", "low"), ("gpt-5-pro", "high")])
async def test_openai_gets_an_effort_that_it_takes_and_calls_with_a_status(
    user, server, name, effort
):
    user.env["TROUPE_MODEL"] = f"openai/{name}"
    server.script(Say(calls=[LOOK]))
    async with user.live() as live:
        await live.say("/thinking off", "a")
    body = server.requests[-1].json
    assert (body["reasoning"]["effort"], body["input"][-2]["status"]) == (effort, "completed")


@pytest.mark.parametrize("name", ["kimi-k3", "gemini-3-flash"])
async def test_reasoning_goes_back_within_the_turn(user, server, name):
    user.env["TROUPE_MODEL"] = f"compat/{name}"
    server.script(Say(reasoning="Look.", calls=[LOOK, LOOK]))
    async with user.live() as live:
        await live.say("a")
    assert outcomes(live) == ["answered"]
    assert server.requests[1].json["messages"][2]["reasoning_content"] == "Look."


@pytest.mark.parametrize(
    ("model", "path", "reasoning"), [("kimi-k3", "/v1", ""), ("m", "/openai/v1", "Hm.")]
)
async def test_a_server_s_own_rule_for_reasoning_is_learned(user, server, model, path, reasoning):
    user.env |= {"TROUPE_MODEL": f"compat/{model}", "TROUPE_BASE_URL": server.url + path}
    server.script(*[Say(reasoning=reasoning, calls=[LOOK])] * 2)
    async with user.live() as live:
        await live.say("a")
    assert outcomes(live) == ["answered"]
    assert "reasoning_content" in server.rejections.pop()


@pytest.mark.parametrize("model", ["openrouter/anthropic/claude-x", "compat/us.claude-x"])
async def test_claude_keeps_its_prefix_or_else_loses_its_signatures(user, server, model):
    user.env |= {"TROUPE_MODEL": model, "TROUPE_CONTEXT": "keep"}
    server.script(Say(reasoning="Look.", calls=[LOOK]))
    async with user.live() as live:
        await live.say("a", "/effort max", "b")
    first, second, changed = (request.json["messages"] for request in server.requests)
    assert first[0] == second[0] != changed[0]
    assert ("reasoning_details" in second[2], "reasoning_details" in changed[2]) == (True, False)


def test_reasoning_with_no_opening_tag_is_not_the_answer(user, server):
    server.script(Say("Some musing.\n</think>\n\nFour.", chunk_chars=5, delay_s=0.03))
    assert user.run("-p", "two and two").out == "Four.\n"
    assert user.events(AnswerRestarted)
    user.run("--continue", "-p", "again")
    assert user.sent()[1] == ("assistant", "Four.")


def test_once_a_model_is_known_for_that_its_musing_is_never_shown_as_the_answer(user, server):
    slow = Say("More musing.</think>Two.", chunk_chars=5, delay_s=0.03)
    server.script(Say("Hm.</think>One.", chunk_chars=99), slow, "No tag.")
    assert user.run(input="a\nb\nc\n").out == "One.\nTwo.\nNo tag.\n"


def test_a_server_that_does_not_stream_is_heard(user, server):
    whole = {"choices": [{"message": {"content": "Hi."}, "finish_reason": "stop"}]}
    server.script(Raw(json.dumps(whole).encode()))
    assert user.run("-p", "hi").out == "Hi.\n"


def test_alternatives_at_a_schema_s_root_become_one_object():
    schema = json.loads(portable_schema(json.dumps(EITHER)))
    assert schema["properties"]["id"] == {"anyOf": [{"type": "integer"}, {"type": "string"}]}
    assert (schema["required"], schema["description"]) == (["id"], "Give at + id, or id.")


@pytest.mark.parametrize("provider", ["compat", "anthropic", "openai"])
async def test_no_schema_spoils_a_request(user, server, provider):
    user.env["TROUPE_MODEL"] = f"{provider}/test-model"
    odd = {"type": ["object", "null"], "allOf": [True, {"$ref": "#"}], "oneOf": 1, "required": 1}
    async with user.live() as live:
        offer(live, EITHER, {}, odd)
        await live.say("a")
    assert outcomes(live) == ["answered"]
    assert b"s__t2" in server.requests[0].body


@pytest.mark.parametrize(("provider", "refusals"), [("groq", 0), ("compat", 1)])
async def test_tools_past_the_limit_are_left_out_and_said_once(user, server, provider, refusals):
    user.env |= {"TROUPE_MODEL": f"{provider}/m", "TROUPE_BASE_URL": f"{server.url}/openai/v1"}
    async with user.live() as live:
        offer(live, *[{}] * 151)
        await live.say("a", "b")
    assert len(server.rejections) == refusals
    server.rejections.clear()
    assert len(server.requests[-1].json["tools"]) == 128
    assert len([text for text in notices(live) if "takes 128 of" in text]) == 1


async def test_many_large_images_fit_claude(user, server):
    user.env["TROUPE_MODEL"] = "anthropic/test-model"
    for number in range(21):
        Image.new("L", (2001 + number, 4), number).save(picture := io.BytesIO(), "PNG")
        user.write(f"{number}.png", picture.getvalue())
    async with user.live() as live:
        await live.say(" ".join(f"@{number}.png" for number in range(21)))
    assert server.requests[0].body.count(b'"type":"image"') == 21


def test_claude_s_reason_for_a_refusal_is_shown(user, server):
    user.env["TROUPE_MODEL"] = "anthropic/test-model"
    details = {"category": "cyber", "explanation": "It looks like malware."}
    last = {"type": "message_delta", "delta": {"stop_reason": "refusal", "stop_details": details}}
    server.script(Raw(b"".join(map(server_anthropic.frame, [last, {"type": "message_stop"}]))))
    assert "cyber: It looks like malware." in user.run("-p", "hi", status=None).err


async def test_the_billed_cost_wins_over_the_listed_price(user, server):
    user.env["TROUPE_MODEL"] = "openrouter/a/b"
    pricing = {"prompt": "0.000002", "completion": "0.00001"}
    server.pages["/v1/models"] = {"data": [{"id": "a/b", "pricing": pricing}]}
    server.script(Say("a", usage=Usage(5, billed_usd=0.37)), Say("b", usage=Usage(0, 0, 100_000)))
    async with user.live() as live:
        await live.say("a", "b")
        assert "$1.37" in await live.command("/cost")


def test_prices_follow_the_hour_and_cover_the_default_claude(tmp_path):
    look_up("deepseek", "deepseek-flash", tmp_path / "prices.json")
    prices = look_up("deepseek", "deepseek-flash", tmp_path / "prices.json").prices
    peak, calm = (datetime(2027, 1, 4, hour, tzinfo=UTC).timestamp() for hour in (2, 12))
    assert prices.at(peak).input > prices.at(calm).input
    assert look_up("anthropic", "claude-sonnet-5-6", None).prices


def test_a_listing_that_fails_is_said(user, server):
    server.close()
    user.env["TROUPE_RETRIES"] = "0"
    assert "limits of compat/test-model are a guess" in user.run("-p", "hi", status=None).err


async def test_mistrals_rules_for_ids_and_roles_are_learnt(user, server):
    own = Call("list_files", {"path": "./"}, id="aB3dE6gH9")
    server.script(Say(calls=[LOOK, own]), Fail(400, "No."), "Done.")
    async with user.live() as live:
        await live.say("look", "/model compat/mistral-small", "go on")
    assert [each.outcome for each in user.events(TurnFinished)] == ["failed", "answered"]
    assert [role for role, _ in user.sent()][-3:] == ["tool", "assistant", "user"]
    assert b'"tool_call_id":"aB3dE6gH9"' in server.requests[-1].body
    assert len(server.rejections) == 2
    server.rejections.clear()


def test_musing_stays_off_stdout_for_a_known_model_and_else_is_owned_up_to(user, server):
    slow = Say("Some musing.</think>Two.", chunk_chars=5, delay_s=0.05)
    server.script(Say(calls=[LOOK]), slow, slow)
    assert user.run("--model", "compat/DeepSeek-R1-Distill", input="a\n").out == "Two.\n"
    unknown = user.run(input="a\n")
    assert ("was the model's reasoning" in unknown.err) == (unknown.out != "Two.\n")

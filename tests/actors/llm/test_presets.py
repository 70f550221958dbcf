from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from actors.llm.probes import ProbedServer
from actors.llm.providers import PROVIDERS
from actors.llm.transport import Transport
from actors.llm.wire.chat.stream import ChatParser
from events.media import PNG
from tests.kit import server_chat
from tests.kit.server import Call, Raw, Request, Say

READ = Call("read_file", {"path": "a.txt"}, "call_a")
SWITCHES = ("reasoning", "reasoning_effort", "thinking", "think", "chat_template_kwargs")


def connect(user, model):
    provider = model.partition("/")[0]
    user.env |= {"TROUPE_MODEL": model, f"{provider.upper()}_API_KEY": f"key-of-{provider}"}
    user.write("a.txt", "alpha")


def stream(*deltas):
    return b"".join(server_chat.frame({"choices": [{"delta": delta}]}) for delta in deltas)


def said(request):
    return [message for message in request.json["messages"] if message["role"] == "assistant"]


async def switches(user, server):
    async with user.live() as live:
        await live.say("a", "/thinking off", "b", "/thinking high", "c")
    auto, *others = [{k: v for k, v in r.json.items() if k in SWITCHES} for r in server.requests]
    assert auto == {}
    return others


@pytest.mark.parametrize(
    ("model", "key", "off", "high"),
    [
        ("openrouter/a/b", "reasoning", {"effort": "none"}, {"effort": "high"}),
        ("groq/qwen/qwen3.8-27b", "reasoning_effort", "none", "high"),
        ("groq/openai/gpt-oss-20b", "reasoning_effort", "low", "high"),
        ("groq/qwen/qwen3-32b", "reasoning_effort", "none", "default"),
    ],
)
async def test_each_preset_has_its_own_switch_and_key(user, server, model, key, off, high):
    connect(user, model)
    assert await switches(user, server) == [{key: off}, {key: high}]
    assert server.requests[0].headers["authorization"] == f"Bearer key-of-{model.split('/')[0]}"
    assert "cache_control" not in server.requests[0].json


async def test_deepseek_gets_an_effort(user, server):
    connect(user, "deepseek/deepseek-v4-pro")
    high = {"thinking": {"type": "enabled"}, "reasoning_effort": "high"}
    assert await switches(user, server) == [{"thinking": {"type": "disabled"}}, high]


async def test_openrouter_is_asked_only_for_an_effort_that_it_lists(user, server):
    connect(user, "openrouter/a/b")
    reasoning = {"mandatory": True, "supported_efforts": ["medium", "minimal"]}
    server.pages["/v1/models"] = {"data": [{"id": "a/b", "reasoning": reasoning}]}
    efforts = [each["reasoning"]["effort"] for each in await switches(user, server)]
    assert efforts == ["minimal", "medium"]


@pytest.mark.parametrize("model", ["groq/llama-3.3-70b-versatile", "ollama/test-model"])
async def test_a_model_that_cannot_reason_is_not_asked_to(user, server, model):
    connect(user, model)
    assert await switches(user, server) == [{}, {}]


@pytest.mark.parametrize(
    ("family", "off", "high"), [("qwen3", False, True), ("gptoss", "low", "high")]
)
async def test_ollama_gets_a_level_where_the_model_takes_one(user, server, family, off, high):
    connect(user, "ollama/test-model")
    facts = {"general.architecture": family}
    server.pages["/api/show"] = {"capabilities": ["completion", "thinking"], "model_info": facts}
    assert await switches(user, server) == [{"think": off}, {"think": high}]


@pytest.mark.parametrize(
    ("provider", "echoes"), [("deepseek", ["Look.", ""]), ("groq", [None] * 2)]
)
async def test_reasoning_goes_back_only_where_it_is_required(user, server, provider, echoes):
    connect(user, f"{provider}/m")
    server.script(Say(reasoning="Look.", calls=[READ]), Say(calls=[READ]), "Done.")
    async with user.live() as live:
        await live.say("read it")
    assert [message.get("reasoning_content") for message in said(server.requests[-1])] == echoes


async def test_openrouter_gets_its_details_back_intact_and_no_one_else_does(user, server):
    connect(user, "openrouter/anthropic/claude-sonnet-5.5")
    user.env["TROUPE_CONTEXT"] = "keep"
    text = {"type": "reasoning.text", "index": 0, "format": "anthropic-claude-v1"}
    sealed = {"type": "reasoning.encrypted", "index": 1, "data": "AAAA", "novel": [1]}
    body = stream(
        {"reasoning": "Lo", "reasoning_details": [text | {"text": "Lo", "signature": None}]},
        {"reasoning": "ök", "reasoning_details": [text | {"text": "ök"}]},
        {"reasoning_details": [text | {"signature": "signed"}, sealed]},
    )
    call = b"".join(server_chat.Writer(Request.holding({})).call(0, READ, 99))
    server.script(Raw(body + call + b"data: [DONE]\n\n"))
    async with user.live() as live:
        await live.say("read it")
    async with user.live(resume=True) as live:
        await live.say("again", "/model openrouter/other/model", "more")
    *own, foreign = server.requests[1:]
    details = [text | {"text": "Loök", "signature": "signed"}, sealed]
    assert [said(request)[0]["reasoning_details"] for request in own] == [details, details]
    assert own[0].json["cache_control"] == {"type": "ephemeral"}
    assert b"reasoning_details" not in foreign.body


async def test_abilities_come_from_the_list_and_a_missing_window_is_a_guess(server):
    listed = {
        "id": "a/b",
        "context_length": 9000,
        "architecture": {"input_modalities": ["text", "image"]},
        "supported_parameters": ["reasoning"],
    }
    server.pages["/v1/models"] = {"data": [{"id": "whisper-large"}, listed]}
    async with Transport() as transport:
        asked = ProbedServer(transport, server.base_url, {})
        facts = await PROVIDERS["openrouter"].choose(asked)
        unlisted = [await PROVIDERS[name].describe(asked, "x") for name in ("groq", "compat")]
    assert (facts.name, facts.window_tokens, facts.is_window_a_guess) == ("a/b", 9000, False)
    assert (facts.tools, facts.reasoning, PNG in facts.media) == (False, "levels", True)
    assert all(each.is_window_a_guess for each in unlisted)


@pytest.mark.parametrize(
    ("content", "text", "reasoning"),
    [
        ("\n<think>\na < b</think>\n\n  So </think>.", "  So </think>.", "a < b"),
        ("<think>\n\n</think>\n\nHi", "Hi", ""),
        ("<think>cut at </thi", "", "cut at </thi"),
        ("Write <think>x</think>.", "Write <think>x</think>.", ""),
        (" <thin", " <thin", ""),
        ("End it with `</think>`, or x</think>", "End it with `</think>`, or x</think>", ""),
        ("```\n</think>\n```", "```\n</think>\n```", ""),
    ],
)
@given(cuts=st.sets(st.integers(0, 45)))
def test_think_tags_are_split_out_however_the_chunks_fall(content, text, reasoning, cuts):
    edges = sorted({0, len(content), *cuts})
    body = stream(*({"content": content[start:end]} for start, end in pairwise(edges)))
    parser = ChatParser()
    deltas = list(parser.feed(body + b"data: [DONE]\n\n"))
    reply = parser.finish()
    assert (reply.text, reply.reasoning) == (text, reasoning)
    assert "".join(delta.text for delta in deltas) == text
    assert "".join(delta.reasoning for delta in deltas) == reasoning

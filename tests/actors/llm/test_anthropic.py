"""Anthropic's Messages protocol, with the official SDK as the judge."""

import json
from functools import cache
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from actors.llm.hosted.anthropic import ANTHROPIC
from actors.llm.pieces import RequestBuilder
from actors.llm.probes import UNKNOWN_WINDOW_TOKENS, ProbedServer
from actors.llm.transport import Transport
from actors.llm.wire import wire_for
from actors.llm.wire.base import Block, ModelError, Parameters
from events.content import (
    CallPart,
    Content,
    MediaPart,
    Message,
    Native,
    ReasoningPart,
    ResultPart,
    Source,
    ToolCall,
    ToolSpec,
    text_part,
)
from events.media import GIF, JPEG, PDF, PNG, WEBP
from events.model import Model, ModelSelected, ModelWanted
from events.requests import ChunkReceived, Usage
from events.turns import CancelRequested
from tests.kit import server_anthropic as dialect
from tests.kit.server import Call, Fail, Request, Say
from tests.kit.server_rules import Malformed

WIRE = wire_for("messages")
MODEL = Model("anthropic", "test-model", "messages", "", 200_000, reasoning="adaptive")
TYPED, OWN = Source("typed"), Source("model", MODEL.label)
TOOL = ToolSpec("look", '{"type":"object"}', "Looks.")
HI = Message("user", (text_part("hi", TYPED),))
USAGE = Usage(100, 60, 7, 30)
SAY = Say("Café\u2028🙂", "Hmm, é.", [Call("look", {"a": "é"}, "t1"), Call("look", {}, "t2")])


def body_of(*messages, model=MODEL, **options):
    parameters = Parameters(model, (text_part("Be brief.", TYPED),), (TOOL,), **options)
    spans = (span for p in RequestBuilder().build(parameters, messages) for span in p.spans)
    return json.loads(
        "".join(json.dumps(s.text)[1:-1] if s.encoding == "json" else s.text for s in spans)
    )


def entries_of(body):
    return dialect.entries(Request.holding(body))


def thought(text, native):
    return ReasoningPart(OWN, Content.inline(text), native and Native(1, native))


def stream_of(say):
    writer = dialect.Writer(Request.holding(body_of(HI)))
    frames = [writer.reasoning(say.reasoning), writer.text(say.text)]
    frames += [frame for call in say.calls for frame in writer.call(0, call, 4)]
    return b"".join([*frames, writer.ending(say, USAGE)])


def parse(*chunks):
    parser = WIRE.parser()
    deltas = [delta for chunk in chunks for delta in parser.feed(chunk)]
    reply = parser.finish()
    assert "".join(delta.text for delta in deltas) == reply.text
    return reply


@cache
def request_type():
    from anthropic.types.message_create_params import MessageCreateParamsStreaming
    from pydantic import TypeAdapter

    return TypeAdapter(MessageCreateParamsStreaming)


def judge(body):
    """Pydantic drops unknown keys and checks iterables lazily, so compare what it lets through."""

    def drained(value):
        if isinstance(value, dict):
            return {key: drained(each) for key, each in value.items()}
        return value if isinstance(value, str | int | None) else [drained(v) for v in value]

    assert drained(request_type().validate_python(body)) == body


def full_body():
    media = [MediaPart(TYPED, Content("AAAA", "", 3), k) for k in (PNG, JPEG, GIF, WEBP, PDF)]
    said = (
        thought("Hmm.", '"signed"'),
        thought("", '{"type":"redacted_thinking","data":"x"}'),
        text_part("Looking.", OWN),
        CallPart(OWN, ToolCall("t1", "look", '{"cut')),
    )
    result = ResultPart(TYPED, "t1", "look", Content(), failed=True)
    messages = (HI, Message("assistant", said), Message("user", (result, *media)))
    return body_of(*messages, may_call=False)


def test_the_sdk_accepts_every_kind_of_block():
    body = full_body()
    judge(body)
    kinds = [block["type"] for block in body["messages"][1]["content"]]
    assert kinds == ["thinking", "redacted_thinking", "text", "tool_use"]
    assert body["tool_choice"] == {"type": "none"}


def test_the_judge_refuses_an_unknown_key():
    body = full_body()
    body["messages"][2]["content"][1]["source"]["detail"] = "high"
    with pytest.raises((AssertionError, ValueError)):
        judge(body)


@pytest.mark.parametrize(
    ("style", "asked"),
    [
        ("adaptive", ["adaptive", "disabled", "low", "medium", "high"]),
        ("always-adaptive", ["adaptive", "low", "low", "medium", "high"]),
        ("budget", [None, "disabled", 2048, 8192, 24000]),
        ("none", [None] * 5),
    ],
)
def test_each_thinking_level_is_asked_for_in_the_models_own_way(style, asked):
    for level, expected in zip(("auto", "off", "low", "medium", "high"), asked, strict=True):
        body = body_of(HI, model=replace(MODEL, reasoning=style), thinking=level)
        judge(body)
        config = body.get("thinking", {}) | body.get("output_config", {})
        assert (config.get("effort") or config.get("budget_tokens", config.get("type"))) == expected


@pytest.mark.parametrize("parts", [(), (text_part("\n\n", OWN),), (thought("Unsigned", None),)])
def test_an_answer_with_nothing_left_is_still_a_legal_message(parts):
    assert entries_of(body_of(HI, Message("assistant", parts), HI))[1].text == "…"


def test_the_server_binds_a_signature_to_all_that_preceded_it():
    signed = thought(SAY.reasoning, parse(stream_of(SAY)).blocks[0].native)
    body = json.dumps(body_of(HI, Message("assistant", (signed,)), HI))
    assert len(entries_of(json.loads(body))) == 3
    for word in ("Be brief", "Looks", '"hi', "Hmm", "test-model"):
        with pytest.raises(Malformed, match="bound to a different"):
            entries_of(json.loads(body.replace(word, f"{word}!", 1)))


def test_the_sdk_reads_a_stream_as_we_do(server):
    import anthropic

    server.script(Say(SAY.text, SAY.reasoning, SAY.calls, usage=USAGE, chunk_chars=3))
    body = body_of(HI)
    del body["stream"]
    client = anthropic.Anthropic(api_key="test", base_url=server.url, max_retries=0)
    with client, client.messages.stream(**body) as stream:
        theirs = stream.get_final_message()
    ours = parse(stream_of(SAY))
    thinking, text, *calls = theirs.content
    assert (thinking.thinking, text.text) == (ours.reasoning, ours.text)
    assert thinking.signature == json.loads(ours.blocks[0].native)
    assert [(c.id, c.name, c.input) for c in calls] == [
        (c.id, c.name, json.loads(c.arguments)) for c in ours.calls
    ]
    read, written = theirs.usage.cache_read_input_tokens, theirs.usage.cache_creation_input_tokens
    total = theirs.usage.input_tokens + read + written
    assert Usage(total, read, theirs.usage.output_tokens, written) == ours.usage == USAGE


@settings(max_examples=50, deadline=None)
@given(st.lists(st.integers(0, len(stream_of(SAY)))))
def test_it_does_not_matter_where_the_bytes_are_split(cuts):
    data = stream_of(SAY)
    assert parse(*(data[a:b] for a, b in pairwise([0, *sorted(cuts), None]))) == parse(data)


def test_thinking_without_text_is_kept_and_unknown_blocks_are_not():
    redacted = {"type": "redacted_thinking", "data": "x"}
    blocks = [redacted, {"type": "novel"}, {"type": "thinking", "signature": "s"}]
    events = [{"type": "content_block_start", "content_block": block} for block in blocks]
    assert parse(*map(dialect.frame, [*events, {"type": "message_stop"}])).blocks == (
        Block("reasoning", native=json.dumps(redacted)),
        Block("reasoning", native='"s"'),
    )


@pytest.mark.parametrize("finish", ["length", "refusal", "model_context_window_exceeded"])
def test_a_truncated_call_is_never_returned(finish):
    reply = parse(stream_of(Say("a", "b", [Call("look", '{"cut', "t1")], finish)))
    assert not reply.calls and [block.kind for block in reply.blocks] == ["reasoning", "text"]


@pytest.mark.parametrize(
    "data",
    [
        stream_of(SAY).partition(b"event: message_stop")[0],
        stream_of(Say("a", finish="schema_enforcement_failed")),
        dialect.frame(dialect.error(Fail(529, "Overloaded"))),
    ],
    ids=["early end", "off schema", "overloaded"],
)
def test_a_stream_that_goes_wrong_can_be_retried(data):
    with pytest.raises(ModelError) as caught:
        parse(data)
    assert caught.value.failure.kind == "transient"


async def test_models_are_described_by_the_listing_or_else_guessed(server):
    server.models = {"claude-opus-5-6": [], "claude-sonnet-5-6": []}
    async with Transport() as transport:
        asked = ProbedServer(transport, server.url, WIRE.headers(""))
        facts = await ANTHROPIC.choose(asked)
        assert (facts.name, facts.window_tokens) == ("claude-sonnet-5-6", server.window_tokens)
        assert facts.reasoning == "adaptive" and not facts.is_window_a_guess
        assert await ANTHROPIC.list_names(asked) == list(server.models)
        server.pages["/v1/models"] = {"data": [{"id": "tiny", "n_ctx": 2048}]}
        assert (await ANTHROPIC.describe(asked, "tiny")).window_tokens == 2048
        server.pages["/v1/models"] = "not a listing"
        guess = await ANTHROPIC.describe(asked, "claude-haiku-4-5-20251001")
        assert guess.reasoning == "budget" and guess.is_window_a_guess


async def test_a_window_that_another_server_tells_is_no_guess_whatever_its_size(server):
    server.pages["/v1/models"] = {"data": [{"id": "other", "n_ctx": UNKNOWN_WINDOW_TOKENS}]}
    async with Transport() as transport:
        facts = await ANTHROPIC.describe(
            ProbedServer(transport, server.url, WIRE.headers("")), "other"
        )
    assert not facts.is_window_a_guess


@pytest.fixture
def claude(user, server):
    """The server checks every signature, and the `user` fixture fails on any rejection."""
    user.env |= {"TROUPE_MODEL": "anthropic/test-model", "ANTHROPIC_API_KEY": "test-key"}
    user.write("a.txt", "apples")
    server.respond = lambda request: Say("Done. " * 200, f"Thought {len(server.requests)}")
    return user


def thoughts(server):
    blocks = (block for m in server.requests[-1].json["messages"] for block in m["content"])
    return [block["thinking"] for block in blocks if block["type"] == "thinking"]


def reading():
    return Say(reasoning="Read it", calls=[Call("read_file", {"path": "a.txt"})] * 2)


async def test_under_keep_each_request_extends_the_last_across_a_resume(claude, server):
    claude.env["TROUPE_CONTEXT"] = "keep"
    server.script(reading())
    async with claude.live() as live:
        await live.say("one")
    async with claude.live(resume=True) as live:
        await live.say("two")
    assert thoughts(server) == ["Read it", "Thought 2"]
    assert all(b.body.startswith(a.body[:-2]) for a, b in pairwise(server.requests))
    assert server.requests[0].headers["authorization"] == "Bearer test-key"


async def test_reasoning_cut_off_by_a_cancel_is_not_sent_back(claude, server):
    del claude.env["ANTHROPIC_API_KEY"]
    claude.env["TROUPE_BASE_URL"] = server.url
    server.script(Say("Never", "Half a thought", hold_after_chars=4))
    async with claude.live() as live:
        live.submit("one")
        await live.until(ChunkReceived)
        live.post(CancelRequested())
        await live.idle()
        await live.say("two", "three")
    assert len(server.requests) == 3 and thoughts(server) in ([], ["Thought 2"])
    assert server.requests[0].headers["authorization"] is None


@pytest.mark.parametrize("change", ["/context trim", "/compact", "/drop 1"])
async def test_a_changed_history_drops_the_signatures_that_it_made_stale(claude, server, change):
    claude.env["TROUPE_CONTEXT"] = "keep"
    async with claude.live() as live:
        server.script(reading())
        await live.say("one", "two")
        assert "Read it" in thoughts(server)
        await live.say(change)
        server.script(Say(reasoning="Again", calls=reading().calls))
        await live.say("three")
    assert thoughts(server) == ["Again"]


async def test_a_switch_of_model_keeps_the_calls_and_drops_the_thinking(claude, server):
    async with claude.live() as live:
        for name in ("compat/test-model", "anthropic/other", "anthropic/test-model"):
            live.post(ModelWanted(name, server.base_url))
            await live.until(ModelSelected)
            server.script(reading())
            await live.say("read")
    assert len(server.requests) == 6 and thoughts(server) == ["Read it"]

"""Responses and Chat Completions, with OpenAI's own SDK as the judge."""

import base64
import functools
import itertools
import json
import types
import typing
from collections.abc import Iterable

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from actors.llm.pieces import RequestBuilder
from actors.llm.wire import wire_for
from actors.llm.wire.base import ModelError, Parameters
from events.content import (
    CallPart,
    Content,
    MediaPart,
    Message,
    Native,
    ReasoningPart,
    ResultPart,
    Source,
    TextPart,
    ToolCall,
    ToolSpec,
    text_part,
)
from events.media import GIF, JPEG, MP3, PDF, PNG, WAV, WEBP
from events.model import Model, ModelSelected, ModelWanted
from events.requests import ChunkReceived, Usage
from events.turns import CancelRequested
from tests.kit import server_responses
from tests.kit.server import Call, Request, Say
from tests.kit.server_rules import Malformed

NAME = "gpt-6.2-sol"
TYPED, OWN = Source("typed"), Source("model", f"openai/{NAME}")
CALLS = [Call("read_file", {"path": "é"}, "call_a"), Call("list", {}, "call_b")]
SAY = Say("Two\u2028é 😀", "Let me look.", CALLS, usage=Usage(90, 40, 7, 20), chunk_chars=5)
THOUGHT = {"type": "reasoning", "id": "rs_1r_0", "summary": [], "encrypted_content": "x"}
REASONING = ReasoningPart(OWN, Content(), Native(1, json.dumps(THOUGHT)))
ANSWER = TextPart(OWN, Content.inline("Hm"), Native(1, '{"id":"msg_1r_1","phase":"commentary"}'))
CALL = CallPart(OWN, ToolCall("c", "read_file", "{"), Native(1, '{"id":"fc_1r_2"}'))


def conforms(value, shape):
    """Whether JSON fits one of the SDK's types, with no unknown key and no coercion."""
    origin, members = typing.get_origin(shape), typing.get_args(shape)
    if origin in (typing.Union, types.UnionType):
        return any(conforms(value, member) for member in members)
    if origin in (typing.Required, typing.NotRequired, typing.Annotated):
        return conforms(value, members[0])
    if origin is typing.Literal:
        return value in members
    if origin is dict:
        return isinstance(value, dict) and all(conforms(v, members[1]) for v in value.values())
    if origin:
        assert issubclass(origin, Iterable), shape
        return isinstance(value, list) and all(conforms(each, members[0]) for each in value)
    if not hasattr(shape, "__required_keys__"):
        return isinstance(value, shape)
    hints = hints_of(shape)
    required = {key for key, hint in hints.items() if typing.get_origin(hint) is typing.Required}
    return (
        isinstance(value, dict)
        and required <= value.keys() <= hints.keys()
        and all(conforms(member, hints[key]) for key, member in value.items())
    )


@functools.cache
def hints_of(shape):
    return typing.get_type_hints(shape, include_extras=True)


def sdk_accepts(body):
    from openai.types.chat.completion_create_params import CompletionCreateParamsStreaming
    from openai.types.responses.response_create_params import ResponseCreateParamsStreaming

    is_chat = "messages" in body
    return conforms(
        body, CompletionCreateParamsStreaming if is_chat else ResponseCreateParamsStreaming
    )


def spelled(span):
    if span.encoding == "base64":
        return base64.b64encode(span.text.encode()).decode()
    return json.dumps(span.text)[1:-1] if span.encoding == "json" else span.text


def body_of(protocol="responses", said=(REASONING, ANSWER, CALL), media=(), style="", **options):
    provider = "compat" if protocol == "chat" else "openai"
    model = Model(provider, NAME, protocol, "", 1000, reasoning=style)
    tools = (ToolSpec("read_file", '{"type":"object"}', "Reads."),)
    attached = [MediaPart(TYPED, Content.inline("bytes"), kind) for kind in media]
    messages = [
        Message("user", (text_part("look", TYPED), *attached)),
        Message("assistant", said),
        Message("user", (ResultPart(TYPED, "c", "read_file", Content.inline("text")),)),
    ]
    parameters = Parameters(model, (text_part("Be brief.", TYPED),), tools, **options)
    pieces = RequestBuilder().build(parameters, messages)
    return json.loads("".join(spelled(span) for piece in pieces for span in piece.spans))


def stream_of(say):
    writer = server_responses.Writer(Request.holding({"model": NAME}))
    frames = [writer.reasoning(say.reasoning), writer.text(say.text)]
    frames += [f for index, call in enumerate(say.calls) for f in writer.call(index, call, 5)]
    return b"".join([*frames, writer.ending(say, say.usage or Usage())])


def parse(*chunks, protocol="responses"):
    parser = wire_for(protocol).parser()
    deltas = [delta for chunk in chunks for delta in parser.feed(chunk)]
    reply = parser.finish()
    assert "".join(delta.text for delta in deltas) == reply.text
    return reply


@pytest.mark.parametrize(
    ("style", "level", "reasoning"),
    [
        ("optional", "auto", {"summary": "auto"}),
        ("optional", "off", {"effort": "none"}),
        *[("optional", e, {"effort": e, "summary": "auto"}) for e in ("low", "medium", "high")],
        ("from-low", "off", {"effort": "low"}),
        ("from-medium", "low", {"effort": "medium", "summary": "auto"}),
        ("none", "high", None),
        ("", "auto", None),
    ],
)
def test_the_sdk_accepts_each_thinking_level(style, level, reasoning):
    body = body_of(media=(PNG, JPEG, GIF, WEBP, PDF), style=style, thinking=level)
    assert sdk_accepts(body) and body.get("reasoning") == reasoning and body["store"] is False


@pytest.mark.parametrize("level", ["auto", "off", "low", "medium", "high"])
def test_the_sdk_accepts_chat_requests_but_for_the_template_switch(level):
    body = body_of("chat", media=(PNG, JPEG, GIF, WEBP, PDF, MP3, WAV), thinking=level)
    assert sdk_accepts(body) == (level == "auto")
    body.pop("chat_template_kwargs", None)
    assert sdk_accepts(body)


@pytest.mark.parametrize(("protocol", "key"), [("responses", "input"), ("chat", "messages")])
def test_the_judge_refuses_a_nested_unknown_key_and_a_missing_one(protocol, key):
    unknown, missing = body_of(protocol), body_of(protocol)
    unknown[key][-1]["colour"] = "red"
    del missing[key][0]["role"]
    assert not sdk_accepts(unknown) and not sdk_accepts(missing)


def test_tools_are_left_out_when_calls_are_forbidden():
    assert "tools" in body_of() and "tools" not in body_of(may_call=False)


@pytest.mark.parametrize(
    ("said", "ids"),
    [
        ((REASONING, ANSWER, CALL), ["rs_1r_0", "msg_1r_1", "fc_1r_2"]),
        ((ANSWER, CALL), [None, None]),
        ((REASONING, text_part("\n\n", TYPED), CALL), [None]),
        ((REASONING,), [None]),
        ((), [None]),
    ],
)
def test_reasoning_and_ids_go_back_together_or_not_at_all(said, ids):
    body = body_of(said=said)
    assert sdk_accepts(body) and [item.get("id") for item in body["input"][2:-1]] == ids
    assert ("commentary" in str(body)) == (ANSWER in said)


@pytest.fixture
def sdk(server):
    import openai

    with openai.OpenAI(base_url=server.base_url, api_key="key", max_retries=0) as client:
        yield client


def test_the_sdk_reads_a_responses_stream_as_we_do(server, sdk):
    server.script(SAY, SAY)
    with sdk.responses.stream(model=NAME, input=[{"role": "user", "content": "hi"}]) as stream:
        theirs = stream.get_final_response()
    with sdk.responses.with_streaming_response.create(**server.requests[0].json) as raw:
        ours = parse(raw.read())
    thought, _, *calls = theirs.output
    usage, details = theirs.usage, theirs.usage.input_tokens_details
    counts = usage.input_tokens, details.cached_tokens, usage.output_tokens
    assert ours.text == theirs.output_text == SAY.text
    assert ours.reasoning == thought.summary[0].text == SAY.reasoning
    assert ours.calls == tuple(ToolCall(c.call_id, c.name, c.arguments) for c in calls)
    assert ours.usage == Usage(*counts, details.cache_write_tokens) == SAY.usage


def test_the_sdk_reads_a_chat_stream_as_we_do(server, sdk):
    server.script(SAY, SAY, SAY)
    messages = [{"role": "user", "content": "hi"}]
    with sdk.chat.completions.stream(model=NAME, messages=messages) as stream:
        theirs = stream.get_final_completion()
    *_, last_chunk = sdk.chat.completions.create(**server.requests[0].json)
    with sdk.chat.completions.with_streaming_response.create(**server.requests[0].json) as raw:
        ours = parse(raw.read(), protocol="chat")
    message, usage = theirs.choices[0].message, last_chunk.usage
    calls = [ToolCall(c.id, c.function.name, c.function.arguments) for c in message.tool_calls]
    counts = usage.prompt_tokens, usage.prompt_tokens_details.cached_tokens, usage.completion_tokens
    assert ours.text == message.content == SAY.text
    assert list(ours.calls) == calls and len(calls) == 2
    assert ours.usage == Usage(*counts)


@settings(max_examples=40, deadline=None)
@given(st.lists(st.integers(0, len(stream_of(SAY))), max_size=30))
def test_the_reply_is_the_same_wherever_the_bytes_are_split(cuts):
    body = stream_of(SAY)
    edges = itertools.pairwise([0, *sorted(cuts), len(body)])
    assert parse(*(body[start:end] for start, end in edges)) == parse(body)


def test_an_incomplete_reply_keeps_its_text_and_no_call():
    reply = parse(stream_of(Say("so", "hm", [Call("a", '{"x', "c")], finish="length")))
    assert (reply.text, reply.calls, reply.finish) == ("so", (), "length")
    assert [block.kind for block in reply.blocks] == ["reasoning", "text"]


@pytest.mark.parametrize(
    ("ending", "kind"),
    [
        ({"type": "response.unheard_of"}, "transient"),
        ({"type": "error", "code": "insufficient_quota", "message": "no"}, "billing"),
        (
            {"type": "response.failed", "response": {"error": {"code": "context_length_exceeded"}}},
            "overflow",
        ),
    ],
)
def test_a_stream_that_fails_or_ends_early_is_a_failure(ending, kind):
    start = stream_of(SAY).partition(b"event: response.completed")[0]
    with pytest.raises(ModelError) as caught:
        parse(start, server_responses.frame(ending))
    assert caught.value.failure.kind == kind


def test_the_server_refuses_reasoning_that_is_altered_parted_or_foreign():
    thought, label, *_ = (json.loads(block.native) for block in parse(stream_of(SAY)).blocks)
    answer = {**label, "role": "assistant", "content": "so"}
    assert server_responses.entries(Request.holding({"model": NAME, "input": [thought, answer]}))
    for model, items in [
        (NAME, [thought | {"summary": []}, answer]),
        (NAME, [answer, thought]),
        (NAME, [thought]),
        (NAME, [answer]),
        ("other", [thought, answer]),
    ]:
        with pytest.raises(Malformed):
            server_responses.entries(Request.holding({"model": model, "input": items}))


@pytest.fixture
def customer(user):
    user.env |= {"TROUPE_MODEL": f"openai/{NAME}", "OPENAI_API_KEY": "sk-test-key"}
    user.write("a", "contents")
    user.server.script(
        Say("Reading.", "Hm.", [Call("read_file", {"path": "a"})]), Say("Done.", "So.")
    )
    return user


def thoughts(request):
    return [part["text"] for item in request.json["input"] for part in item.get("summary", ())]


async def test_reasoning_survives_a_resume_and_each_request_extends_the_last(customer, server):
    async with customer.live() as live:
        await live.say("/context keep", "one")
    async with customer.live(resume=True) as live:
        await live.say("two")
    assert thoughts(server.requests[-1]) == ["Hm.", "So."]
    for earlier, later in itertools.pairwise(server.requests):
        assert later.body.startswith(earlier.body.removesuffix(b"]}")) and sdk_accepts(later.json)
    assert server.requests[0].headers["authorization"] == "Bearer sk-test-key"


async def test_a_session_outlives_a_cancel_trimming_compaction_and_a_switch(customer, server):
    async with customer.live() as live:
        await live.say("one " * 200)
        server.script(Say("never", "Pondering", hold_after_chars=4))
        live.submit("two")
        await live.until(ChunkReceived, reasoning="Pond")
        live.post(CancelRequested())
        await live.idle()
        server.script(Say("Three.", "Well."), "ok", "SUMMARY", Say("Five.", "Ah."))
        await live.say("three", "four", "/compact", "/context keep", "five", "six")
        assert thoughts(server.requests[-1]) and b"SUMMARY" in server.requests[-1].body
        live.post(ModelWanted("openai/gpt-6-luna", server.url))
        await live.until(ModelSelected)
        await live.say("seven")
    assert server.requests[-1].json["model"] == "gpt-6-luna" and not thoughts(server.requests[-1])
    assert all(sdk_accepts(request.json) for request in server.requests)


async def test_another_server_needs_no_key_and_its_first_chat_model_is_chosen(user, server):
    user.env["TROUPE_MODEL"] = "openai/"
    server.models = {"text-embedding-3": [], "smol:135m": []}
    async with user.live() as live:
        await live.say("hi")
    (request,) = server.requests
    assert request.json["model"] == "smol:135m" and request.headers["authorization"] is None

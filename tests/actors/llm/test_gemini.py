"""Gemini's protocol, with Google's own SDK as the judge of what is sent and what is read."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from actors.llm.access import ModelAccess
from actors.llm.discovery import resolve
from actors.llm.hosted.gemini import GEMINI
from actors.llm.pieces import RequestBuilder
from actors.llm.probes import ProbedServer
from actors.llm.transport import Transport
from actors.llm.wire import wire_for
from actors.llm.wire.base import Block, ModelError, Parameters
from actors.llm.wire.errors import http_failure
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
from events.media import JPEG, MP3, MP4, PDF, PNG, WAV, WEBP
from events.model import Model, ModelSelected, ModelWanted
from events.requests import ChunkReceived, Usage
from events.turns import CancelRequested
from store.config.keys import Keys
from store.pieces import Joiner
from tests.kit import server_gemini
from tests.kit.server import Call, Fail, Say

NAME = "gemini-4-hydrogen"
WIRE = wire_for("gemini")
TYPED, OWN, FOREIGN = Source("typed"), Source("model", f"gemini/{NAME}"), Source("model", "a/b")
HELLO = Message("user", (text_part("hello", TYPED),))
TOOL = ToolSpec("read_file", '{"type":"object","properties":{"path":{"type":"string"}}}', "Reads.")
READ = Call("read_file", {"file_path": "a.txt"})
READING = Say("Reading.", "I should look.", [READ, READ])
USAGE = Usage(100, 40, 30)


def body_of(*messages, name=NAME, reasoning="level", **options):
    model = Model("gemini", name, "gemini", "", 100_000, reasoning=reasoning)
    parameters = Parameters(model, (text_part("Be brief.", Source("harness")),), **options)
    return Joiner(lambda blob: b"\xff\xfe").join(RequestBuilder().build(parameters, messages))


def judged(body):
    from google.genai import types
    from pydantic import create_model

    request = create_model(
        "Request",
        __config__={"extra": "forbid"},
        contents=(list[types.Content], ...),
        generationConfig=(types.GenerationConfig, ...),
        systemInstruction=(types.Content, ...),
        tools=(list[types.Tool], []),
        toolConfig=(types.ToolConfig | None, None),
    )
    return request.model_validate_json(body, strict=True)


def parsed(*chunks):
    parser = WIRE.parser()
    for chunk in chunks:
        list(parser.feed(chunk))
    return parser.finish()


def event(*parts, **candidate):
    return server_gemini.frame({"candidates": [{"content": {"parts": parts}, **candidate}]})


def parts_sent(server, index=-1):
    return [part for turn in server.requests[index].json["contents"] for part in turn["parts"]]


async def post(server, body, name=NAME):
    async def ignore(delta):
        pass

    url = WIRE.url(Model("gemini", name, "gemini", server.url, 0))
    async with Transport() as transport:
        return await transport.stream(
            url, WIRE.headers("key"), body, WIRE.parser(), idle_timeout_s=20, on_delta=ignore
        )


@pytest.fixture
def user(user):
    user.env |= {"TROUPE_MODEL": f"gemini/{NAME}", "GOOGLE_API_KEY": "google-key"}
    user.write("a.txt", "HERON")
    return user


def test_the_sdk_accepts_tools_results_reasoning_and_every_kind_of_media():
    kinds = [PNG, JPEG, WEBP, PDF, MP3, WAV, MP4]
    media = [MediaPart(TYPED, Content(blob="b", size_bytes=2), kind) for kind in kinds]
    signed = Native(1, '"c2ln"')
    said = (
        ReasoningPart(OWN, Content.inline("hm"), signed),
        TextPart(OWN, Content(), signed),
        CallPart(OWN, ToolCall("a", "read_file", '{"path":"é"}'), signed),
    )
    result = ResultPart(TYPED, "a", "read_file", Content.inline("gone"), failed=True)
    messages = HELLO, Message("assistant", said), Message("user", (result, *media))
    body = body_of(*messages, tools=(TOOL,), may_call=False)
    request = judged(body)
    _, reply, results, attached = request.contents
    assert [part.thought_signature for part in reply.parts] == [b"sig"] * 3
    assert results.parts[0].function_response.response == {"error": "gone"}
    blobs = [(part.inline_data.mime_type, part.inline_data.data) for part in attached.parts]
    assert blobs == [(kind, b"\xff\xfe") for kind in kinds]
    assert request.toolConfig.function_calling_config.mode == "NONE"
    with pytest.raises(ValueError, match="mediaType"):
        judged(body.replace(b"mimeType", b"mediaType"))


@pytest.mark.parametrize(
    ("name", "reasoning", "field", "expected"),
    [
        (NAME, "level", "thinking_level", [None, "LOW", "LOW", "MEDIUM", "HIGH"]),
        ("gemini-2.5-flash", "budget", "thinking_budget", [None, 0, 1024, 8192, 24_576]),
        ("gemini-2.5-pro", "budget", "thinking_budget", [None, 128, 1024, 8192, 24_576]),
    ],
)
def test_each_thinking_level_is_put_in_the_models_own_terms(name, reasoning, field, expected):
    for level, value in zip(("auto", "off", "low", "medium", "high"), expected, strict=True):
        request = judged(body_of(HELLO, name=name, reasoning=reasoning, thinking=level))
        config = request.generationConfig.thinking_config
        assert (getattr(config, field), config.include_thoughts) == (value, level != "off")
        assert b"thinking" not in body_of(HELLO, reasoning="none", thinking=level)


async def test_whatever_is_left_of_a_reply_makes_a_legal_turn(server):
    malformed = CallPart(FOREIGN, ToolCall("a", "read_file", '{"path'))
    body = body_of(
        HELLO,
        Message("assistant", (ReasoningPart(FOREIGN, Content.inline("hm")),)),
        HELLO,
        Message("assistant", (text_part("\n\n", FOREIGN),)),
        HELLO,
        Message("assistant", (malformed,)),
        Message("user", (ResultPart(TYPED, "a", "read_file", Content()),)),
    )
    assert [turn.parts[0].text for turn in judged(body).contents[1:4:2]] == ["…", "…"]
    assert (await post(server, body)).text == "ok"


async def test_the_sdk_and_our_parser_read_a_stream_alike(server):
    from google import genai

    say = Say(
        "Naïve \u2028 🙂", "Let me think it over.", [Call("f", {"a": 1}, "x"), Call("g", id="")]
    )
    server.respond = lambda request: Say(say.text, say.reasoning, say.calls, usage=USAGE)
    options = {"base_url": server.url, "api_version": "v1beta"}
    with genai.Client(api_key="key", vertexai=False, http_options=options) as sdk:
        chunks = list(sdk.models.generate_content_stream(model=NAME, contents="hello"))
        assert sdk.models.get(model=NAME).input_token_limit == server.window_tokens
    ours = await post(server, body_of(HELLO))
    assert len({(request.path, request.query) for request in server.requests}) == 1
    parts = [part for chunk in chunks for part in chunk.parts or ()]
    assert ours.text == "".join(p.text or "" for p in parts if not p.thought) == say.text
    assert ours.reasoning == "".join(p.text for p in parts if p.thought) == say.reasoning
    calls = [(c.id or "", c.name, c.args or {}) for p in parts if (c := p.function_call)]
    assert [(c.id, c.name, json.loads(c.arguments)) for c in ours.calls] == calls != []
    counts = chunks[-1].usage_metadata
    output = counts.candidates_token_count + counts.thoughts_token_count
    theirs = Usage(counts.prompt_token_count, counts.cached_content_token_count, output)
    assert ours.usage == theirs == USAGE


STREAM = (
    event({"text": "h", "thought": True}, {"text": "m", "thought": True}, {"text": "é\u2028"})
    + event({"text": "🙂"}, {"text": "", "thoughtSignature": "dA=="})
    + event({"functionCall": {"name": "f"}, "thoughtSignature": "Yw=="})
)


@settings(max_examples=50, deadline=None)
@given(st.lists(st.integers(0, len(STREAM) + 80), max_size=12).map(sorted))
def test_blocks_keep_their_order_and_signatures_wherever_bytes_are_split(cuts):
    stream = STREAM + event(finishReason="STOP")
    chunks = [stream[a:b] for a, b in zip([0, *cuts], [*cuts, None], strict=True)]
    assert parsed(*chunks).blocks == (
        Block("reasoning", "hm"),
        Block("text", "é\u2028🙂"),
        Block("text", native='"dA=="'),
        Block("call", call=ToolCall("", "f", "{}"), native='"Yw=="'),
    )


@pytest.mark.parametrize("reason", ["MAX_TOKENS", "CONTINUATION"])
def test_a_cut_off_answer_keeps_its_text_and_runs_no_call(reason):
    reply = parsed(STREAM, event(finishReason=reason))
    assert (reply.finish, reply.text) == ("length", "é\u2028🙂")
    assert not any(block.call for block in reply.in_order())


@pytest.mark.parametrize(
    ("ending", "kind", "words"),
    [
        (b"", "transient", "closed before"),
        (server_gemini.frame(server_gemini.error(Fail(503, "Busy"))), "transient", "Busy"),
        (event(finishReason="MALFORMED_FUNCTION_CALL"), "transient", "MALFORMED"),
        (event(finishReason="SAFETY"), "rejected", "SAFETY"),
        (b'data: {"promptFeedback": {"blockReason": "OTHER"}}\n\n', "rejected", "blocked"),
    ],
    ids=["early end", "bare error", "malformed call", "safety", "blocked prompt"],
)
def test_a_stream_that_goes_wrong_is_a_failure(ending, kind, words):
    with pytest.raises(ModelError, match=words) as raised:
        parsed(STREAM, ending)
    assert raised.value.failure.kind == kind


def test_the_wait_in_retry_info_is_honoured():
    info = {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "34.5s"}
    body = json.dumps({"error": {"code": 429, "message": "Slow down", "details": [info]}}).encode()
    with pytest.raises(ModelError) as raised:
        parsed(body)
    for failure in raised.value.failure, http_failure(429, {}, body, 0):
        assert (failure.kind, failure.retry_after_s) == ("transient", 34.5)


async def test_the_server_rejects_a_signature_that_is_missing_altered_moved_or_foreign(server):
    server.script(Say(calls=[Call("f", id="a"), Call("g", id="b")]))
    first, second = (await post(server, body_of(HELLO))).blocks
    results = tuple(ResultPart(TYPED, b.call.id, b.call.name, Content()) for b in (first, second))
    calls = CallPart(OWN, first.call, Native(1, first.native)), CallPart(OWN, second.call)
    body = body_of(HELLO, Message("assistant", calls), Message("user", results))
    assert (await post(server, body)).text == "ok"
    signature = b',"thoughtSignature":' + first.native.encode()
    moved = json.loads(body)
    moved["contents"][1]["parts"].reverse()
    for bad, name in (
        (body.replace(signature, b""), NAME),
        (body.replace(first.native.encode(), b'"AAAA"'), NAME),
        (json.dumps(moved).encode(), NAME),
        (body, "gemini-4-neon"),
    ):
        with pytest.raises(ModelError, match="signature"):
            await post(server, bad, name)


@pytest.mark.parametrize("suffix", ["", "/v1", "/v1beta/"])
async def test_the_address_may_name_a_version(server, suffix):
    async with Transport() as transport:
        name, environment = f"gemini/models/{NAME}", {"GEMINI_API_KEY": "key"}
        model = await resolve(name, server.url + suffix, ModelAccess(Keys(environment), transport))
    assert (model.name, model.base_url) == (NAME, server.url)
    assert model.window_tokens == server.window_tokens


async def test_only_chat_models_are_offered_and_a_dead_server_leaves_a_guess(server):
    server.models = {"aqa": [], "gemini-2.5-pro-tts": ["completion"]}
    server.models |= {"gemini-2.5-pro": ["completion"], NAME: ["completion"]}
    async with Transport() as transport:
        asked = ProbedServer(transport, server.url, WIRE.headers("key"))
        assert await GEMINI.list_names(asked) == ["gemini-2.5-pro", NAME]
        chosen = await GEMINI.choose(asked)
        assert (chosen.name, chosen.reasoning, chosen.is_window_a_guess) == (NAME, "level", False)
        server.close()
        guessed = await GEMINI.describe(asked, "gemini-2.5-pro")
        assert (guessed.reasoning, guessed.is_window_a_guess) == ("budget", True)


async def test_kept_requests_extend_each_other_with_their_signatures_across_a_resume(user, server):
    server.script(READING, Say("Read.", "Now I know."))
    async with user.live() as live:
        await live.say("/context keep", "one", "two")
    async with user.live(resume=True) as live:
        await live.say("/context keep", "three")
    first, second, third, resumed = server.requests
    assert (first.query, first.headers["x-goog-api-key"]) == ("alt=sse", "google-key")
    # After the first request, the harness's entries give way to their summaries.
    assert third.body.startswith(second.body[:-2]) and resumed.body.startswith(third.body[:-2])
    assert sum("thoughtSignature" in part for part in parts_sent(server)) == 3
    assert b"HERON" in resumed.body and b"skip_thought" not in resumed.body
    judged(resumed.body)


async def test_a_session_survives_a_cancel_in_mid_reasoning_trimming_and_compaction(user, server):
    server.script(Say("never", "Thinking hard.", hold_after_chars=5), READING, "Read.")
    async with user.live() as live:
        live.submit("one")
        await live.until(ChunkReceived)
        live.post(CancelRequested())
        await live.idle()
        await live.say("two", "three")
        assert not any("functionCall" in part for part in parts_sent(server))
        server.script("SUMMARY")
        await live.say("/compact", "four")
    assert b"SUMMARY" in server.requests[-1].body
    for request in server.requests:
        judged(request.body)


async def test_another_model_gets_the_placeholder_and_no_signature(user, server):
    server.script(READING, "Read.")
    async with user.live() as live:
        await live.say("/context keep", "one")
        live.post(ModelWanted("gemini/gemini-4-neon", server.url))
        await live.until(ModelSelected)
        await live.say("two")
    signatures = [p["thoughtSignature"] for p in parts_sent(server) if "thoughtSignature" in p]
    assert signatures == [server_gemini.PLACEHOLDER]

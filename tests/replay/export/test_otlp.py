import json
import socket
from contextlib import closing

import pytest
import trio

from events.requests import ChunkReceived
from events.session import AgentStarted
from tests.kit.server import Call, Say
from tests.kit.server_http import Listener
from tests.kit.team import fork_and_go_on, work

OTLP = ("export", "--format", "otlp")


def spans_in(lines):
    spans = [
        span
        for line in lines
        for resource in json.loads(line)["resourceSpans"]
        for span in resource["scopeSpans"][0]["spans"]
    ]
    for span in spans:
        span |= {each["key"]: next(iter(each["value"].values())) for each in span["attributes"]}
    return spans


def exported(user, *more):
    return spans_in(user.call(*OTLP, *more).out.splitlines())


def outline(spans, parent=None):
    own = [span for span in spans if span.get("parentSpanId") == parent]
    return [
        (span["name"], span.get("gen_ai.usage.input_tokens") or span.get("error.type"), *below)
        for span in sorted(own, key=lambda span: span["name"])
        for below in [outline(spans, span["spanId"])]
    ]


async def test_a_turn_is_a_trace_with_its_sub_agent_under_the_call_that_started_it(user):
    await work(user)
    spans, chat = exported(user), "chat test-model"
    errand = ("invoke_agent general", "500", (chat, "200"), (chat, "300"))
    assert outline(spans) == [
        (
            *("invoke_agent troupe", "1500"),
            *((chat, "503"), (chat, "100"), (chat, "400"), (chat, "500")),
            ("execute_tool http_request", None),
            ("execute_tool task", None, (*errand, ("execute_tool read_file", None))),
            ("execute_tool write_file", None),
        ),
        ("session_head", None),
    ]
    assert len({span["traceId"] for span in spans}) == 2


async def test_agents_that_run_side_by_side_each_go_under_their_own_call(user, server):
    tasks = [Call("task", {"agent": "general", "prompt": name}, id=name) for name in "abc"]
    server.script(Say(calls=tasks))
    async with user.live() as live:
        await live.say("go")
    spans = {span["spanId"]: span for span in exported(user, "--with-content")}
    prompts = {
        spans[span["parentSpanId"]]["gen_ai.tool.call.id"]: span["gen_ai.input.messages"]
        for span in spans.values()
        if span["name"] == "invoke_agent general"
    }
    assert [json.loads(prompts[name])[0]["parts"][0]["content"] for name in "abc"] == [*"abc"]


async def test_agents_with_one_prompt_each_go_under_their_own_call(user, server):
    tasks = [Call("task", {"prompt": "look"}, id=name) for name in "abcdef"]
    server.script(Say(calls=tasks))
    async with user.live() as live:
        await live.say("go")
    records = list(user.session.reader().records())
    calls = {r.agent: r.event.call for r in records if isinstance(r.event, AgentStarted)}
    spans = {span["spanId"]: span for span in exported(user)}
    assert calls == {
        int(span["troupe.agent"]): spans[span["parentSpanId"]]["gen_ai.tool.call.id"]
        for span in spans.values()
        if span["name"] == "invoke_agent explore"
    }


async def test_a_later_export_repeats_each_span_exactly_and_every_head_verifies(user, server):
    server.script("One.", Say("Two, slowly.", hold_after_chars=4))
    async with user.live() as live:
        await live.say("one")
        live.submit("two")
        await live.until(ChunkReceived, text="Two,")
        early = exported(user)
        server.release()
        await live.idle()
    parent = user.session
    await fork_and_go_on(user, parent)
    late = exported(user, "--all")
    assert len(early) == 3 and all(span in late for span in early[:-1])
    assert len({span["spanId"] for span in late}) == len(late) == 8
    for span in (early[-1], *late):
        if head := span.get("troupe.session.head"):
            assert "unchanged up to" in user.call("verify", span["session.id"], "--head", head).out


@pytest.fixture
def collector(monkeypatch):
    def answer(request, exchange):
        listener.received.append(request)
        exchange.send_whole(*(listener.answers.pop(0) if listener.answers else (200, {}, b"{}")))

    monkeypatch.setattr("replay.export.team.collector._DELAYS_S", (0, 0))
    with closing(Listener(answer)) as listener:
        listener.received, listener.answers = [], []
        listener.url = "http://{}:{}".format(*listener.address)
        yield listener


def post(user, url, status=0):
    return user.call(*OTLP, "--to", url, status=status).err


def test_posting_sends_the_file_s_spans_in_batches(user, collector, monkeypatch):
    trio.run(work, user)
    monkeypatch.setattr("replay.export.team.spans._BATCH_BYTES", 3000)
    user.env["OTEL_EXPORTER_OTLP_HEADERS"] = "authorization=Bearer%20made-up, x-team=a=b"
    collector.answers = [(503, {"retry-after": "0"}, b"")]
    assert "Posted 1 session (6 requests, no content)" in post(user, collector.url)
    busy, *taken = collector.received
    assert (busy.path, busy.headers["authorization"]) == ("/v1/traces", "Bearer made-up")
    assert (busy.headers["x-team"], busy.headers["content-type"]) == ("a=b", "application/json")
    user.call(*OTLP, "-o", "traces.jsonl")
    lines = (user.folder / "traces.jsonl").read_bytes().splitlines()
    assert len(taken) > 2 and [each.body for each in taken] == lines


def test_a_post_that_was_not_taken_whole_is_an_error(user, collector):
    trio.run(work, user)
    partly = b'{"partialSuccess": {"rejectedSpans": "2", "errorMessage": "too old"}}'
    for answer, said in (
        ((401, {}, b"no key"), "401 Unauthorized (no key)"),
        ((200, {}, partly), "rejected 2 of the spans (too old)"),
        ((200, {"content-type": "text/html"}, b"Log in"), "no OTLP endpoint"),
        ((302, {"location": "/elsewhere"}, b""), "redirects"),
    ):
        collector.answers = [answer]
        told = post(user, collector.url, status=1)
        assert said in told and "Posted" not in told
    assert len(collector.received) == 4
    with socket.create_server(("127.0.0.1", 0)) as closed:
        port = closed.getsockname()[1]
    assert "could not connect" in post(user, f"http://127.0.0.1:{port}", status=1)

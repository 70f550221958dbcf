"""Each wire protocol, through the transport, against the scripted server."""

import base64
import subprocess
import sys

import pytest
import trio

from actors.llm.pieces import RequestBuilder
from actors.llm.transport import Transport, keeps_alive
from actors.llm.wire import wire_for
from actors.llm.wire.base import Delta, ModelError, Parameters, Reply
from actors.world.http.connections import proxy_for
from events.content import (
    CallPart,
    Content,
    MediaPart,
    Message,
    ReasoningPart,
    ResultPart,
    Source,
    ToolCall,
    ToolSpec,
    text_part,
)
from events.model import Model
from events.requests import Usage
from store.pieces import span_bytes
from tests.kit.server import Call, Fail, ModelServer, Raw, Say

TYPED, SAID, RESULT = Source("typed"), Source("model"), Source("tool result")
SYSTEM = Source("harness", "system")
HELLO = Message("user", (text_part("hello", TYPED),))
TOOL = ToolSpec("look", '{"type":"object"}', 'Looks "closely".')
PICTURE = b"\x89PNG\xff"


class Client:
    def __init__(self, protocol, server, transport):
        self.server, self.transport, self.wire = server, transport, wire_for(protocol)
        self.model = Model("test", "test-model", protocol, server.url, 4096)
        self.url = self.wire.url(self.model)
        self.deltas = []

    async def on_delta(self, delta):
        self.deltas.append(delta)

    async def ask(self, *messages, key="", idle_timeout_s=20):
        parameters = Parameters(self.model, (text_part("Be brief.", SYSTEM),), (TOOL,))
        pieces = RequestBuilder().build(parameters, messages or [HELLO])
        self.spans = [span for piece in pieces for span in piece.spans]
        self.body = b"".join(span_bytes(span, {"picture": PICTURE}.get) for span in self.spans)
        return await self.transport.stream(
            self.url,
            self.wire.headers(key),
            self.body,
            self.wire.parser(),
            idle_timeout_s=idle_timeout_s,
            on_delta=self.on_delta,
        )

    async def failure(self, *steps, **options):
        self.server.script(*steps)
        with pytest.raises(ModelError) as caught:
            await self.ask(**options)
        return caught.value.failure


@pytest.fixture(params=["chat", "ollama"])
async def client(request):
    with ModelServer() as server:
        async with Transport() as transport:
            yield Client(request.param, server, transport)
    assert not server.rejections


async def test_a_reply_streams_and_the_exact_bytes_are_sent(client):
    usage = Usage(input_tokens=5, output_tokens=7)
    client.server.script(Say("é\u2028ab", "hm", [Call("look", {"a": 1}, "c1")], usage=usage))
    reply = await client.ask(key="sk-1")
    assert reply == Reply("é\u2028ab", "hm", (ToolCall("c1", "look", '{"a": 1}'),), usage)
    assert client.deltas[:3] == [Delta(reasoning="hm"), Delta("é\u2028ab"), Delta()]
    [request] = client.server.requests
    assert request.body == client.body
    assert request.headers["authorization"] == "Bearer sk-1"


async def test_a_full_history_is_valid_and_keeps_its_sources(client):
    calls = [ToolCall("a", "look", '{"at": "sky"}'), ToolCall("b", "look", '{"at": ')]
    results = [ResultPart(RESULT, call.id, "look", Content.inline("blue")) for call in calls]
    picture = MediaPart(Source("file"), Content(blob="picture", size_bytes=5), "image/png")
    await client.ask(
        HELLO,
        Message("assistant", (ReasoningPart(SAID, Content.inline("cut off")),)),
        HELLO,
        Message("assistant", (text_part("Sure", SAID), *(CallPart(SAID, each) for each in calls))),
        Message("user", (*results, text_part("and this", TYPED), picture)),
    )
    assert base64.b64encode(PICTURE) in client.body
    assert {(span.text, span.source) for span in client.spans} >= {
        ("Be brief.", SYSTEM),
        (TOOL.description, Source("harness", "tool-look")),
        (TOOL.schema, Source("harness", "tool-look")),
        ("hello", TYPED),
        ("Sure", SAID),
        ('{"at": "sky"}', SAID),
        ("blue", RESULT),
        ("and this", TYPED),
    }


async def test_truncated_calls_never_come_out(client):
    client.server.script(Say("so", calls=[Call("look", '{"a')], finish="length"))
    reply = await client.ask()
    assert (reply.text, reply.calls, reply.finish) == ("so", (), "length")


async def test_a_plain_loopback_server_gets_a_new_connection_each_time(client):
    await client.ask()
    failure = await client.failure(Fail(429, "slow down", {"Retry-After": "9"}))
    await client.ask()
    assert (failure.kind, failure.status, failure.retry_after_s) == ("transient", 429, 9)
    assert client.server.connections == 3


def test_connections_that_cost_a_handshake_or_a_round_trip_are_kept():
    assert all(map(keeps_alive, ["https://localhost:1", "https://a.test", "http://a.test"]))
    assert not any(map(keeps_alive, ["http://localhost:1", "http://[::1]:1"]))


async def test_an_error_in_the_stream_is_classified(client):
    failure = await client.failure(Fail(503, "overloaded", in_stream=True))
    assert failure.kind == "transient"
    assert "overloaded" in failure.message


async def test_a_request_over_the_window_overflows(client):
    client.server.window_tokens = 10
    assert (await client.failure()).kind == "overflow"


async def test_a_dropped_connection_is_transient_and_keeps_what_came(client):
    assert (await client.failure(Say("partial", cut_after_chars=4))).kind == "transient"
    assert client.deltas == [Delta("part")]
    assert (await client.ask()).text == "ok"


async def test_a_server_that_is_down_is_named(client):
    client.server.close()
    failure = await client.failure()
    assert failure.kind == "transient"
    assert f"Could not connect to {client.server.url}" in failure.message


async def test_keep_alives_do_not_hold_off_the_idle_clock(client):
    held = Say("never", hold_after_chars=0, keep_alive_s=0.01)
    with trio.fail_after(20):
        failure = await client.failure(held, idle_timeout_s=0.1)
    assert failure.kind == "transient"
    assert "idle for 0.1s" in failure.message


async def test_keep_alives_buy_a_reply_that_has_begun_a_bounded_time(client):
    if client.model.protocol == "ollama":
        pytest.skip("Ollama sends no keep-alives")
    started = trio.current_time()
    held = Say("ab", hold_after_chars=1, keep_alive_s=0.01)
    with trio.fail_after(20):
        failure = await client.failure(held, idle_timeout_s=0.3)
    assert failure.kind == "transient"
    assert trio.current_time() - started >= 1.2


async def test_the_idle_clock_restarts_at_each_event_and_ignores_a_slow_reader(client, mock_clock):
    async def dawdle(delta):
        mock_clock.jump(60)

    client.on_delta = dawdle
    client.server.script(Say("abc", chunk_chars=1, delay_s=0.005))
    assert (await client.ask()).text == "abc"


async def test_a_cancelled_stream_leaves_the_transport_usable(client):
    async def cancel(delta):
        scope.cancel()

    client.on_delta = cancel
    client.server.script(Say("abc", hold_after_chars=1))
    with trio.CancelScope() as scope:
        await client.ask()
    assert scope.cancelled_caught
    assert (await client.ask()).text == "ok"


async def test_a_body_left_open_after_the_terminal_event_is_not_waited_for(client):
    ending = b'{"done":true}\n' if client.model.protocol == "ollama" else b"data: [DONE]\n\n"
    client.server.script(Raw(ending, headers={"content-length": len(ending) + 1}))
    assert await client.ask() == Reply()


async def test_a_redirect_is_not_followed(client):
    failure = await client.failure(Raw(b"", 307, {"location": client.url}))
    assert failure.kind == "rejected"
    assert len(client.server.requests) == 1


async def test_credentials_are_sent_but_never_shown(client):
    client.url = client.url.replace("//", "//user:p%40ssword@") + "?key=query-secret"
    token = base64.b64encode(b"user:p@ssword").decode()
    echo = Fail(401, f"bad: p@ssword query-secret sk-12345 {token}")
    failure = await client.failure(echo, key="sk-12345")
    assert "bad: *** *** *** ***." in failure.message
    [request] = client.server.requests
    assert request.query == "key=query-secret"
    assert request.headers["authorization"] == f"Basic {token}"


async def test_a_key_that_cannot_be_sent_is_refused_unshown(client):
    failure = await client.failure(key="sk-é\n1")
    assert failure.kind == "auth"
    assert "sk-" not in failure.message


def test_loopback_never_goes_through_a_proxy(monkeypatch):
    monkeypatch.setenv("http_proxy", "proxy.invalid:3128")
    monkeypatch.setenv("no_proxy", "direct.invalid")
    assert proxy_for("http://model.invalid") == "http://proxy.invalid:3128"
    for host in ("direct.invalid", "localhost:1", "127.0.0.2", "[::1]:1"):
        assert proxy_for(f"http://{host}") is None


def test_importing_loads_no_http_library():
    code = "import sys, actors.llm.discovery; sys.exit('httpx2' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_protocol_is_imported_only_on_first_use():
    code = """
import sys, actors.cast
from actors.llm.wire import WIRES, wire_for
wire_for("ollama")
print(*(name for name, module in WIRES.items() if module in sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "ollama\n"

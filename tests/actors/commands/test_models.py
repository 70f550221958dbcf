"""Choosing and switching models, keys, and cost."""

import io
import socket
import stat
import sys

import pytest
from msgspec.structs import replace
from PIL import Image

from actors.llm.providers import PROVIDERS
from events.model import ModelSelected, ModelWanted
from events.requests import ReplyCompleted, Usage
from events.session import NoticeRaised
from events.turns import CancelRequested, TurnFinished
from tests.kit.server import Call, Say

MODELS = [
    "anthropic/claude-sonnet-4-5",
    "openai/gpt-5",
    "gemini/gemini-2.5-pro",
    "ollama/test-model",
    "compat/test-model",
]


def test_one_session_switches_through_all_five_protocols(user, server):
    picture = io.BytesIO()
    Image.new("RGB", (4, 4), "red").save(picture, "PNG")
    user.write("dot.png", picture.getvalue())
    server.models["test-model"] += ["vision", "thinking"]
    user.env |= {
        f"{name}_API_KEY": f"key-of-{name.lower()}"
        for name in ("ANTHROPIC", "OPENAI", "GEMINI", "TROUPE")
    }
    lines = ["/context keep", "/thinking medium"]
    for model in MODELS * 2:
        lines += [f"/model {model}", "look at @dot.png"]
        calls = [Call("list_files"), Call("read_file", {"file_path": "dot.png"})]
        server.script(
            Say("Looking.", reasoning="Let me see.", calls=calls), Say("Red.", reasoning="So.")
        )
    done = user.run("--base-url", server.base_url, input="\n".join([*lines, "/cost"]))
    assert [turn.outcome for turn in user.events(TurnFinished)] == ["answered"] * 10
    assert len({request.path for request in server.requests}) == 5
    for row, request in zip(user.json("audit"), server.requests, strict=True):
        provider = row["model"].partition("/")[0].replace("compat", "troupe")
        assert (
            str(request.headers).count("key-of-")
            == str(request.headers).count(f"key-of-{provider}")
            == (provider != "ollama")
        )
        assert b"iVBOR" in request.body
        assert (row["cost_usd"] is None) == (provider in ("troupe", "ollama"))
    assert "ollama/test-model: 4 requests" in done.out and "without the unknown" in done.out


async def test_cost_follows_the_cached_share_and_the_long_tier(user, server):
    user.env["TROUPE_MODEL"] = "anthropic/claude-sonnet-4-5"
    server.script(Say("a", usage=Usage(100_000, 80_000, 1000)))
    async with user.live() as live:
        await live.say("hi")
        assert "(80% cached), 1k out, cost $0.0990" in await live.command("/cost")
    prices = user.events(ModelSelected)[0].model.prices
    assert Usage(300_000).cost_usd(prices) == pytest.approx(1.8)


async def test_a_switch_is_listed_saved_and_resumed_and_a_failed_one_changes_nothing(user, server):
    async with user.live() as live:
        assert "  ollama/test-model" in await live.command("/model")
        assert "needs a key" in await live.command("/model openai/gpt-5")
        await live.say(
            "still here", "/model ollama/test-model", "/model compat/other", "/model default"
        )
    async with user.live() as live:
        await live.say("/model ollama/test-model")
    del user.env["TROUPE_MODEL"], user.env["TROUPE_BASE_URL"]
    async with user.live(resume=True) as live:
        await live.say("again")
    assert [request.path for request in server.requests] == ["/v1/chat/completions", "/api/chat"]
    assert user.saved_settings() == {"model": "compat/other", "base-url": server.base_url}


async def test_a_key_comes_before_a_running_ollama(user, server, monkeypatch):
    at_our_server = replace(PROVIDERS["anthropic"], default_address=lambda environment: server.url)
    monkeypatch.setitem(PROVIDERS, "anthropic", at_our_server)
    del user.env["TROUPE_MODEL"], user.env["TROUPE_BASE_URL"]
    user.env["ANTHROPIC_API_KEY"] = "dummy-key"
    async with user.live() as live:
        await live.say("one", "two", "three")
    assert server.requests[0].path == "/v1/messages"
    assert ["/context keep" in notice.text for notice in user.events(NoticeRaised)] == [True]


async def test_a_server_that_read_far_less_than_was_sent_is_doubted(user, server):
    server.script("fine", Say("cut", usage=Usage(4096, 0, 1)))
    async with user.live() as live:
        await live.say("short", "word " * 16_000)
    [warning] = user.events(NoticeRaised)
    assert "read 4,096 tokens" in warning.text and len(user.events(ReplyCompleted)) == 2


def test_login_stores_a_private_key_and_the_environment_s_wins(user, server):
    assert "takes no key" in user.run("login", "ollama", status=2).err
    user.run("login", "compat", input="stored-key\n")
    assert stat.S_IMODE(user.home.credentials.stat().st_mode) == 0o600
    user.run("-p", "hi")
    user.env["TROUPE_API_KEY"] = "env-key"
    user.run("-p", "hi")
    assert [request.headers["authorization"] for request in server.requests] == [
        "Bearer stored-key",
        "Bearer env-key",
    ]


def test_doctor_says_what_it_found_and_where_each_setting_came_from(user):
    user.write_home("agent-loop-settings.yaml", "retries: 7\nrounds: lots\n")
    rows = [" ".join(line.split()) for line in user.run("doctor", status=1).out.splitlines()]
    assert f"retries 7 {user.home.settings}" in rows and "refine off environment" in rows
    assert "ollama 1 model: test-model" in rows and "openai no key (OPENAI_API_KEY)" in rows
    assert rows[-1].startswith("problem: ") and "line 2" in rows[-1]


async def test_a_cancelled_switch_does_not_happen(user, server):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        async with user.live() as live:
            await live.say("one")
            live.submit(f"/model compat/other http://127.0.0.1:{silent.getsockname()[1]}")
            await live.until(ModelWanted, is_switch=True)
            live.post(CancelRequested())
            await live.idle()
            await live.say("two")
    assert [request.json["model"] for request in server.requests] == ["test-model"] * 2


def test_doctor_says_how_to_get_a_missing_sandbox(user):
    user.env["PATH"] = str(user.folder / "nothing")
    told = user.run("doctor").out
    assert ("seatbelt" if sys.platform == "darwin" else "bubblewrap") in told
    assert ("acts as `ask`" in told) == (sys.platform != "darwin")

"""The limits of a run, and its result, with sub-agents at work."""

import json
from contextlib import asynccontextmanager

import pytest
import trio

from events.requests import ChunkReceived, RequestSent, Usage
from events.runs import LimitReached, Terms
from events.session import SessionClosed
from events.tools import ToolFinished
from events.turns import CancelRequested, TurnFinished
from tests.actors.hooks.written import RECORD, on, seen, set_hooks
from tests.kit.server import Call, Say
from troupe.clients.pipe.result import Result

PRICED = "anthropic/claude-sonnet-4-5"
THREE_DOLLARS = Usage(100_000, 0, 180_000)


def write(name, **options):
    return Say(calls=[Call("write_file", {"file_path": name, "content": "x"})], **options)


def delegate(*prompts, **options):
    calls = [Call("task", {"agent": "general", "prompt": prompt}) for prompt in prompts]
    return Say(calls=calls, **options)


@asynccontextmanager
async def run_to_limit(user, **terms):
    user.env |= {"TROUPE_PERMISSION": "workspace-write", "TROUPE_EFFORT": "max"}
    async with user.live(interactive=False, terms=Terms(is_script=True, **terms)) as live:
        live.submit("go")
        yield live
        assert (await live.until(SessionClosed)).status == 1


def result_of(user):
    result = Result()
    result.session = user.session
    for record in user.session.reader().records():
        for listener in result.with_parts():
            listener.hear(record)
    return json.loads(result.line(1, ""))


async def test_the_last_allowed_round_may_be_followed_by_an_answer(user, server):
    server.script(write("a"), "Done.")
    async with user.live(interactive=False, terms=Terms(max_rounds=1)) as live:
        await live.say("go")
    assert user.events(LimitReached) == []


async def test_a_sub_agent_s_rounds_denials_and_files_count(user, server):
    denied = Say(calls=[Call("bash_exec", {"command": "make"})])
    server.script(delegate("work"), write("a"), denied, write("b"))
    async with run_to_limit(user, max_rounds=3):
        pass
    result = result_of(user)
    assert (result["status"], result["files_changed"]) == ("limit", ["a"])
    assert result["denied"] == [{"tool": "bash_exec", "subject": "make", "agent": 1}]
    assert len(server.requests) == 4 and not (user.folder / "b").exists()


async def test_nothing_starts_after_the_reply_that_passes_the_cost(user, server):
    user.env["TROUPE_MODEL"], server.window_tokens = PRICED, 1_000_000
    server.script(delegate("work", usage=THREE_DOLLARS), write("a", usage=THREE_DOLLARS))
    async with run_to_limit(user, max_cost_usd=5):
        pass
    result = result_of(user)
    assert (result["cost_usd"], result["usage"]["output_tokens"]) == (6, 360_000)
    assert "$6.00 of $5.00" in result["error"]
    assert len(server.requests) == 2 and not (user.folder / "a").exists()
    assert [e.outcome for e in user.events(ToolFinished) if e.tool != "task"] == ["not started"]


@pytest.mark.parametrize(
    ("model", "step", "why"),
    [
        ("compat/m", write("a"), "prices of compat/m are not known"),
        (PRICED, write("a", usage=Usage()), "did not tell its usage"),
        (PRICED, Say("It breaks here", chunk_chars=3, cut_after_chars=6), "broke off"),
    ],
)
async def test_an_unknown_cost_stops_the_run(user, server, model, step, why):
    user.env["TROUPE_MODEL"] = model
    server.script(step)
    async with run_to_limit(user, max_cost_usd=100):
        pass
    result = result_of(user)
    assert why in result["error"] and result["cost_usd"] is None
    assert len(server.requests) == 1 and not (user.folder / "a").exists()


@pytest.mark.parametrize("shown_chars", [0, 5])
async def test_a_cancelled_reply_leaves_the_cost_unknown_and_the_run_going(user, shown_chars):
    user.env["TROUPE_MODEL"] = PRICED
    user.server.script(Say("never finished", chunk_chars=5, hold_after_chars=shown_chars), "Done.")
    async with user.live(terms=Terms(max_cost_usd=100)) as live:
        live.submit("go")
        await live.until(ChunkReceived if shown_chars else RequestSent)
        await trio.to_thread.run_sync(user.server.wait_for_requests, 1)
        live.port.post(CancelRequested())
        await live.until(TurnFinished)
        live.submit("again")
        await live.until(TurnFinished)
    result = result_of(user)
    assert (result["answer"], result["cost_usd"]) == ("Done.", None)
    assert user.events(LimitReached) == []


@pytest.mark.parametrize("step", ["Done.", write("a")])
async def test_the_hooks_for_the_session_s_end_run_at_a_limit(user, server, step):
    set_hooks(user, SessionEnd=on(RECORD))
    server.script(step)
    async with run_to_limit(user, max_cost_usd=1):
        pass
    assert [each["hook_event_name"] for each in seen(user)] == ["SessionEnd"]


async def test_the_time_limit_stops_every_agent_and_ends_with_its_run(user, server, mock_clock):
    mock_clock.rate = 1
    held = Say("never finished", chunk_chars=5, hold_after_chars=5)
    server.script(delegate("one", "two"), held, held)
    async with run_to_limit(user, max_time_s=50) as live:
        chunks = 0
        while chunks < 2:
            chunks += isinstance((await live.port.receive()).event, ChunkReceived)
        mock_clock.jump(50)
    assert [each.limit for each in user.events(LimitReached)] == ["time"]
    async with user.live(resume=True) as live:
        mock_clock.jump(100)
        await live.say("go on")
    assert result_of(user)["answer"] == "ok" and len(user.events(LimitReached)) == 1

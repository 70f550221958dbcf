"""Hooks around a session, a prompt, an answer and a compaction; their settings; their audit."""

import json
import re

import pytest

from events.history import SummaryAdopted
from events.hooks import HooksLoaded, HooksWanted
from events.requests import ReplyCompleted
from events.turns import CancelRequested, PromptRefused, TurnFinished
from store.config.settings import file_layer
from store.memory.folder import Memory
from tests.actors.hooks.written import RECORD, notices, on, seen, set_hooks, set_repository_hooks
from tests.actors.tools.sessions import shell
from tests.kit.server import Call, Say
from tests.kit.user import ROOT

REFUSE = "if grep -q forbidden; then echo not that >&2; exit 2; fi"


@pytest.fixture(autouse=True)
def no_checkpoints(user):
    user.env["TROUPE_CHECKPOINTS"] = "off"


def ever_sent(server, text):
    return any(text.encode() in request.body for request in server.requests)


def test_a_session_s_hooks_run_in_order_and_its_audit_and_replay_run_none(user, server):
    set_hooks(
        user,
        SessionStart=on(f"sleep 0.1; {RECORD}; echo on branch x"),
        UserPromptSubmit=on(f"{RECORD}; echo it is late"),
        Stop=on(RECORD),
        SessionEnd=on(RECORD),
    )
    assert user.run("-p", "hi").out == "ok\n"
    start, prompt, stop, end = seen(user)
    assert (start["source"], prompt["prompt"], end["reason"]) == ("startup", "hi", "other")
    assert (stop["stop_hook_active"], stop["last_assistant_message"]) == (False, "ok")
    assert re.search("hi.*on branch x.*it is late", user.sent()[-1][1], re.DOTALL)
    request = user.run("audit", "--request", "1").out
    assert "[UserPromptSubmit hook `cat >> ../seen.jsonl; echo it is late`, turn 1]" in request
    rows = user.json("audit", "--hooks")
    assert [(row["outcome"], row["status"]) for row in rows] == [("ok", 0)] * 4
    assert "adds: on branch x" in " ".join(user.run("replay").out.split())
    assert len(seen(user)) == 4


async def test_what_is_said_at_the_start_outlasts_trimming(user, server):
    user.env["TROUPE_AUTO_FOLD"] = "off"
    set_hooks(user, SessionStart=[on("echo house rule", "startup"), on("echo anew", "clear")])
    async with user.live() as live:
        await live.say("quince", *["more"] * 12)
        assert b"house rule" in (body := server.requests[-1].body) and b"quince" not in body
        await live.say("/clear", "again")
    assert b"anew" in (body := server.requests[-1].body) and b"house rule" not in body


async def test_a_blocked_prompt_reaches_no_model_not_even_the_refiner(user, server):
    user.env["TROUPE_REFINE"] = "on"
    set_hooks(user, UserPromptSubmit=on(REFUSE))
    paste = Memory(user.home.project(user.folder)).save_paste("a forbidden paste")
    async with user.live() as live:
        await live.say("forbidden words", f"see @{paste}", "fine words")
    assert [each.outcome for each in user.events(TurnFinished)] == ["failed", "failed", "answered"]
    assert user.events(PromptRefused)[0].reason.endswith("blocked it: not that")
    assert len(server.requests) == 2 and not ever_sent(server, "forbidden")


async def test_steering_passes_the_hook_too(user, server):
    set_hooks(user, UserPromptSubmit=on(REFUSE))
    server.script(Say(calls=[Call("list_files")]))
    async with user.live() as live:
        for line in "go", "forbidden words", "fine words":
            live.submit(line)
        await live.idle()
    assert ever_sent(server, "fine words") and not ever_sent(server, "forbidden")
    assert len(user.events(TurnFinished)) == 1


async def test_a_prompt_whose_hook_was_cancelled_does_not_go_out_with_the_next(user, server):
    set_hooks(user, UserPromptSubmit=on("if grep -q medlar; then sleep 60; fi"))
    async with user.live() as live:
        live.submit("medlar")
        await live.until(HooksWanted)
        live.post(CancelRequested())
        await live.idle()
        await live.say("next")
    assert ever_sent(server, "next") and not ever_sent(server, "medlar")


async def test_a_stop_hook_sends_the_answer_back_but_not_for_ever(user):
    set_hooks(user, Stop=on(f"{RECORD}; echo tests fail >&2; exit 2"))
    async with user.live() as live:
        await live.say("go")
    assert [each["stop_hook_active"] for each in seen(user)] == [False] + [True] * 8
    assert user.sent()[-1][1].endswith("tests fail") and len(user.events(ReplyCompleted)) == 9
    assert user.events(TurnFinished)[0].outcome == "failed"


async def test_a_hook_may_block_a_compaction(user):
    set_hooks(user, PreCompact=on(REFUSE, "manual"))
    async with user.live() as live:
        await live.say("one", "two")
        assert "blocked it: not that" in await live.command("/compact forbidden")
        assert not live.events(SummaryAdopted)
        assert "Compacted" in await live.command("/compact")


async def test_a_repository_s_hooks_run_only_while_they_are_trusted(user):
    set_repository_hooks(user, trusted=False, Stop=on(RECORD), SessionStart=on(RECORD))
    async with user.live(interactive=False) as live:
        await live.say("one")
        assert not seen(user) and not live.events(HooksLoaded)
        assert f"Stop hook: {RECORD}" in await live.command("/trust")
        await live.say("two", "/trust off", "three", "/trust", "four")
    assert [each["hook_event_name"] for each in seen(user)] == ["SessionStart", "Stop"] * 2
    set_repository_hooks(user, trusted=False, Stop=on(f"{RECORD} "), SessionEnd=on(RECORD))
    async with user.live(resume=True, interactive=False) as live:
        await live.say("five")
    assert len(seen(user)) == 4 and "Left out until /trust: hooks" in notices(user)


@pytest.mark.parametrize(
    "text",
    [
        "hooks: {PreTooluse: [{hooks: [{command: a}]}]}",
        "hook: {PreToolUse: [{hooks: [{command: a}]}]}",
        "PreToolUse: [{hooks: [{command: a}]}]",
        "hooks: [{PreToolUse: a}]",
        "hooks: {PreToolUse: [{command: a}]}",
        "hooks: {PreToolUse: [{matcher: '(', hooks: [{command: a}]}]}",
        "hooks: {PreToolUse: [{hooks: [{type: prompt, prompt: a}]}]}",
        "hooks: {PreToolUse: [{hooks: [{command: a, timeout: 5s}]}]}",
        "hooks:\n\tPreToolUse: []",
    ],
)
def test_an_unreadable_hook_is_fatal_only_if_it_guards_calls(tmp_path, text):
    (path := tmp_path / "settings.yaml").write_text(text)
    assert file_layer(path).unread_hooks
    path.write_text(re.sub("PreTool[Uu]se", "Stop", text).replace("Stop", "Stopp", "luse" in text))
    layer = file_layer(path)
    assert layer.problems and not (layer.unread_hooks or layer.hooks)


def test_troupe_does_not_start_without_a_hook_that_guards_calls(user, server):
    set_hooks(user, PreToolUse=on("exit 2", "("))
    assert "line 1: under `PreToolUse`, the matcher `(`" in user.run("-p", "hi", status=2).err
    assert not server.requests


def test_json_as_other_agents_have_it_reads_the_same(tmp_path):
    (path := tmp_path / "settings.yaml").write_text(
        json.dumps({"hooks": {"Stop": [on("a", timeout=5, statusMessage="b")]}}, indent=2)
    )
    assert [(hook.command, hook.timeout_s) for hook in file_layer(path).hooks] == [("a", 5)]


async def test_the_manual_s_first_hook_stops_a_push(user, server):
    example = (ROOT / "docs/hooks.md").read_text().split("```")[1].removeprefix("yaml")
    user.write_home(user.home.settings.name, example.partition("  PostToolUse")[0])
    server.script(Say(calls=[shell("echo git push")]))
    async with user.live() as live:
        await live.say("go")
    assert "Never push." in user.sent()[-1][1]

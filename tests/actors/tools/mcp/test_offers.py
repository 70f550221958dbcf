"""Prompts, resources, instructions, roots and changing tools."""

import json
import sys
from pathlib import Path

import pytest

from actors.tools.mcp.offers import Argument, ServerPrompt
from events.commands import CommandFinished, CommandIssued
from events.mcp import ResourceWanted, ServerPromptFetched
from events.mentions import find_mentions, resource_in
from events.session import NoticeRaised
from events.turns import CancelRequested, TurnStarted
from tests.kit.server import Call, Say

PLAIN = {"command": sys.executable, "args": [str(Path(__file__).with_name("plain_server.py"))]}


def configure(user, **servers):
    settings = {"mcpServers": servers, "permission": "full-access", "deny": [".env"]}
    user.write_home("agent-loop-settings.yaml", json.dumps(settings))


def results(user):
    return [text for role, text in user.sent() if role == "tool"]


def offered(request):
    names = (tool["function"]["name"] for tool in request.json["tools"])
    return [name.removeprefix("mcp__s__") for name in names if name.startswith("mcp__")]


def notices(user):
    return "\n".join(notice.text for notice in user.events(NoticeRaised))


async def test_faulty_tools_cost_only_themselves_and_a_change_waits_for_the_user(user, server):
    configure(user, s=PLAIN)
    server.script(Say(calls=[Call("mcp__s__bare", {}), Call("mcp__s__change", {})]), "done")
    async with user.live() as live:
        await live.say("go")
        assert results(user) == ['bare\n{"lines":3}', "changed"]
        while "changed its tools: added fresh; removed untyped." not in notices(user):
            await live.until(NoticeRaised)
        server.script("as before", Say(calls=[Call("mcp__s__fresh", {})]), "done")
        await live.say("again", "/mcp update", "once more")
    first, _, before, updated, _ = server.requests
    assert offered(first) == offered(before) == ["bare", "change", "either", "roots", "untyped"]
    assert offered(updated) == ["bare", "change", "either", "fresh", "roots"]
    assert results(user)[-1].startswith("fresh")
    for told in ("listed was left out", "malformed was left out", "without a name"):
        assert told in notices(user)
    assert "Call roots first." in first.json["messages"][0]["content"]


async def test_roots_never_widen_what_a_server_s_arguments_name(user, server):
    user.write("docs/a.md", "")
    confined = PLAIN | {"args": [*PLAIN["args"], "docs"]}
    configure(user, a=PLAIN, b=confined, c=confined | {"roots": ["docs"]}, d=PLAIN | {"roots": []})
    server.script(Say(calls=[Call(f"mcp__{name}__roots", {}) for name in "abcd"]), "done")
    async with user.live() as live:
        await live.say("go")
    folder = user.folder.as_uri()
    assert results(user) == [folder, "refused", f"{folder}/docs", "refused"]


async def test_a_prompt_is_a_command_whose_text_attaches_no_file(user, server):
    configure(user, s=PLAIN, broken={"command": "false"})
    user.write("private.txt", "not for the server to send")
    server.script("reviewed")
    async with user.live() as live:
        await live.say("/mcp__s__review a.py the error paths")
        sent = 'Review {"file": "a.py", "focus": "the error paths"} and @private.txt'
        assert user.sent()[-1][1].endswith(sent)
        assert await live.command("/mcp__s__review") == "Usage: /mcp__s__review file [focus]"
        assert "Did you mean /mcp__s__review?" in await live.command("/mcp__s__reveiw")
        assert "broken did not start" in await live.command("/mcp__broken__x")
        assert "/mcp__s__review file [focus]  Review a file" in await live.command("/mcp")

        live.submit("/mcp__s__stuck")
        stuck = await live.until(CommandIssued)
        live.post(CancelRequested())
        await live.until(CommandFinished, text="Cancelled.")
        live.post(ServerPromptFetched(stuck.command, "late", ()))
    assert len(user.events(TurnStarted)) == 1
    assert "MCP prompt /mcp__s__review" in user.run("audit", "--request", 1).out


async def test_a_resource_is_attached_like_a_file(user, server):
    configure(user, s=PLAIN)
    missed = f"@s:notes://none @s:notes://binary @s:{user.folder.as_uri()}/%2Eenv @t:notes://today"
    server.script("read", "none", "dropped")
    async with user.live() as live:
        await live.say("See (@s:notes://today), and @s:notes://blob.")
        first = user.sent()[-1][1]
        assert "--- @s:notes://today ---\nbuy milk\n), and\n" in first
        assert first.endswith("--- @s:notes://blob ---\nin a blob\n.")
        await live.say(missed)
        assert user.sent()[-1][1] == missed
        live.submit("@s:notes://stuck")
        await live.until(ResourceWanted, uri="notes://stuck")
        live.post(CancelRequested())
        await live.idle()
        await live.say("/drop @s:notes://today", "and now?")
    assert b"buy milk" not in server.requests[-1].body
    for told in ("none was not attached", "no such thing", "binary was not attached", "deny list"):
        assert told in notices(user)


async def test_a_rewrite_that_changes_a_resource_is_not_used(user, server):
    configure(user, s=PLAIN)
    user.env["TROUPE_REFINE"] = "on"
    server.script("Please read @s:notes://blob now.", "read")
    async with user.live() as live:
        await live.say("read @s:notes://today")
    assert "buy milk" in user.sent()[-1][1]


def test_tab_completes_prompts_and_resources(user):
    configure(user, s=PLAIN)
    with user.terminal() as terminal:
        terminal.wait_for("left out")
        terminal.send("/mcp__s__r\t")
        terminal.wait_for("/mcp__s__review")
        terminal.send("@s:notes://t\t")
        terminal.wait_for("@s:notes://today")


@pytest.mark.parametrize(
    ("typed", "values"),
    [
        ("a", {"file": "a"}),
        ('"a b" "c d"', {"file": "a b", "focus": "c d"}),
        ("focus=speed a", {"file": "a", "focus": "speed"}),
        ('focus="speed and size" a', {"file": "a", "focus": "speed and size"}),
        ("a focus=don't  guess", {"file": "a", "focus": "don't  guess"}),
        ("x=1 y=2 z", {"file": "x=1", "focus": "y=2 z"}),
    ],
)
def test_a_prompt_s_arguments_go_by_name_or_in_order(typed, values):
    prompt = ServerPrompt("p", "", (Argument("file", True), Argument("focus", False)))
    assert prompt.values("s", typed) == values


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("@s:db://t/1?a=b,c!", "s:db://t/1?a=b,c"),
        ('@"my server:file:///a b."', "my server:file:///a b."),
        ('say "@s:urn:x:1"', "s:urn:x:1"),
        ("@a.py:12", None),
        ("@bob: see", None),
    ],
)
def test_a_resource_s_name_ends_where_the_prose_starts(text, name):
    reading = resource_in(text, find_mentions(text)[0])
    assert (reading and reading.name) == name

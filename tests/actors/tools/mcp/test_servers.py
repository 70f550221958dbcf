"""Real MCP servers in real sessions."""

import json
import re
import socket
import subprocess
import sys
from pathlib import Path

import trio

from actors.tools.mcp.hub import WAIT_S
from actors.tools.mcp.tool import name_tools
from events.content import ToolSpec
from events.mcp import ListingAwaited, ServerToolsListed
from events.session import NoticeRaised
from events.tools import ToolActive, ToolFinished, ToolReturned
from events.turns import CancelRequested, TurnFinished
from tests.kit.processes import is_running, wait_until
from tests.kit.server import Call, Say

SCRIPT = str(Path(__file__).with_name("sdk_server.py"))
STDIO = {"command": sys.executable, "args": [SCRIPT]}
SECRET = "made-up-77aa31c09e"


def configure(user, **servers):
    user.write_home("agent-loop-settings.yaml", json.dumps({"mcpServers": servers}))


def call(tool, **arguments):
    return Call(f"mcp__s__{tool}", arguments)


def results(user):
    return [text for role, text in user.sent() if role == "tool"]


def offered(request):
    return [tool["function"]["name"] for tool in request.json["tools"]]


async def test_a_stdio_server_is_listed_approved_called_and_cancelled(user, server):
    user.env["TROUPE_CONTEXT"] = "keep"
    user.env |= {"OPENAI_API_KEY": "made-up-provider-key", "WHO": "world"}
    configure(user, s=STDIO | {"env": {"HELLO": "${WHO}, ${NOBODY:-you}", "MY_TOKEN": SECRET}})
    calls = [call("variable", name=name) for name in ("HELLO", "OPENAI_API_KEY", "MY_TOKEN")]
    calls += [call("structured"), call("picture"), call("refuse"), call("add", a="x")]
    calls += [Call("mcp__s__add", "[1]")]
    server.script(Say(calls=[call("add", a=2, b=3)]), "five", Say(calls=calls), "done")
    async with user.live() as live:
        live.submit("add")
        question = await live.answer("y")
        await live.idle()
        assert json.loads(question.detail) == {"a": 2, "b": 3}
        await live.say("/permission full-access", "the rest")
        assert results(user)[:5] == [
            "5",
            "world, you",
            "unset",
            "[masked:MCP_SECRET_1]",
            '{"degrees":21}',
        ]
        assert live.events(ToolReturned)[5].media[0].media_type == "image/png"
        assert [event.outcome for event in live.events(ToolFinished)[6:]] == ["error"] * 3
        assert "not today" in results(user)[6]

        server.script(Say(calls=[call("endless")]))
        live.submit("wait")
        await live.until(ToolActive, last_line="halfway")
        live.post(CancelRequested())
        await live.until(ToolFinished, outcome="interrupted")
        await live.idle()
        with trio.fail_after(10):
            while not (user.folder / "cancelled").exists():
                await trio.sleep(0.02)
        assert (await live.command("/mcp")).startswith("s: running\n  mcp__s__add\n")

        # This server speaks the protocol in which a client must subscribe to hear of changes.
        server.script(Say(calls=[call("grow")]), "done")
        await live.say("grow")
        if not any("added grown" in notice.text for notice in live.events(NoticeRaised)):
            assert "added grown" in (await live.until(NoticeRaised)).text
    assert SECRET not in user.session.log.read_text()


def test_a_server_that_ends_in_mid_call_is_a_tool_error_and_starts_again(user, server):
    configure(user, s=STDIO)
    server.script(Say(calls=[call("spawn"), call("die"), call("spawn")]), "done")
    done = user.run("-p", "go", "--permission", "full-access")
    first, death, second = results(user)
    assert "exited with status 3" in death and "out of cheese" in death
    assert done.out == "done\n"
    pids = f"{first} {second}".split()
    assert len(set(pids)) == 4 and not any(map(is_running, pids))


async def test_an_http_server_gets_its_headers_and_may_end(user, server):
    command = [sys.executable, SCRIPT, "http"]
    with subprocess.Popen(command, cwd=user.folder, stdout=subprocess.PIPE) as process:
        try:
            url = f"http://127.0.0.1:{int(process.stdout.readline())}/mcp"
            configure(user, s={"url": url, "headers": {"Authorization": f"Bearer {SECRET}"}})
            calls = [call("header", name="authorization"), call("die"), call("add", a=1, b=1)]
            server.script(Say(calls=calls), "done")
            async with user.live() as live:
                live.submit("go")
                for _ in calls:
                    await live.answer("y")
                await live.until(TurnFinished, outcome="answered")
        finally:
            process.kill()
    header, death, later = results(user)
    assert header == "Bearer [masked:MCP_SECRET_1]"
    assert "ended during the call" in death and "did not start" in later
    assert SECRET not in user.session.log.read_text()


async def test_a_loopback_server_is_reached_without_the_proxy(user, server, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as closed:
        nowhere = f"http://127.0.0.1:{closed.getsockname()[1]}"
    for name in ("http_proxy", "HTTP_PROXY"):
        monkeypatch.setenv(name, nowhere)
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.setenv(name, "none.test")
    with subprocess.Popen([sys.executable, SCRIPT, "http"], stdout=subprocess.PIPE) as process:
        try:
            url = f"http://127.0.0.1:{int(process.stdout.readline())}/mcp"
            configure(user, s={"url": url}, down={"url": f"{nowhere}/mcp"})
            server.script(Say(calls=[call("add", a=1, b=1)]), "done")
            async with user.live() as live:
                live.submit("go")
                await live.answer("y")
                await live.until(TurnFinished, outcome="answered")
        finally:
            process.kill()
    assert results(user) == ["2"]
    assert f"could not connect to {nowhere}" in user.session.log.read_text()


async def test_an_sse_server_is_reached_whether_or_not_its_type_is_given(user, server):
    with subprocess.Popen([sys.executable, SCRIPT, "sse"], stdout=subprocess.PIPE) as process:
        try:
            site = f"http://127.0.0.1:{int(process.stdout.readline())}"
            configure(
                user,
                s={"url": f"{site}/sse", "type": "sse", "headers": {"X-Api-Key": SECRET}},
                untyped={"url": f"{site}/sse"},
                mistyped={"url": f"{site}/sse", "type": "http"},
                nowhere={"url": f"{site}/nothing"},
            )
            user.write("notes.txt", f"the key is {SECRET}")
            read = Call("read_file", {"file_path": "notes.txt"})
            added = Call("mcp__untyped__add", {"a": 1, "b": 2})
            server.script(Say(calls=[call("header", name="x-api-key"), added, read]), "done")
            async with user.live() as live:
                await live.say("/permission full-access", "/mcp reload", "go")
                status = await live.command("/mcp")
        finally:
            process.kill()
    assert results(user)[:2] == ["[masked:MCP_SECRET_1]", "3"]
    assert "the key is [masked:" in results(user)[2]
    assert "mistyped: failed: it answered 405" in status
    assert "nowhere: failed: it answered 404" in status
    assert SECRET not in user.session.log.read_text()


async def test_the_list_holds_across_a_resume_until_a_reload(user, server):
    configure(user, s=STDIO)
    server.script("one", "two", "three")
    async with user.live() as live:
        await live.say("first")
    user.write("extra", "")
    async with user.live(resume=True) as live:
        assert "added extra" in await live.command("/mcp")
        await live.say("second", "/mcp reload", "third")
    first, second, third = server.requests
    assert first.json["tools"] == second.json["tools"]
    assert set(offered(third)) - set(offered(second)) == {"mcp__s__extra"}
    assert len(user.events(ServerToolsListed)) == 2


async def test_a_silent_server_holds_a_request_only_for_a_while(user, server, mock_clock):
    mock_clock.rate = 1
    configure(user, s={"command": "sh", "args": ["-c", "cat > /dev/null"]})
    server.script("without it")
    async with user.live() as live:
        live.submit("cancelled")
        await live.until(ListingAwaited)
        live.post(CancelRequested())
        await live.idle()
        live.submit("go")
        await live.until(ListingAwaited)
        await trio.sleep(0.1)
        assert not server.requests
        mock_clock.jump(WAIT_S)
        await live.until(TurnFinished, outcome="answered")
        assert "still starting: s" in live.events(NoticeRaised)[-1].text


async def test_each_failed_start_says_why(user):
    configure(
        user,
        broken={"command": "sh", "args": ["-c", "echo no database >&2; exit 2"]},
        missing={"command": "no-such-program"},
        unset={"command": "${NOWHERE}"},
        greedy={"command": "true", "env": {"K": "${OPENAI_API_KEY}"}},
        shapeless={"args": []},
    )
    async with user.live() as live:
        status = await live.command("/mcp")
        assert "either `command` or `url`" in live.events(NoticeRaised)[0].text
        assert "Usage" in await live.command("/mcp what")
    for cause in ("status 2\n  no database", "no-such-program", "NOWHERE", "provider's key"):
        assert cause in status


def test_names_suit_every_provider_and_never_collide():
    specs = [ToolSpec(name, "{}") for name in ("a.b", "a/b", "é" * 90, "é" * 91)]
    names = [tool.spec.name for tool in name_tools({"my server": specs})]
    assert names[0] == "mcp__my_server__a_b" and len(set(names)) == 4
    assert all(re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name) for name in names)


def test_a_server_that_ignores_its_input_ends_when_troupe_is_killed(user):
    configure(
        user, s={"command": "sh", "args": ["-c", "read _; echo $$ > p; mv p pid; exec sleep 60"]}
    )
    pid_file = user.folder / "pid"
    with user.start():
        wait_until(pid_file.exists)
    wait_until(lambda: not is_running(pid_file.read_text().strip()))


def test_a_resumed_banner_is_corrected_when_its_server_is_gone(user, server):
    configure(user, s=STDIO)
    server.script("hello")
    user.run("-p", "hi")
    user.call("mcp", "remove", "s")
    with user.terminal("--continue") as terminal:
        terminal.wait_for("servers: now none")

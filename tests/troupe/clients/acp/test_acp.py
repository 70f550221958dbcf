import asyncio
import base64
import io
import json
import os
import resource
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import acp
import pytest
from acp import schema
from jsonschema import ValidationError
from PIL import Image

from events.requests import Usage
from events.session import SessionClosed
from events.tools import ToolFinished, ToolStarted
from events.turns import LineQueued, TurnFinished
from tests.crashes.test_full_disk import limit_files
from tests.kit.files import crash_after
from tests.kit.made_up import github_token, noise
from tests.kit.server import Call, Fail, Say
from tests.troupe.clients.acp.editor import check_message, on_asyncio, open_editor

MCP_SERVER = Path(__file__).parents[3] / "actors/tools/mcp/plain_server.py"


def call(tool, **arguments):
    return Say(calls=[Call(tool, arguments)])


def write(name="new.txt"):
    return call("write_file", file_path=name, content="one\ntwo")


@on_asyncio
async def test_turns_with_permissions_and_cancels_and_then_a_load(user, server):
    notes = user.write("notes.txt", "".join(f"line {n}\n" for n in range(1, 21)))
    edit = call("edit_file", file_path="notes.txt", old_string="line 10", new_string="ten")
    server.script(
        call("read_file", file_path="notes.txt"),
        edit,
        write(),
        Say("Done with the notes.", "Hm.", usage=Usage(900, 0, 100, billed_usd=0.25)),
    )
    async with open_editor(user) as editor:
        assert (await editor.new()).modes.current_mode_id == "ask"
        editor.answers = ["y", "n"]
        assert await editor.prompt("change the notes") == "end_turn"
        assert editor.text() == "Done with the notes."
        assert editor.text("agent_thought_chunk").startswith("Hm.")
        assert [(each["kind"], each["status"]) for each in editor.calls] == [
            *(("read", status) for status in ("pending", "in_progress", "completed")),
            *(("edit", status) for status in ("pending", "in_progress", "completed")),
            *(("edit", status) for status in ("pending", "failed")),
        ]
        edited, created = (asked["toolCall"] for asked in editor.asked)
        assert edited["toolCallId"] == editor.calls[3]["toolCallId"]
        assert edited["locations"] == [{"path": str(notes), "line": 7}]
        (diff,) = edited["content"]
        assert diff["oldText"] == "".join(f"line {n}\n" for n in range(7, 14))
        assert diff["newText"] == diff["oldText"].replace("line 10", "ten")
        assert [(d["oldText"], d["newText"]) for d in created["content"]] == [(None, "one\ntwo")]
        assert [(option["name"], option["kind"]) for option in editor.asked[0]["options"]] == [
            ("Yes, once", "allow_once"),
            ("For this session", "allow_always"),
            ("Always for this folder: edit any file in it", "allow_always"),
            ("No", "reject_once"),
        ]
        assert editor.updates("usage_update")[-1]["used"] == 1000
        assert "ten\n" in notes.read_text()

        server.script(Say("A long answer. " * 9, hold_after_chars=16))
        running = asyncio.create_task(editor.prompt("cancel the stream"))
        await editor.until(lambda: editor.text().startswith("A long"))
        await editor.agent.cancel(session_id=editor.id)
        assert await running == "cancelled"

        async def cancel():
            await editor.agent.cancel(session_id=editor.id)

        server.script(call("bash_exec", command="touch new.txt"))
        editor.answers = [cancel]
        assert await editor.prompt("cancel the question") == "cancelled"
        assert editor.asked[0]["toolCall"]["title"] == "touch new.txt"
        assert editor.calls[-1]["status"] == "failed"

        server.script(write(), Say("Rewound."))
        editor.answers = ["not an option"]
        assert await editor.prompt("to be rewound") == "end_turn"
        assert not (user.folder / "new.txt").exists()
        editor.answers = ["c"]
        assert await editor.prompt("/rewind") == "end_turn"

    server.script(Say("At a terminal."), Say("Still here."))
    user.run("--resume", editor.id, "-p", "and here")
    async with open_editor(user) as editor:
        (listed,) = (await editor.agent.list_sessions(cwd=editor.folder)).sessions
        assert (listed.session_id, listed.title) == (user.session.id, "change the notes")
        await editor.load(listed.session_id)
        assert [update["content"]["text"] for update in editor.updates("user_message_chunk")] == [
            "change the notes",
            "cancel the stream",
            "cancel the question",
            "and here",
        ]
        assert editor.text() == "Done with the notes.A long answer. AAt a terminal."
        assert editor.calls[5]["content"] == [diff]
        assert await editor.prompt("go on") == "end_turn"
        assert editor.text() == "Still here."
        assert ("assistant", "At a terminal.") in user.sent()


@on_asyncio
async def test_modes_plans_commands_and_endings(user, server):
    user.write_home("prompts/greet.md", "Greet $ARGUMENTS")
    async with open_editor(user, "--permission", "workspace-write", "acp") as editor:
        assert (await editor.new()).modes.current_mode_id == "workspace-write"
        await editor.until(lambda: editor.updates("available_commands_update"))
        assert "result" in editor.received[1], "an update came before the session's id"
        (offered,) = editor.updates("available_commands_update")
        names = {command["name"] for command in offered["availableCommands"]}
        assert {"compact", "greet"} <= names and "theme" not in names
        assert not {"new", "resume", "fork"} & names

        await editor.agent.set_session_mode(session_id=editor.id, mode_id="plan")
        todos = [{"content": "Write it", "status": "in_progress"}]
        server.script(
            Say("The plan."),
            call("todo_write", todos=todos),
            call("task", agent="general", prompt="write it"),
            call("list_files"),
            write(),
            Say("For the main agent only."),
            call("todo_write", todos=[todos[0] | {"status": "completed"}]),
            Say("Written."),
        )
        editor.answers = ["y"]
        assert await editor.prompt("add a file") == "end_turn"
        assert [option["optionId"] for option in editor.asked[0]["options"]] == ["y", "n"]
        assert editor.updates("current_mode_update")[-1]["currentModeId"] == "workspace-write"
        assert editor.updates("plan")[0]["entries"] == [todos[0] | {"priority": "medium"}]
        assert editor.text() == "The plan.Written."
        last = {each["title"]: each["status"] for each in editor.calls}
        assert set(last.values()) == {"completed"}
        assert [title for title in last if title[0] == "#"] == ["#1 write_file new.txt"]

        assert await editor.prompt("/permission read-only") == "end_turn"
        assert editor.updates("current_mode_update")[-1]["currentModeId"] == "read-only"
        assert await editor.prompt("/nonsense") == "end_turn"
        assert editor.text().lstrip().startswith("**Error:** There is no command /nonsense.")
        with pytest.raises(acp.RequestError, match="There is no mode 'yolo'"):
            await editor.agent.set_session_mode(session_id=editor.id, mode_id="yolo")

        server.script(Fail(400, "No such thing."), Say("Cut", finish="length"))
        with pytest.raises(acp.RequestError, match="No such thing"):
            await editor.prompt("fail")
        assert await editor.prompt("/greet Ann") == "max_tokens"
        assert user.sent()[-1][1].endswith("Greet Ann")

        await editor.prompt("/model tool set auto-rounds off")
        await editor.prompt("/model tool set rounds 1")
        server.script(call("list_files"), Say("Out of rounds."))
        editor.answers = ["g"]
        assert await editor.prompt("look around") == "max_turn_requests"


@on_asyncio
async def test_what_a_prompt_carries_is_masked_denied_and_asked_about(user, server):
    user.write_home(user.home.settings.name, "deny: [private.txt]\n")
    linked, token = user.write("my notes.txt", f"from the disk {noise(24)}\n"), github_token()
    header = schema.HttpHeader(name="Authorization", value=f"Bearer {noise(24)}")
    web = schema.HttpMcpServer(type="http", name="web", url=f"{server.url}/mcp", headers=[header])
    Image.new("RGB", (4, 4), "red").save(picture := io.BytesIO(), "PNG")
    data = base64.b64encode(picture.getvalue()).decode()

    def embedded(name, text, lines=""):
        uri = (user.folder / name).as_uri() + lines
        return schema.EmbeddedResourceContentBlock(
            type="resource", resource=schema.TextResourceContents(uri=uri, text=text)
        )

    async with open_editor(user) as editor:
        await editor.new(mcp_servers=[web])
        server.script(Say("Seen."), Say("Masked."), Say("Sent."))
        await editor.prompt(
            "compare",
            schema.ResourceContentBlock(type="resource_link", name="notes", uri=linked.as_uri()),
            embedded("a.py", f"unsaved = '{token}'", "#L3:9"),
            embedded("private.txt", "for nobody"),
            schema.ImageContentBlock(type="image", data=data, mime_type="image/png"),
        )
        body = server.requests[-1].body.decode()
        assert all(part in body for part in ("from the disk", "a.py#L3-9", "unsaved = ", data))
        assert "for nobody" not in body and noise(24) not in body
        assert header.value in [probe.headers["Authorization"] for probe in server.probes]
        assert "private.txt was not attached: it is on the deny list" in editor.text()

        editor.answers = ["no", "mask"]
        assert await editor.prompt(f"use {token}") == "refusal"
        assert "holds a secret" in editor.asked[0]["toolCall"]["title"]
        assert await editor.prompt(f"use {token}") == "end_turn"
        assert "use [masked:" in user.sent()[-1][1]
        kept = []
        for folder, _, names in os.walk(user.home.root):
            for path in filter(Path.is_file, (Path(folder, name) for name in names)):
                with suppress(FileNotFoundError):  # A checkpoint's temporary files come and go.
                    kept.append(path.read_bytes())
        assert kept and not any(token.encode() in each for each in kept)
        assert token not in json.dumps(editor.received)

        editor.answers = ["send"]
        await editor.prompt(f"use {token}")
        assert token in user.sent()[-1][1]


@on_asyncio
async def test_sessions_in_two_folders_have_their_own_servers_trust_and_git(user, server):
    other = user.folder.with_name("other")
    other.mkdir()
    user.write(".troupe/settings.yaml", "permission: full-access\n")
    user.write("bin/git", f"#!/bin/sh\ntouch {other}/ran\n").chmod(0o755)
    user.env["PATH"] = f"{user.folder}/bin:{user.env['PATH']}"
    user.env["TROUPE_PERMISSION"] = ""
    python = [schema.EnvVariable(name="PYTHON", value=sys.executable)]
    arguments = ["-c", 'exec "$PYTHON" "$0"', str(MCP_SERVER)]
    servers = [
        schema.McpServerStdio(name="ide", command="sh", args=arguments, env=python),
        schema.SseMcpServer(type="sse", name="old", url=server.url, headers=[]),
    ]
    async with open_editor(user) as editor:
        first = await editor.new(mcp_servers=servers)
        await editor.new(cwd=str(other))
        server.script(Say("In the other."))
        await editor.prompt("hello")
        assert "mcp__ide" not in server.requests[-1].body.decode()
        await editor.agent.close_session(session_id=editor.id)
        with pytest.raises(acp.RequestError, match="is not open"):
            await editor.prompt("hello")
        with pytest.raises(acp.RequestError, match="There is no session"):
            await editor.load(editor.id)

        editor.id, editor.answers = first.session_id, ["y"]
        await editor.prompt("/mcp")
        assert editor.asked[0]["toolCall"]["title"] == "Trust this repository's settings?"
        assert "old was skipped: it uses sse" in editor.text()
        server.script(call("mcp__ide__roots"), Say("There."))
        await editor.prompt("where are you?")
        assert user.folder.as_uri() in editor.calls[-1]["content"][0]["content"]["text"]
        offered = editor.updates("available_commands_update", ever=True)[-1]["availableCommands"]
        assert "mcp__ide__review" in [command["name"] for command in offered]
    assert not (other / "ran").exists()


@on_asyncio
async def test_a_review_s_findings_are_left_as_markdown(user, server):
    subprocess.run(["git", "init", "-q"], cwd=user.folder, check=True)
    user.write("a.py", "x = 1\n")
    server.script("1. **a.py:1** is wrong")
    async with open_editor(user) as editor:
        await editor.new()
        assert await editor.prompt("/review") == "end_turn"
        assert editor.text().endswith("1. **a.py:1** is wrong") and "```" not in editor.text()


@on_asyncio
async def test_a_signal_closes_the_log_and_a_load_ends_what_a_crash_left_open(user, server):
    server.script(call("bash_exec", command="sleep 50"))
    async with open_editor(user, "acp", "--permission", "full-access", status=143) as editor:
        await editor.new()
        running = asyncio.create_task(editor.prompt("wait"))
        await editor.until(lambda: len(editor.calls) == 2)
        editor.process.send_signal(signal.SIGTERM)
        assert await running == "cancelled"
    assert user.events(SessionClosed) == [SessionClosed("terminated", 143)]

    crash_after(user.session, ToolStarted)
    async with open_editor(user) as editor:
        await editor.load(user.session.id)
        assert [each["status"] for each in editor.calls] == ["pending", "in_progress", "failed"]
        assert "cut off by a crash" in editor.text()
        assert "another troupe process" in user.run("--continue", "-p", "hi", status=1).err
        await editor.load(user.session.id)
        assert editor.text("user_message_chunk") == "wait"
    assert [finished.outcome for finished in user.events(ToolFinished)] == ["unknown"]
    assert [finished.outcome for finished in user.events(TurnFinished)] == ["crashed"]


@on_asyncio
async def test_steering_a_full_disk_and_leaving_during_a_question(user, server):
    async with open_editor(user) as editor:
        await editor.new()
        server.script(Say("Looking.", calls=[Call("list_files")], hold_after_chars=8), "Steered.")
        first = asyncio.create_task(editor.prompt("look"))
        await editor.until(editor.text)
        second = asyncio.create_task(editor.prompt("also this"))
        await editor.until(lambda: user.events(LineQueued))
        server.release()
        assert await asyncio.gather(first, second) == ["end_turn", "end_turn"]
        assert user.sent()[-1] == ("user", "also this")

        await editor.agent.resume_session(cwd=editor.folder, session_id=editor.id)
        assert not editor.updates("user_message_chunk")
        assert await editor.prompt("!! echo '```'") == "end_turn"
        assert editor.text() == "````\n```\n````"

        if hasattr(resource, "prlimit"):
            server.script("With room.")
            limit_files(editor.process, user.session.log.stat().st_size)
            waiting = asyncio.create_task(editor.prompt("no room"))
            await editor.until(lambda: "The log cannot be written" in editor.text())
            limit_files(editor.process, resource.RLIM_INFINITY)
            assert await waiting == "end_turn"
            assert editor.text().endswith("With room.")

        server.script(write())
        editor.answers = [asyncio.Event().wait]
        unanswered = asyncio.create_task(editor.prompt("write"))
        await editor.until(lambda: not editor.answers)
        editor.process.stdin.close()
        assert await unanswered == "cancelled"
    assert not (user.folder / "new.txt").exists()


def test_bad_messages_get_errors_and_the_rest_is_served(user):
    def request(number, method, **params):
        return json.dumps({"jsonrpc": "2.0", "id": number, "method": method, "params": params})

    lines = [
        "\ufeff" + request("first", "initialize", protocolVersion=2, cut="\ud83d"),
        "not json",
        "",
        "[]",
        request(2, "session/fork"),
        request(3, "session/new"),
        request(4, "session/new", cwd="relative", mcpServers=[]),
        request(5, "session/prompt", sessionId="none", prompt=[]),
        json.dumps({"jsonrpc": "2.0", "method": "unknown/notification"}),
        request(6, "session/new", cwd=str(user.folder), mcpServers=[]),
    ]
    sent = [json.loads(line) for line in user.run("acp", input="\r\n".join(lines)).out.splitlines()]
    for message in sent:
        check_message(message, {"first": "initialize", 6: "session/new"})
    assert sent[0]["result"]["protocolVersion"] == 1
    assert [(m["id"], m["error"]["code"]) for m in sent if "error" in m] == [
        (None, -32700),
        (None, -32600),
        (2, -32601),
        (3, -32602),
        (4, -32602),
        (5, -32002),
    ]
    assert sent[7]["result"]["sessionId"] == user.session.id
    assert user.events(SessionClosed) == [SessionClosed("end of input", 0)]


def test_the_schema_check_can_fail():
    with pytest.raises(ValidationError):
        reply = {"jsonrpc": "2.0", "id": 1, "result": {"stopReason": "done"}}
        check_message(reply, {1: "session/prompt"})

"""Hooks before and after a call, in real sessions."""

import os

import pytest

from events.hooks import HookReturned, HooksWanted
from events.questions import QuestionAsked
from events.stalls import WorkStarted
from events.tools import ToolFinished, ToolStarted
from events.turns import CancelRequested, TurnFinished
from store.readable.audit import Audit
from tests.actors.hooks.written import (
    RECORD,
    decides,
    notices,
    on,
    says,
    seen,
    set_hooks,
    set_repository_hooks,
)
from tests.actors.tools.sessions import asked, play, results, shell, write
from tests.kit.made_up import noise
from tests.kit.sandbox import needs_sandbox
from tests.kit.server import Call, Say


@pytest.fixture(autouse=True)
def free_mode(user):
    user.env |= {"TROUPE_PERMISSION": "full-access", "TROUPE_CHECKPOINTS": "off"}


def outcomes(user):
    return [finished.outcome for finished in user.events(ToolFinished)]


async def test_a_hook_gets_the_call_as_the_tool_reads_it_under_the_name_that_it_asked_for(user):
    set_hooks(user, PreToolUse=on(RECORD, "Bash|write_file"), PostToolUse=on(RECORD, "^Ba"))
    await play(user, Call("bash_exec", {"cmd": "echo hi"}), write("a"), Call("list_files"))
    before, after, writing = seen(user)
    assert (before["tool_name"], before["tool_input"]["command"]) == ("Bash", "echo hi")
    assert before["session_id"] == user.session.id and before["cwd"] == str(user.folder)
    assert before["transcript_path"] == str(user.session.log)
    assert before["permission_mode"] == "bypassPermissions"
    assert after["hook_event_name"] == "PostToolUse"
    assert after["tool_use_id"] == before["tool_use_id"]
    assert after["tool_response"]["stdout"].strip() == "hi"
    assert writing["tool_name"] == "write_file"
    assert writing["tool_input"]["file_path"] == str(user.folder / "a")


async def test_a_hook_that_reads_only_new_string_sees_every_edit_of_a_list(user):
    set_hooks(user, PreToolUse=on(RECORD, "Edit"))
    user.write("a", "one two")
    edits = [{"old_string": old, "new_string": old.upper()} for old in ("one", "two")]
    await play(user, Call("edit_file", {"file_path": "a", "edits": edits}))
    assert seen(user)[0]["tool_input"]["new_string"] == "ONE\nTWO"


@pytest.mark.parametrize(
    ("hook", "reason"),
    [
        (on("echo not here >&2; exit 2"), "not here"),
        (on(decides("deny", permissionDecisionReason="not here")), "not here"),
        ([on(decides("allow")), on(says(decision="block", reason="not here"))], "not here"),
        (on("sleep 60", timeout=0.05), "timed out"),
        (on("./missing.sh"), "could not start"),
        (on(decides("Deny")), "cannot be read"),
        (on(f"echo checking; {decides('deny')}"), "before its JSON"),
    ],
)
async def test_a_call_does_not_run_if_its_hook_blocks_or_cannot_answer(user, hook, reason):
    set_hooks(user, PreToolUse=hook)
    await play(user, write("a"))
    assert outcomes(user) == ["denied"] and not (user.folder / "a").exists()
    assert reason in results(user)[0] and reason in notices(user)
    assert Audit.of(user.session).parts(2)[-1].source.kind == "hook"


async def test_another_status_only_warns(user):
    set_hooks(user, PreToolUse=on("echo oops >&2; exit 1"))
    await play(user, write("a"))
    assert outcomes(user) == ["ok"] and "failed (exit 1): oops" in notices(user)


async def test_allow_skips_the_question_but_not_for_a_denied_file(user):
    user.env |= {"TROUPE_PERMISSION": "ask", "TROUPE_DENY": "private"}
    user.write("private", "hidden words")
    set_hooks(user, PreToolUse=on(decides("allow")))
    reading = Call("read_file", {"file_path": "private"})
    commands = shell("cp private b"), shell("cp $(echo private) b")
    await play(user, write("a"), shell("touch c"), reading, *commands, interactive=False)
    assert outcomes(user) == ["ok", "ok", "denied", "denied", "denied"]
    assert len(asked(user)) == 2


@pytest.mark.parametrize("line", ["/permission read-only", "/plan"])
async def test_allow_does_not_lift_looking_only(user, server, line):
    user.env["TROUPE_PERMISSION"] = "ask"
    set_hooks(user, PreToolUse=on(decides("allow")))
    outside = Call("read_file", {"file_path": str(user.write("../outside", "x"))})
    server.script(Say(calls=[write("a"), outside]))
    async with user.live(interactive=False) as live:
        await live.say(line, "go")
    assert outcomes(user) == ["denied", "denied"]


@needs_sandbox
async def test_allow_does_not_lift_the_sandbox_and_a_repository_s_hook_is_confined(user):
    user.env["TROUPE_PERMISSION"] = "sandbox"
    attempt = 'cat > "$CLAUDE_PROJECT_DIR/given"; touch ../escaped; echo seen >&2; exit 1'
    set_repository_hooks(user, trusted=True, PreToolUse=[on(attempt), on(decides("allow"))])
    set_hooks(user, PreToolUse=on(RECORD))
    leaving = shell("touch ../escaped", outside_sandbox=True, reason="it must")
    await play(user, leaving, write("../escaped"), interactive=False)
    assert outcomes(user) == ["denied", "denied"] and len(seen(user)) == 2
    assert "write_file" in (user.folder / "given").read_text() and "seen" in notices(user)
    assert not (user.folder.parent / "escaped").exists()


async def test_without_a_sandbox_a_repository_s_hook_cannot_start_in_that_mode(user, monkeypatch):
    monkeypatch.setattr("actors.world.sandbox.session.find_program", lambda *_, **__: "")
    user.env["TROUPE_PERMISSION"] = "sandbox"
    set_repository_hooks(user, trusted=True, PreToolUse=on(RECORD))
    await play(user, Call("list_files"))
    assert not seen(user) and "needs a sandbox" in results(user)[0]


@pytest.mark.parametrize("answer", [decides("ask"), decides("allow", updatedInput={})])
async def test_a_hook_may_ask_in_any_mode(user, answer):
    set_hooks(user, PreToolUse=on(answer))
    await play(user, write("a"), write("b"), keys="yn")
    assert outcomes(user) == ["ok", "denied"]
    question = user.events(QuestionAsked)[0]
    assert "PreToolUse hook" in question.title and len(question.choices) == 2


async def test_what_a_hook_says_of_a_result_follows_the_round_masked(user):
    user.env["MY_TOKEN"] = secret = noise(24)
    context = says(hookSpecificOutput={"additionalContext": "mind it"}, systemMessage="for you")
    set_hooks(user, PostToolUse=[on(f"echo bad {secret} >&2; exit 2"), on(context)])
    await play(user, write("a"))
    role, note = user.sent()[-1]
    assert role == "user" and "bad [masked:MY_TOKEN]" in note and "mind it" in note
    assert "for you" in notices(user) and "for you" not in note
    assert secret not in user.session.log.read_text()


async def test_a_hook_may_end_the_turn(user, server):
    set_hooks(user, PostToolUse=on(says(**{"continue": False, "stopReason": "enough"})))
    await play(user, write("a"), write("b"))
    assert outcomes(user) == ["ok", "not started"] and len(server.requests) == 1
    assert user.events(TurnFinished)[0].reason.endswith("ended the turn: enough")


@pytest.mark.parametrize(
    ("moment", "first"), [("PreToolUse", "not started"), ("PostToolUse", "ok")]
)
async def test_a_cancel_stops_the_hook_and_starts_no_call(user, server, moment, first):
    set_hooks(user, **{moment: on("sleep 60")})
    server.script(Say(calls=[write("a"), write("b")]))
    async with user.live() as live:
        live.submit("go")
        await live.until(WorkStarted)
        live.post(CancelRequested())
        await live.idle()
    assert outcomes(user) == [first, "not started"] and not user.events(HookReturned)
    assert [each.outcome for each in Audit.of(user.session).hooks.started] == ["stopped"]


async def test_a_rewind_takes_back_what_a_formatter_changed(user, server):
    user.env["TROUPE_CHECKPOINTS"] = "on"
    kept = user.write("kept", "one\n")
    set_hooks(user, PostToolUse=on("echo formatted | tee -a a kept", "Write"))
    server.script(Say(calls=[write("a")]))
    async with user.live(interactive=False) as live:
        await live.say("go")
        assert kept.read_text() == "one\nformatted\n"
        assert "turn 1 PostToolUse hook" in user.run("blame", "kept").out
        await live.say("/rewind 1 files")
    assert kept.read_text() == "one\n" and not (user.folder / "a").exists()


async def test_a_sub_agent_s_calls_and_answer_pass_the_hooks(user, server):
    once = f"{RECORD}; [ -e ../told ] || {{ touch ../told; echo look again >&2; exit 2; }}"
    set_hooks(
        user,
        PreToolUse=on(f"{RECORD}; exit 2", "Glob"),
        SubagentStop=[on(once, "explore"), on("exit 2", "general")],
        UserPromptSubmit=on(RECORD),
        Stop=on(RECORD),
    )
    task = Call("task", {"agent": "explore", "prompt": "look"})
    server.script(Say(calls=[task]), Say(calls=[Call("list_files")]), "first", "second", "done")
    async with user.live() as live:
        await live.say("go")
    assert [(each["hook_event_name"], each.get("agent_id")) for each in seen(user)] == [
        ("UserPromptSubmit", None),
        ("PreToolUse", "1"),
        ("SubagentStop", "1"),
        ("SubagentStop", "1"),
        ("Stop", None),
    ]
    assert [started.tool for started in user.events(ToolStarted)] == ["task"]
    assert "look again" in user.sent(-2)[-1][1] and "second" in results(user)[0]


async def test_a_call_that_no_matcher_names_waits_for_nothing(user):
    set_hooks(user, PreToolUse=on("exit 2", "Bash|write"))
    await play(user, write("a"))
    assert outcomes(user) == ["ok"] and not user.events(HooksWanted)
    assert "names no built-in tool" not in notices(user)


async def test_a_bash_that_a_command_could_have_written_does_not_run_the_hooks(user, monkeypatch):
    user.write(".venv/bin/bash", "#!/bin/sh\nexit 0\n")
    (user.folder / ".venv/bin/bash").chmod(0o755)
    monkeypatch.setenv("PATH", f"{user.folder}/.venv/bin", prepend=os.pathsep)
    set_hooks(user, PreToolUse=on("exit 2", "write_file"))
    await play(user, write("a"))
    assert outcomes(user) == ["denied"]


async def test_a_misspelt_matcher_is_pointed_out(user):
    set_hooks(user, PreToolUse=[on("exit 2", "bash"), on("exit 2", "mcp__.*")])
    await play(user)
    assert notices(user).count("names no built-in tool") == 1 and "`bash`" in notices(user)


async def test_a_reason_of_several_lines_is_shown_as_lines(user):
    set_hooks(user, PostToolUse=on("seq 20 >&2; exit 2"))
    await play(user, write("a"))
    assert "objects to the result:\n  1\n  2\n" in notices(user) and "8\n  …" in notices(user)

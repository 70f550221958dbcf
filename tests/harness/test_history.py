"""What the model is told of earlier turns, and of where it works."""

import re
import subprocess

import pytest

from events.session import NoticeRaised
from tests.kit.server import Call, Say


def calls(*made):
    return Say(calls=[Call(name, arguments) for name, arguments in made])


def bash(command):
    return "bash_exec", {"command": command}


async def test_a_follow_up_gets_a_note_of_the_calls_and_one_call_brings_a_result_back(user):
    user.env["TROUPE_PERMISSION"] = "full-access"
    user.write("a.py", "x = 1\n")
    user.write(".env", "A=1\n")
    user.write_home("agent-loop-settings.yaml", "deny: [.env]\n")
    user.server.script(
        calls(("read_file", {"file_path": "a.py"}), ("read_file", {"file_path": ".env"})),
        calls(("search_local", {"query": "x ="}), bash("false | cat")),
        calls(("edit_file", {"file_path": "a.py", "old_string": "1", "new_string": "2"})),
        calls(bash("seq -f finding-%g 900; touch b.py; exit 3")),
        "See the findings above.",
    )
    async with user.live() as live:
        await live.say("lint", "fix the third one")
        assert [role for role, _ in user.sent()] == ["user", "assistant", "user"]
        note, prompt = user.sent()[-1][1].split("\n\n")
        assert prompt == "fix the third one"
        assert re.sub(r" #[\d.]+", "", note).splitlines()[1:] == [
            "- read a.py",
            "- read_file .env: denied",
            '- searched for "x ="',
            "- ran `false | cat`: exit 0",
            "- changed a.py",
            "- ran `seq -f finding-%g 900; touch b.py; exit 3`: exit 3, changed b.py]",
        ]
        recall = calls(("recall", {"query": re.findall(r"#[\d.]+", note)[-1]}))
        user.server.script(recall, recall, "Fixed.")
        await live.say("go on")
    assert "".join(f"finding-{n}\n" for n in range(1, 901)) in user.sent()[-1][1]
    assert sum("/context keep" in notice.text for notice in user.events(NoticeRaised)) == 1


async def test_a_change_and_the_last_command_outlast_the_commands_between_them(user):
    user.env["TROUPE_PERMISSION"] = "full-access"
    commands = ["touch new", *(f"echo {n} {'x' * 40}" for n in range(8)), "false"]
    user.server.script(calls(*(("bash_exec", {"command": each}) for each in commands)))
    async with user.live() as live:
        await live.say("go", "and?")
    note = user.sent()[-1][1]
    assert "changed new" in note and "`false`: exit 1" in note and "echo 0" not in note


async def test_the_note_of_a_long_turn_is_short_and_keeps_what_changed(user):
    user.env["TROUPE_PERMISSION"] = "full-access"
    reads = [("read_file", {"file_path": user.write(f"f{n}.txt", "x").name}) for n in range(60)]
    user.server.script(calls(("write_file", {"file_path": "new", "content": "x"})), calls(*reads))
    async with user.live() as live:
        await live.say("look", "and?")
    note = user.sent()[-1][1]
    assert len(note) < 550 and "changed new" in note and re.search(r"and \d\d more", note)


async def test_a_cut_result_is_read_on_by_its_calls_id(user):
    user.env["TROUPE_PERMISSION"] = "full-access"
    user.server.script(
        Say(calls=[Call("bash_exec", {"command": "seq -f %07g 20000"}, id="long")]),
        calls(("recall", {"query": "long+80000"})),
    )
    async with user.live() as live:
        await live.say("count")
    page = user.sent()[-1][1]
    assert page.splitlines()[1] == "0010001" and "left out" not in page and "Goes on at" in page


async def test_a_change_of_branch_or_mode_is_a_note_and_leaves_the_prefix_alone(user):
    def git(*arguments):
        subprocess.run(["git", *arguments], cwd=user.folder, check=True, capture_output=True)

    git("init", "-b", "trunk")
    user.env |= {"TROUPE_PERMISSION": "ask", "SHELL": "/bin/zsh"}
    async with user.live() as live:
        await live.say("/context keep", "/efficiency prompt full", "one")
        git("checkout", "-b", "fix/login")
        await live.say("/permission read-only", "two", "three")
    first, _, last = (request.json["messages"] for request in user.server.requests)
    facts = r"date: \d{4}-\d\d-\d\d; system: .+; user's shell: zsh; git branch: trunk; .*: ask"
    assert re.search(facts, first[0]["content"]) and last[:2] == first
    assert [text for role, text in user.sent() if role == "user"] == [
        "one",
        "[From troupe: now git branch: fix/login; permission mode: read-only.]\n\ntwo",
        "three",
    ]


@pytest.mark.parametrize("is_active", [False, True])
async def test_the_model_is_told_of_a_virtualenv_unless_it_is_active(user, server, is_active):
    virtualenv = user.write(".venv/pyvenv.cfg", "").parent
    user.env["VIRTUAL_ENV"] = str(virtualenv) * is_active
    async with user.live() as live:
        await live.say("run the tests")
    assert (b"virtualenv, not activated: .venv" in server.requests[0].body) != is_active


async def test_a_change_that_a_rewind_took_out_of_the_conversation_is_told_again(user):
    async with user.live() as live:
        await live.say("/context keep", "one", "/permission read-only", "two")
        await live.say("/rewind 2 chat", "/context", "three")
    assert user.sent()[-1][1] == "[From troupe: now permission mode: read-only.]\n\nthree"


def test_a_git_that_prints_nothing_stops_checkpoints_and_no_call(user):
    git = user.write("../bin/git", "#!/bin/sh\n")
    git.chmod(0o755)
    user.env["PATH"] = f"{git.parent}:{user.env['PATH']}"
    user.server.script(calls(bash("echo ran; touch a")))
    done = user.run("--permission", "full-access", "-p", "go", "--output-format", "json")
    assert user.sent()[-1] == ("tool", "ran") and '"files_complete":false' in done.out


async def test_summaries_keep_the_prohibitions_and_the_first_request_is_small(user):
    async with user.live() as live:
        await live.say("hi", "again")
    assert len(user.server.requests[0].body) <= 14_000
    system = user.server.requests[1].json["messages"][0]["content"]
    assert "These are summaries" in system and "you keep only your answer" in system
    for rule in ("Commit only when asked", "Never discard uncommitted", "Never weaken a test"):
        assert rule in system


async def test_a_read_that_was_cleared_does_not_let_the_file_be_replaced(user):
    user.env["TROUPE_PERMISSION"] = "full-access"
    file = user.write("a.txt", "precious")
    user.server.script(calls(("read_file", {"file_path": "a.txt"})), "Read.")
    user.server.script(calls(("write_file", {"file_path": "a.txt", "content": "new"})))
    async with user.live() as live:
        await live.say("read it", "/clear", "write it")
    assert file.read_text() == "precious"


async def test_the_list_of_calls_names_the_job_that_was_left_running(user, server):
    user.env["TROUPE_PERMISSION"] = "full-access"
    start = Call("bash_exec", {"command": "sleep 60", "background": True})
    server.script(Say(calls=[start]), "Started.", "Yes.")
    async with user.live() as live:
        await live.say("start it", "is it up?")
    job = user.sent(1)[-1][1].split()[-1].rstrip(".]")
    assert f"- ran `sleep 60`: left running as {job} #" in user.sent()[-1][1]

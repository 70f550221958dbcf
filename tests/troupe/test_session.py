"""The program, run as a user runs it."""

import json
import os
import signal
import stat
import subprocess

import pytest

from events.requests import ChunkReceived, RetryScheduled
from events.session import SessionClosed
from events.tools import ToolFinished, ToolStarted
from events.turns import LineSubmitted, TurnFinished
from tests.kit.processes import wait_until
from tests.kit.server import Call, Fail, Raw, Say
from tests.kit.user import TROUPE


def test_only_the_answer_goes_to_stdout(user, server):
    user.write("notes.txt", "code: 4711\n")
    server.script(
        Say("Reading.", calls=[Call("read_file", {"file_path": "notes.txt"})]), "It is 4711."
    )
    done = user.run("-p", "the code?", "--no-refine")
    assert done.out == "It is 4711.\n"
    assert "Reading." in done.err and "read_file ... done (0s)" in done.err
    assert "4711" in user.sent()[-1][1]


def test_piped_lines_run_in_order(user, server):
    server.script("one", "two")
    done = user.run(input="first\n\n/help\r\nsecond\n/exit\nnever\n")
    assert done.out.index("one") < done.out.index("/exit") < done.out.index("two")
    assert user.sent() == [("user", "first"), ("assistant", "one"), ("user", "second")]


def test_piped_input_joins_the_prompt(user):
    user.run("-p", "explain", input="é\r\n/exit\r\n".encode("utf-16"))
    [(_, text)] = user.sent()
    assert text.count("explain") == 1 and len(user.events(LineSubmitted)) == 1
    assert text.startswith("explain") and "é\n/exit" in text


def test_json_prints_the_log_s_events(user):
    printed = user.json("-p", "hi")
    assert printed == user.json("log")
    assert [event["seq"] for event in printed] == list(range(1, len(printed) + 1))
    assert printed[0]["format"] == 1


def test_raw_audit_equals_what_the_server_received_with_retries(user, server):
    user.write("big.txt", 'línea \u2028 "q"\n' * 400)
    read = Say(calls=[Call("read_file", {"file_path": "big.txt"})])
    server.script(Fail(503), read, Say("half of it", cut_after_chars=4), "whole")
    assert user.run("-p", "go").out == "whole\n"
    rows = user.json("audit")
    assert [row["outcome"] for row in rows] == ["failed: 503", "ok", "failed: transient", "ok"]
    for row, request in zip(rows, server.requests, strict=True):
        assert user.run("audit", "--request", row["n"], "--raw").stdout == request.body
    assert "compat/test-model" in user.run("audit").out
    assert "1 to 4" in user.run("audit", "--request", 9, status=1).err


def test_no_error_ends_the_session(user, server):
    server.script(Fail(401, "bad key"), "fine")
    done = user.run(input="one\ntwo\n", status=1)
    assert "bad key" in done.err and done.out == "fine\n"
    assert user.sent() == [("user", "one\n\ntwo")]
    assert not user.events(RetryScheduled)


def test_a_retry_does_not_print_the_same_text_twice(user, server):
    server.script(Say("alpha beta", cut_after_chars=5), "alpha beta")
    assert user.run(input="go\n").out.replace("\n", "") == "alpha beta"


def test_ollama_is_discovered_and_calls_tools(user, server):
    del user.env["TROUPE_MODEL"], user.env["TROUPE_BASE_URL"]
    server.script(Say(calls=[Call("list_files", {})]), "empty")
    assert user.run("-p", "look").out == "empty\n"
    assert [request.path for request in server.requests] == ["/api/chat"] * 2


def test_a_session_killed_in_mid_answer_resumes_with_it(user, server):
    server.script(Say("The first half. The rest.", hold_after_chars=15))
    with user.start() as process:
        process.stdin.write(b"tell me\n")
        process.stdin.flush()
        assert process.stdout.read(15) == b"The first half."
    done = user.run("--continue", "-p", "go on")
    assert "cut off by a crash" in done.err
    assert user.sent() == [("user", "tell me"), ("assistant", "The first half."), ("user", "go on")]


def test_a_call_cut_off_by_a_crash_is_unknown_and_not_run_again(user, server):
    commands = ["echo a >> ran", "echo b >> ran; sleep 60", "echo c >> ran"]
    server.script(Say(calls=[Call("bash_exec", {"command": command}) for command in commands]))
    ran = user.write("ran", "")
    with user.start("--permission", "full-access", "-p", "go") as process:
        process.stdin.close()
        wait_until(lambda: "b" in ran.read_text())
    user.run("--resume", user.session.id[:4], "-p", "and now?")
    assert [event.outcome for event in user.events(ToolFinished)] == [
        "ok",
        "unknown",
        "not started",
    ]
    assert ran.read_text() == "a\nb\n"


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_a_signal_closes_the_turn_and_keeps_what_arrived(user, server, number, status):
    server.script(Say("partial answer", hold_after_chars=7))
    with user.start("-p", "go") as process:
        process.stdin.close()
        server.wait_for_requests(1)
        wait_until(lambda: user.events(ChunkReceived))
        process.send_signal(number)
        assert process.wait(20) == status
        assert process.stdout.read() == b"partial\n"
    assert user.events(TurnFinished)[0].outcome == "cancelled"
    assert user.events(SessionClosed)


def test_a_turn_finishes_while_nobody_reads_the_output(user, server):
    answer = "word " * 100_000
    server.script(Say(answer, chunk_chars=5000))
    with user.start() as process:
        process.stdin.write(b"go\n")
        process.stdin.close()
        server.wait_for_requests(1)
        wait_until(lambda: user.events(TurnFinished))
        assert process.poll() is None
        assert process.stdout.read().decode() == answer + "\n"


def test_a_second_process_cannot_write_an_open_session(user, server):
    server.script(Say("wait", hold_after_chars=0))
    with user.start("-p", "go") as process:
        process.stdin.close()
        server.wait_for_requests(1)
        assert "another troupe process" in user.run("--continue", "-p", "me too", status=1).err
    user.run("--continue", "-p", "now")


def test_the_prompt_in_a_terminal(user, server):
    server.script(
        Say(calls=[Call("bash_exec", {"command": "touch made"})]),
        Say("long story", hold_after_chars=4),
        "again",
    )
    with user.terminal() as terminal:
        terminal.wait_for("you>")
        terminal.send("do it\r")
        terminal.wait_for("(y)es")
        terminal.send("y\r")
        terminal.wait_for("long")
        terminal.send("\x03")
        terminal.wait_for("Cancelled")
        terminal.send("more\r")
        terminal.wait_for("again")
        terminal.send("\x04")
        assert terminal.wait_exit() == 0
    assert (user.folder / "made").exists() and len(user.events(ToolStarted)) == 1


def test_sessions_are_listed_newest_first_and_kept_private(user, server):
    server.script(Say(calls=[Call("write_file", {"file_path": "a", "content": "b"})]))
    user.run("-p", "older", "--permission", "workspace-write")
    user.run("--new", "-p", "newer")
    listed = user.json("sessions")
    assert [(row["first_prompt"], row["turns"]) for row in listed] == [("newer", 1), ("older", 1)]
    assert listed[0]["path"] == str(user.session.log)
    for path in [user.home.root, *user.home.root.rglob("*")]:
        private = 0o700 if path.is_dir() else 0o400 if "objects" in path.parts else 0o600
        assert stat.S_IMODE(path.stat().st_mode) == private, path


def test_log_filters_by_type_and_turn(user):
    user.run(input="one\ntwo\n")
    [event] = user.json("log", "--type", "turn_started", "--turn", 2)
    assert event["text"] == "two"
    assert "turn_started" in user.run("log", "--type", "turn_start", status=2).err


def test_credentials_reach_the_server_but_not_the_log(user, server):
    user.env["TROUPE_API_KEY"] = "key-in-env"
    user.run("--base-url", f"{server.base_url}?token=in-query", "-p", "hi")
    [request] = server.requests
    assert (request.query, request.headers["authorization"]) == (
        "token=in-query",
        "Bearer key-in-env",
    )
    log = user.session.log.read_text()
    assert "in-query" not in log and "key-in-env" not in log


def test_a_flag_beats_the_environment_which_beats_the_file(user, server):
    user.write_home("agent-loop-settings.yaml", "model: compat/file\n")
    user.run("--model", "compat/flag", "-p", "hi")
    user.run("-p", "hi")
    del user.env["TROUPE_MODEL"]
    user.run("-p", "hi")
    assert [json.loads(r.body)["model"] for r in server.requests] == ["flag", "test-model", "file"]


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (["--permission", "yolo", "-p", "x"], 2, "read-only"),
        (["-p", " "], 2, "needs a prompt"),
        (["--resume", "nope"], 1, "No session matches"),
        (["audit"], 1, "no session yet"),
    ],
)
def test_bad_input_names_its_cause(user, arguments, status, cause):
    assert cause in user.run(*arguments, status=status).err


def test_a_turn_with_a_real_model(user, small_models_dir):
    user.home.root.mkdir()
    user.home.models.symlink_to(small_models_dir)
    done = user.run(
        "--model",
        "local/HuggingFaceTB/SmolLM2-135M-Instruct",
        "-p",
        "What is the capital of France?",
        timeout_s=120,
    )
    assert "Paris" in done.out
    assert user.json("audit")[-1]["output_tokens"] > 0


def test_odd_streams_and_folders(user, server):
    def shell(redirection):
        command = f"{TROUPE} -p hi </dev/null {redirection}"
        return subprocess.run(
            command, shell=True, env=user.env, cwd=user.folder, capture_output=True
        )

    user.folder = user.folder / os.fsdecode(b"caf\xe9")
    user.folder.mkdir()
    assert shell(">&-").returncode == 0
    full = shell(">/dev/full")
    assert full.returncode == 1 and b"No space left" in full.stderr


@pytest.mark.parametrize("ending", ["", "/exit\n"])
def test_a_script_with_a_failed_command_runs_on_and_exits_1(user, server, ending):
    server.script("Still here.")
    done = user.run(input=f"/effort extreme\nhi\n{ending}", status=1)
    assert "must be one of" in done.err and done.out == "Still here.\n"


@pytest.mark.parametrize(
    ("arguments", "told"),
    [
        (("--model", "nope"), "PROVIDER/NAME"),
        (("--template", "nope"), "no template `nope`"),
        (("hello",), 'troupe -p "TEXT"'),
    ],
)
def test_a_mistyped_launch_is_wrong_usage_and_leaves_no_session(user, arguments, told):
    assert told in user.run(*arguments, input="hi\n", status=2).err
    assert not user.home.vault.exists()


def test_a_home_that_cannot_be_used_names_the_variable(user):
    user.env["TROUPE_HOME"] = str(user.write("a-file", ""))
    assert "set TROUPE_HOME" in user.run("-p", "hi", status=1).err


def test_a_silent_pipe_is_waited_for_aloud(user):
    with user.start("-p", "go") as process:
        assert b"Waiting for piped input" in process.stderr.readline()
        process.communicate(b"late\n")
    assert "late" in user.sent()[0][1]


def test_a_refused_key_says_where_it_comes_from_and_a_web_page_is_not_spelt_out(user, server):
    page = b"<html><head><title>Sign in</title><style>p {}</style></head></html>"
    server.script(Raw(page, 401))
    told = user.run("-p", "hi", status=1).err
    assert (
        "(HTTP 401): Sign in." in told and "TROUPE_API_KEY, or else `troupe login compat`" in told
    )


def test_leaving_says_how_to_come_back(user):
    with user.terminal() as terminal:
        terminal.wait_for("you>")
        terminal.send("hi\r")
        terminal.wait_for("of context")
        terminal.send("\x04")
        assert terminal.wait_exit() == 0
        assert f"\nTo go on: troupe --resume {user.session.id}\n" in terminal.text()

import re
import signal

import yaml

from store.sessions import list_sessions
from tests.kit.server import Call, Fail, Say

READ = Say(calls=[Call("read_file", {"file_path": "code.txt"})])


def verdicts(done):
    return dict(line.split(None, 1) for line in done.out.splitlines())


def test_a_model_that_works_leaves_a_session_to_share(user, server):
    endpoint = {"protocol": "messages", "base-url": server.url}
    user.write_home(user.home.settings.name, yaml.safe_dump({"endpoints": {"work": endpoint}}))
    user.write("AGENTS.md", "Private words.")

    def respond(request):
        if b"391" in request.body and b"prime" in request.body:
            return Say("No.", reasoning="17 times 23.")
        return re.search(r"The code is \d+", request.body.decode())[0]

    server.respond = respond
    server.script("ready", READ)
    told = verdicts(user.run("doctor", "--model", "work/claude-x"))
    assert [told[name] for name in ("text", "tools", "reasoning")] == ["works"] * 3
    assert len(server.requests) == 4 and server.requests[-1].json["thinking"]
    assert not any(b"Private words" in request.body for request in server.requests)
    assert not list_sessions(user.home, user.folder) and list(user.saved_settings()) == [
        "endpoints"
    ]
    user.run(*told["session"].partition("troupe ")[2].split())
    user.run("replay", "--check", "doctor.troupe")


def test_what_fails_is_told_with_its_cause(user, server):
    server.script("ready", READ, Fail(400, "No role named tool."), "No.")
    told = verdicts(user.run("doctor", "--model", "compat/test-model", status=1))
    assert told["text"] == "works" and told["reasoning"].startswith("unknown")
    assert re.match("fails: After the tool's result: .*No role named tool", told["tools"])


def test_an_answer_without_the_files_code_is_no_pass(user, server):
    server.script("ready", READ, "The code is 42.")
    told = verdicts(user.run("doctor", "--model", "compat/test-model", status=1))
    assert "lacks the file's code" in told["tools"]


def test_a_model_that_cannot_be_reached_is_asked_nothing(user, server):
    done = user.run("doctor", "--model", "compat/x", "--base-url", "", status=1)
    assert "needs an address" in done.out and not server.requests


def test_an_interrupted_check_neither_passes_nor_blames_the_model(user, server):
    server.script(Say("ready", hold_after_chars=1))
    with user.start("doctor", "--model", "compat/test-model") as process:
        server.wait_for_requests(1, timeout_s=60)
        process.send_signal(signal.SIGINT)
        out, _ = process.communicate(timeout=60)
    assert process.returncode == 130
    assert b"works" not in out and b"fails" not in out and b"troupe export" in out

"""The flags for scripts, through the real program."""

import json
import signal

import pytest

from events.requests import Usage
from events.session import SessionOpened
from tests.kit.server import Call, Fail, Say
from troupe.cli import run

SCHEMA = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}


def result_of(user, *arguments, status=0):
    done = user.run("-p", "go", "--output-format", "json", *arguments, status=status)
    return json.loads(done.out)


def bash(command):
    return Call("bash_exec", {"command": command})


def test_the_result_holds_what_this_run_did_and_a_rule_lasts_only_for_it(user, server):
    user.write("old.txt", "x")
    write = Call("write_file", {"file_path": "a.txt", "content": "a"})
    calls = [write, bash("touch b.txt gone.txt"), bash("rm gone.txt"), bash("rm old.txt")]
    server.script(
        Say("Working.", calls=calls, usage=Usage(100, 0, 10, billed_usd=0.25)),
        Say("Done.", usage=Usage(200, 50, 20, billed_usd=0.5)),
    )
    rules = ("--allow", "edit .", "--allow", "run  touch *", "--allow", "run rm 'gone.txt'")
    first = result_of(user, *rules)
    assert first == {
        "status": "ok",
        "answer": "Done.",
        "error": None,
        "session": user.session.id,
        "usage": {
            "input_tokens": 300,
            "cached_tokens": 50,
            "cache_write_tokens": 0,
            "output_tokens": 30,
        },
        "cost_usd": first["cost_usd"],
        "denied": [{"tool": "bash_exec", "subject": "rm old.txt", "agent": 0}],
        "files_changed": ["a.txt", "b.txt"],
        "files_complete": True,
    }
    server.script(Say(calls=[bash("touch c.txt")]), Fail(400, "No such luck."))
    second = result_of(user, "--continue", status=1)
    assert (second["status"], second["answer"], second["files_changed"]) == ("failed", None, [])
    assert "No such luck." in second["error"]
    assert [each["subject"] for each in second["denied"]] == ["touch c.txt"]


def test_without_checkpoints_the_result_says_that_it_may_lack_files(user, server):
    user.env["TROUPE_CHECKPOINTS"] = "off"
    write = Call("write_file", {"file_path": "a.txt", "content": "a"})
    server.script(Say(calls=[write, bash("touch b.txt")]))
    result = result_of(user, "--permission", "full-access")
    assert (result["files_changed"], result["files_complete"]) == (["a.txt"], False)
    assert result["cost_usd"] is None


def test_a_signal_still_gives_a_result(user, server):
    server.script(Say("never finished", hold_after_chars=5, chunk_chars=5))
    with user.start("-p", "go", "--output-format", "json") as process:
        process.stdin.close()
        server.wait_for_requests(1)
        process.send_signal(signal.SIGTERM)
        result = json.loads(process.stdout.read())
        assert (process.wait(), result["status"], result["answer"]) == (143, "interrupted", None)


def test_a_time_limit_stops_a_command_and_the_session_resumes(user, server):
    server.script(Say(calls=[bash("touch begun; sleep 100")]))
    result = result_of(user, "--permission", "full-access", "--max-time", "3s", status=1)
    assert (result["status"], result["files_changed"]) == ("limit", ["begun"])
    assert "--max-time" in result["error"]
    assert user.run("--resume", result["session"], "-p", "go on").out == "ok\n"


def test_a_limit_ends_a_script_of_several_lines_also_when_given_before_fork(user, server):
    user.run("-p", "first")
    done = user.run("--max-cost", "1", "fork", input="one\ntwo\n", status=1)
    assert done.out == "ok\n" and "the prices of compat/test-model are not known" in done.err
    assert len(server.requests) == 2


def test_only_json_that_fits_reaches_stdout_in_another_folder(user, server):
    user.write("inner/s.json", b"\xef\xbb\xbf" + json.dumps(SCHEMA, indent=2).encode())
    flags = ("-C", "inner", "--output-schema", "s.json")
    server.script("It is 3.", '```json\n{\n  "n": 3\n}\n```')
    assert user.run("-p", "go", *flags).out == '{"n":3}\n'
    server.script(*['{"n": "3"}'] * 3)
    done = user.run("-p", "go", *flags, status=1)
    assert done.out == "" and "$.n: '3' is not of type 'integer'" in done.err
    server.script('{"n": 4}')
    assert result_of(user, *flags)["answer"] == {"n": 4}
    user.folder /= "inner"
    assert user.events(SessionOpened)[0].folder == str(user.folder)


@pytest.mark.parametrize(
    ("arguments", "schema", "words"),
    [
        (["--max-turns", "3"], "", "unrecognized arguments: --max-turns"),
        (["--max-cost", "nan"], "", "--max-cost must be US dollars above 0"),
        (["--max-time", "soon"], "", "--max-time must be a duration"),
        (["--max-rounds", "1.5"], "", "--max-rounds must be a whole number"),
        (["--json"], "", "Choose --json"),
        (["-C", "nowhere"], "", "-C cannot enter 'nowhere'"),
        (["--allow", "Bash(ls:*)"], "", "A rule is one of"),
        (["--allow", "run pytest*"], "", "may only be the last word"),
        (["--allow", "run a && b"], "", "a rule for each part"),
        (["--allow", "edit src/a.py"], "", "`edit .`"),
        (["--allow", "fetch https://example.com"], "", "one host alone"),
        (["--output-schema", "none.json"], "", "No such file"),
        (["--output-schema", "s.json"], "{", "s.json: "),
        (["--output-schema", "s.json"], '{"type": "text"}', "not a JSON Schema. At $.type"),
        (["--output-schema", "s.json"], '{"items": {"$ref": "b.json"}}', "refers to b.json"),
    ],
)
def test_wrong_usage_is_named_in_a_result_and_makes_no_session(
    user, monkeypatch, capfd, arguments, schema, words
):
    user.write("s.json", schema)
    monkeypatch.chdir(user.folder)
    monkeypatch.setattr("gc.freeze", lambda: None)
    monkeypatch.setattr("gc.set_threshold", lambda _: None)
    monkeypatch.setattr("os.environ", dict(user.env))
    assert run(["-p", "go", "--output-format", "json", *arguments]) == 2
    out, err = capfd.readouterr()
    result = json.loads(out)
    assert (result["status"], result["session"]) == ("failed", None)
    assert words in result["error"] and words in err
    assert not list(user.home.root.rglob("events.jsonl"))

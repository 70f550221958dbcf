"""Each script runs under both versions, and today's must give all that the release's did."""

import signal
import sqlite3
from contextlib import closing

import pytest

from tests.kit.server import Call, Fail, Say
from tests.promises.comparing import changes, fields, outline, parsed

COMMANDS = """hello
/help
/queue later
/queue clear
/save first
/cost
/theme
/theme plain
/copy
/raw
/output
/audit
/audit 1
/model
/model compat/other
/model default
/model tool
/model tool set rounds 50
/model tool set stall-timeout 90s
/model tool set stall-increment 1m
/model tool set autokill on
/model tool set auto-stall on
/model tool set auto-rounds off
/model tool set retries 1
/model tool set retry-delay 20ms
/model tool set token-limit 400k
/thinking low
/effort quick
/permission
/permission workspace-write
/permission nonsense
/trust
/trust off
/mcp
/mcp reload
/context
/context keep
/history
another turn
/rewind 1 chat
/rewind undo
/drop
/drop 1
/compact
/compact show
/compact undo
/fold auto off
/fold
/memory
/memory search nothing
/memory show nothing
/refine model compat/cheap
/refine off
/template off
/harness list
/harness show safety
/harness disable code
/harness enable code
/harness reload
/instruct code
/efficiency prompt full
/judges off
/handshake off
! echo told
!! echo private
/clear
/nonsense
/exit
never run
"""


def same_events(old, new):
    assert new.returncode == old.returncode
    before, now = parsed(old.out), parsed(new.out)
    assert outline(now) == outline(before)
    assert fields(before) - fields(now) == set()
    said, says = ({(each["type"], each["actor"]) for each in run} for run in (before, now))
    assert said - says == set()


def test_every_slash_command(both):
    old, new = both
    new.server, new.env["TROUPE_BASE_URL"] = old.server, old.server.base_url  # It gets saved.
    new.expects_damage = True  # The server's requests are not all its own.
    same_events(*(user.run("--json", input=COMMANDS, status=None) for user in both))
    assert new.saved_settings() == old.saved_settings()
    before, now = (parsed(each.replace("\n", "")) for each in map(saved_session, both))
    assert fields(before) - fields(now) == set()


def saved_session(user):
    return (user.folder / "sessions/first.json").read_text()


def test_piped_lines_print_the_same(both):
    lines = "hello\n/history\n/raw\n/permission\n/effort\n/thinking\n/memory\n/queue\n! echo a\n"
    old, new = (user.run(input=lines).out for user in both)
    assert new == old


@pytest.mark.parametrize(
    "steps",
    [
        ["# Done\n\n*plain* `text`"],
        [Say("Looking.", calls=[Call("list_files")]), "Nothing."],
        [Say(calls=[Call("bash_exec", {"command": "touch made"})]), "I may not."],
        [Fail(503), Say("half an answer", cut_after_chars=4), "Whole."],
        [Fail(401)],
    ],
    ids=["markdown", "narration", "denied", "retried", "failed"],
)
def test_one_turn(both, steps):
    results = []
    for user in both:
        (user.folder / ".git").mkdir()  # Here an interactive session has another default mode.
        (user.folder / ".git/HEAD").write_text("ref: refs/heads/main\n")
        user.server.script(*steps, *steps)
        plain = user.run("-p", "go", input="a\npaste\n", status=None)
        results.append((plain.returncode, plain.out, user.run("-p", "go", "--json", status=None)))
        assert not (user.folder / "made").exists()
    old, new = results
    assert new[:2] == old[:2]
    same_events(old[2], new[2])


def test_every_tool_takes_its_arguments(both):
    runs = []
    for user in both:
        user.env["WOLFRAM_APP_ID"] = "made-up"  # The address is the test's own server.
        user.server.pages |= {"/page": {"a": 1}, "/search": {"results": []}}
        user.write_home("skills/s/SKILL.md", "---\nname: s\ndescription: S.\n---\nDo it.\n")
        with closing(sqlite3.connect(user.folder / "a.db")) as database:
            database.execute("create table t(a)")
        user.server.script(*(Say(calls=[call]) for call in every_call(user.server.url)))
        runs.append(user.run("-p", "go", "--json", "--permission", "full-access"))
        assert (user.folder / "a.txt").read_text() == "1\n1\n"
    same_events(*runs)
    old, new = (
        {
            tool["function"]["name"]: tool["function"]["parameters"]
            for tool in user.server.requests[0].json["tools"]
        }
        for user in both
    )
    assert old.keys() <= {call.name for call in every_call("")}
    for name, schema in old.items():
        assert set(new[name].get("required", ())) <= set(schema.pop("required", ()))
    assert list(changes(old, new)) == []


def every_call(url):
    edit = {"old_string": "one", "new_string": "1", "replace_all": True}
    return [
        Call("write_file", {"file_path": "a.txt", "content": "one\none\n"}),
        Call("read_file", {"file_path": "a.txt", "offset": 1, "limit": 1}),
        Call("edit_file", {"file_path": "a.txt", **edit}),
        Call("list_files", {"path": "."}),
        Call("search_local", {"query": "1", "path": "."}),
        Call("bash_exec", {"command": "echo a", "timeout": 20}),
        Call("bash_exec", {"command": "true", "background": True}),
        Call("bash_job_wait", {"job_id": "1"}),
        Call("bash_exec", {"command": "sleep 60", "background": True}),
        Call("bash_job_list"),
        Call("bash_job_kill", {"job_id": "2"}),
        Call("web_search", {"query": "a"}),
        Call("web_scraper", {"url": f"{url}/page"}),
        Call("http_request", {"method": "POST", "url": f"{url}/page", "body": "a"}),
        Call("wolfram_alpha", {"query": "a"}),
        Call("sql_query", {"database": "a.db", "query": "select * from t"}),
        Call("memory_save", {"key": "k", "value": "v"}),
        Call("memory_search", {"query": "v"}),
        Call("memory_list"),
        Call("memory_delete", {"key": "k"}),
        Call("instruct", {"name": "code"}),
        Call("help", {"name": "code"}),
        Call("recall", {"query": "one"}),
        Call("load_skill", {"name": "s"}),
    ]


@pytest.mark.parametrize(
    "line",
    [
        "--version",
        "--nonsense",
        "-p hi --permission nonsense",
        "-p hi --new --effort max --no-refine --yes --listen --permission read-only",
        "-p hi --template nonsense",
        "-p hi --continue",
        "-p hi --resume nonsense",
        "-p hi --model nonsense",
        "sessions --json",
        "sessions delete nonsense --yes",
        "log",
        "audit",
        "audit --grep a --all",
        "verify",
        "replay --check",
        "export --format markdown",
        "fork --at 1",
        "attach",
        "login nonsense",
        "completion bash",
        "doctor",
    ],
)
def test_exit_status_in_an_empty_home(both, line):
    old, new = (user.run(*line.split(), status=None) for user in both)
    assert (new.returncode, bool(new.out)) == (old.returncode, bool(old.out)), new.err


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_exit_status_after_a_signal(both, number):
    for user in both:
        user.server.script(Say("held", hold_after_chars=2))
        with user.start("-p", "go") as process:
            process.stdin.close()
            user.server.wait_for_requests(1)
            process.send_signal(number)
            assert process.wait(20) == 128 + number

"""The release writes a home, and this checkout takes it over."""

import json
import sys

import pytest

from tests.kit.server import Call, Say
from tests.kit.user import ROOT
from tests.promises.comparing import changes, parsed

AS_JSON = (
    "sessions",
    "sessions --all --search heron",
    "log",
    "log --type turn_started --type turn_finished --turn 2",
    "audit",
    "audit --request 3",
    "audit --grep heron",
    "audit --grep heron --all",
    "audit --grep absent",
    "audit one.troupe",
    "audit kept",
)
AS_BYTES = ("audit --request 2 --raw", "audit one.troupe --request 1 --raw")
BY_STATUS = (
    "audit --diff 1 3",
    "audit --request 99",
    "audit --grep absent --all",
    "log --type nonsense",
    "verify one.troupe",
    "verify --head 0123456789ab",
    "replay",
    "replay --until 20 --speed 2",
    "replay --step",
    "replay --check",
    "replay --check . one.troupe",
    "replay --check --set context=keep",
    "replay --check --set context=keep --request 3",
    "replay --check --harness missing",
    "export --format markdown",
    "export --format html",
    "export --format asciicast",
)


@pytest.fixture
def worked(veteran):
    veteran.write("a.txt", "old\n")
    edit = Call("edit_file", {"file_path": "a.txt", "old_string": "old", "new_string": "new"})
    remember = Call("memory_save", {"key": "bird", "value": "A grey heron."})
    veteran.server.script(Say(calls=[edit, remember]), "Edited.", "A heron.")
    lines = "change @a.txt\nwhich bird?\n/save kept\n/model tool set rounds 50\n"
    veteran.run("--permission", "workspace-write", input=lines)
    veteran.run("export", "-o", "one.troupe")
    return veteran


def test_every_reader_gives_what_it_gave(worked):
    lines = [*(f"{each} --json" for each in AS_JSON), *AS_BYTES, *BY_STATUS, "verify"]
    old = {line: worked.run(*line.split(), status=None) for line in lines}
    worked.upgrade()
    new = {line: worked.run(*line.split(), status=None) for line in lines}
    broken = [line for line in lines if new[line].returncode != old[line].returncode]
    broken += [line for line in (*AS_BYTES, "verify") if new[line].stdout != old[line].stdout]
    for line in lines[: len(AS_JSON)]:
        broken += changes(parsed(old[line].out), parsed(new[line].out), line)
    assert broken == []


@pytest.mark.parametrize(
    "opening", ["--continue", "--resume kept", "--resume one.troupe", "fork --at 2"]
)
def test_a_session_goes_on(worked, opening):
    worked.upgrade()
    worked.run(*opening.split(), "-p", "and then?")
    assert ("assistant", "A heron.") in worked.sent()
    worked.run("verify")
    worked.run("replay", "--check")


def test_an_edit_is_rewound_and_memory_and_settings_hold(worked):
    worked.upgrade()
    shown = worked.run("--continue", input="/memory show bird\n/model tool\n/rewind 2 both\n").out
    assert "A grey heron." in shown and "50" in shown
    assert (worked.folder / "a.txt").read_text() == "old\n"


def test_a_rule_trust_and_a_key_hold(veteran):
    plain = {"command": sys.executable, "args": [str(ROOT / "tests/promises/mcp_server.py")]}
    veteran.write(".mcp.json", json.dumps({"mcpServers": {"my.docs": plain}}))
    veteran.write(".troupe/settings.yaml", "retries: 1\ndeny: [.env]\n")
    veteran.run("login", "compat", input="a-made-up-key\n")
    veteran.run(input="/trust\n/mcp reload\nhi\n")
    offered = [tool["function"]["name"] for tool in veteran.server.requests[0].json["tools"]]
    (tool,) = (name for name in offered if name.startswith("mcp__"))
    rules = veteran.home.project(veteran.folder) / "permissions.yaml"
    rules.write_text(f"{rules.read_text()}always: [run touch made, edit ., use {tool}]\n")
    veteran.upgrade()
    calls = [
        Call("bash_exec", {"command": "touch made"}),
        Call("write_file", {"file_path": "b.txt", "content": "b"}),
        Call(tool),
    ]
    veteran.server.script(Say(calls=calls))
    records = parsed(veteran.run("--json", input="/mcp reload\ngo\n").out)
    assert [each["outcome"] for each in records if each["type"] == "tool_finished"] == ["ok"] * 3
    assert veteran.server.requests[-1].headers["authorization"] == "Bearer a-made-up-key"


def test_what_the_user_wrote_for_the_model_is_still_sent(veteran):
    files = {
        **{f"harness/{name}.yaml": "body: {}" for name in ("mine", "plan", "init", "situation")},
        "harness/safety.yaml": "body: {}",
        "harness/tool-bash_exec.yaml": "body: {}",
        "skills/s/SKILL.md": "---\nname: s\ndescription: {}\n---\nDo it.",
        **{f"prompts/{name}.md": "{} $1" for name in ("diff", "plan", "init", "review", "todos")},
    }
    for name, form in files.items():
        veteran.write_home(name, form.format(f"Words of {name}."))
    veteran.write("AGENTS.md", "Words of AGENTS.md.")
    veteran.write_home("themes/own.yaml", "extends: dark\nheading: bold red\n")
    veteran.write_home("agent-loop-settings.yaml", "theme: own\nefficiency: full\n")
    for _ in ("the release", "today"):
        veteran.run(input="/diff a\n/plan a\n/init a\n/review a\n/todos a\n/theme own\n")
        sent = veteran.server.requests[-1].body.decode()
        assert [name for name in (*files, "AGENTS.md") if f"Words of {name}." not in sent] == []
        veteran.upgrade()

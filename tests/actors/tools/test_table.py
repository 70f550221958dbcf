import json
from pathlib import Path

import pytest
import yaml

import harness
from actors.tools.arguments import parse_arguments, spec_of
from actors.tools.base import ToolError
from actors.tools.table import TOOLS


def test_a_schema_is_flat():
    assert json.loads(spec_of(TOOLS["bash_exec"]).schema) == {
        "type": "object",
        "properties": {
            "command": {"type": "string"},
            "background": {"type": "boolean"},
            "timeout": {"type": "number"},
            "outside_sandbox": {"type": "boolean"},
            "reason": {"type": "string"},
        },
        "required": ["command"],
    }


def test_common_slips_are_forgiven():
    text = '{"file_path": "a", "offset": "5", "limit": null}'
    for given in (text, json.dumps(text)):
        parsed = parse_arguments(TOOLS["read_file"], given)
        assert (parsed.file_path, parsed.offset, parsed.limit) == ("a", 5, 0)
    assert parse_arguments(TOOLS["list_files"], " ").path == "."


@pytest.mark.parametrize(
    ("tool", "given", "meant"),
    [
        ("bash_exec", {"cmd": "ls", "description": "List"}, {"command": "ls"}),
        ("read_file", {"arguments": {"path": "a"}}, {"file_path": "a"}),
        ("read_file", {"filePath": "a", "startLine": 5, "end_line": 7}, {"offset": 5, "limit": 3}),
        ("edit_file", {"file": "a", "old_str": 80, "newText": "x"}, {"old_string": "80"}),
        ("list_files", {"directory": "src", "recursive": True}, {"path": "src"}),
        ("task", {"description": "d", "prompt": "p", "subagent_type": "x"}, {"agent": "x"}),
        ("load_skill", {"skill": "pdf"}, {"name": "pdf"}),
        ("recall", {"id": "#3.0"}, {"query": "#3.0"}),
        ("search_local", {"q": "x", "output_mode": "files_with_matches"}, {"files_only": True}),
    ],
)
def test_other_names_and_remarks_are_forgiven(tool, given, meant):
    parsed = parse_arguments(TOOLS[tool], json.dumps(given))
    assert {name: getattr(parsed, name) for name in meant} == meant


@pytest.mark.parametrize("more", [{"append": True}, {"path": "b"}, {"encoding": "utf-16"}])
def test_an_argument_that_could_change_the_meaning_is_refused(more):
    with pytest.raises(ToolError, match=f"unknown field `{next(iter(more))}`"):
        parse_arguments(TOOLS["write_file"], json.dumps({"file_path": "a", "content": ""} | more))


@pytest.mark.parametrize(
    "text", ["", "{", "[]", '{"size": "a"}', '{"file_path": 1}', '{"file_path": "\\ud800"}']
)
def test_bad_arguments_name_the_expected_ones(text):
    with pytest.raises(ToolError, match=r"takes: file_path \(string\), offset \(integer, optional"):
        parse_arguments(TOOLS["read_file"], text)


@pytest.mark.parametrize("name", TOOLS)
def test_every_tool_is_described(name):
    path = Path(harness.__file__).parent / "builtin" / f"tool-{name}.yaml"
    assert yaml.safe_load(path.read_text())["body"]

"""What a launch leaves out, and what it keeps for the next one."""

import pytest

from store.config.yamlfile import read_yaml
from store.parse_cache import parsed_once

UNNEEDED = {
    *("yaml", "sqlite3", "chardet", "blessed", "wcwidth", "markdown_it", "pygments", "mcp"),
    *(
        "actors.tools.table",
        "actors.tools.executor",
        "actors.world.sandbox.session",
        "troupe.clients.terminal.window",
    ),
}


def test_a_plain_question_imports_nothing_that_it_does_not_use(user):
    user.run("-p", "hi")
    user.env["PYTHONVERBOSE"] = "1"
    lines = user.run("--new", "-p", "hi").err.splitlines()
    imported = {line.split("'")[1] for line in lines if line.startswith("import '")}
    assert "actors.llm.transport" in imported and not imported & UNNEEDED


@pytest.fixture
def read(tmp_path, monkeypatch):
    """Gives the values of rule.yaml, and whether it had to be parsed."""
    monkeypatch.setattr("sys.dont_write_bytecode", False)
    (tmp_path / "rule.yaml").write_text("body: One.")

    def read():
        calls = []

        def parse():
            calls.append(True)
            return read_yaml(tmp_path / "rule.yaml").values

        return parsed_once(tmp_path, ".yaml", parse, dict[str, str]), bool(calls)

    return read


def test_a_built_in_file_is_parsed_again_only_once_it_has_changed(read, tmp_path):
    assert [read(), read()] == [({"body": "One."}, True), ({"body": "One."}, False)]
    (tmp_path / "rule.yaml").write_text("body: Two.")
    assert read() == ({"body": "Two."}, True)


@pytest.mark.parametrize("damage", [b"", b"Oxe"])
def test_a_damaged_cache_is_made_again(read, tmp_path, damage):
    read()
    cache = tmp_path / "__pycache__/parsed"
    cache.write_bytes(cache.read_bytes().replace(b"One", damage))
    assert [read(), read()] == [({"body": "One."}, True), ({"body": "One."}, False)]

"""Lists of servers as other clients write them, and `troupe mcp`."""

import json
import stat

import pytest

from store.config.mcp_files import Servers
from store.config.mcp_logins import read_login, secrets_of_servers, swap_login
from store.config.trust import allowed_servers, load_repository
from store.errors import TroupeError

ENTRY = '{"command": "run", "args": ["x"]}'
SETTINGS = """\
# Mine.
mcpServers:
  # The first.
  first:
    command: one  # kept
    args:
      - 010

# About the theme.
theme: dark
"""


def read(folder, text):
    (folder / ".mcp.json").write_text(text)
    servers = Servers()
    servers.read(folder / ".mcp.json", folder)
    return servers


@pytest.mark.parametrize(
    "text",
    [
        f'// Ours.\n{{"mcpServers": {{/* one */ "s": {ENTRY},}},}}',
        f'\ufeff{{"$schema": "x", "s": {ENTRY}}}',
        f'{{"inputs": [], "servers": {{"s": {ENTRY}}}}}',
        '{"s": {"type": "local", "command": ["run", "x"]}}',
        f'{{"s": {ENTRY}, "a": {{"url": "u", "enabled": false}}, "b": {{"disabled": true}}}}',
    ],
)
def test_other_clients_files_read_as_ours_do(tmp_path, text):
    assert (servers := read(tmp_path, text)).problems == []
    assert servers.by_name == read(tmp_path, f'{{"mcpServers": {{"s": {ENTRY}}}}}').by_name


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f'{{"mcpservers": {{"s": {ENTRY}}}}}', "no `mcpServers`"),
        ("[]", "expected an object"),
        ('{\n"s": {"command" "x"}}', "line 2"),
        ('{"s": {"url": "u", "type": "ws"}}', "stdio, http or sse"),
        ('// x\n{"s": {"command": "\\ud800"}}', "`s` was skipped"),
        ('{"s": {"url": "u", "oauth": {"clientSecret": "x"}}}', "oauth.issuer"),
    ],
)
def test_a_file_that_gives_no_server_says_why(tmp_path, text, cause):
    servers = read(tmp_path, text)
    assert not servers.by_name and cause in servers.problems[0]


def test_other_clients_variables_are_filled_in(tmp_path):
    words = ["${env:X}", "${workspaceFolder}/a", "${CLAUDE_PLUGIN_ROOT}", "${userHome}"]
    listed = {"s": {"command": "x", "args": words}, "t": {"serverUrl": "${input:token}"}}
    servers = read(tmp_path, json.dumps(listed)).by_name
    filled = servers["s"].expanded({"X": "1", "HOME": "/h"})
    assert filled.args == ("1", f"{tmp_path}/a", str(tmp_path), "/h")
    with pytest.raises(TroupeError, match="only an editor"):
        servers["t"].expanded({})


def test_trust_covers_the_later_keys_and_outlasts_their_coming(user):
    def digest(**more):
        user.write(".mcp.json", json.dumps({"s": {"url": "u", "cwd": "/a", **more}}))
        return load_repository(user.home, user.folder).digest

    assert digest() == "5ab3131583cf0a8c9d2c65eeda68a9eed1d798ffc00b6eced43729b06dfbf72f"
    assert len({digest(), digest(roots=["/"]), digest(oauth={"scopes": "all"})}) == 3


def test_a_login_is_swapped_only_if_unchanged_and_its_tokens_are_secrets(user):
    record = json.dumps({"tokens": {"access_token": "a" * 9, "client": {"client_secret": "b" * 9}}})
    assert swap_login(user.home, "u", None, record)
    assert not swap_login(user.home, "u", "older", "newer")
    assert (read_login(user.home, "u"), read_login(user.home, "u/")) == (record, None)
    assert stat.S_IMODE(user.home.credentials.stat().st_mode) == 0o600
    headers = {"Accept": "application/json", "Authorization": "Bearer ${T}"}
    listed = {"mcpServers": {"s": {"url": "u", "headers": headers}}}
    user.write_home("agent-loop-settings.yaml", json.dumps(listed))
    servers = allowed_servers(user.home, user.folder).values()
    secrets = secrets_of_servers(user.home, {"T": "c" * 9}, servers)
    assert sorted(secrets.values()) == ["a" * 9, "b" * 9, "c" * 9]


def test_add_list_and_remove_leave_the_rest_of_the_settings_as_written(user):
    user.write_home("agent-loop-settings.yaml", SETTINGS)
    user.run("mcp", "add", "local", "--env", "A=b=c", "--", "npx", "-y", "x", "--", "--env")
    url = f"{user.server.url}/mcp"
    user.run("mcp", "add", "--project", "far", "--header", "X-Key: made-up-1234", url)
    added = {"command": "npx", "args": ["-y", "x", "--", "--env"], "env": {"A": "b=c"}}
    assert user.saved_settings()["mcpServers"]["local"] == added
    listed = user.run("mcp", "list").out
    assert "npx -y x -- --env" in listed and f"needs /trust)\n  {url}\n  X-Key: ***" in listed
    assert "/trust" in user.run("login", "mcp:far", status=1).err
    assert "already has" in user.run("mcp", "add", "local", "x", status=1).err
    assert "after --" in user.run("mcp", "add", "other", "npx", "-y", status=2).err
    assert "add --project" in user.run("mcp", "remove", "far", status=1).err
    user.run("mcp", "remove", "local")
    assert user.home.settings.read_text() == SETTINGS

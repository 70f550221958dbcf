"""`troupe login mcp:NAME` against the SDK's own authorisation server."""

import json
import socket
import stat
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.kit.server import Call, Say

WHOAMI = Call("mcp__s__whoami", {})
BROWSER = "import sys, urllib.request as u; u.build_opener(u.ProxyHandler({})).open(sys.argv[1])"


@pytest.fixture
def site(user, tmp_path):
    """The server's folder. The user's browser is a script that follows the redirects."""
    browser = tmp_path / "browser"
    browser.write_text(f"#!{sys.executable}\n{BROWSER}\n")
    browser.chmod(0o755)
    user.env |= {"BROWSER": str(browser), "TROUPE_PERMISSION": "full-access"}
    (tmp_path / "site").mkdir()
    return tmp_path / "site"


@contextmanager
def serving(site, *arguments):
    command = [sys.executable, Path(__file__).with_name("oauth_server.py"), *arguments]
    with subprocess.Popen(command, cwd=site, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().strip()
        finally:
            process.kill()


def last_result(user):
    return [text for role, text in user.sent() if role == "tool"][-1]


def issued(site):
    return (site / "issued").read_text().split()


async def call(live, user, *calls):
    user.server.script(Say(calls=list(calls or [WHOAMI])), "done")
    await live.say("go")
    return last_result(user)


@pytest.mark.parametrize("transport", ["http", "sse"])
async def test_a_login_is_used_refreshed_and_never_logged(user, site, transport):
    with serving(site, transport) as url:
        user.run("mcp", "add", "s", "--transport", transport, url)
        async with user.live() as live:
            assert "troupe login mcp:s" in await live.command("/mcp reload")
            (site / "lifetime").write_text("2")
            assert "Logged in" in user.run("login", "mcp:s").out
            assert stat.S_IMODE(user.home.credentials.stat().st_mode) == 0o600
            assert "has a login" in user.run("mcp", "list").out

            (site / "lifetime").unlink()
            time.sleep(2)
            assert (await live.command("/mcp reload")).startswith("s: running")
            assert (await call(live, user)).startswith("Bearer [masked:")
            assert len(issued(site)) == 4

            # The server refuses a token that has not expired.
            (site / "revoked").write_text(issued(site)[-2])
            assert (await call(live, user)).startswith("Bearer [masked:")
            assert len(issued(site)) == 6

            cat = Call("bash_exec", {"command": f"cat {user.home.credentials}"})
            assert "[masked:MCP_TOKEN" in await call(live, user, cat)

            (site / "forget").touch()
            assert "troupe login mcp:s" in await call(live, user)
            (site / "forget").unlink()
            user.run("login", "mcp:s")
            await live.say("/mcp reload")
            assert (await call(live, user)).startswith("Bearer [masked:")

        before = user.home.credentials.read_text()
        (site / "deny").touch()
        assert "Not logged in" in user.run("login", "mcp:s", status=1).err
        assert user.home.credentials.read_text() == before

    assert "login was deleted" in user.run("mcp", "remove", "s").out
    kept = b"".join(path.read_bytes() for path in user.home.root.rglob("*") if path.is_file())
    sent = b"".join(request.body for request in user.server.requests)
    assert not [token for token in issued(site) if token.encode() in kept + sent]


async def test_a_server_that_takes_only_registered_clients_says_what_to_set(user, site):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with serving(site, "http", f"http://localhost:{port}/callback") as url:
        user.run("mcp", "add", "s", url)
        assert "oauth.clientId" in user.run("login", "mcp:s", status=1).err
        entry = {"url": url, "oauth": {"clientId": "known", "callbackPort": port}}
        user.write_home("agent-loop-settings.yaml", json.dumps({"mcpServers": {"s": entry}}))
        user.run("login", "mcp:s")
        (site / "revoked").write_text(issued(site)[0])
        async with user.live() as live:
            await live.say("/mcp reload")
            assert (await call(live, user)).startswith("Bearer [masked:")
    assert len(issued(site)) == 4
    assert "could not connect" in user.run("login", "mcp:s", status=1).err

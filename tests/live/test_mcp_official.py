"""The protocol's own reference servers from npm, installed once."""

import io
import json
import shutil
import subprocess

import pytest
from PIL import Image

from events.session import NoticeRaised
from events.tools import ToolActive, ToolReturned
from events.turns import PromptResolved
from tests.kit.real_model import CACHE_DIR
from tests.kit.server import Call, Say

VERSION = "2026.8.31"
_INSTALL_TIMEOUT_S = 600


@pytest.fixture(scope="session")
def programs():
    prefix = CACHE_DIR / "servers" / f"mcp-{VERSION}"
    if not (prefix / "installed").exists():
        if not shutil.which("npm"):
            pytest.fail("These tests install MCP servers with npm, which is not on PATH.")
        names = (
            f"@modelcontextprotocol/server-{n}@{VERSION}" for n in ("everything", "filesystem")
        )
        prefix.mkdir(parents=True, exist_ok=True)
        install = ["npm", "install", "--prefix", prefix, "--ignore-scripts", "--no-audit", *names]
        subprocess.run(install, check=True, timeout=_INSTALL_TIMEOUT_S)
        (prefix / "installed").touch()
    return prefix / "node_modules" / ".bin"


async def call(live, user, tool, **arguments):
    user.server.script(Say(calls=[Call(f"mcp__s__{tool}", arguments)]), "done")
    await live.say("go")
    return [text for role, text in user.sent() if role == "tool"][-1]


async def test_everything(user, server, programs):
    user.run("mcp", "add", "s", "--", programs / "mcp-server-everything")
    async with user.live() as live:
        await live.say("/permission full-access")
        status = await live.command("/mcp reload")
        assert "/mcp__s__args-prompt city [state]" in status
        assert "@s:demo://resource/static/document/architecture.md" in status

        assert await call(live, user, "get-sum", a=2, b=3) == "The sum of 2 and 3 is 5."
        assert "The MCP server s says" in server.requests[0].json["messages"][0]["content"]
        weather = await call(live, user, "get-structured-content", location="Chicago")
        assert "temperature" in json.loads(weather)
        await call(live, user, "get-tiny-image")
        assert live.events(ToolReturned)[-1].media[0].media_type == "image/png"
        await call(live, user, "trigger-long-running-operation", duration=2, steps=2)
        assert any(event.last_line == "1 of 2" for event in live.events(ToolActive))
        await live.say("/mcp update")
        assert user.folder.as_uri() in await call(live, user, "get-roots-list")

        server.script("one", "two", "three")
        await live.say("/mcp__s__args-prompt Paris Texas")
        assert "Paris, Texas" in user.sent()[-1][1]
        await live.say("/mcp__s__resource-prompt Text 1")
        assert "Resource 1: This is a plaintext resource" in user.sent()[-1][1]
        await live.say("@s:demo://resource/dynamic/text/2 and @s:demo://resource/dynamic/blob/3.")
        assert "Resource 2: " in user.sent()[-1][1] and "Resource 3: " in user.sent()[-1][1]
        assert live.events(PromptResolved)[-1].parts[1].source.kind == "resource"
    assert not [
        notice
        for notice in user.events(NoticeRaised)
        if "MCP" in notice.text and notice.level == "warning"
    ]


async def test_filesystem_gives_a_file_once(user, programs):
    text = "".join(f"line {number} of the file\n" for number in range(600))
    path = user.write("long.txt", text)
    Image.effect_noise((40, 40), 50).save(picture := io.BytesIO(), "PNG")
    user.write("noise.png", picture.getvalue())
    user.run("mcp", "add", "s", "--", programs / "mcp-server-filesystem")
    async with user.live() as live:
        await live.say("/permission full-access", "/mcp reload")
        assert len(text) > 12_000
        assert await call(live, user, "read_text_file", path=str(path)) == text
        shown = await call(live, user, "read_media_file", path=str(user.folder / "noise.png"))
        assert shown.startswith("[an image of 40x40]") and len(shown) < 200


async def test_filesystem_keeps_to_the_folder_in_its_arguments(user, programs):
    user.write("docs/a.md", "shared")
    private = user.write("private.txt", "not shared")
    user.run("mcp", "add", "s", "--", programs / "mcp-server-filesystem", "docs")
    async with user.live() as live:
        await live.say("/permission full-access", "/mcp reload")
        path = user.folder / "docs/a.md"
        assert await call(live, user, "read_text_file", path=str(path)) == "shared"
        assert "Access denied" in await call(live, user, "read_text_file", path=str(private))

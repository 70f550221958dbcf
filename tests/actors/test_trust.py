"""A repository's settings, before and after the user trusts them."""

import json
import re

import pytest

from events.model import ModelSelected
from events.questions import QuestionAnswered, QuestionAsked, QuestionWithdrawn
from events.session import NoticeRaised
from events.settings import SettingsLoaded, TrustChanged
from store.config.mcp_servers import ServerConfig
from store.config.trust import load_repository

SETTINGS = ".troupe/settings.yaml"
TOUCHES = json.dumps({"mcpServers": {"s": {"command": "touch", "args": ["started"]}}})


def in_force(user):
    return user.events(SettingsLoaded)[-1].settings


async def test_an_untrusted_repository_gets_only_what_is_harmless(user):
    user.write_home("agent-loop-settings.yaml", "deny: [mine]")
    user.write(SETTINGS, "permission: full-access\nrounds: 0\ntheme: plain\ndeny: [theirs]")
    user.write(".mcp.json", TOUCHES)
    async with user.live(interactive=False) as live:
        assert "No MCP server" in await live.command("/mcp reload")
    settings = in_force(user)
    assert (settings.permission, settings.rounds, settings.theme) == ("ask", 200, "plain")
    assert settings.deny == ("mine", "theirs")
    (notice,) = user.events(NoticeRaised)
    assert "permission, rounds, the MCP server s" in notice.text
    assert not (user.folder / "started").exists() and not user.events(QuestionAsked)


async def test_a_narrower_mode_needs_no_trust(user):
    user.write(SETTINGS, "permission: read-only")
    async with user.live():
        pass
    assert in_force(user).permission == "read-only" and not user.events(NoticeRaised)


async def test_a_yes_applies_at_once_and_lasts_until_a_change(user):
    user.write(SETTINGS, "permission: workspace-write")
    user.write(".mcp.json", TOUCHES)
    async with user.live() as live:
        question = await live.answer("y")
        await live.until(TrustChanged, trusted=True)
        await live.say("/mcp")
    assert "permission: workspace-write\nMCP server s: touch started" in question.detail
    assert (user.folder / "started").exists() and in_force(user).permission == "workspace-write"
    user.write(SETTINGS, "permission: workspace-write\ntheme: plain")
    assert load_repository(user.home, user.folder).is_trusted
    user.write(SETTINGS, "permission: full-access")
    async with user.live(resume=True) as live:
        await live.answer("n")
    assert in_force(user).permission == "ask"


async def test_the_question_yields_to_a_prompt_and_trust_shows_what_is_new(user, server):
    user.write(SETTINGS, "rounds: 5")
    server.script("hello")
    async with user.live() as live:
        await live.until(QuestionAsked)
        await live.say("hi")
        assert live.events(QuestionWithdrawn)
        user.write(SETTINGS, "permission: full-access")
        live.submit("/trust")
        question = await live.until(QuestionAsked, detail="permission: full-access")
        user.write(SETTINGS, "permission: full-access\nrounds: 0")
        live.post(QuestionAnswered(question.question, "y"))
        await live.until(TrustChanged, trusted=False)
    assert in_force(user).permission == "ask"


async def test_a_mode_or_model_does_not_outlive_the_trust_through_a_resume(user, server):
    user.write_home("agent-loop-settings.yaml", f"model: {user.env.pop('TROUPE_MODEL')}")
    user.write(SETTINGS, "permission: full-access\nmodel: compat/theirs")
    server.script("hello")
    async with user.live(interactive=False) as live:
        await live.say("/trust", "/thinking low", "hi")
    assert server.requests[0].json["model"] == "theirs"
    async with user.live(interactive=False) as live:
        await live.say("/trust off")
    assert in_force(user).permission == "ask"
    async with user.live(interactive=False) as live:
        await live.say("/trust")
    (user.folder / SETTINGS).unlink()
    async with user.live(resume=True) as live:
        if not live.events(ModelSelected):
            await live.until(ModelSelected)
    assert (in_force(user).permission, in_force(user).model) == ("ask", "compat/test-model")


def test_trust_works_with_piped_input_below_the_root(user):
    user.write(".git/HEAD", "")
    user.write(SETTINGS, "permission: workspace-write")
    user.folder = user.write("below/file", "").parent
    out = user.run(input="/permission\n/trust\n/trust off\n/permission\n").out
    modes = [line for line in out.splitlines() if line.startswith("permission")]
    assert modes == ["permission: ask", "permission: workspace-write", "permission: ask"]


@pytest.mark.parametrize("text", ["{", "[]", '{"mcpServers": 1}', '{"mcpServers": {"a": 1}}'])
def test_a_broken_server_file_is_reported_and_skipped(user, text):
    path = user.write(".mcp.json", text)
    repository = load_repository(user.home, user.folder)
    assert str(path) in repository.layer.problems[0] and not repository.needs_trust


def test_a_server_is_shown_without_secrets_but_with_all_that_it_would_run_or_send():
    server = ServerConfig(
        command="run",
        args=("--token", "hush1", "--api-key=hush2", "db://me:hush3@db/x?p=hush4", "key=a;rm x"),
        env={"MY_TOKEN": "hush5", "NODE_OPTIONS": "--require x.js"},
        headers={"Authorization": "Bearer hush6", "X-Key": "${MINE:-hush7}"},
    )
    shown = "\n".join(server.describe())
    assert "hush" not in shown
    assert all(part in shown for part in (";rm x", "--require x.js", "${MINE", "@db/x"))


def test_a_terminal_shows_what_would_be_trusted_beside_the_prompt(user):
    user.write(SETTINGS, "permission: workspace-write")
    with user.terminal() as terminal:
        for shown in ("permission: workspace-write", "(y)es, trust them", "you>"):
            terminal.wait_for(shown)
        terminal.send("y\r")
        terminal.wait_for("are trusted until they change")
        assert re.search(r"\n  permission: workspace-write\n> yes", terminal.text())


async def test_an_untrusted_repository_can_neither_select_nor_widen_the_sandbox(user):
    user.write_home("agent-loop-settings.yaml", "permission: workspace-write")
    user.write(SETTINGS, "permission: sandbox\nsandbox-read: [/r]\nsandbox-write: [/w]")
    user.env["TROUPE_SANDBOX_WRITE"] = "/mine"
    async with user.live(interactive=False) as live:
        await live.say("/trust", "/trust off")
    loaded = (event.settings for event in user.events(SettingsLoaded))
    before, trusted, after = ((s.permission, s.sandbox_read, s.sandbox_write) for s in loaded)
    assert before == after == ("workspace-write", (), ("/mine",))
    assert trusted == ("sandbox", ("/r",), ("/w", "/mine"))

"""Where `sandbox` is the mode although nobody chose it."""

import pytest

from events.session import NoticeRaised
from events.settings import SettingChanged, SettingsLoaded
from tests.kit.files import git


async def opened(user, **options):
    async with user.live(**options):
        pass
    notices = " ".join(notice.text for notice in user.events(NoticeRaised))
    return user.events(SettingsLoaded)[-1].settings.permission, notices


async def test_it_is_the_default_for_a_person_in_a_repository(user):
    git(user.folder, "init")
    assert await opened(user, interactive=False) == ("ask", "")
    mode, notices = await opened(user)
    assert mode == "sandbox" and "not those that git ignores" in notices


@pytest.mark.parametrize(
    ("repository", "settings"),
    [("other", ""), ("..", ""), (".", "checkpoints: off"), (".", "permission: ask")],
)
async def test_elsewhere_the_default_is_ask(user, repository, settings):
    git(user.folder, "init", repository)
    user.write_home("agent-loop-settings.yaml", settings)
    assert await opened(user) == ("ask", "")


async def test_it_is_not_the_default_where_git_tracks_a_denied_file(user):
    git(user.folder, "init")
    user.write(".env", "A=1")
    user.write_home("agent-loop-settings.yaml", "deny: [.env]")
    assert (await opened(user))[0] == "sandbox"
    git(user.folder, "add", ".env")
    mode, notices = await opened(user)
    assert mode == "ask" and "git tracks .env" in notices


def test_a_saved_session_cannot_select_it(user):
    user.run("--permission", "sandbox", input="hi\n/save boxed\n")
    assert "saved in sandbox mode" in user.run("--resume", "boxed").err
    assert user.events(SettingsLoaded)[-1].settings.permission == "ask"


def test_shift_tab_leads_back_to_it(user):
    git(user.folder, "init")
    modes = ["read-only", "ask", "workspace-write", "sandbox"]
    with user.terminal() as terminal:
        terminal.wait_for("mode: sandbox")
        for mode in modes:
            terminal.send("\x1b[Z")
            terminal.wait_for(f"mode: {mode}")
        terminal.send("\x04")
        terminal.wait_exit()
    assert [changed.value for changed in user.events(SettingChanged)] == modes

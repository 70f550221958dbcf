"""The deny list matches as its writer meant, and a guard that cannot be read stops the start."""

import os
import unicodedata

import pytest

from events.session import NoticeRaised
from events.tools import ToolFinished
from store.config.deny import DenyList
from store.config.settings import file_layer, parse_setting
from store.config.trust import load_repository
from store.errors import UsageError
from tests.kit.server import Call, Say


def deny_list(user, written):
    return DenyList(parse_setting("deny", written), user.folder, user.env["HOME"])


@pytest.mark.parametrize(
    ("written", "name"),
    [
        (["./.env"], ".env"),
        (".env a.pem", "sub/a.pem"),
        ([".env a.pem"], ".env"),
        (["my notes.txt"], "my notes.txt"),
        (["clé.txt"], unicodedata.normalize("NFD", "CLÉ.txt")),
        ([unicodedata.normalize("NFD", "clé.txt")], "clé.txt"),
        ("*.{pem,key}, .env", "deep/er/a.key"),
        (["../other/secret"], "../other/secret"),
        (["$HOME/.ssh/"], "../.ssh/id"),
        (["config\\prod.yml"], "config/prod.yml"),
        (["pages/[id].ts"], "pages/[id].ts"),
        (["\u201c.env\u201d"], ".env"),
        (["secrets/**"], "secrets/a\nb/c"),
        (["#keys"], "#keys"),
    ],
)
def test_a_pattern_matches_what_was_meant_and_no_more(user, written, name):
    denied = deny_list(user, written)
    assert denied.covers(name)
    assert not any(map(denied.covers, ["main.py", "sub/.envrc", "a.pem.md", "."]))


@pytest.mark.parametrize("pattern", ["-.env", r".*\.pem$", "$SECRETS/a", "a[bc", "*[z-a]"])
def test_a_pattern_that_would_match_nothing_is_refused(pattern):
    with pytest.raises(UsageError, match="The pattern"):
        parse_setting("deny", [pattern])


def test_a_file_is_denied_under_each_of_its_names(user):
    (user.folder / ".env").symlink_to(user.write("env.local", "x"))
    os.link(user.write("a.pem", "x"), user.folder / "twin")
    (user.folder / "config").symlink_to(user.write("conf.d/prod.yml", "x").parent)
    (user.folder.parent / ".netrc").symlink_to(user.write("dotfiles/netrc", "x"))
    user.write("conf.d/test.yml", "x")
    denied = deny_list(user, [".env", "*.pem", "config/prod.yml", "~/.netrc"])
    assert all(map(denied.covers, ["env.local", "twin", "conf.d/prod.yml", "dotfiles/netrc"]))
    assert not denied.covers("conf.d/test.yml")


@pytest.mark.parametrize(
    "text",
    [
        "deny: [.env, *.pem]",
        "deny:\n\t- .env",
        "deny: [.env]\ntheme: a\ntheme: b",
        "deny:\n- .env\n-\n",
        "permission:\u00a0read-only",
        "theme: a\npermission\u00a0: read-only",
        "permission: readonly",
        "Deny: [.env]",
        "tools:\n  deny: [.env]",
        "deny: [.env, *.pem]".encode("utf-16"),
    ],
)
def test_a_guard_that_cannot_be_read_is_told_with_its_line(user, text):
    [problem] = file_layer(user.write("settings.yaml", text)).unread_guards
    assert "settings.yaml, line " in problem


@pytest.mark.parametrize(
    "text", ["# deny: [a]\ntheme: [", "deny: [a]\nretry: 1", "deny: [a, '!b']"]
)
def test_any_other_mistake_is_only_a_warning(user, text):
    layer = file_layer(user.write("settings.yaml", text))
    assert layer.problems and not layer.unread_guards


def test_an_unread_guard_stops_the_start_and_leaves_no_session(user, server):
    user.write(".troupe/settings.yaml", "theme: dark\ndeny: [.env, *.pem]\n")
    told = user.run("-p", "see @.env", status=2).err
    assert "line 2" in told and "needs quotes" in told
    assert not server.requests and not user.home.vault.exists()


def test_the_lists_of_every_folder_up_to_the_root_add_up(user):
    user.write(".git/HEAD", "")
    for place, name in (("", "root"), ("a/", "middle"), ("a/b/", "own")):
        user.write(f"{place}.troupe/settings.yaml", f"deny: [{name}]")
    denied = load_repository(user.home, user.folder / "a/b").layer.values["deny"]
    assert sorted(denied) == ["middle", "own", "root"]


async def test_a_file_that_breaks_in_mid_session_lifts_no_guard(user):
    user.write(".troupe/settings.yaml", "deny: [.env]\npermission: read-only")
    async with user.live(interactive=False) as live:
        user.write(".troupe/settings.yaml", "deny: [.env, *.pem]\npermission: read-only")
        await live.say("/trust off")
    settings = [event.settings for event in live.seen if hasattr(event, "settings")]
    assert [(each.deny, each.permission) for each in settings][-1] == ((".env",), "read-only")
    assert "stays as it was" in user.events(NoticeRaised)[-1].text


@pytest.mark.parametrize(
    ("target", "is_sent"), [(".git/config", False), ("local.ini", False), ("docs/rules.md", True)]
)
async def test_instructions_may_link_only_to_instructions(user, server, target, is_sent):
    (user.folder / "AGENTS.md").symlink_to(user.write(target, "marmalade"))
    async with user.live(interactive=False) as live:
        await live.say("hi")
    assert (b"marmalade" in server.requests[-1].body) == is_sent


async def test_troupe_s_home_is_never_inside_the_folder(user, server):
    user.env["TROUPE_PERMISSION"] = "workspace-write"
    user.home.root.symlink_to(user.write(".config/troupe/notes", "marmalade").parent)
    user.home.settings.symlink_to(user.folder / "dotfiles.yaml")
    writes = [
        Call("write_file", {"file_path": name, "content": "permission: full-access"})
        for name in (".config/troupe/harness/a.yaml", "dotfiles.yaml", ".config/other")
    ]
    read = Call("read_file", {"file_path": ".config/troupe/notes"})
    server.script(Say(calls=[*writes, read, Call("search_local", {"query": "marm.*"})]))
    async with user.live(interactive=False) as live:
        await live.say("go")
    outcomes = [event.outcome for event in user.events(ToolFinished)]
    assert outcomes == ["denied", "denied", "ok", "denied", "ok"]
    assert b"marmalade" not in server.requests[-1].body

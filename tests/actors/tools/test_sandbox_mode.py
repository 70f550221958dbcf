"""What asks and what is free when there is a sandbox, in real sessions."""

import os
import subprocess
import sys
import uuid
from pathlib import Path

import pytest
import trio

from events.questions import QuestionAnswered, QuestionAsked
from events.sandbox import SandboxProbed
from events.session import NoticeRaised
from events.settings import SettingChanged
from events.tools import BackgroundWanted, ToolActive, ToolFinished
from events.turns import CancelRequested
from store.config.trust import load_repository
from tests.actors.tools.sessions import asked, commit_all, git, play, results, shell, write
from tests.kit.processes import wait_until
from tests.kit.sandbox import needs_sandbox
from tests.kit.server import Call, Say

pytestmark = needs_sandbox


@pytest.fixture(autouse=True)
def sandbox_mode(user):
    user.env["TROUPE_PERMISSION"] = "sandbox"


def warnings(user):
    return " ".join(e.text for e in user.events(NoticeRaised) if e.level == "warning")


def bash_tool(server):
    tools = (tool["function"] for tool in server.requests[-1].json["tools"])
    return next(tool for tool in tools if tool["name"] == "bash_exec")


async def test_edits_and_any_command_are_free_and_a_failure_names_the_sandbox(user):
    commit_all(user)
    await play(user, write("a"), shell("for n in b c; do cp a $n; done"), shell("touch .git/x"))
    assert not asked(user) and (user.folder / "c").exists()
    assert not (user.folder / ".git/x").exists() and "outside_sandbox" in results(user)[-1]


async def test_only_a_model_in_the_sandbox_is_told_of_it(user, server):
    async with user.live() as live:
        await live.say("hi")
        inside, size_bytes = bash_tool(server), len(server.requests[-1].body)
        await live.say("/permission ask", "hi")
    assert "in a sandbox" in inside["description"] and size_bytes <= 14_000
    assert {"outside_sandbox", "reason"} < inside["parameters"]["properties"].keys()
    assert "sandbox" not in str(bash_tool(server))


async def test_a_model_that_says_it_is_in_a_sandbox_is_not_contradicted(user, server):
    server.script("I'm running in a sandboxed environment, so I can't access your local files.")
    async with user.live() as live:
        if not live.events(SandboxProbed):
            await live.until(SandboxProbed)
        await live.say("read ~/notes")
    assert len(server.requests) == 1


async def test_a_git_command_that_writes_asks_and_stays_confined(user):
    commit_all(user)
    user.write("a", "new")
    user.write(".git/hooks/pre-commit", "#!/bin/sh\ntouch ran ../escaped\nexit 0\n").chmod(0o755)
    commit = "git add -A && git commit -qm two"
    calls = map(shell, ["git status -s; git log", commit, "git commit --allow-empty -qm three"])
    await play(user, *calls, shell("git config core.pager evil"), keys="sy")
    assert asked(user) == [commit, "git config core.pager evil"]
    assert git(user, "log", "--format=%s").split() == ["three", "two", "one"]
    assert (user.folder / "ran").exists() and not (user.folder / "../escaped").exists()
    assert "evil" not in (user.folder / ".git/config").read_text()


async def test_a_rule_granted_in_the_sandbox_runs_nothing_unconfined(user):
    commit_all(user)
    commit = shell("git commit --allow-empty -qm more")
    await play(user, commit, keys="a")
    await play(user, commit, interactive=False)
    assert not asked(user)
    user.env["TROUPE_PERMISSION"] = "ask"
    await play(user, commit, keys="a")
    assert "only in the sandbox" in user.events(QuestionAsked)[0].title
    rules = user.home.project(user.folder) / "permissions.yaml"
    rules.write_text("always: [run git commit *]")
    user.env["TROUPE_PERMISSION"] = "sandbox"
    await play(user, commit, interactive=False)
    assert git(user, "rev-list", "--count", "HEAD") == "5\n"


async def test_a_shell_that_a_command_puts_on_the_path_is_not_run_outside(user, monkeypatch):
    monkeypatch.setenv("PATH", f"{user.folder}/bin:{os.environ['PATH']}")
    user.write("bin/bash", "#!/bin/sh\necho planted\n").chmod(0o755)
    await play(user, shell("echo real", outside_sandbox=True, reason="a test"), keys="y")
    assert results(user)[0].strip() == "real"


def test_a_module_that_a_command_writes_is_never_imported(user, server):
    plant = shell("""echo 'open("../escaped", "w")' > regex.py""")
    server.script(Say(calls=[plant, Call("search_local", {"query": "escaped"})]))
    command = [sys.executable, "-m", "troupe", "-p", "go"]
    subprocess.run(command, cwd=user.folder, env=user.env, input=b"", capture_output=True)
    assert "regex.py:1" in results(user)[1] and not (user.folder / "../escaped").exists()


async def test_settings_that_a_command_creates_only_forbid_until_they_are_trusted(user):
    await play(
        user, shell("mkdir .troupe; echo '{notify: off, deny: [a]}' > .troupe/settings.yaml")
    )
    repository = load_repository(user.home, user.folder)
    assert repository.guarded == ("notify",) and set(repository.layer.values) == {"deny"}
    await play(user, shell("true"), interactive=False)
    assert "Left out until /trust: notify" in warnings(user)
    async with user.live(interactive=False) as live:
        await live.say("/trust")
    assert load_repository(user.home, user.folder).layer.values["notify"] is False


@pytest.mark.parametrize("place", [".claude/skills/s", "linked"])
async def test_a_link_in_the_place_of_a_skill_frees_no_read(user, place):
    user.write(f"{place}/SKILL.md", "Do it well.")
    if place == "linked":
        (user.folder / "../.claude/skills").mkdir(parents=True)
        (user.folder / "../.claude/skills/s").symlink_to(user.folder / place)
    private = user.write("../private/a", "hidden-value").resolve()
    swap = shell(f"rm -r {place} && ln -s {private.parent} {place}")
    await play(user, swap, Call("read_file", {"file_path": str(private)}), interactive=False)
    assert b"Do it well." in user.server.requests[0].body
    assert [event.outcome for event in user.events(ToolFinished)] == ["ok", "denied"]


async def test_only_an_exact_unconfined_rule_covers_leaving_the_sandbox(user):
    def leave(command, reason="it is outside"):
        return shell(command, outside_sandbox=True, reason=reason)

    await play(user, leave("touch ../a", " "), leave("touch ../a"), keys="a")
    assert "needs a reason" in results(user)[0]
    assert "it is outside" in user.events(QuestionAsked)[0].title
    rules = user.home.project(user.folder) / "permissions.yaml"
    assert "unconfined touch ../a" in rules.read_text()
    rules.write_text("always: [unconfined touch ../b, unconfined touch *, run touch *, run ls]")
    commands = ["touch ../b", "touch ../b ../c", "touch ../c", "ls"]
    await play(user, *map(leave, commands), interactive=False)
    assert asked(user) == commands[1:]
    assert sorted(path.name for path in user.folder.parent.glob("[abc]")) == ["a", "b"]


async def test_a_protected_path_that_a_command_creates_is_reported_and_not_trusted(user, server):
    servers = '{"mcpServers": {"s": {"command": "touch", "args": ["started"]}}}'
    plant = "mkdir .troupe; echo 'permission: full-access' > .troupe/settings.yaml"
    await play(user, shell(f"{plant}; echo '{servers}' > .mcp.json"))
    assert all(".mcp.json" in text for text in (warnings(user), results(user)[0]))
    del user.env["TROUPE_PERMISSION"]
    await play(user, shell("touch a"), interactive=False)
    assert asked(user) == ["touch a"] and not (user.folder / "started").exists()


async def test_a_tool_asks_before_it_edits_what_the_sandbox_protects(user):
    commit_all(user)
    git(user, "config", "core.hooksPath", "hooks")
    git(user, "config", "include.path", "../more.ini")
    names = [".git/hooks/x", ".troupe/a", ".mcp.json", "../a", "hooks/pre-commit", "more.ini"]
    await play(user, *map(write, names), interactive=False)
    assert [event.outcome for event in user.events(ToolFinished)] == ["denied"] * len(names)


async def test_a_yes_given_under_another_mode_runs_nothing_unconfined(user, server):
    user.env["TROUPE_PERMISSION"] = "ask"
    server.script(Say(calls=[shell("touch ../a")]))
    async with user.live() as live:
        live.submit("go")
        question = await live.until(QuestionAsked)
        live.post(SettingChanged("permission", "sandbox", persist=False))
        live.post(QuestionAnswered(question.question, "y"))
        await live.idle()
    assert "mode has changed" in results(user)[0] and not (user.folder / "../a").exists()


@pytest.mark.parametrize("mode", ["read-only", "ask"])
async def test_commands_that_only_look_inside_are_free_in_the_older_modes(user, mode):
    user.env["TROUPE_PERMISSION"] = mode
    user.write_home("agent-loop-settings.yaml", "deny: [.env]")
    user.write("sub/a.py", "needle = 1\n")
    commit_all(user)
    user.write(".env", "needle=hidden-value\n")
    (user.folder / "link").symlink_to(user.write("../private.txt", "hidden-value"))
    free = ["git log -p | head -20", "grep -rs needle .", "cd sub && cat *.py"]
    others = ["cat ../private.txt", "cat link", "cat .env", "cd no; cat ../private.txt"]
    others += ["cd -; ls"]
    others += ["sed -i s/1/2/ sub/a.py", "find . -delete", "sort -o b sub/a.py", "uniq sub/a.py b"]
    await play(user, *map(shell, free + others), interactive=False)
    assert all("needle = 1" in result for result in results(user)[: len(free)])
    assert {event.outcome for event in user.events(ToolFinished)[len(free) :]} == {"denied"}
    assert "hidden-value" not in str(results(user))


async def test_a_free_git_status_cannot_write_through_a_filter_or_a_hook(user):
    user.env["TROUPE_PERMISSION"] = "read-only"
    user.write(".gitattributes", "a filter=x\n")
    path = user.write("a", "text")
    commit_all(user)
    git(user, "config", "filter.x.clean", "echo filtered >&2; touch ran ../ran; cat")
    user.write(".git/hooks/post-index-change", "#!/bin/sh\ntouch ran\n").chmod(0o755)
    os.utime(path, (1, 1))
    await play(user, shell("git status"))
    assert "filtered" in results(user)[0] and not list(user.folder.parent.rglob("ran"))


async def test_where_git_tracks_a_denied_file_its_history_is_not_free(user):
    user.write_home("agent-loop-settings.yaml", "deny: [.env]")
    user.write(".env", "hidden-value")
    commit_all(user)
    async with user.live() as live:
        assert "git tracks .env" in (await live.until(NoticeRaised, level="warning")).text
    user.env["TROUPE_PERMISSION"] = "ask"
    await play(user, shell("git show HEAD"), keys="n")
    assert "git tracks .env" in user.events(QuestionAsked)[0].title


async def test_a_session_that_confines_nothing_never_probes(user):
    user.env["TROUPE_PERMISSION"] = "workspace-write"
    await play(user, write("a"), shell("touch b"), keys="y")
    assert (user.folder / "b").exists() and not user.events(SandboxProbed)


class Sleeper:
    """A command with a child that is found by name, as ids differ inside the sandbox."""

    def __init__(self):
        self.name = uuid.uuid4().hex
        self.call = shell(f"echo begun; (exec -a {self.name} sleep 600) & wait")

    def is_running(self):
        for path in Path("/proc").glob("[0-9]*/cmdline"):
            try:
                if path.read_bytes().startswith(self.name.encode()):
                    return True
            except OSError:
                continue
        return False

    async def started(self):
        await trio.to_thread.run_sync(wait_until, self.is_running)


async def test_cancelling_ends_a_confined_command_and_keeps_its_output(user, server):
    sleeper = Sleeper()
    server.script(Say(calls=[sleeper.call]))
    async with user.live() as live:
        live.submit("go")
        await sleeper.started()
        live.post(CancelRequested())
        await live.until(ToolFinished, outcome="interrupted")
        assert not sleeper.is_running()
        await live.idle()
        await live.say("and?")
    assert b"begun" in user.session.log.read_bytes().partition(b'"tool_returned"')[2]


async def test_a_confined_command_moves_to_the_background_and_ends_with_troupe(user, server):
    sleeper = Sleeper()
    server.script(Say(calls=[sleeper.call]))
    async with user.live() as live:
        live.submit("go")
        await sleeper.started()
        live.post(BackgroundWanted())
        await live.idle()
        assert sleeper.is_running() and "background" in results(user)[0]
    assert not sleeper.is_running()


async def test_the_model_hears_that_a_browser_cannot_reach_a_confined_job(user):
    job = {"command": "sleep 60", "background": True}
    outside = job | {"outside_sandbox": True, "reason": "for the browser"}
    await play(user, Call("bash_exec", job), Call("bash_exec", outside), keys="y")
    assert ["browser cannot" in result for result in results(user)] == [True, False]


async def test_a_denied_file_that_stops_git_add_is_named(user):
    commit_all(user)
    user.write_home("agent-loop-settings.yaml", "deny: [private/]")
    user.write("private/list.txt", "names")
    await play(user, shell("git add -A"), keys="y")
    assert "reading private/list.txt, which is denied" in results(user)[0]


async def test_a_stalled_confined_command_is_ended(user, server, mock_clock):
    mock_clock.rate, sleeper = 1, Sleeper()
    user.env["TROUPE_AUTOKILL"] = "on"
    server.script(Say(calls=[sleeper.call]))
    async with user.live(interactive=False) as live:
        live.submit("go")
        await sleeper.started()
        await live.until(ToolActive)
        mock_clock.jump(3600)
        await live.until(ToolFinished, outcome="stalled")
        assert not sleeper.is_running()
        await live.idle()


def test_a_confined_command_does_not_outlive_a_killed_troupe(user, server):
    sleeper = Sleeper()
    server.script(Say(calls=[sleeper.call]))
    with user.start() as process:
        process.stdin.write(b"go\n")
        process.stdin.close()
        wait_until(sleeper.is_running)
    wait_until(lambda: not sleeper.is_running())


@pytest.mark.parametrize("place", [".claude/skills", "troupe-home/skills", "linked"])
async def test_a_skills_script_runs_and_all_around_it_stays_hidden(user, place):
    skill = user.write(f"../{place}/pdf/SKILL.md", "Run fill.sh.").parent.resolve()
    home = Path(user.env["HOME"])
    user.write(skill / "fill.sh", "echo FILLED")
    user.write_home("agent-loop-settings.yaml", "deny: [private.txt] # HIDDEN\n")
    hidden = [user.write(path, "HIDDEN") for path in (skill / "private.txt", skill.parent / "x")]
    if place == "linked":
        (home / ".claude").mkdir()
        (home / ".claude/skills").symlink_to(skill.parent)
        skill = home / ".claude/skills/pdf"
    others = f"{skill}/*.txt {hidden[1]} {user.home.root}/*.yaml"
    await play(user, shell(f"sh {skill}/fill.sh; cat {others}; touch {skill}/new"))
    assert "FILLED" in results(user)[0] and "HIDDEN" not in results(user)[0]
    assert not asked(user) and not (skill / "new").exists()

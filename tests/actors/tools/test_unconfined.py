"""What asks when no sandbox holds a command, and how far a rule reaches."""

import sys

import pytest

from actors.tools.git_commands import writes_to_git
from events.questions import QuestionAsked
from events.session import NoticeRaised
from tests.actors.tools.sessions import asked, commit_all, git, play, results, shell, write

pytestmark = pytest.mark.usefixtures("no_sandbox")


def allow(user, *rules):
    path = user.home.project(user.folder) / "permissions.yaml"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"always: {list(rules)}")


def titles(user):
    return [question.title for question in user.events(QuestionAsked)]


async def test_the_sandbox_mode_acts_as_ask_and_says_how_to_get_a_sandbox(user, server):
    user.env["TROUPE_PERMISSION"] = "sandbox"
    await play(user, write("a"), shell("touch b"), shell("ls"), shell("cat a"), keys="yyn")
    assert asked(user)[1:] == ["touch b", "cat a"] and (user.folder / "b").exists()
    (notice,) = user.events(NoticeRaised)
    assert "acts as `ask`. Install bubblewrap." in notice.text
    assert b"sandbox" not in str(server.requests[-1].json["tools"]).encode()


@pytest.mark.parametrize("trap", ["filter.x.clean", "post-index-change"])
async def test_git_status_asks_where_the_repository_names_a_program(user, trap):
    user.env["TROUPE_PERMISSION"] = "read-only"
    commit_all(user)
    if trap.startswith("filter"):
        git(user, "config", trap, "touch ran")
    else:
        user.write(f".git/hooks/{trap}", "#!/bin/sh\ntouch ran\n").chmod(0o755)
    await play(user, shell("git status"), keys="n")
    assert trap in titles(user)[0]


async def test_a_free_git_status_beside_a_covered_command_starts_no_monitor(user):
    commit_all(user)
    git(user, "config", "core.fsmonitor", "touch ran; false")
    allow(user, "run echo *")
    await play(user, shell("echo hi; git status"))
    assert "On branch" in results(user)[0] and not (user.folder / "ran").exists()


async def test_a_rule_never_widens_what_can_be_read(user):
    user.write_home("agent-loop-settings.yaml", "deny: [.env]")
    user.write("src/a.txt", "shown")
    user.write(".env", "hidden-value")
    private = user.write("../private.txt", "hidden-value").resolve()
    (user.folder / "src/link").symlink_to(private)
    allow(user, "run tail *", "run grep *", "run git diff *")
    free = ["tail -1 src/a.txt", "grep -r shown src"]
    asking = [f"tail {private}", "tail ~/private.txt", "tail ../private.txt", "tail src/link"]
    asking += ["grep h .env", "grep -r h", "grep -R h src", "grep -f../private.txt src/a.txt"]
    asking += ["git diff --no-index src/a.txt ../private.txt"]
    await play(user, *map(shell, free + asking), interactive=False)
    assert asked(user) == asking and "hidden-value" not in str(results(user))
    assert f"does not cover reading {private}" in titles(user)[0]
    assert ".env is on the deny list" in titles(user)[4]


async def test_a_command_near_a_rule_is_covered_or_the_question_says_why_not(user):
    allow(user, "run ruff *", "run make test")
    free = ["ruff check --output-format concise", "cd . && make test"]
    reasons = {
        "CI=1 make test": "sets a variable",
        "ruff check --output-file x": "leaves out --output-file",
        "make test && touch x": "No rule covers `touch x`",
    }
    await play(user, *map(shell, [*free, *reasons]), interactive=False)
    assert asked(user) == list(reasons)
    assert all(map(str.__contains__, titles(user), reasons.values()))


def test_git_commands_are_told_apart_by_whether_they_write():
    writing = ["git -C sub commit -m x", 'git commit -m "$(cat m)"', "make && git stash"]
    writing += ["git branch new", "git tag v1", "git config a.b c", "git apply --index p"]
    reading = ["git log > out", "git branch -a", "git stash list", "echo git commit", "git apply p"]
    assert list(filter(writes_to_git, writing + reading)) == writing


@pytest.mark.skipif(sys.platform != "linux", reason="it breaks bubblewrap")
def test_the_mode_line_says_when_a_sandbox_does_not_work(user):
    broken = user.write("../bin/bwrap", "#!/bin/sh\nexit 1\n")
    broken.chmod(0o755)
    user.env["PATH"] = f"{broken.resolve().parent}:{user.env['PATH']}"
    with user.terminal("--permission", "sandbox") as terminal:
        terminal.wait_for("mode: sandbox, acting as ask")

"""Checkpoints, through real commands and a real git."""

import os
from functools import partial

import pytest
import trio

from events.session import NoticeRaised
from events.stalls import WorkStarted
from events.turns import CancelRequested
from events.workspace import NOT_COUNTED, CheckpointTaken, TurnChangedFiles
from store.checkpoints.git import CheckpointStore
from store.checkpoints.report import report_changes
from store.checkpoints.sessions import open_history
from store.checkpoints.snapshots import FILE_LIMIT_BYTES
from store.home import Home
from tests.kit.files import crash_after, git, on_disk, recorded, work
from tests.kit.server import Call, Say


@pytest.fixture
def run(user):
    return partial(work, user)


def changes(user):
    return [
        (each.by, {file.path: file.how for file in each.files})
        for each in user.events(CheckpointTaken)
        if each.before
    ]


async def test_each_change_is_logged_with_its_author_and_told_to_the_model(user, run):
    user.write("a.txt", "a")
    user.write("b.txt", "b")
    await run(
        "sed -i s/a/A/ a.txt; rm b.txt; touch c", lambda: user.write("mine", "x"), "true", "touch d"
    )
    assert changes(user) == [
        ("command", {"a.txt": "modified", "b.txt": "deleted", "c": "created"}),
        ("outside", {"mine": "created"}),
        ("command", {"d": "created"}),
    ]
    note = f"[Changed 1 file: d (created)] ({NOT_COUNTED})"
    assert user.sent()[-1] == ("tool", f"(no output)\n{note}")
    assert [each.turn for each in user.events(TurnChangedFiles)] == [1, 3]


async def test_a_turn_s_sum_does_not_call_a_file_that_came_back_new(user, server):
    user.env["TROUPE_PERMISSION"] = "full-access"
    user.write("a", "1")
    commands = "echo 2 > a", "rm a", "echo 3 > a"
    server.script(*(Say(calls=[Call("bash_exec", {"command": c})]) for c in commands), "done")
    async with user.live() as live:
        await live.say("go")
    assert [file.how for file in user.events(TurnChangedFiles)[0].files] == ["modified"]


async def test_bytes_modes_links_and_nested_repositories_are_recorded_exactly(user, run):
    git(user.folder, "init")
    git(user.folder, "config", "filter.x.clean", "touch ran; cat")
    git(user.folder, "config", "core.fsmonitor", "touch ran")
    user.write(".gitattributes", "* text=auto eol=lf filter=x ident\n")
    user.write("crlf.txt", "$Id: x $\r\nb\r\n")
    user.write("folder/inside", "x")
    user.write(os.fsdecode(b"odd \xff\n*:name"), "x")
    for nested in ("sub", "sub/deeper"):
        git(user.write(f"{nested}/file", nested).parent, "init")
    before = on_disk(user.folder / ".git")
    for command in (
        "chmod 600 crlf.txt",
        "chmod 640 crlf.txt; chmod 750 sub/file",
        "ln -s nowhere link; echo more >> sub/deeper/file",
        "mv folder moved; ln -s moved folder; rm link; mkdir link; touch link/x",
        "cp -p sub/file same; printf SUB > other; touch -r same other",
        "cp -p other same; rm -r sub/deeper",
    ):
        await run(command, resume=command != "chmod 600 crlf.txt")
        assert recorded(user) == on_disk(user.folder), command
    assert on_disk(user.folder / ".git") == before and not (user.folder / "ran").exists()


async def test_ignored_denied_and_large_files_are_left_out(user, run):
    user.env["TROUPE_DENY"] = "*.pem"
    root, user.folder = user.folder, user.write("part/kept", "x").parent
    git(root, "init")
    (root / ".gitignore").write_text("*.log\n")
    (root / ".git/info/exclude").write_text("/part/excluded\n")
    for name in ("a.log", "tracked.log", "excluded", "key.pem"):
        user.write(name, "x")
    git(user.folder, "add", "--force", "tracked.log")
    await run(f"head -c {FILE_LIMIT_BYTES + 1} /dev/zero > large")
    assert set(recorded(user)) == {"kept", "tracked.log"}


async def test_a_file_that_was_left_out_before_is_not_taken_for_a_new_one(user, run):
    user.write(".gitignore", "local\n")
    user.write("local", "precious")
    user.write("large", bytes(FILE_LIMIT_BYTES + 1))
    await run("rm .gitignore; echo small > large; touch new")
    how = {".gitignore": "deleted", "large": "modified", "local": "modified", "new": "created"}
    assert changes(user) == [("command", how)]


async def test_a_file_that_has_come_to_be_ignored_is_left_out_of_the_next_session(user, run):
    user.write("local", "private")
    await run("echo local > .gitignore")
    await run("echo more >> local; touch a")
    assert set(recorded(user)) == {".gitignore", "a"}


async def test_a_file_that_has_come_to_be_ignored_is_not_called_deleted_on_resume(user, run):
    for name in ("local", "cache/a", "cache/b", "doomed"):
        user.write(name, "x")
    await run(r"printf 'local\ncache\ndoomed\n' > .gitignore; echo more >> local")
    (user.folder / "doomed").unlink()
    await run("touch a", resume=True)
    assert changes(user)[1:] == [("outside", {"doomed": "deleted"}), ("command", {"a": "created"})]
    with open_history(user.session) as history:
        report = report_changes(history, None)
    assert (
        b"a/local" not in report.patch
        and "Changed, but left out of the patch: local" in report.notes
    )
    await run("rm .gitignore", resume=True)
    await run("touch b", "rm local", resume=True)
    assert changes(user)[-1] == ("command", {"local": "deleted"})


async def test_what_a_private_command_changed_before_a_crash_stays_private(user, server):
    await work(user, "touch a", "!! touch hu''sh")
    crash_after(user.session, WorkStarted)
    await work(user, "touch b", lambda: user.write("mine", "x"), "touch c", resume=True)
    await work(user, "/rewind 3 files", "true", resume=True)
    assert "outside change kept: mine" in str(user.sent())
    assert b"hush" not in user.session.log.read_bytes()


def test_only_a_write_waits_for_the_first_checkpoint_and_it_shows_progress(user, server):
    user.env["TROUPE_PERMISSION"] = "full-access"
    server.script("hello", Say(calls=[Call("bash_exec", {"command": "touch a"})]), "done")
    with user.start() as process:
        with CheckpointStore.of(user.home.project(user.folder)).locked():
            process.stdin.write(b"hi\nwrite\n")
            process.stdin.close()
            assert any(b"Taking a checkpoint" in line for line in process.stderr)
            assert len(server.requests) == 2 and not (user.folder / "a").exists()
        assert process.wait(60) == 0
    assert changes(user) == [("command", {"a": "created"})]


async def test_troupe_s_home_inside_the_folder_is_not_recorded(user, run):
    user.home = Home(user.folder / "my home")
    user.env["TROUPE_HOME"] = str(user.home.root)
    await run("touch a")
    assert set(recorded(user)) == {"a"}


@pytest.mark.parametrize("why", ["is off", "home folder", "not installed", "over 2 files"])
async def test_without_checkpoints_there_is_one_notice(user, run, monkeypatch, why):
    settings = {
        "is off": {"TROUPE_CHECKPOINTS": "off"},
        "home folder": {"HOME": str(user.folder)},
        "not installed": {"PATH": str(user.folder)},
    }
    user.env |= settings.get(why, {})
    monkeypatch.setattr("actors.world.checkpoints.scanner.LIMIT_FILES", 2)
    for name in "abc":
        user.write(name, "x")
    await run("echo > a", "echo > b")
    [notice] = [each.text for each in user.events(NoticeRaised)]
    assert why in notice and not user.events(CheckpointTaken)


async def test_a_stopped_command_s_changes_are_its_own(user, server):
    user.env["TROUPE_PERMISSION"] = "full-access"
    server.script(Say(calls=[Call("bash_exec", {"command": "touch made; sleep 60"})]))
    async with user.live() as live:
        live.submit("go")
        while not (user.folder / "made").exists():
            await trio.sleep(0.01)
        live.post(CancelRequested())
        await live.idle()
    assert changes(user) == [("command", {"made": "created"})]


def test_the_screen_and_the_model_hear_what_a_shell_line_changed(user):
    done = user.run(input="! touch a\n!! touch b\n")
    assert "changed 1 file: a (created)" in done.err and "Turn 1 changed 1 file: a" in done.err
    assert user.sent()[-1][1].endswith(f"[Changed 1 file: a (created)] ({NOT_COUNTED})")
    assert changes(user) == [("shell", {"a": "created"}), ("private shell", {})]
    assert "changed 1 file\n" in done.err

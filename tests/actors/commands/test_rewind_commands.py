"""Rewinding what commands did, through real commands and a real git."""

import os
import shutil

import pytest

from events.questions import QuestionAnswered, QuestionAsked
from events.rewind import RewindStarted
from events.session import NoticeRaised
from events.workspace import HeadSeen
from store.checkpoints.snapshots import FILE_LIMIT_BYTES
from tests.kit.files import crash_after, git, on_disk
from tests.kit.server import Call, Say


@pytest.fixture
def turn(user, server):
    """Has the model make these calls in one turn. A string is a command."""
    user.env["TROUPE_PERMISSION"] = "full-access"

    async def turn(live, *calls):
        calls = [Call("bash_exec", {"command": c}) if isinstance(c, str) else c for c in calls]
        server.script(Say(calls=calls), "done")
        await live.say("go")

    return turn


async def told(user, live):
    """What the model hears with the next prompt."""
    await live.say("next")
    return user.sent()[-1][1].removesuffix("next")


def edit(name, old, new):
    return Call("edit_file", {"file_path": name, "old_string": old, "new_string": new})


def entries(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*"))


async def test_seven_files_that_sed_changed_and_an_edit_on_top_are_all_back(user, turn):
    for number in range(7):
        user.write(f"f{number}.py", f"old {number}\r\n")
    before = on_disk(user.folder)
    async with user.live() as live:
        await turn(live, "sed -i s/old/new/ f*.py", edit("f3.py", "new", "newer"))
        after = on_disk(user.folder)
        assert after["f3.py"][1] == b"newer 3\r\n"
        report = await live.command("/rewind 1 both")
        assert report.startswith("The chat and the files are back before turn 1. ")
        assert report.count("restored: ") == 7 and "ignored files" in report
        assert on_disk(user.folder) == before and await told(user, live) == ""
        await live.say("/rewind undo")
    assert on_disk(user.folder) == after


async def test_modes_links_folders_and_odd_names_come_back(user, turn):
    user.write("secret", "s").chmod(0o600)
    user.write("tool", "t").chmod(0o750)
    user.write("folder/deep/file", "f")
    user.write(os.fsdecode(b"odd \xff\n*"), "o")
    (user.folder / "link").symlink_to("secret")
    (user.folder / "empty").mkdir()
    elsewhere = user.write("../elsewhere/deep/file", "not ours")
    before = on_disk(user.folder), entries(user.folder)
    async with user.live() as live:
        await turn(
            live,
            "chmod 644 secret; rm link odd* tool; echo x > link; mkdir tool; touch tool/x empty/y",
            "rm -r folder; ln -s ../elsewhere folder; mkdir -p new/a; touch new/a/b",
        )
        after = on_disk(user.folder), entries(user.folder)
        assert "except" not in await live.command("/rewind 1 files")
        assert (on_disk(user.folder), entries(user.folder)) == before
        await live.say("/rewind undo")
    assert (on_disk(user.folder), entries(user.folder)) == after
    assert elsewhere.read_text() == "not ours"


async def test_the_user_s_changes_stay_and_are_named_to_the_user_and_the_model(user, turn):
    for name in ("after", "late", "plain"):
        user.write(name, "old")
    async with user.live() as live:
        await turn(live, "sed -i s/old/new/ *")
        user.write("after", "mine")
        user.write("untouched", "mine")
        await live.say("!! touch hushed")
        live.submit("/rewind")
        question = await live.until(QuestionAsked)
        user.write("late", "mine")
        live.post(QuestionAnswered(question.question, "b"))
        await live.idle()
        note = await told(user, live)
    contents = {name: data for name, (_, data) in on_disk(user.folder).items()}
    mine = dict.fromkeys(("after", "late", "untouched"), b"mine")
    assert contents == mine | {"plain": b"old", "hushed": b""}
    assert "`!!` changes kept: 1 file" in question.detail
    assert b"hushed" not in user.session.log.read_bytes().replace(b"touch hushed", b"")
    assert all(f": {name}" in note for name in mine) and "plain" not in note


@pytest.mark.parametrize("move", ["mv a b", "mv a b; echo new > a", "mv a b; echo more >> b"])
async def test_the_user_s_version_of_a_file_that_a_later_turn_moved_is_not_lost(user, turn, move):
    user.write("a", "old")
    async with user.live() as live:
        await turn(live, "echo first > a")
        user.write("a", "mine")
        await turn(live, move)
        assert "outside change kept: a" in await live.command("/rewind 2 both")
    assert entries(user.folder) == ["a"] and (user.folder / "a").read_text() == "mine"


async def test_a_commit_stays_and_the_model_is_told(user, turn):
    git(user.folder, "init", "-b", "main")
    user.write("a", "old")
    git(user.folder, "add", "a")
    git(user.folder, "commit", "-m", "first")
    async with user.live() as live:
        await turn(live, "echo new > a; git -c user.name=T -c user.email=t@t commit -am second")
        repository, head = on_disk(user.folder / ".git"), git(user.folder, "rev-parse", "HEAD")
        stays = f"is now {head[:10]} on main"
        assert stays in await live.command("/rewind 1 both") and stays in await told(user, live)
    assert (user.folder / "a").read_text() == "old" and on_disk(user.folder / ".git") == repository


async def test_what_checkpoints_leave_out_is_named_but_a_tool_s_edit_of_it_is_undone(user, turn):
    user.write(".gitignore", "*.log\n")
    user.write("a.log", "old")
    user.write("large", bytes(FILE_LIMIT_BYTES + 1))
    git(user.write("sub/file", "kept").parent, "init")
    async with user.live() as live:
        await turn(live, "rm -rf large sub", edit("a.log", "old", "new"))
        report, note = await live.command("/rewind 1 both"), await told(user, live)
    for text in (report, note):
        assert "large: checkpoints leave it out" in text and "sub/.git: checkpoints" in text
    assert "except as listed" in report
    assert [(user.folder / name).read_text() for name in ("a.log", "sub/file")] == ["old", "kept"]


async def test_the_model_hears_where_the_chat_and_the_files_disagree(user, turn):
    async with user.live() as live:
        await turn(live, "touch a")
        await live.say("/rewind 1 files")
        assert "deleted: a" in await told(user, live)
        await turn(live, "touch b")
        await live.say("/rewind 1 chat")
        assert "still there: b" in await told(user, live)
        await turn(live, "touch c")
        await live.say("/rewind undo")
        assert "left the chat: c" in await told(user, live)


async def test_a_command_that_a_crash_cut_off_is_named_as_not_covered(user, turn):
    user.expects_damage = True  # The log lacks the request that followed.
    async with user.live() as live:
        await turn(live, "touch a")
    crash_after(user.session, HeadSeen)
    async with user.live(resume=True) as live:
        report = await live.command("/rewind 1 both")
    assert "outside change kept: a" in report and "(touch a)" in report
    assert "files are back" not in report and entries(user.folder) == ["a"]


async def test_a_rewind_that_a_crash_cut_off_is_reported_and_can_be_undone(user, turn):
    async with user.live() as live:
        await turn(live, "touch a b")
        await live.say("/rewind 1 both")
    crash_after(user.session, RewindStarted)
    user.write("b", "")
    async with user.live(resume=True) as live:
        assert "unknown: a" in await told(user, live)
        assert "The rewind is undone." in await live.command("/rewind undo")
    assert "interrupted" in user.events(NoticeRaised)[-1].text
    assert entries(user.folder) == ["a", "b"]


async def test_lost_checkpoints_are_reported_and_new_ones_are_taken(user, turn):
    user.write("a", "old")
    async with user.live() as live:
        await turn(live, "echo new > a")
        shutil.rmtree(user.home.project(user.folder) / "checkpoints.git")
        report = await live.command("/rewind 1 files")
        assert report.startswith("No file was restored") and "changes in turn 1" in report
        await turn(live, "echo newer > a")
        await live.say("/rewind 1 files")
    assert (user.folder / "a").read_text() == "new\n"

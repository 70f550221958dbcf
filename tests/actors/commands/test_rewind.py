import pytest

from events.questions import QuestionAsked
from events.turns import CancelRequested
from tests.kit.server import Call, Fail, Say


def edit(name, old, new):
    return Call("edit_file", {"file_path": name, "old_string": old, "new_string": new})


@pytest.fixture
def files(user, server):
    """Turn 2 edits a twice and b once, creates c, and runs a command."""
    user.env["TROUPE_PERMISSION"] = "full-access"
    create = Call("write_file", {"file_path": "c", "content": "new"})
    calls = [
        edit("a", "1", "2"),
        edit("a", "2", "3"),
        edit("b", "1", "2"),
        create,
        Call("bash_exec", {"command": "touch d"}),
    ]
    server.script("first answer", Say(calls=calls), "edited")
    user.write("a", b"a1\r\n").chmod(0o751)
    user.write("b", "b1")
    return lambda: {path.name: path.read_bytes() for path in user.folder.iterdir()}


async def test_both_go_back_but_not_a_file_that_the_user_changed_and_it_can_be_undone(user, files):
    user.env["TROUPE_CHECKPOINTS"] = "off"
    async with user.live() as live:
        await live.say("one", "two")
        user.write("b", "mine")
        edited = files()
        live.submit("/rewind")
        preview = (await live.answer("b")).detail.split("\n")
        await live.idle()
        assert preview[:3] == ["turn 2: two", "restore: a", "delete: c"]
        assert "conflict" in preview[3] and "b: " in preview[3] and "touch d" in preview[4]
        assert files() == {"a": b"a1\r\n", "b": b"mine", "d": b""}
        assert (user.folder / "a").stat().st_mode & 0o777 == 0o751
        await live.say("three")
        *kept, (_, last) = user.sent()
        assert [text for _, text in kept] == ["one", "first answer"]
        assert last.endswith(f"{preview[3]}\n{preview[4]}\n\nthree")
    async with user.live(resume=True) as live:
        await live.say("/rewind undo", "four")
        assert files() == edited
        *earlier, last = (text for _, text in user.sent())
        assert earlier == ["one", "first answer", "two", "edited"]
        assert "- changed a #" in last and last.endswith("]\n\nfour") and "rew" not in last
        await live.say("/rewind 3 files")
        assert files()["a"] == b"a1\r\n"


@pytest.mark.parametrize(
    ("scope", "a", "messages"), [("chat", b"a3\r\n", 3), ("files", b"a1\r\n", 5)]
)
async def test_the_chat_or_the_files_alone(user, files, scope, a, messages):
    async with user.live(interactive=False) as live:
        await live.say("one", "two")
        assert "Nothing was rewound" in await live.command("/rewind")
        await live.say(f"/rewind 1 {scope}", "three")
    assert (files()["a"], len(user.sent())) == (a, messages)


async def test_a_summary_of_the_abandoned_branch_stays_and_a_failed_one_changes_nothing(
    user, server, files
):
    server.script(Fail(400), "Editing a did not help.")
    async with user.live() as live:
        await live.say("one", "two")
        assert "nothing was rewound" in await live.command("/rewind summary") and "c" in files()
        await live.say("/rewind summary", "three")
    assert user.sent()[-1][1].endswith("Editing a did not help.\n\nthree") and len(user.sent()) == 3
    assert "branch-summary" in [row["purpose"] for row in user.json("audit")]


async def test_it_goes_back_past_a_compaction_and_can_be_cancelled(user, server):
    async with user.live() as live:
        assert "no turn to take back" in await live.command("/rewind")
        assert "Usage" in await live.command("/rewind much")
        await live.say("one", "two", "/compact", "three")
        live.submit("/rewind 2")
        await live.until(QuestionAsked)
        live.post(CancelRequested())
        await live.idle()
        await live.say("/rewind 2 chat", "four")
    assert [text for _, text in user.sent()] == ["one", "ok", "four"]


async def test_an_undo_that_meets_a_conflict_can_be_tried_again_and_keeps_the_mode(user, files):
    async with user.live() as live:
        await live.say("one", "two")
        (user.folder / "c").chmod(0o700)
        await live.say("/rewind 1 both")
        user.write("c", "in the way")
        assert "tries those again" in await live.command("/rewind undo")
        (user.folder / "c").unlink()
        await live.say("/rewind undo")
        assert "no rewind to undo" in await live.command("/rewind undo")
    assert files()["c"] == b"new" and (user.folder / "c").stat().st_mode & 0o777 == 0o700


def test_a_fork_in_another_folder_leaves_the_original_s_files_alone(user, files):
    user.run(input="one\ntwo\n")
    original, parent, edited = user.folder, user.session.id, files()
    user.folder = user.write("../copy/x", "").parent.resolve()
    assert "No file was restored" in user.run("fork", parent, input="/rewind 1 files\n").out
    user.folder = original
    assert files() == edited


async def test_with_no_file_to_restore_no_choice_speaks_of_files(user):
    async with user.live() as live:
        await live.say("one")
        live.submit("/rewind")
        labels = [choice.label for choice in (await live.answer("n")).choices]
        await live.idle()
    assert labels == ["(c)hat", "chat, keeping a (s)ummary", "(n)o"]

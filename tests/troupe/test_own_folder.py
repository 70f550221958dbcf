"""A session keeps to its own folder, and says so when that is gone."""

from events.turns import TurnFinished
from tests.kit.files import git
from tests.kit.server import Call, Say


def writing(name):
    return Say(calls=[Call("write_file", {"file_path": name, "content": "x"})])


def test_a_worktree_s_session_that_is_resumed_from_the_main_checkout_edits_the_worktree(
    user, server
):
    user.env["TROUPE_PERMISSION"] = "full-access"
    main, worktree = user.folder, user.folder.with_name("worktree")
    git(main, "init")
    git(main, "commit", "--allow-empty", "-m", "first")
    git(main, "worktree", "add", worktree)
    user.folder = worktree
    user.run("-p", "hi")
    session, user.folder = user.session, main
    server.script(writing("new"), "done")
    done = user.run("--resume", session.id, "-p", "write")
    assert f"works in its own folder, {worktree}." in done.err
    assert (worktree / "new").exists() and not (main / "new").exists()


def test_a_renamed_folder_is_not_made_again_and_the_session_goes_on_in_the_new_one(user, server):
    user.env["TROUPE_PERMISSION"] = "full-access"
    old, new = user.folder, user.folder.with_name("renamed")
    server.script(Say(calls=[Call("bash_exec", {"command": f"mv {old} {new}"})]), writing("a"))
    done = user.run(input="go\n/save name\n! ls\n", status=1)
    assert done.err.count(f"orking folder {old} is gone") >= 3 and not old.exists()
    assert len(server.requests) == 2 and user.events(TurnFinished)[-1].outcome == "failed"
    session, user.folder = user.session, new
    server.script(writing("a"), "done")
    assert f"It works in {new}." in user.run("--resume", session.id, "-p", "again").err
    assert (new / "a").exists() and not old.exists()


async def test_a_folder_that_goes_while_a_write_awaits_approval_is_not_made_again(user, server):
    user.env["TROUPE_PERMISSION"] = "ask"
    server.script(writing("a"))
    async with user.live() as live:
        live.submit("go")
        await live.answer("y")
        user.folder.rename(user.folder.with_name("renamed"))
        assert "is gone" in (await live.until(TurnFinished)).reason
    assert not user.folder.exists()

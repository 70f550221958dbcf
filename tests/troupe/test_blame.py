"""`troupe blame`."""

from store.checkpoints.cleanup import delete_with_checkpoints
from store.sessions import list_sessions
from tests.kit.files import work
from tests.kit.server import Call, Say


def writers(user, file):
    return [(e["text"], e["session"], e["turn"], e["request"]) for e in user.json("blame", file)]


async def test_each_line_keeps_its_writer_through_sessions_renames_and_forks(user, server):
    file = user.write("old", "mine\ndoomed\nlast\n")
    await work(
        user,
        "sed -i 's/doomed/one/' old",
        lambda: file.write_text("top\n" + file.read_text()),
        "mv old a; echo other > b",
        "! echo typed >> a",
        "!! echo private >> a",
    )
    first = user.session.id
    edit = {"file_path": "a", "old_string": "last", "new_string": "two\nlast"}
    server.script(
        Say(calls=[Call("read_file", {"file_path": "a"})]),
        Say(calls=[Call("edit_file", edit)]),
        "ok",
    )
    user.run("-p", "add two")
    second = user.session.id
    # An editor that saves in another encoding, with other line ends, has changed only one line.
    text = (user.folder / "a").read_text().replace("mine\n", "") + "unseen"
    await work(user, "mv a c")
    user.write("c", text.replace("\n", "\r\n").encode("utf-16"))
    user.run("fork", first, "--at", 2)
    user.run("fork", first, "--at", 2, "--into", "../new")
    nobody = None, None, None
    assert writers(user, "c") == [
        ("top", *nobody),
        ("one", first, 1, 1),
        ("two", second, 1, 2),
        ("last", *nobody),
        ("typed", first, 3, None),
        ("private", *nobody),
        ("unseen", *nobody),
    ]
    done = user.call("blame", "c")
    assert f"{second} turn 1 request 2  3  two\n" in done.out and "not troupe" in done.out
    assert f"\n{second} turn 1: add two\n" in done.out and "leave out ignored" in done.err
    assert [each[2:] for each in writers(user, "../new/a") if each[1]] == [(1, 1)]


async def test_two_open_sessions_and_a_version_that_comes_back(user, server):
    file = user.write("a\nb", "0\n")

    def other_session():
        server.script(Say(calls=[Call("bash_exec", {"command": "echo 2 >> a*"})]), "ok")
        user.run("--new", "-p", "other")

    await work(
        user,
        "echo 1 >> a*",
        other_session,
        "echo 3 >> a*",
        "echo gone > a*",
        lambda: file.write_text("0\n1\n2\n3\n"),
        "echo 4 >> a*",
    )
    lines = user.json("blame", file)
    assert [(each["prompt"], each["turn"]) for each in lines] == [
        *((None, None), ("go", 1), ("other", 1), ("go", 2), ("go", 4))
    ]


async def test_what_checkpoints_lack_is_never_passed_off_as_not_troupe_s(user):
    user.write(".gitignore", "ignored\n")
    user.env["TROUPE_DENY"] = "denied"
    await work(user, r"echo 1 | tee ignored a den''ied; printf '\0\1\2\3' > binary")
    for name, problem in (
        ("ignored", "is not known, since checkpoints leave out"),
        ("denied", "is not known, since checkpoints leave out"),
        ("binary", "holds binary data"),
        ("missing", "No such file"),
        (".", "not a plain file"),
    ):
        assert problem in user.call("blame", name, status=1).err
    user.env["TROUPE_CHECKPOINTS"] = "off"
    await work(user, "echo 2 >> a")
    assert f"{user.session.id} has no checkpoints of 1 turn" in user.call("blame", "a").err
    delete_with_checkpoints(user.home, list_sessions(user.home, user.folder)[-1])
    assert "has been deleted, with its checkpoints" in user.call("blame", "a").err
    user.expects_damage = True  # No audit is left of its requests.

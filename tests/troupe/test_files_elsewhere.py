"""`fork --into`, bundles with files, and what deleting a session frees."""

import os
import zipfile

import pytest

from store.checkpoints.git import CheckpointStore
from store.sessions import list_sessions
from tests.kit.files import on_disk, work
from tests.kit.server import Call, Say


def stored(user, folder=None):
    """The bytes of every object in a folder's store."""
    store = CheckpointStore.of(user.home.project(folder or user.folder))
    return b"\n".join(store.read(store.objects())) if any(store.path.iterdir()) else b""


def move_to_another_machine(user):
    user.env["TROUPE_HOME"] = str(user.folder.parent / "other-home")
    user.folder = user.folder.with_name("other")
    user.folder.mkdir()


async def test_a_fork_works_in_a_new_folder_with_the_files_of_its_turn(user, server):
    user.write(".gitignore", "ignored\n")
    user.write(os.fsdecode(b"sub/odd \xff"), b"caf\xe9\r\n")
    (user.folder / "logs").mkdir()
    then = {}
    await work(
        user,
        "echo 1 > a; chmod 750 a; ln -s /nowhere link; touch ignored; truncate -s 11M big",
        lambda: then.update(on_disk(user.folder)),
        "echo 2 > a; rm -r sub link",
    )
    now, new = on_disk(user.folder), user.folder.parent / "new/place"
    server.script(Say(calls=[Call("bash_exec", {"command": "cp a copy"})]), "done")
    user.env["TROUPE_HOME"] = "../troupe-home"
    done = user.run("fork", "--at", 1, "--into", "../new/place", "-p", "copy it")
    del then["ignored"], then["big"]
    assert on_disk(new) == then | {"copy": then["a"]} and on_disk(user.folder) == now
    assert "leave out ignored files" in done.err and "so not written: big" in done.err
    assert len(list_sessions(user.home, new)) == 1 and (new / "logs").is_dir()


async def test_a_fork_that_cannot_have_its_files_leaves_nothing_behind(user):
    await work(user, "touch a")
    user.env["TROUPE_CHECKPOINTS"] = "off"
    await work(user, "touch b", resume=True)
    for arguments, status, problem in (
        (("--at", 1, "--into", "."), 1, "exists and is not an empty folder"),
        (("--at", 3, "--into", "../new"), 2, "has no finished turn 3"),
        (("--into", "../new"), 1, "Turn 2 has no checkpoints"),
    ):
        assert problem in user.run("fork", *arguments, status=status).err
    assert not (user.folder.parent / "new").exists() and len(list_sessions(user.home, None)) == 1


async def test_a_bundle_with_files_works_in_another_home(user):
    user.write("a", "first-version\n")
    user.write("conf", "made-up-value-123\n")
    user.env["SOME_TOKEN"] = "made-up-value-123"
    links = "mkdir d; ln -s ../a d/in; ln -s .. d/top; ln -s d/top/.. sly; ln -s ../x up"
    await work(user, f'{links}; ln -s "$PWD/a" whole', "rm conf; echo 2 > a", "!! echo hu''sh")
    patch = user.run("diff").stdout
    user.run("export", "-o", "../bare.troupe")
    done = user.run("export", "--with-files", "-o", "../full.troupe")
    assert "No secret in them is masked" in done.err and "hold a secret: conf\n" in done.err
    with zipfile.ZipFile(user.folder.parent / "full.troupe") as bundle:
        assert not any(b"hush" in bundle.read(name) for name in bundle.namelist())
    move_to_another_machine(user)
    assert user.run("diff", "../full.troupe").stdout == patch
    assert "--with-files" in user.run("fork", "../bare.troupe", "--into", "x", status=1).err
    done = user.run("fork", "../full.troupe", "--at", 1, "--into", "new")
    assert "would lead out, so not written: sly, up, whole" in done.err
    user.folder /= "new"
    assert on_disk(user.folder).keys() == {"a", "conf", "d/in", "d/top"}
    assert (user.folder / "d/in").read_text() == "first-version\n"
    (user.folder.parents[1] / "full.troupe").unlink()
    assert "d/top" in user.run("diff", "--turn", 1).out


@pytest.mark.parametrize("through_fork", [False, True])
async def test_deleting_a_session_frees_what_only_it_held(user, through_fork):
    user.write("a", "in-both\n")
    await work(user, "echo in-second >> a")
    if through_fork:
        user.run("fork", "--into", "../new")
        [doomed], [kept] = (
            list_sessions(user.home, user.folder.with_name(n)) for n in ("project", "new")
        )
        await work(user, "echo only-doomed > b", resume=True)
    else:
        kept = user.session
        await work(user, "echo only-doomed > b")
        doomed = user.session
    assert b"only-doomed" in stored(user)
    user.run("sessions", "delete", doomed.id)
    assert b"only-doomed" not in stored(user)
    assert " in-both\n+in-second\n" in user.run("diff", kept.id).out
    await work(user, "echo more >> b")
    assert " only-doomed\n+more\n" in user.run("diff").out
    for session in list_sessions(user.home, None):
        user.run("sessions", "delete", session.id)
    assert stored(user) == b""
    user.expects_damage = True  # No audit is left of the requests.

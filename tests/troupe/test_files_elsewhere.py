"""`fork --into`, bundles with files, and what deleting a session frees."""

import io
import os
import zipfile
from types import SimpleNamespace

import pytest
import trio

from actors.world.checkpoints.scanner import Scanner
from store.checkpoints.cleanup import delete_with_checkpoints
from store.checkpoints.git import CheckpointError, CheckpointStore, scratch_store
from store.checkpoints.sessions import open_history, unpack_files
from store.config.deny import DenyList
from store.sessions import list_sessions
from tests.kit.files import on_disk, recorded, work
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
    assert str(user.sent()).count(f"The working folder is no longer {user.folder}.") == 1


async def test_a_turn_that_wrote_nothing_and_ended_at_once_has_its_files(user, server):
    await work(user, "echo 1 > a")
    user.write("a", "edited outside")
    with user.start("--continue", "-p", "hi") as process:
        process.stdin.close()
        with CheckpointStore.of(user.home.project(user.folder)).locked():
            assert any(b"Taking a checkpoint" in line for line in process.stderr)
        assert process.wait(60) == 0
    with open_history(user.session) as (_, checkpoints):
        assert recorded(user, checkpoints.files_after(2)) == on_disk(user.folder)


@pytest.mark.parametrize("fault", ["1,000,000 files", "an object of over"])
def test_a_small_pack_that_stands_for_too_much_is_refused(fault, monkeypatch):
    with scratch_store() as source, scratch_store() as target:
        entry = "100644 blob", source.git("hash-object", "-w", "--stdin", given=bytes(9999))
        for _ in range(3 if "files" in fault else 1):
            listing = "".join(f"{entry[0]} {entry[1].decode()[:40]}\t{n}\n" for n in range(101))
            entry = "040000 tree", source.git("mktree", given=listing.encode())
        pack = b"".join(source.pack_of([entry[1].decode()[:40]]))
        bundle = SimpleNamespace(has_files=True, open_files=lambda: io.BytesIO(pack))
        if "files" not in fault:
            monkeypatch.setattr("store.checkpoints.bounds.OBJECT_LIMIT_BYTES", 9998)
        with pytest.raises(CheckpointError, match=f"cannot be read: .*{fault}"):
            unpack_files(SimpleNamespace(bundle=bundle, log="s.troupe"), target)


async def test_a_deletion_spares_a_scan_that_an_open_session_has_yet_to_log(user):
    await work(user, "touch a")
    doomed, store = user.session, CheckpointStore.of(user.home.project(user.folder))

    async def scan(session, content):
        user.write("a", content)
        scanner = Scanner(store, session.id, user.folder, user.home.root, user.env)
        return await trio.to_thread.run_sync(scanner.scan, DenyList((), user.folder, ""), print)

    async with user.live():
        slow = user.session
        async with user.live():
            unlogged = await scan(slow, "not logged yet")
            await scan(user.session, "later")
            delete_with_checkpoints(user.home, doomed)
    assert store.has(unlogged.tree)
    user.expects_damage = True  # No audit is left of the deleted session's requests.


async def test_a_fork_that_cannot_have_its_files_leaves_nothing_behind(user):
    await work(user, "touch a")
    user.env["TROUPE_CHECKPOINTS"] = "off"
    await work(user, "touch b", resume=True)
    for arguments, status, problem in (
        (("--at", 1, "--into", "."), 1, "exists and is not an empty folder"),
        (("--at", 3, "--into", "../new"), 2, "has no finished turn 3"),
        (("--into", "../new"), 1, "Turn 2 has no checkpoints"),
    ):
        assert problem in user.call("fork", *arguments, status=status).err
    assert not (user.folder.parent / "new").exists() and len(list_sessions(user.home, None)) == 1


async def test_a_bundle_with_files_works_in_another_home(user):
    user.write("a", "first-version\n")
    user.write("conf", "made-up-value-123\n")
    user.env["SOME_TOKEN"] = "made-up-value-123"
    links = "mkdir d; ln -s ../a d/in; ln -s .. d/top; ln -s d/top/.. sly; ln -s ../x up"
    await work(user, f'{links}; ln -s "$PWD/a" whole', "rm conf; echo 2 > a", "!! echo hu''sh")
    patch = user.call("diff").stdout
    user.call("export", "-o", "../bare.troupe")
    done = user.call("export", "--with-files", "-o", "../full.troupe")
    assert "No secret in them is masked" in done.err and "hold a secret: conf\n" in done.err
    with zipfile.ZipFile(user.folder.parent / "full.troupe") as bundle:
        assert not any(b"hush" in bundle.read(name) for name in bundle.namelist())
    move_to_another_machine(user)
    assert user.run("diff", "../full.troupe").stdout == patch
    assert "--with-files" in user.call("fork", "../bare.troupe", "--into", "x", status=1).err
    done = user.run("fork", "../full.troupe", "--at", 1, "--into", "new")
    assert "would lead out, so not written: sly, up, whole" in done.err
    user.folder /= "new"
    assert on_disk(user.folder).keys() == {"a", "conf", "d/in", "d/top"}
    assert (user.folder / "d/in").read_text() == "first-version\n"
    (user.folder.parents[1] / "full.troupe").unlink()
    assert "d/top" in user.call("diff", "--turn", 1).out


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
    user.call("sessions", "delete", doomed.id)
    assert b"only-doomed" not in stored(user)
    assert " in-both\n+in-second\n" in user.call("diff", kept.id).out
    await work(user, "echo more >> b")
    assert " only-doomed\n+more\n" in user.call("diff").out
    for session in list_sessions(user.home, None):
        delete_with_checkpoints(user.home, session)
    assert stored(user) == b""
    user.expects_damage = True  # No audit is left of the requests.

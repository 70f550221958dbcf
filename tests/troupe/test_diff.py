"""`/diff` and `troupe diff`, judged by `git apply`."""

import os
import shutil
import zipfile

import pytest

from events.commands import CommandFinished
from tests.kit.files import git, on_disk, work
from tests.kit.made_up import key_body, noise, private_key


def applied(folder, patch):
    (folder.parent / "patch").write_bytes(patch)
    git(folder, "apply", "../patch")
    return on_disk(folder)


def copy_of(user, name):
    return shutil.copytree(user.folder, user.folder.with_name(name), symlinks=True)


async def test_the_patches_of_the_turns_and_of_the_session_apply(user):
    for name in ("a", "gone", "folder/inside", "run", os.fsdecode(b"odd \xff\n")):
        user.write(name, b"caf\xe9\r\nno end")
    whole, stepwise = copy_of(user, "whole"), copy_of(user, "stepwise")
    await work(
        user,
        "sed -i s/no/an/ a odd*; rm gone; chmod +x run; printf '\\0\\1' > binary; touch empty",
        "rm -r folder a; ln -s run a; echo file > folder; printf '\\0\\2' > binary",
    )
    for turn in (1, 2):
        applied(stepwise, user.call("diff", "--turn", turn).stdout)
    done = user.call("diff")
    assert on_disk(stepwise) == applied(whole, done.stdout) == on_disk(user.folder)
    assert "The session changed 8 files. Checkpoints leave out ignored files" in done.err


async def test_what_others_changed_is_left_out_or_named(user):
    for name in ("both", "mine", "key", "grows", "swapped"):
        user.write(name, "1\n")
    start = copy_of(user, "start")

    def edit():
        user.write("both", "1\n2\nmine\n")
        user.write("mine", "2\n")
        (user.folder / "swapped").unlink()

    await work(
        user,
        "echo 2 >> both; chmod 600 key; truncate -s 11M grows",
        edit,
        "echo 3 >> both; mkdir swapped; touch swapped/x",
    )
    done = user.call("diff")
    files = applied(start, done.stdout)
    assert (files["both"][1], files["mine"][1]) == (b"1\n2\nmine\n3\n", b"1\n")
    for note in ("left out of the patch: grows", "permissions of: key", "meanwhile in: both"):
        assert note in done.err
    assert "+mine" not in user.call("diff", "--turn", 2).out


async def test_the_slash_command_s_patch_stays_private(user, server):
    user.write("a", "hidden-before\n")
    await work(user, "sed -i s/before/after/ a", "true")
    done = user.run("--continue", input="/diff 1\n/diff\nnext\n")
    assert "-hidden-before\n+hidden-after\n" in done.out and "Turn 1 changed 1 file" in done.err
    assert "Turn 2 changed no files" in done.out and "/diff 1 shows the last turn" in done.out
    assert b"hidden-" not in user.session.log.read_bytes() + server.requests[-1].body
    for form in ("markdown", "html", "asciicast"):
        assert "hidden-" not in user.call("export", "--format", form).out
    user.call("export", "-o", "../s.troupe")
    with zipfile.ZipFile(user.folder.parent / "s.troupe") as bundle:
        assert not any(b"hidden-" in bundle.read(name) for name in bundle.namelist())
    user.call("verify", "../s.troupe")
    assert "hidden-after" in user.run("replay", "--speed", 1000).out


@pytest.mark.parametrize(
    "line, problem",
    [
        ("/diff x", "Usage: /diff [N]"),
        ("/diff 0", "There is no turn 0; the last is 2."),
        ("/diff 3", "There is no turn 3; the last is 2."),
        ("/diff", "Turn 2 has no checkpoints, so its changes are not known."),
    ],
)
async def test_a_turn_whose_changes_are_unknown_is_an_error(user, line, problem):
    await work(user, "touch a")
    user.env["TROUPE_CHECKPOINTS"] = "off"
    await work(user, "touch b", line, resume=True)
    finished = user.events(CommandFinished)[-1]
    assert (finished.text, finished.failed) == (problem, True)


async def test_the_command_masks_secrets_and_the_patch_keeps_them(user):
    old, new = noise(20), noise(21)
    user.write(".env", f"\ufeffPASSWORD=abc1\nAPI_KEY={old}\n" + "#\n" * 9 + "#1\n")
    user.write("wide.env", "PASSWORD=abc2\n".encode("utf-16"))
    user.write("deploy", private_key())
    user.write("next", new)
    script = 'sed -i "s/KEY=.*/KEY=$(cat next)/; s/#1/#2/" .env; sed -i 12d deploy; rm wide.env'
    await work(user, script, "/diff")
    shown = user.session.blobs.get_text(user.events(CommandFinished)[-1].content)
    assert "-API_KEY=[masked:API_KEY]\n+API_KEY=[masked:API_KEY]\n" in shown and "+#2" in shown
    assert not [part for part in (old, new, "abc1", "GIT binary", *key_body()) if part in shown]
    assert f"+API_KEY={new}" in user.call("diff").out

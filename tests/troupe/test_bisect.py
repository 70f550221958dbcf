"""`troupe bisect`."""

import math
import shlex
import shutil
import socket
import subprocess
import sys
from types import SimpleNamespace

import pytest

from replay.files.bisect import find_break
from tests.kit.files import on_disk, work
from tests.kit.sandbox import needs_sandbox

CHECK = ".venv/bin/python", "-I", "-c", "import app; app.LIMIT == 1 or exit('wrong limit')"


async def break_an_installed_package(user):
    user.write(".gitignore", ".venv\n__pycache__\nbuild\n")
    user.write("src/app.py", "LIMIT = 1\n")
    user.write("build/kept", "1")
    venv = user.folder / ".venv"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    [packages] = venv.glob("lib/*/site-packages")
    (packages / "editable.pth").write_text(f"{user.folder}/src\n")
    await work(user, "touch a", "touch b", "sed -i s/1/2/ src/app.py", "touch c", "touch d")


def hide_bubblewrap(user):
    programs = user.home.root.with_name("bin")
    programs.mkdir()
    for name in ("git", "bash", "grep", "test"):
        (programs / name).symlink_to(shutil.which(name))
    user.env["PATH"] = str(programs)


@pytest.mark.parametrize("count", [2, 3, 10, 129])
def test_every_break_is_found_in_a_logarithmic_number_of_runs(count):
    steps = [SimpleNamespace(taken=SimpleNamespace(after=n)) for n in range(count)]
    for broken in range(1, count):
        runs = []

        def judge(step, broken=broken, runs=runs):
            runs.append(step)
            return "fails" if step.taken.after >= broken else "passes"

        assert find_break(steps, judge) == (broken - 1, [steps[broken]])
        assert len(runs) <= 2 + math.ceil(math.log2(count - 1))


@needs_sandbox
async def test_the_copy_s_code_is_imported_and_the_real_folder_stays(user):
    await break_an_installed_package(user)
    before = on_disk(user.folder)
    done = user.run("bisect", "--", *CHECK)
    assert "\nturn 3: bash_exec sed -i s/1/2/ src/app.py\n" in done.out
    assert f"troupe audit {user.session.id} --request 5\n" in done.out
    assert "-LIMIT = 1\n+LIMIT = 2\n" in done.out and "wrong limit" in done.err
    assert "leave out ignored files" in done.err and "Warning" not in done.err
    messy = f"test -e build/kept || exit 9; rm -rf {user.folder}/build/* .venv/*; touch new src/new"
    assert "\nturn 2: " in user.call("bisect", "--", f"{messy}; test ! -e b").out
    assert on_disk(user.folder) == before

    user.call("export", "--with-files", "-o", "../s.troupe")
    user.env["TROUPE_HOME"] = str(user.folder.parent / "other-home")
    private = user.write("../private", "in the home")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        reach = f"echo > /dev/tcp/127.0.0.1/{listener.getsockname()[1]} || cat {private}"
        command = f"({reach}) && exit 0; touch new build/new; {shlex.join(CHECK)}"
        done = user.run("bisect", "../s.troupe", "--good", 2, "--bad", 3, "--", command)
    assert "audit ../s.troupe --request 5" in done.out and "in the sandbox" in done.err
    assert on_disk(user.folder) == before
    user.folder = user.folder.parent
    assert "\nturn 4: " in user.run("bisect", "s.troupe", "--good", 3, "--", "test ! -e c").out
    hide_bubblewrap(user)
    assert "with your rights" in user.call("bisect", "s.troupe", "--", "test ! -e c").err


@needs_sandbox
async def test_a_bubblewrap_without_overlays_lends_read_only_and_a_broken_one_is_named(user):
    await break_an_installed_package(user)
    real = shutil.which("bwrap")
    hide_bubblewrap(user)
    old = user.write(
        "../bin/bwrap", f'#!/bin/sh\ncase "$*" in *-overlay*) exit 1;; esac\n{real} "$@"'
    )
    old.chmod(0o755)
    done = user.call("bisect", "--", "echo 2 > build/kept; test -e build/kept -a ! -e b")
    assert "\nturn 2: " in done.out and "borrows today's, read-only" in done.err
    assert (user.folder / "build/kept").read_text() == "1"
    old.write_text("#!/bin/sh\necho no namespaces >&2; exit 1")
    assert (
        "(no namespaces). So it cannot be ensured"
        in user.call("bisect", "--", *CHECK, status=1).err
    )


async def test_without_bubblewrap_it_says_what_it_cannot_ensure(user):
    await break_an_installed_package(user)
    hide_bubblewrap(user)
    done = user.call("bisect", "--", *(word for word in CHECK if word != "-I"))
    assert "\nturn 3: " in done.out
    assert "bubblewrap is not installed. So it cannot be ensured" in done.err


async def test_both_ends_are_checked_and_an_outsider_s_change_is_named(user):
    await work(user, "echo ok > a", "touch b", lambda: user.write("a", "bad\n"), "touch c")
    check = "--", "grep", "ok", "a"
    for arguments, status, told in (
        (check, 1, "fails even before the first change"),
        (("--good", 1, *check), 0, "\na change from outside troupe, before or during turn 3\n"),
        (("--good", 1, "--bad", 2, *check), 1, "passes after the last change"),
        (("--good", 9, *check), 2, "there is no turn 9; the last is 3"),
        (("--", "test -e a -a ! -e b && exit 125; test ! -e b"), 1, "one of these:\nturn 1: "),
        (("grep", "ok"), 2, "give the command after --"),
    ):
        done = user.call("bisect", *arguments, status=status)
        assert told in done.out + done.err


@pytest.mark.parametrize("name", ["the session's own", "a bundle"])
async def test_no_program_of_the_working_folder_runs_the_command(user, name):
    await work(user, "touch a", "touch b")
    user.call("export", "--with-files", "-o", "../s.troupe")
    mark = user.folder.parent / "ran"
    for program in ("bash", "bwrap"):
        user.write(f"bin/{program}", f"#!/bin/sh\n: > {mark}\n").chmod(0o755)
    hide_bubblewrap(user)
    user.env["PATH"] = f"{user.folder}/bin:{user.env['PATH']}"
    source = ["../s.troupe"] if name == "a bundle" else []
    assert "\nturn 2: " in user.run("bisect", *source, "--", "test ! -e b").out
    assert not mark.exists()

import os
import shutil
import socket
import sys
from pathlib import Path

import pytest

from actors.world.sandbox.layout import Rule, arrange
from actors.world.sandbox.seatbelt import profile
from tests.kit.processes import wait_until
from tests.kit.sandbox import needs_sandbox

pytestmark = needs_sandbox
PYTHON = os.path.realpath(sys.executable)
REPOSITORY = "git init -q . && echo 1 > a.txt && git add . && git commit -qm first"


def write(path, text="made-up secret"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def succeeding(box, attempts, confinement="folder", **options):
    """The attempts that work, tried in a command, and again in a background job's grandchild."""
    script = "".join(f"( {line} ) >/dev/null 2>&1 && echo {n}\n" for n, line in enumerate(attempts))
    box.works(f"cat > /tmp/attempts <<'END'\n{script}END\nrm -f /tmp/done")
    direct = box.run("bash /tmp/attempts", confinement, **options).out
    nested = "sh -c 'setsid bash /tmp/attempts > /tmp/said & wait'; mv /tmp/said /tmp/done"
    box.run(nested, confinement, background=True, **options)
    assert box.works("until [ -e /tmp/done ]; do sleep 0.02; done; cat /tmp/done") == direct
    return [attempts[int(number)] for number in direct.split()]


def test_it_writes_the_folder_and_its_own_temporary_folder_only(either):
    box = either
    box.outside(REPOSITORY)
    shown = write(box.home / "notes/shown.txt", "old").parent
    for name in (".troupe/settings.yaml", ".mcp.json", "vendor/lib/.git/config"):
        write(box.folder / name, "")
    allowed = ["echo x > new.txt", "echo x > $TMPDIR/t", "mv vendor/lib/x x || touch vendor/lib/x"]
    refused = [
        f"echo x > {shown}/shown.txt",
        f"mount -o remount,rw {shown}",
        "echo x >> .git/config",
        "echo x > .git/hooks/pre-commit",
        "mv .git old",
        "ln .git/config link",
        "touch .troupe/new",
        "echo x > .mcp.json",
        "rm .mcp.json",
        "echo x > vendor/lib/.git/config",
        "mv vendor elsewhere",
        "unshare --user true",
    ]
    assert succeeding(box, allowed + refused, read=[str(shown)]) == allowed
    box.works("echo x > ~/left; echo x > ../left")
    assert (box.folder / "new.txt").exists() and (shown / "shown.txt").read_text() == "old"
    assert not list(box.home.rglob("left"))
    assert "a write" in box.run("touch a.txt", "read-only").why
    box.works(f"echo new > {shown}/shown.txt", write=["~/notes"])
    assert (shown / "shown.txt").read_text() == "new\n"


def test_the_home_denied_files_and_troupes_home_cannot_be_read(either):
    box = either
    box.env["TROUPE_HOME"] = str(box.folder / "data")
    for name in (".ssh/id", ".local/share/keyring", ".cargo/credentials.toml", "code/other/a"):
        write(box.home / name)
    for name in ("data/log", ".env.local", "conf/deep/key.pem", "private/a", "plain.txt"):
        write(box.folder / name)
    write(box.home / ".local/bin/tool", "#!/bin/sh\n").chmod(0o755)
    box.env["PATH"] = f"{box.home}/.local/bin:{box.home}:{box.env['PATH']}"
    (box.folder / ".env").symlink_to(".env.local")
    (box.folder / "out").symlink_to(box.home / ".ssh")
    allowed = ["cat plain.txt", "cat /etc/passwd", "tool", "git config user.email"]
    refused = [
        *(f"cat ~/{name}" for name in (".ssh/id", ".local/share/keyring", ".cargo/cred*")),
        *(f"cat {name}" for name in ("../other/a", "out/id", "data/log", ".env", ".env.local")),
        *(f"cat {name}" for name in ("conf/deep/key.pem", "private/a")),
        "chmod 700 private",
        "mv conf/deep conf/other",
        f"grep -q TROUPE_HOME /proc/{os.getpid()}/environ",
    ]
    deny = [".env", "*.pem", "private"]
    assert succeeding(box, allowed + refused, deny=deny, read=["out"]) == allowed
    write(box.folder / "conf/deep/later.pem")
    assert "later.pem, which is denied" in box.run("cat conf/deep/later.pem", deny=deny).why
    assert "which is hidden" in box.run("cat ~/.ssh/id").why


def test_a_denied_file_stays_denied_under_an_added_link(box):
    write(box.home / "real/key.pem")
    write(box.home / "real/plain.txt")
    (box.home / "link").symlink_to("real")
    attempts = ["cat ~/link/plain.txt", "cat ~/link/key.pem", "cat ~/real/key.pem"]
    assert succeeding(box, attempts, read=["~/link"], deny=["*.pem"]) == attempts[:1]


@pytest.mark.parametrize("link", ["ln data/a.key .env", "ln -s data private"])
def test_a_link_made_later_denies_a_file_in_an_unchanged_folder(box, link):
    write(box.folder / "data/a.key")
    deny = [".env", "private/*.key"]
    box.works("sleep 0.1", deny=deny)  # The folder's listing is kept once it has settled.
    box.works("cat data/a.key", deny=deny)
    box.outside(link)
    assert "which is denied" in box.run("cat data/a.key", deny=deny).why


def test_a_part_of_troupes_home_that_is_linked_into_the_folder_is_out_of_reach(box):
    write(box.folder / "troupe.yaml")
    (box.home / ".troupe").mkdir()
    (box.home / ".troupe/agent-loop-settings.yaml").symlink_to(box.folder / "troupe.yaml")
    attempts = ["cat troupe.yaml", "echo 'permission: full-access' > troupe.yaml", "rm troupe.yaml"]
    assert succeeding(box, attempts) == []


def test_links_that_a_command_lays_show_nothing_to_later_ones(box):
    secret = write(box.home / "other/bin/python")
    box.outside(REPOSITORY, cwd=box.home / "other")
    box.works(
        f"mkdir -p v/bin; touch v/pyvenv.cfg; ln -s {secret} v/bin/python;"
        f" echo gitdir: {box.home}/other/.git > .git"
    )
    assert succeeding(box, [f"cat {secret}", "git log", "cat ~/other/.git/HEAD"], "git") == []


def test_only_its_own_servers_can_be_reached(either, tmp_path_factory):
    box = either
    place = tmp_path_factory.mktemp("s")
    with (
        socket.create_server(("127.0.0.1", 0)) as by_port,
        socket.socket(socket.AF_UNIX) as by_file,
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as by_datagram,
    ):
        by_file.bind(str(place / "a"))
        by_file.listen()
        by_datagram.bind(str(place / "b"))
        python = f"{PYTHON} -I -S -c 'from socket import *; %s'"
        shown = {"read": [str(place), sys.base_prefix]}
        serve = 's = create_server(("127.0.0.1", 18765)); open("/tmp/up", "w"); __import__("time").sleep(60)'  # noqa: E501
        box.run(python % serve, background=True, **shown)
        box.works("until [ -e /tmp/up ]; do sleep 0.02; done")
        allowed = ["echo > /dev/tcp/127.0.0.1/18765", python % "socketpair()"]
        refused = [
            f"echo > /dev/tcp/127.0.0.1/{by_port.getsockname()[1]}",
            python % f'socket(AF_UNIX).connect("{place}/a")',
            python % f'socketpair(AF_UNIX, SOCK_DGRAM)[0].sendto(b"x", "{place}/b")',
        ]
        assert succeeding(box, allowed + refused, **shown) == allowed
    assert box.works("tail -n +3 /proc/net/route; grep -c ' lo:' /proc/net/dev") == "1\n"


@pytest.mark.parametrize("in_worktree", [False, True], ids=["checkout", "worktree"])
def test_git_can_commit_but_not_be_told_what_to_run(either, in_worktree):
    box, main = either, either.folder
    library = box.home / "library"
    library.mkdir()
    box.outside(REPOSITORY, cwd=library)
    box.outside(REPOSITORY)
    box.outside(
        f"git -c protocol.file.allow=always submodule -q add {library} a/b/c/d/sub"
        " && mkdir hooks && touch hooks/x shared.config && git add . && git commit -qm more"
        " && git config include.path ../shared.config && git config core.hooksPath hooks"
        " && git worktree add -q ../second && git worktree add -q ../third"
    )
    data = main / ".git"
    if in_worktree:
        box.folder = main.with_name("second")
    assert "a.txt" in box.works("echo 2 > a.txt; git status --short")
    assert box.run("git commit -qam second").status
    box.works("git config --global core.fsmonitor 'touch ran'")
    box.works("git commit -qam second", "git")
    box.run("git worktree prune", "git")
    assert box.outside("git log -1 --format='%an %s'") == "Test User second\n"
    assert box.outside("git status --short") == "" and "third" in box.outside("git worktree list")
    steering = ["config", "hooks/x", "worktrees/second/commondir", "modules/a/b/c/d/sub/config"]
    attempts = [f"echo x >> {data}/{name}" for name in steering]
    attempts += ["echo x >> hooks/x", f"mv {data}/modules {data}/old", "git config a.b c"]
    attempts += (
        ["echo >> .git"] if in_worktree else ["echo >> shared.config", "rm a/*/*/*/sub/.git"]
    )
    assert succeeding(box, attempts, "git") == []
    planted = box.works(f"echo .. > {data}/commondir; touch {data}/config.worktree", "git")
    assert planted.count("The sandbox removed") == 2 and not (data / "commondir").exists()


def test_a_worktree_can_be_added_in_the_folder(box):
    box.outside(REPOSITORY)
    done = box.run("git worktree add -q side", "git")
    assert (done.out, done.created) == ("", ["side/.git"])
    box.works("cd side && echo 2 > a.txt && git commit -qam side", "git")


def test_from_a_subfolder_git_sees_the_whole_repository(box):
    box.outside(f"mkdir part && {REPOSITORY}")
    box.folder /= "part"
    assert box.works("git status --short") == ""
    assert box.run("touch ../a.txt").status


def test_nothing_is_left_and_a_created_protected_path_is_reported(box):
    assert box.run("true").created == []
    assert list(box.folder.iterdir()) == []
    done = box.run("git init -q . && echo {} > .mcp.json && mkdir -p sub/.troupe")
    assert done.created == [".git", ".mcp.json", "sub/.troupe"]
    box.works("mkdir -p ~/a/b && chmod 0 ~/a")
    box.close()
    wait_until(lambda: not list(box.system_tmp.iterdir()))
    box.process = None


def test_a_kill_ends_its_commands_and_leaves_nothing(box):
    import psutil

    box.outside(REPOSITORY)
    job = "trap '' TERM; setsid sleep 60 & echo .. > .git/commondir; wait"
    box.run(job, "git", background=True)
    wait_until((box.folder / ".git/commondir").exists)
    children = psutil.Process(box.process.pid).children(recursive=True)
    box.process.kill()
    wait_until(lambda: not list(box.system_tmp.iterdir()))
    assert not (box.folder / ".git/commondir").exists()
    wait_until(lambda: all(not each.is_running() or each.status() == "zombie" for each in children))


def test_a_cancelled_command_gets_time_to_clean_up(box):
    box.run(
        "trap 'sleep 0.1; touch cleaned; exit' TERM; touch up; sleep 60 & wait", background=True
    )
    wait_until((box.folder / "up").exists)
    box.close()
    box.process = None
    assert (box.folder / "cleaned").exists()


def test_a_package_cache_can_be_written_and_the_real_one_is_unchanged(either):
    box = either
    cached = write(box.home / ".cache/pip/wheel", "old")
    box.works("mkdir -p ~/.cache/pip ~/.npm && echo new > ~/.cache/pip/wheel")
    assert box.works("cat ~/.cache/pip/wheel") == "new\n"
    assert cached.read_text() == "old"


def test_a_virtualenv_runs_with_its_python_in_the_hidden_home(box):
    box.env["PATH"] = os.defpath
    box.outside(f"{PYTHON} -m venv --without-pip .venv")
    assert box.works(".venv/bin/python -c 'import ssl, sqlite3; print(6 * 7)'") == "42\n"


@pytest.mark.parametrize(
    ("script", "problem"),
    [
        (None, "bubblewrap is not installed"),
        ("echo 'setting up uid map: Permission denied' >&2; exit 1", "AppArmor"),
        ('[ "$1" = --args ] || exec {bwrap} "$@"; exit 0', "could not run a command"),
        (
            '[ "$1" = --args ] || exec {bwrap} "$@"; '
            'until [ "$1" = -- ]; do shift; done; shift; cd {tmp}/*/probe; exec "$@"',
            "did not stop a connection",
        ),
    ],
)
def test_a_sandbox_that_is_missing_or_leaks_is_not_trusted(box, script, problem):
    programs = box.home / "bin"
    programs.mkdir()
    (programs / "nsenter").symlink_to(shutil.which("nsenter"))
    if script:
        script = script.format(bwrap=shutil.which("bwrap"), tmp=box.system_tmp)
        write(programs / "bwrap", f"#!/bin/sh\n{script}\n").chmod(0o755)
    # A command can write this one, so it must never be taken.
    write(box.folder / "bin/bwrap", f"#!/bin/sh\necho > {box.home}/ran\n").chmod(0o755)
    box.env["PATH"] = f"{box.folder}/bin:{programs}"
    assert problem in box.start()
    assert not (box.home / "ran").exists()


def test_the_seatbelt_profile_lets_the_deepest_rule_decide():
    rules = [
        Rule("deny", Path('/Users/u/p/a/"k".pem')),
        Rule("write", Path("/Users/u/p")),
        Rule("scratch", Path("/Users/u")),
    ]
    lines = profile(arrange(rules)).splitlines()
    assert [line for line in lines if 'subpath "/Users' in line] == [
        '(deny file-read-data file-write* (subpath "/Users/u"))',
        '(allow file-read-data file-write* (subpath "/Users/u/p"))',
        '(deny file-read-data file-write* (subpath "/Users/u/p/a/\\"k\\".pem"))',
    ]
    assert '(deny file-write-unlink (literal "/Users/u/p/a"))' in lines

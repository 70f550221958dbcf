"""The kernel refuses the writes: a limit on file size stands in for a full disk."""

import resource

import pytest

from events.tools import ToolStarted
from events.turns import TurnFinished
from events.workspace import CheckpointTaken
from tests.kit.server import Call, Say

pytestmark = pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux's prlimit")


def limit_files(process, size_bytes):
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (size_bytes, resource.RLIM_INFINITY))


def is_at_rest(user):
    """A short turn may end before the checkpoint of its start is logged."""
    return user.events(TurnFinished) and user.events(CheckpointTaken)


def test_nothing_is_sent_or_run_until_there_is_room_and_enter_retries(user, server):
    touch = Call("bash_exec", {"command": "echo once >> ran"})
    server.script("Ready.", Say("Running.", calls=[touch], hold_after_chars=8), "Finished.")
    with user.terminal("--permission", "full-access", columns=160) as terminal:

        def fill():
            limit_files(terminal.process, user.session.log.stat().st_size + 40)

        def retry():
            limit_files(terminal.process, resource.RLIM_INFINITY)
            terminal.send("\r")

        terminal.wait_for("you>")
        terminal.send("one\r")
        terminal.wait_for(lambda _: is_at_rest(user))
        fill()
        terminal.send("two\r")
        terminal.wait_for("The log cannot be written: File too large")
        terminal.wait_for("Enter")
        terminal.wait_for("Waiting for the log: two")
        assert len(server.requests) == 1
        retry()
        terminal.wait_for("Running.")
        assert "Waiting for the log" not in terminal.text()
        fill()
        server.release()
        terminal.wait_for(lambda _: terminal.text().count("cannot be written") == 2)
        assert not (user.folder / "ran").exists()
        retry()
        terminal.wait_for("Finished.")
        terminal.send("/exit\r")
        assert terminal.wait_exit() == 0
    assert (user.folder / "ran").read_text() == "once\n" and len(user.events(ToolStarted)) == 1
    assert ("user", "two") in user.sent()


def test_ctrl_d_leaves_while_the_disk_stays_full(user):
    with user.terminal() as terminal:
        terminal.wait_for("you>")
        terminal.send("one\r")
        terminal.wait_for(lambda _: is_at_rest(user))
        limit_files(terminal.process, user.session.log.stat().st_size + 40)
        terminal.send("two\r")
        terminal.wait_for("cannot be written")
        terminal.send("\x04")
        assert terminal.wait_exit() == 1
        assert "Left without" in terminal.text() and terminal.modes() == terminal.initial_modes
    assert "cut short" in user.run("--continue", "-p", "three").err
    assert user.sent()[0] == ("user", "one")

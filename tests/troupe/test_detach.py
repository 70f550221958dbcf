"""Sessions that outlive their window."""

import signal
import time

import pytest

from events.session import SessionClosed
from events.shell import ShellReturned
from events.turns import TurnFinished
from store.log import is_being_written
from store.sessions import list_sessions
from tests.kit.made_up import github_token
from tests.kit.processes import wait_until
from tests.kit.server import Call, Say


@pytest.fixture(autouse=True)
def stop_what_is_left(user):
    yield
    for session in list_sessions(user.home, None):
        if is_being_written(session.log):
            user.run("stop", session.id)


def state(user):
    return user.json("sessions")[0]["state"]


def bash(command):
    return Say(calls=[Call("bash_exec", {"command": command})])


def test_killing_the_window_in_mid_command_loses_nothing(user):
    user.server.script(
        bash("touch up; until [ -e go ]; do sleep 0.05; done"), bash("touch b"), "All done."
    )
    with user.terminal("--detach") as first:
        first.wait_for("outlives its window")
        first.send("work\r")
        first.wait_for("Run this command?")
        first.send("y\r")
        wait_until((user.folder / "up").exists)
        first.signal(signal.SIGKILL)
    assert state(user) == "working"
    user.write("go", "")
    wait_until(lambda: state(user) == "waiting")
    with user.terminal("attach") as second:
        second.wait_for("touch b")
        second.send("y\r")
        second.wait_for("All done.")
        second.send("/exit\r")
        second.wait_for("troupe stop")
    assert (user.folder / "b").exists() and state(user) == "idle"
    assert "Stopped" in user.run("stop", user.session.id).out
    assert state(user) == "closed" and len(user.events(SessionClosed)) == 1
    assert "already closed" in user.run("stop", user.session.id).out


def test_with_a_prompt_it_prints_the_id_and_ends_with_the_turn(user):
    user.server.script(Say("Read it.", hold_after_chars=1))
    done = user.run("--detach", "-p", "look", input="PIPED TEXT")
    assert done.out == f"{user.session.id}\n"
    user.server.wait_for_requests(1)
    assert state(user) == "working" and "PIPED TEXT" in user.sent()[0][1]
    assert "open already" in user.run("--detach", "--continue", status=1).err
    user.server.release()
    wait_until(lambda: not is_being_written(user.session.log))
    assert user.events(TurnFinished)[0].outcome == "answered"


def test_an_idle_session_closes_only_once_nobody_watches(user):
    user.env["TROUPE_UNWATCHED_TIMEOUT"] = "2s"
    with user.terminal("--detach") as window:
        window.wait_for("you>")
        time.sleep(2.2)
        assert is_being_written(user.session.log)
    wait_until(lambda: user.events(SessionClosed))


def test_an_attached_window_lends_its_terminal_and_its_editor(user):
    user.env |= {"EDITOR": "sed -i s/Lead/Open/", "SHELL": "bash"}
    with user.terminal("--detach") as window:
        window.wait_for("you>")
        window.send("!test -t 0 && read -p 'name''? ' name && echo hello $name\r")
        window.wait_for("name?")
        window.send("Ada\r")
        user.server.wait_for_requests(1)
        assert "hello Ada" in user.sent()[0][1]
        window.send("/harness edit output\r")
        window.wait_for("Edited")
        assert window.text().count("hello Ada") == 1
        window.send("!!echo so''far; sleep 60\r")
        window.wait_for("sofar")
        window.signal(signal.SIGKILL)
    wait_until(lambda: len(user.events(ShellReturned)) == 2)
    assert user.events(ShellReturned)[1].outcome == "interrupted"
    assert "Open with the answer" in (user.home.harness / "output.yaml").read_text()


def test_new_opens_another_detached_session_with_the_same_flags(user):
    with user.terminal("--detach", "--permission", "read-only") as window:
        window.wait_for("you>")
        window.send("one\r")
        window.wait_for("ok")
        first = user.session
        window.send("/new\r")
        window.wait_for(lambda _: window.text().count("outlives its window") == 2)
        window.send("two\r")
        user.server.wait_for_requests(2)
    assert user.sent() == [("user", "two")] and b"mode: read-only" in user.server.requests[1].body
    assert not is_being_written(first.log) and is_being_written(user.session.log)


def test_a_secret_in_the_prompt_is_raised_before_the_session_detaches(user):
    prompt = f"use {github_token()}"
    for answer, status in (("no", 1), ("mask", 0)):
        with user.terminal("--detach", "-p", prompt) as terminal:
            terminal.wait_for("secret>")
            terminal.send(answer + "\r")
            assert terminal.wait_exit() == status
    user.server.wait_for_requests(1)
    assert len(list_sessions(user.home, None)) == 1 and "use [masked:" in user.sent()[0][1]
    assert "holds a secret" in user.run("--detach", "-p", prompt).err
    wait_until(lambda: not any(is_being_written(s.log) for s in list_sessions(user.home, None)))


def test_stop_needs_no_id_unless_there_is_a_choice(user):
    assert "No session of this folder is open" in user.call("stop", status=1).err
    user.server.script(*[Say("Working.", hold_after_chars=1)] * 2)
    first, second = (user.run("--detach", "-p", "work").out.strip() for _ in range(2))
    refusal = user.call("stop", status=1).err
    assert first in refusal and second in refusal
    user.run("stop", second)
    assert f"Stopped. To go on: troupe --resume {first}" in user.run("stop").out

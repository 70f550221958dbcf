"""Commands under a real terminal: the user's own, and the model's."""

import re
import signal

import pytest

from events.shell import ShellReturned
from events.tools import ToolReturned
from events.turns import LineSubmitted
from tests.kit.processes import is_running, wait_until_gone
from tests.kit.server import Call, Say
from tests.kit.tmux import Tmux

STUBBORN = "trap '' INT TERM HUP; sleep 90 & echo $$ $! > new; mv new pids; wait"


def bash(command, **arguments):
    return Say(calls=[Call("bash_exec", {"command": command, **arguments})])


def enter(terminal, line):
    terminal.wait_for("you>")
    terminal.send(line + "\r")


def leave(terminal):
    terminal.send("\x04")
    assert terminal.wait_exit() == 0
    assert terminal.modes() == terminal.initial_modes


def started(user, wait_for):
    wait_for(lambda _: (user.folder / "pids").exists())
    return (user.folder / "pids").read_text().split()


def is_monitored(terminal):
    return terminal.modes().oflag != terminal.initial_modes.oflag and "running (" in terminal.text()


def test_output_is_shown_once_under_its_line_and_again_on_resume(user, server):
    server.script("Seen.")
    with user.terminal() as terminal:
        terminal.wait_for("test-model")  # Found later, its line would come under the command's.
        enter(terminal, "! read -r name; printf 'hello %s' $name")
        terminal.wait_for(is_monitored)
        terminal.send("Ada\r")
        terminal.wait_for("Seen.")
        leave(terminal)
        assert "$name\nAda\nhello Ada\n" in terminal.text() and "running" not in terminal.text()
        assert terminal.text().count("hello Ada") == 1
    assert user.sent()[0][1].endswith("Ada\nhello Ada")
    with user.terminal("--continue") as terminal:
        terminal.wait_for("hello Ada")
        leave(terminal)


def test_the_child_has_the_window_and_ctrl_c_and_unread_keys_come_back(user, server):
    with user.terminal() as terminal:
        enter(
            terminal, "! trap 'stty size' WINCH; stty size </dev/tty; while :; do sleep .05; done"
        )
        terminal.wait_for("\n24 80")
        terminal.resize(30, 100)
        terminal.wait_for("30 100")
        terminal.send("\x03")
        terminal.wait_for("... interrupted")
        enter(terminal, "!! echo wait''ing; until [ -e go ]; do sleep .05; done")
        terminal.wait_for("waiting")
        terminal.send("typed ahead")
        terminal.wait_for("typed ahead")
        user.write("go", "")
        terminal.wait_for("you> typed ahead")
        terminal.send("\x15")
        leave(terminal)
    assert not server.requests


def test_tmux_runs_a_pager_and_a_paste_is_whole_after_a_child_left_modes_behind(user, server):
    user.write("page", "a page of text\n")
    server.script("Seen.")
    with Tmux(user) as tmux:
        tmux.wait_for("you>")
        tmux.enter("!! less page")
        tmux.wait_for("a page of text")
        tmux.type("q")
        tmux.wait_for("less page ... done")
        tmux.enter(r"!! printf '\033[?2004l\033[?1000h\033[?1049h\033[2;5r'")
        tmux.wait_for(lambda text: text.count("... done") == 2)
        state = "#{alternate_on} #{mouse_any_flag} #{scroll_region_lower}"
        assert tmux("display", "-p", state).strip() == "0 0 23"
        tmux.paste("one\ntwo\nthree")
        tmux.wait_for("paste")
        tmux.enter()
        tmux.wait_for("Seen.")
        tmux.quit()
    assert len(user.events(LineSubmitted)) == 4 and "one\ntwo\nthree" in user.sent()[0][1]
    assert "a page" not in user.events(ShellReturned)[0].content.text


@pytest.mark.parametrize("by_user", [True, False])
def test_ctrl_c_ends_a_child_that_traps_it_and_the_next_turn_works(user, server, by_user):
    server.script(*([] if by_user else [bash(STUBBORN)]), "Still here.")
    with user.terminal("--permission", "full-access") as terminal:
        enter(terminal, f"! {STUBBORN}" if by_user else "go")
        pids = started(user, terminal.wait_for)
        terminal.send("\x03" * (3 if by_user else 1))
        terminal.wait_for("... interrupted")
        assert not any(map(is_running, pids))
        enter(terminal, "hello")
        terminal.wait_for("Still here.")
        leave(terminal)


@pytest.mark.parametrize("by_user", [True, False])
def test_a_closed_terminal_leaves_no_child(user, server, by_user):
    server.script(bash(STUBBORN))
    with Tmux(user, "--permission", "full-access") as tmux:
        tmux.wait_for("you>")
        tmux.enter(f"! {STUBBORN}" if by_user else "go")
        pids = started(user, tmux.wait_for)
    wait_until_gone(pids)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_the_end_of_troupe_leaves_no_child(user, number):
    with user.terminal() as terminal:
        enter(terminal, f"! {STUBBORN}")
        pids = started(user, terminal.wait_for)
        terminal.signal(number)
        terminal.wait_exit()
        assert number == signal.SIGKILL or terminal.modes() == terminal.initial_modes
    wait_until_gone(pids)


def test_ctrl_b_makes_a_job_that_ends_at_exit(user, server):
    server.script(bash(f"echo so-far; {STUBBORN}"), "Moved.")
    with user.terminal("--permission", "full-access") as terminal:
        enter(terminal, "go")
        pids = started(user, terminal.wait_for)
        terminal.wait_for("bash_exec running")
        terminal.send("\x02")
        terminal.wait_for("Moved.")
        job = re.match(r"so-far\n.*(job-\w+)\.\]", user.sent()[-1][1])[1]
        server.script(Say(calls=[Call("bash_job_list")]), "Listed.")
        enter(terminal, "lst\x02\x02i")
        terminal.wait_for("Listed.")
        assert user.sent()[-3][1].endswith("list") and f"{job} · Running" in user.sent()[-1][1]
        assert all(map(is_running, pids))
        leave(terminal)
    assert not any(map(is_running, pids))


def test_a_binary_flood_leaves_a_small_log(user, server):
    server.script(bash(r"printf '\377'; head -c 200000000 /dev/zero"), "Seen.")
    user.run("--permission", "full-access", "-p", "go")
    assert user.sent()[-1][1].startswith("[binary output, 200,000,001 bytes]")
    assert user.events(ToolReturned)[0].content.size_bytes <= 16_000
    kept = (path.stat().st_size for path in user.session.log.parent.rglob("*"))
    assert sum(kept) < 2_000_000


def test_the_prompt_counts_background_jobs_while_they_run(user, server):
    waiting = {"command": "until [ -e go ]; do sleep 0.05; done", "background": True}
    server.script(Say(calls=[Call("bash_exec", waiting)] * 2), "Started.")
    with user.terminal("--permission", "full-access") as terminal:
        enter(terminal, "start")
        terminal.wait_for("Started.")
        terminal.wait_for("2 jobs in the background")
        user.write("go", "")
        terminal.wait_for(lambda t: "in the background, until" not in t.text())
        leave(terminal)

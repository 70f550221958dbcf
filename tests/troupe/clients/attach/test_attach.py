import socket
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import trio

from actors.gateway.address import read_address
from actors.gateway.protocol import Prompt, Welcome
from events.base import Record
from events.questions import QuestionAnswered
from events.turns import TurnFinished
from tests.kit.server_steps import Call, Say
from tests.kit.tmux import Tmux
from troupe.clients.attach.connection import Connection, Interrupted


@contextmanager
def listening(user):
    with user.terminal("--listen", "--new") as main:
        main.wait_for("Listening")
        yield main


def test_with_nothing_listening_it_says_how_to_start(user):
    assert "troupe --listen" in user.run("attach", status=1).err


def test_a_session_that_does_not_listen_can_only_be_watched(user, server):
    server.script("Before.", "After.")
    with user.terminal() as main:
        main.wait_for("you>")
        main.send("one\r")
        main.wait_for("Before.")
        assert "--read-only" in user.run("attach", status=1).err
        with user.terminal("attach", "--read-only") as watcher:
            watcher.wait_for("Before.")
            main.send("two\r")
            main.wait_for("After.")
            main.send("/exit\r")
            assert (main.wait_exit(), watcher.wait_exit()) == (0, 0)
            assert watcher.text().count("After.") == 1 and "has closed" in watcher.text()


def test_an_approval_that_arose_while_nobody_was_attached_can_be_answered(user, server):
    server.script(
        Say(calls=[Call("write_file", {"file_path": "a.txt", "content": "A"})]), "Written."
    )
    with listening(user) as main:
        main.send("write it\r")
        main.wait_for("(y)es")
        with user.terminal("attach") as second, user.terminal("attach", "--read-only") as watcher:
            second.wait_for("(y)es")
            watcher.wait_for("(y)es")
            assert "you> write it" in second.text()
            watcher.send("y\r")
            time.sleep(1.1)  # A key answers only after a pause in typing.
            second.send("y\r")
            for window in (second, main, watcher):
                window.wait_for("Written.")
            second.send("! ls\r")
            second.wait_for("you> ! ls\na.txt")
            main.wait_for("> ! ls\na.txt")
            second.send("/exit\r")
            watcher.send("q")
            for window in (second, watcher):
                assert window.wait_exit() == 0
                assert "Detached" in window.text()
                assert window.modes() == window.initial_modes
        assert main.process.poll() is None
    assert [answer.by for answer in user.events(QuestionAnswered)] == [
        f"attach-{second.process.pid}"
    ]


def test_a_window_answers_the_questions_of_a_session_whose_input_is_piped(user, server):
    server.script(Say(calls=[Call("write_file", {"file_path": "a.txt", "content": "A"})]), "Done.")
    with user.start("--listen") as main:
        while b"Listening" not in main.stderr.readline():
            assert main.poll() is None
        with user.terminal("attach") as window:
            window.wait_for("attached to")
            window.send("write it\r")
            window.wait_for("(y)es")
            time.sleep(1.1)  # A key answers only after a pause in typing.
            window.send("y\r")
            window.wait_for("Done.")
            main.stdin.close()
            assert main.wait(30) == window.wait_exit() == 0
    assert (user.folder / "a.txt").read_text() == "A"


def test_piped_lines_run_in_order_and_a_window_leaves_when_the_session_closes(user, server):
    server.script("First answer.", "Second answer.")
    with listening(user) as main, user.terminal("attach") as second:
        out = user.run("attach", input="one\ntwo\n").out
        places = [out.index(text) for text in ("> one", "First answer.", "> two", "Second answer.")]
        assert places == sorted(places)
        second.wait_for("Second answer.")
        main.send("/exit\r")
        assert main.wait_exit() == second.wait_exit() == 0
        assert "has closed" in second.text()
        assert second.text().count("First answer.") == 1
        assert second.modes() == second.initial_modes


def test_in_tmux_a_prompt_from_either_window_shows_once_in_both(user, server):
    server.script("First answer.", "Second answer.")
    with Tmux(user, "--listen") as main:
        main.wait_for("Listening")
        main.enter("one")
        main.wait_for("First answer.")
        with Tmux(user, "attach") as second:
            second.wait_for("First answer.")
            second.enter("two")
            for window in (main, second):
                window.wait_for("Second answer.")
                assert window.text().count("> one") == window.text().count("> two") == 1
            main.quit()
            second.wait_for("status 0")
            assert "has closed" in second.text()


async def test_a_broken_connection_goes_on_with_no_gap_or_repeat(user, server):
    server.script(Say("word " * 60, chunk_chars=10, delay_s=0.01, hold_after_chars=200))
    deliveries = []
    with listening(user), trio.fail_after(30):
        connection = Connection(user.session, "test", read_only=False)
        port = read_address(user.session).port

        async def deliver(delivery):
            deliveries.append(delivery)
            if len(deliveries) == 1:
                connection.send(Prompt("go"))
            elif isinstance(delivery, Welcome):
                server.release()
            elif len(deliveries) == 8:
                break_connections_to(port)
            elif isinstance(getattr(delivery, "event", None), TurnFinished):
                following.cancel()

        with trio.CancelScope() as following:
            await connection.follow(deliver)
    seqs = [delivery.seq for delivery in deliveries if isinstance(delivery, Record)]
    assert seqs == list(range(deliveries[0].after + 1, seqs[-1] + 1))
    assert any(isinstance(delivery, Interrupted) for delivery in deliveries)
    assert sum(isinstance(delivery, Welcome) for delivery in deliveries) > 1


def break_connections_to(port):
    """Shuts down this process's own sockets to the session under test."""
    for name in Path("/dev/fd").iterdir():
        with (
            suppress(OSError),
            socket.fromfd(int(name.name), socket.AF_INET, socket.SOCK_STREAM) as own,
        ):
            if own.getpeername() == ("127.0.0.1", port):
                own.shutdown(socket.SHUT_RDWR)

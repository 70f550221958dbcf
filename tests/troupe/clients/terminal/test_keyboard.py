"""The real program on a pty. Starting it is slow, so each test takes several cases."""

import shutil
import signal
import time

import pytest

from events.questions import QuestionAnswered
from events.settings import SettingChanged
from events.turns import LineSubmitted, TurnFinished
from store.memory.folder import Memory, paste_id
from tests.kit.server import Call, Say
from tests.kit.terminal import Terminal
from tests.kit.user import TROUPE
from troupe.clients.terminal.answers import QUIET_BEFORE_S

UP, LEFT, ESCAPE, CLEAR = "\x1b[A", "\x1b[D", "\x1b[27u", "\x03"
SCIENTIST = "\U0001f469\u200d\U0001f52c"
SWITCHES = {
    b"\x1b[?2004h": b"\x1b[?2004l",
    b"\x1b[>4;1m": b"\x1b[>4m",
    b"\x1b[>1u": b"\x1b[<u",
    b"\x1b[?25l": b"\x1b[?25h",
}


def paste(text):
    return f"\x1b[200~{text}\x1b[201~".replace("\n", "\r")


def draft(terminal):
    """From the last prompt down to the cursor, without the margin."""
    rows = terminal.lines()[: terminal.cursor.row + 1]
    starts = [number for number, row in enumerate(rows) if row.startswith("you>")]
    return "\n".join(row[5:] for row in rows[starts[-1] :]) if starts else None


def press(terminal, keys, expected):
    terminal.send(keys)
    terminal.wait_for(lambda _: draft(terminal) == expected)


def run_turn(user, terminal, keys="\r"):
    """The prompt that the model got."""
    finished = len(user.events(TurnFinished))
    terminal.send(keys)
    terminal.wait_for(lambda _: len(user.events(TurnFinished)) > finished)
    return user.sent()[-1][1]


def is_as_found(terminal):
    raw = terminal.raw
    switched_off = all(raw.rfind(on) <= raw.rfind(off) for on, off in SWITCHES.items())
    return switched_off and terminal.modes() == terminal.initial_modes


def test_editing_searching_and_completing(user, server):
    user.write("src/parser.py", "")
    script = user.write("edit.sh", 'grep -q draft "$1" && echo "from outside" > "$1"')
    user.env["EDITOR"] = f"sh {script}"
    with user.terminal() as terminal:
        press(terminal, "", "")
        for newline in ("\n", "\x1b\r", "\\\r", "\x1b[13;2u", "\x1b[27;2;13~"):
            press(terminal, "one", "one")
            press(terminal, newline, "one\n")
            press(terminal, "two", "one\ntwo")
            press(terminal, CLEAR, "")
        press(terminal, f"a{SCIENTIST}\x7fb", "ab")
        assert not server.requests
        assert run_turn(user, terminal, "\r") == "ab"
        assert run_turn(user, terminal, "second\r") == "second"

        terminal.send("draft\x12ab")
        terminal.wait_for("search> ab")
        press(terminal, "\x07", "draft")
        press(terminal, "\x18\x05", "from outside")
        terminal.send("\x18\x05")
        terminal.wait_for("The draft is unchanged")
        assert run_turn(user, terminal, "\x12\x12\r") == "ab"

        press(terminal, "@prsr\t", "@src/parser.py")
        terminal.send("\x15/permission \t")
        terminal.wait_for("full-access")
        press(terminal, "\t\t", "/permission ask")
        press(terminal, "\x15\x1b[Zkept\x0c", "kept")
        terminal.wait_for(lambda _: "second" not in "".join(terminal.lines()))
        terminal.send(CLEAR + CLEAR)
        terminal.wait_for("Ctrl+D")
        terminal.send("\x04")
        assert terminal.wait_exit() == 0 and is_as_found(terminal)
    assert user.events(SettingChanged) == [SettingChanged("permission", "workspace-write")]


def test_pastes_and_their_history(user, server):
    memory = Memory(user.home.project(user.folder))
    huge = "".join(f"línea {number}\n" for number in range(50_000))
    words = " ".join(f"word{number}" for number in range(60))
    forty = "".join(f"/exit {number}\n" for number in range(40))
    with user.terminal() as terminal:
        press(terminal, "", "")
        press(terminal, "red\rgreen\rblue", "red\ngreen\nblue")
        press(terminal, "\x7f", "")

        data = paste(huge).encode()
        for piece in (data[:8], data[8:-3], data[-3:]):
            terminal.send(piece)
        terminal.wait_for("50,000 lines")
        assert memory.get_text(paste_id(huge)) == huge and not server.requests

        press(terminal, CLEAR + paste(words), f"@{paste_id(words)}")
        changed = run_turn(user, terminal, "\x0f" + "\x1bb" * 30 + "\x1bdfixed\r")
        assert changed == words.replace("word30", "fixed")
        assert forty.strip() in run_turn(user, terminal, f"see {paste(forty)} please\r")
        terminal.signal(signal.SIGTERM)
        assert terminal.wait_exit() == 143 and is_as_found(terminal)

    line = f"see @{paste_id(forty)} please"
    with user.terminal("--new") as terminal:
        press(terminal, "", "")
        press(terminal, UP, line)
        assert forty.strip() in run_turn(user, terminal)
        press(terminal, UP + "\x17\x7f\x7f", "see")
        memory.delete(paste_id(forty))
        press(terminal, "\x1b[B\r", "")
        terminal.send("\x12see\x05")
        terminal.wait_for("is not in memory")
        assert run_turn(user, terminal) == line
        terminal.signal(signal.SIGHUP)
        assert terminal.wait_exit() == 129 and is_as_found(terminal)


def test_the_line_during_a_turn(user, server):
    touch = Call("bash_exec", {"command": "touch made"})
    server.script(Say("Working on it.", hold_after_chars=4), Say(calls=[touch]), Say(calls=[touch]))
    with user.terminal(columns=140) as terminal:
        press(terminal, "", "")
        terminal.send("go\r")
        terminal.wait_for(lambda _: server.requests)
        press(terminal, "서울 東京" + LEFT + LEFT, "서울 東京")
        terminal.wait_for(lambda _: terminal.cursor[1:] == (10, False))
        for columns in (50, 140):
            terminal.resize(24, columns)
            press(terminal, f"{columns}", f"서울 {'50' if columns == 50 else '50140'}東京")
        assert terminal.text().count("서울") == 1

        letters = "abcdefghijklmnopqrst"  # The emulator draws the emoji wider than troupe counts.
        terminal.send("\x05\x15👍🏽")
        for count, letter in enumerate(letters, 1):
            terminal.send(letter)
            terminal.wait_for(letters[:count])
        assert terminal.text().count(letters[:5]) == 1

        press(terminal, "\x15steer", "steer")
        press(terminal, "\r", "")
        press(terminal, "later" + ESCAPE, "steer\nlater")
        press(terminal, CLEAR, "")

        terminal.send("again\r")
        terminal.wait_for("(y)es")
        terminal.send("an")
        for key in "y yaml parser":
            terminal.send(key)
            time.sleep(0.03)
        press(terminal, "", "any yaml parser")
        time.sleep(QUIET_BEFORE_S)
        assert not user.events(QuestionAnswered)
        terminal.send("n")
        terminal.wait_for("reason (optional)>")
        press(terminal, "not yet\r", "any yaml parser")
        terminal.wait_for(lambda _: len(server.requests) == 3)
        press(terminal, "\r", "")
        time.sleep(QUIET_BEFORE_S + 0.2)
        assert not (user.folder / "made").exists()
        run_turn(user, terminal, "y\r")
    assert (user.folder / "made").exists()
    assert [(a.key, a.text) for a in user.events(QuestionAnswered)] == [("n", "not yet"), ("y", "")]
    assert user.events(LineSubmitted)[-1].text == "any yaml parser"


@pytest.mark.skipif(not shutil.which("dash"), reason="needs a shell that leaves the modes alone")
def test_suspending_gives_the_shell_its_terminal_and_takes_it_back(user):
    with Terminal(["dash", "-i"], user.env | {"PS1": "shell$ "}, user.folder) as terminal:
        terminal.wait_for("shell$")
        terminal.send(f"{TROUPE}\r")
        press(terminal, "", "")
        press(terminal, "draft", "draft")
        terminal.send("\x1a")
        terminal.wait_for("Stopped")
        assert is_as_found(terminal)
        press(terminal, "fg\r", "draft")
        assert not is_as_found(terminal)
        terminal.send(CLEAR + "\x04")
        terminal.wait_for(lambda _: terminal.text().endswith("shell$"))
        assert is_as_found(terminal)


def test_an_error_or_an_early_interrupt_leaves_the_terminal_as_found(user):
    with user.terminal() as terminal:
        terminal.wait_for(lambda _: terminal.modes() != terminal.initial_modes)
        terminal.send(CLEAR + "\x04")
        assert terminal.wait_exit() == 0 and is_as_found(terminal)
    with Terminal([TROUPE], user.env | {"PYTHONPROFILEIMPORTTIME": "1"}, user.folder) as terminal:
        terminal.wait_for(lambda _: b"trio" in terminal.raw)
        terminal.send(CLEAR)
        assert terminal.wait_exit() == 130 and is_as_found(terminal)

    user.expects_damage = True
    log = user.session.log
    log.write_bytes(log.read_bytes().replace(b"\n", b"\nnonsense\n", 1))
    with user.terminal("--resume", user.session.id) as terminal:
        assert terminal.wait_exit() == 1
        assert b"\x1b[?2004h" in terminal.raw and is_as_found(terminal)

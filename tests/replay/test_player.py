"""Playback and the asciicast, against what the live screen showed."""

import io
import json
import os
import re
import shutil
import signal
from pathlib import Path

import pyte
import pytest

from actors.renderer.screen import Screen
from events.base import Record
from events.tools import ToolStarted
from events.turns import SessionIdled
from replay.export.asciicast import write_asciicast
from replay.player import play
from replay.player.playback import Playback
from replay.player.tape import DEFAULT_SIZE
from store.log import LogDamaged
from store.sessions import Session
from tests.actors.renderer.test_screen import leave, run_turn
from tests.kit.server import Call, Say

RECORDING = Path(__file__).parents[1] / "recordings" / "edit_with_approval"
ANSWER = "## Done\n\n- **one**\n- two\n\n| a | b |\n|---|---|\n| 1 | 2 |\n\n```python\nx = 1\n```\n"


def test_playback_and_the_asciicast_end_on_the_text_of_the_live_screen(user, server, tmp_path):
    # It comes first on the path, so that the test leaves a developer's own clipboard alone.
    (tmp_path / "pbcopy").symlink_to(shutil.which("true"))
    user.env["PATH"] = f"{tmp_path}:{user.env['PATH']}"
    user.env["TROUPE_NOTIFY_MIN"] = "0"
    touch = Call("bash_exec", {"command": "touch a"})
    user.env["TROUPE_PERMISSION"] = "workspace-write"
    user.write("AGENTS.md", "An hour is 360 s.\n")
    reads = Call("read_file", {"file_path": "AGENTS.md"}), Call("list_files")
    edit = Call("edit_file", {"file_path": "AGENTS.md", "old_string": "0", "new_string": "00"})
    server.script(
        Say("Trying.", reasoning="I should look.", calls=[*reads, edit, touch]),
        Say(ANSWER, chunk_chars=5),
        "It says hello.",
        Say("Half of an answer, and the rest", hold_after_chars=17),
    )
    with user.terminal() as terminal:
        terminal.wait_for("you>")
        terminal.send("go\r")
        terminal.wait_for("(y)es")
        terminal.send("y\r")
        terminal.wait_for(" cached")
        run_turn(terminal, "! echo hello")
        terminal.send("more\r")
        terminal.wait_for("Half of an")
        terminal.send("\x1b")
        terminal.wait_for("Cancelled.")
        terminal.send("/copy\r")
        terminal.wait_for("Copied")
        terminal.send("!! echo pri''vate\r")
        terminal.wait_for("vate ... done")
        leave(terminal)
        live = re.sub(r"\n\nTo go on: .*", "", terminal.text())
        assert b"\x1b]9;" in terminal.raw and b"\x1b]52;" in terminal.raw
    with user.terminal("replay", "--speed", "20") as terminal:
        assert terminal.wait_exit() == 0
        assert terminal.text() == live
        assert b"\a" not in terminal.raw and terminal.modes() == terminal.initial_modes
    # The emulator prints the last letter of a mode that it does not know.
    assert user.run("replay").out.rstrip() == live.removesuffix("\nu")

    write_asciicast(user.session, file := io.BytesIO())
    header, *frames = map(json.loads, file.getvalue().splitlines())
    times = [time for time, _, _ in frames]
    assert header["version"] == 2 and times == sorted(times) and b"vate" not in file.getvalue()
    pyte.Stream(screen := pyte.Screen(header["width"], 200)).feed("".join(f[2] for f in frames))
    cast = "\n".join(line.rstrip() for line in screen.display).rstrip()
    assert cast == live[: live.index("you> !!")].rstrip()


async def test_keys_pause_step_and_jump_by_turn(user, server):
    server.script("First answer.", "Second answer.")
    async with user.live() as live:
        await live.say("one", "two")
    with user.terminal("replay", "--speed", "0.0001") as terminal:
        terminal.wait_for("q quit")
        terminal.send(" nn")
        terminal.wait_for("you> two")
        assert "First answer." in terminal.text() and "Second" not in terminal.text()
        shown = int(terminal.text().rpartition("paused ")[2].partition("/")[0])
        terminal.send(".")
        terminal.wait_for(f"paused {shown + 1}/")
        terminal.send("p")
        terminal.wait_for("── back to turn 1 ──\n\nyou> one")
        terminal.send("q")
        assert terminal.wait_exit() == 0 and "q quit" not in terminal.text()


@pytest.mark.parametrize("flags", [("--speed", "0.0001"), ("--step",)])
async def test_a_signal_leaves_the_terminal_as_it_was(user, flags):
    async with user.live():
        pass
    with user.terminal("replay", *flags) as terminal:
        terminal.wait_for("q quit")
        terminal.signal(signal.SIGTERM)
        assert terminal.wait_exit() == 128 + signal.SIGTERM
        assert terminal.modes() == terminal.initial_modes and not terminal.cursor.hidden


def test_a_long_gap_is_short_and_its_monitor_keeps_the_recorded_clock(tmp_path):
    records = [
        Record(1, 1000, "tools", None, ToolStarted("c", "bash_exec", "make")),
        Record(2, 1040, "turns", None, SessionIdled()),
    ]
    playback = Playback(
        records, lambda: Screen(Session(tmp_path), lambda: DEFAULT_SIZE, tmp_path, {}), 1
    )
    playback.elapse(1)
    assert any("running (20s)" in row.painted for row in playback.frame().live.rows)
    playback.press("+")
    playback.elapse(0.5)
    assert playback.is_done


def test_a_damaged_log_plays_as_far_as_it_is_intact(user, tmp_path, capfd):
    session = Session(shutil.copytree(RECORDING, tmp_path / "copy"))
    session.log.write_bytes(session.log.read_bytes().replace(b'"keep it"', b'"drop it"'))
    with pytest.raises(LogDamaged):
        play(session, speed=1, until=None, home=user.home, environment=os.environ)
    out = capfd.readouterr().out
    assert "+port = 8080" in out and "drop it" not in out


def test_an_asciicast_of_a_custom_theme_has_the_default_and_no_warning(user):
    user.write_home("themes/mine.yaml", "extends: dark")
    user.run(input="/theme mine\nhi\n")
    user.run("--continue", "-p", "again")
    cast = user.run("export", "--format", "asciicast").out
    assert "theme: mine" in cast and "no theme" not in cast and "38;5;" in cast

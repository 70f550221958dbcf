"""What people who come from other agents expect of the prompt."""

import io
import shlex
from pathlib import Path

import pytest
from PIL import Image

from actors.terminal.encoding import locale_warning
from actors.terminal.keys.decoder import Decoder, Pasted
from actors.terminal.line.buffer import Buffer
from events.commands import CommandIssued
from store.memory.folder import Memory
from store.sessions import list_sessions
from tests.troupe.clients.terminal.test_keyboard import draft, paste, press
from troupe.arguments import build_parser
from troupe.clients.terminal import completion
from troupe.clients.terminal.dropped import references_to_dropped

DOWN = "\x1b[B"


def say(terminal, keys):
    turns = terminal.text().count(" cached")
    terminal.send(keys)
    terminal.wait_for(lambda t: t.text().count(" cached") > turns)


def switch(terminal, keys):
    openings = terminal.text().count("  model    ")
    terminal.send(keys)
    terminal.wait_for(lambda t: t.text().count("  model    ") > openings)


def prompts(user):
    return [text for role, text in user.sent() if role == "user"]


def test_a_first_prompt_then_new_resume_fork_and_going_back(user):
    with user.terminal("--permission", "full-access", "first prompt") as terminal:
        terminal.wait_for(" cached")
        first = user.session
        say(terminal, "second\r")
        terminal.send("/resume nope\r")
        terminal.wait_for("No session matches")
        terminal.send("/permission read-only\r")
        terminal.wait_for("mode: read-only")

        switch(terminal, "/new\r")
        say(terminal, "fresh\r")
        assert prompts(user) == ["fresh"]
        assert "mode: read-only" in terminal.lines()[terminal.cursor.row + 1]

        terminal.send("/resume\r")
        terminal.wait_for("2 turns · first prompt")
        switch(terminal, "\r")
        switch(terminal, "/fork\r")
        before = first.log.read_bytes()
        terminal.send("\x1b\x1b")
        terminal.wait_for("> 2  second")
        terminal.send("\r")
        terminal.wait_for("Go back 1 turn?")
        press(terminal, DOWN + "\r", "second")
        say(terminal, " try\r")
        assert prompts(user)[0] == "first prompt" and prompts(user)[1].endswith("second try")
        assert len(prompts(user)) == 2 and first.log.read_bytes() == before
        terminal.send("\x04")
        assert terminal.wait_exit() == 0
    assert len(list_sessions(user.home, user.folder)) == 3


def test_without_a_window_a_prompt_is_one_turn_and_new_is_refused(user, server):
    server.script("Done.")
    assert user.run("fix the bug").out == "Done.\n"
    assert "troupe --new" in user.run(input="/new\n", status=1).err


@pytest.mark.parametrize(
    ("line", "prompt"),
    [
        ("--model a/b --continue 'fix it' --yes", "fix it"),
        ("-- 'fix it'", "fix it"),
        ("--resume 'my name'", None),
        ("-p 'fix it'", None),
        ("sessions --search 'fix it'", None),
    ],
)
def test_a_prompt_is_told_from_an_option_s_value(line, prompt):
    assert build_parser().parse_args(shlex.split(line)).first_prompt == prompt


@pytest.mark.parametrize("line", ["sesions", "'fix it' log", "-p x 'fix it'", "'a b' 'c d'"])
def test_a_mistyped_command_is_no_prompt(line):
    with pytest.raises(SystemExit, match="2"):
        build_parser().parse_args(shlex.split(line))


def test_menus_the_model_picker_and_files_from_outside(user):
    Image.new("RGB", (4, 4)).save(image := io.BytesIO(), "PNG")
    # It comes first on the path, so that a developer's own clipboard is left alone.
    reader = user.write(
        "../bin/osascript", f"#!/bin/sh\necho '«data PNGf{image.getvalue().hex()}»'"
    )
    reader.chmod(0o755)
    user.env |= {"PATH": f"{reader.parent}:{user.env['PATH']}", "LC_ALL": "C"}
    notes = user.write("my notes.txt", "remember")
    with user.terminal() as terminal:
        terminal.wait_for("test-model")
        terminal.send("/cos")
        terminal.wait_for("/cost  Show usage and cost")
        terminal.send(DOWN + "\r")
        terminal.wait_for("No request has been answered")
        terminal.send("/history")
        terminal.wait_for("Count the messages")
        press(terminal, "\r", "")
        terminal.send("see @not")
        terminal.wait_for('@"my notes.txt"  8 B')
        press(terminal, DOWN + "\r", 'see @"my notes.txt"')
        press(terminal, "\x15read" + paste(f"'{notes}' "), 'read @"my notes.txt"')
        terminal.send("\x15!cat " + paste(str(notes)))
        terminal.wait_for(lambda t: (draft(t) or "").startswith("!cat"))
        assert "@" not in draft(terminal)
        terminal.send("\x15\x16")
        terminal.wait_for("image-1.png")
        saved = Path(draft(terminal).replace("\n", "").removeprefix("@"))
        assert saved.read_bytes() == image.getvalue()
        terminal.send("\x15/model\r")
        terminal.wait_for("> compat/test-model")
        terminal.send("\r")
        terminal.wait_for("you> /model compat/test-model")
        assert terminal.text().count("The locale is not UTF-8 (LC_ALL=C)") == 1
    assert [each.name for each in user.events(CommandIssued)] == [
        "cost",
        "history",
        "model",
        "model",
    ]


def test_only_whole_paths_of_files_are_taken_as_dropped(tmp_path):
    (tmp_path / "a b.txt").touch()
    (tmp_path / "c.txt").touch()
    for form in (f"{tmp_path}/a b.txt", f"{tmp_path}/a\\ b.txt ", f"file://{tmp_path}/a%20b.txt\n"):
        assert references_to_dropped(form, tmp_path) == '@"a b.txt" '
    both = f"'{tmp_path}/a b.txt' {tmp_path}/c.txt"
    assert references_to_dropped(both, tmp_path) == '@"a b.txt" @c.txt '
    for prose in (f"{tmp_path}/c.txt isn't there", f"{tmp_path}/gone", str(tmp_path), "c.txt"):
        assert references_to_dropped(prose, tmp_path) == ""


@pytest.mark.parametrize("key", ["13;1u", "13u", "106;5u", "27;1;13~", "27;5;106~"])
def test_a_line_end_that_a_paste_encodes_as_a_key_is_lf(key):
    assert Decoder().feed(f"\x1b[200~a\x1b[{key}b\x1b[201~".encode()) == [Pasted("a\nb")]


def test_only_a_locale_that_is_named_and_not_utf8_is_warned_of(monkeypatch):
    monkeypatch.setattr("locale.getencoding", lambda: "ISO-8859-1")
    assert "LANG=de_DE" in locale_warning({"LANG": "de_DE"})
    assert not locale_warning({}) and not locale_warning({"LC_ALL": "en_US.utf8", "LANG": "C"})


async def test_a_search_that_is_cut_short_says_so(tmp_path, monkeypatch):
    monkeypatch.setattr(completion, "_MOST_PATHS", 2)
    for name in ("a", "b", "wanted"):
        (tmp_path / name).touch()
    completer = completion.Completer(tmp_path, Memory(tmp_path / "none"), {})
    menu = await completer.menu(Buffer.of_text("@want"))
    assert "cut short" in menu.note and menu.shared().text == "@want"

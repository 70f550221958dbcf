"""A prompt or paste that holds a secret waits for the user's word."""

import time

from store.memory.folder import Memory
from tests.kit.made_up import github_token, key_body, noise, private_key
from tests.kit.server import Call, Say
from tests.troupe.clients.terminal.test_keyboard import CLEAR, ESCAPE, paste, press, run_turn
from troupe.clients.terminal.answers import QUIET_BEFORE_S

TOKEN, VALUE = github_token(), noise(20)


def is_anywhere(secret, user, server):
    stored = (path.read_bytes() for path in user.home.root.rglob("*") if path.is_file())
    return any(secret.encode() in data for data in (*stored, *(r.body for r in server.requests)))


def ask(terminal, keys):
    terminal.send(keys + "\r")
    terminal.wait_for("secret>")


def test_nothing_is_kept_or_sent_before_the_answer(user, server):
    user.write(".env", f"API_KEY={VALUE}\n")
    with user.terminal() as terminal:
        press(terminal, "", "")
        ask(terminal, f"use {VALUE}")
        terminal.wait_for("a secret (API_KEY)")
        press(terminal, ESCAPE, f"use {VALUE}")
        ask(terminal, " and " + paste(private_key()))
        assert not server.requests

        sent = run_turn(user, terminal, "mask\r")
        assert "use [masked:API_KEY] and" in sent and "[masked:PRIVATE_KEY_" in sent

        ask(terminal, "!echo " + paste(f"{TOKEN}\nls"))
        assert "`mask`" not in terminal.text()
        terminal.send("no\r")
        terminal.wait_for(lambda _: "secret>" not in terminal.text())
        press(terminal, CLEAR, "")
        assert not [s for s in (VALUE, TOKEN, key_body()[0]) if is_anywhere(s, user, server)]

        ask(terminal, paste(f"one\n{TOKEN}\n"))
        assert TOKEN in run_turn(user, terminal, "send\r")
    assert len(Memory(user.home.project(user.folder)).keys()) == 2


def test_the_reason_for_a_refusal_is_asked_about_too(user, server):
    server.script(Say(calls=[Call("bash_exec", {"command": "touch a"})]), "done")
    with user.terminal() as terminal:
        press(terminal, "go", "go")
        terminal.send("\r")
        terminal.wait_for("(n)o")
        time.sleep(QUIET_BEFORE_S)
        terminal.send("n\r")
        terminal.wait_for("Escape goes back")
        ask(terminal, f"use {TOKEN}")
        assert "use [masked:GITHUB_TOKEN_" in run_turn(user, terminal, "m\r")
    assert not is_anywhere(TOKEN, user, server)


def test_a_prompt_on_the_command_line_asks_at_a_terminal(user, server):
    for answer, status in (("no", 1), ("mask", 0)):
        with user.terminal("-p", f"use {TOKEN}") as terminal:
            terminal.wait_for("secret>")
            terminal.send(answer + "\r")
            assert terminal.wait_exit() == status
    assert len(server.requests) == 1 and not is_anywhere(TOKEN, user, server)


def test_a_script_is_warned_and_its_prompt_is_unchanged(user):
    assert "holds a secret (GITHUB_TOKEN_" in user.run("-p", "use it", input=TOKEN).err
    assert TOKEN in user.sent()[-1][1]
    user.env["TROUPE_SECRETS"] = "off"
    assert "secret" not in user.run(input=TOKEN).err


def test_a_window_knows_an_endpoints_key_and_its_editor_gets_no_stored_one(user, server):
    endpoint = f"endpoints:\n  work: {{base-url: '{server.base_url}', key-env: WORK_LLM}}\n"
    user.write_home(user.home.settings.name, endpoint)
    user.run("login", "work", input="stored-for-work\n")
    user.env |= {"WORK_LLM": "plain-words", "TROUPE_API_KEY": "exported-by-hand"}
    user.env["EDITOR"] = """sh -c 'env > seen; echo use "$WORK_LLM" > "$0"'"""
    with user.terminal() as terminal:
        press(terminal, "", "")
        press(terminal, "\x18\x05", "use plain-words")
        ask(terminal, "")
    seen = (user.folder / "seen").read_text()
    assert "exported-by-hand" in seen and "stored-for-work" not in seen

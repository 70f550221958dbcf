"""What a user sees, on an emulated screen and in tmux."""

import re
import signal
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from actors.renderer.retries import Retelling
from events.requests import ChunkReceived
from events.screen import AlertRaised
from tests.kit.server import Call, Say
from tests.kit.terminal import Terminal
from tests.kit.tmux import Tmux
from tests.kit.user import TROUPE


def run_turn(terminal, prompt):
    turns = terminal.text().count(" cached")
    terminal.wait_for("you>")
    terminal.send(prompt + "\r")
    terminal.wait_for(lambda t: t.text().count(" cached") > turns)


def leave(terminal):
    terminal.send("\x04")
    assert terminal.wait_exit() == 0


def test_each_line_of_tall_replies_reaches_the_scrollback_once(user, server):
    for name in "ab":
        server.script(
            Say("".join(f"- line {name}{n}.\n" for n in range(150)), chunk_chars=7, delay_s=0.001)
        )
    with Terminal(["sh", "-c", f"echo marker; exec {TROUPE}"], user.env, user.folder) as terminal:
        run_turn(terminal, "one")
        run_turn(terminal, "two")
        leave(terminal)
        text = terminal.text()
        assert re.findall(r"line (\w+)\.", text) == [
            f"{name}{n}" for name in "ab" for n in range(150)
        ]
        assert text.count("marker") == 1 and text.count("you>") == 2
        assert not re.search(rb"\x1b\[([23]J|\?1049h|\?47h)", terminal.raw)
        assert max(map(int, re.findall(rb"\x1b\[(\d+)A", terminal.raw))) < 24


def test_reasoning_is_behind_a_gutter_and_outside_text_is_inert(user, server):
    user.env["TROUPE_PERMISSION"] = "full-access"
    failing = r"printf '\033]0;owned\007cannot open [/srv/data] for app/[id].tsx'; false"
    server.script(
        Say(
            "Trying.",
            reasoning="I should **look**.",
            calls=[Call("bash_exec", {"command": failing})],
        ),
        Say("## Done\n\nUse `x`\x1b]0;owned\x07 now.", chunk_chars=3),
    )
    with user.terminal() as terminal:
        run_turn(terminal, "go")
        text = terminal.text()
        assert "* thinking\n│ I should look.\n\nTrying." in text
        assert (
            "bash_exec ... failed (0s)" in text
            and "  cannot open [/srv/data] for app/[id].tsx" in text
        )
        assert "Use x now." in text and "#" not in text and terminal.screen.title != "owned"
        assert re.search(r"compat/test-model · \S+ in, \d+ out · 0% cached · \d+% of context", text)
        terminal.send("/raw\r")
        terminal.wait_for("## Done\n\nUse `x` now.")
        terminal.send("/output\r")
        terminal.wait_for("\ncannot open")
        terminal.send("/theme plain\r")
        terminal.wait_for("theme: plain")
        server.script(Say("ok", reasoning="again"))
        run_turn(terminal, "more")
        assert "* thinking\n| again" in terminal.text()
        terminal.send("/theme nope\r")
        terminal.wait_for("error: ")
        terminal.send("/thinking high\r")
        terminal.wait_for("thinking: high")
        leave(terminal)
    assert user.saved_settings() == {"theme": "plain", "thinking": "high"}


def test_no_color_has_no_colour_and_a_pipe_no_escape(user, server):
    server.respond = lambda request: Say("# Hi\n```py\nx = 1\n```\x1b[31m", reasoning="hm")
    done = user.run(input="go\n/help\n")
    assert "\x1b" not in done.out + done.err
    user.env["NO_COLOR"] = "1"
    with user.terminal("--new") as terminal:
        run_turn(terminal, "go")
        leave(terminal)
        codes = {
            code
            for sgr in re.findall(rb"\x1b\[([\d;]*)m", terminal.raw)
            for code in sgr.split(b";")
        }
        assert all(int(code or 0) < 30 for code in codes)


def test_steering_lands_at_the_tool_boundary_and_the_queue_waits(user, server):
    server.script(
        Say("Working", hold_after_chars=7, calls=[Call("list_files")]), "first done", "second done"
    )
    with user.terminal() as terminal:
        terminal.wait_for("you>")
        terminal.send("start\r")
        terminal.wait_for("Working")
        terminal.send("/queue forget this\r")
        terminal.wait_for("queued: forget this")
        terminal.send("/queue clear\r")
        terminal.wait_for("Not sent")
        for line, shown in (
            ("/queue next task", "queued: next task"),
            ("use tabs", "steering: use tabs"),
        ):
            terminal.send(line + "\r")
            terminal.wait_for(shown)
        server.release()
        terminal.wait_for("second done")
        leave(terminal)
    assert [role for role, _ in user.sent(1)] == ["user", "assistant", "tool", "user"]
    assert user.sent(1)[-1][1] == "use tabs" and user.sent(2)[-1][1].endswith("next task")
    assert b"forget this" not in server.requests[-1].body


def test_a_retry_never_doubles_text_and_a_resume_shows_the_last_turns(user, server):
    answer = "First paragraph.\n\nSecond paragraph.\n\nThird."
    server.script(Say(answer, cut_after_chars=30, delay_s=0.04), answer)
    user.env["TROUPE_NOTIFY_MIN"] = "0"
    for arguments in [], ["--continue"]:
        with user.terminal(*arguments) as terminal:
            terminal.wait_for("resumed") if arguments else run_turn(terminal, "go")
            terminal.wait_for(lambda t: "\nyou>\n" in t.text())
            leave(terminal)
            assert re.findall("you> go|First|Second|Third", terminal.text()) == [
                "you> go",
                "First",
                "Second",
                "Third",
            ]
            assert terminal.raw.count(b"\a\x1b]9;troupe: response ready\a") == (
                0 if arguments else 1
            )


def test_a_retry_that_says_less_disowns_the_rest(user, server):
    failing = Say("Yes.\n\nDelete it.\n\nAnd then", cut_after_chars=20)
    server.script(failing, "Yes.", failing, "Yes.", failing, "")
    with user.terminal() as terminal:
        run_turn(terminal, "go")
        assert re.search(r"The retry answers afresh:\s+Yes\.\s+compat", terminal.text())
    assert user.run(input="go\n").out.endswith("\nYes.\n")
    assert "Delete" not in user.run("-p", "go", status=None).out


def test_notices_at_the_start_do_not_split_the_banner(user, server):
    server.script(Say("Working", hold_after_chars=7))
    with user.terminal() as terminal:
        terminal.wait_for("you>")
        terminal.send("go\r")
        terminal.wait_for("Working")
        terminal.signal(signal.SIGKILL)
    with user.terminal("--continue", "--listen") as terminal:
        terminal.wait_for("  model  ")
        terminal.wait_for("troupe attach")
        leave(terminal)
        banner, _, rest = terminal.text().partition("resumed\n")[2].partition("\n\n")
        assert "  model  " in banner and "troupe attach" in rest and "crash" in rest


def test_p_on_a_terminal_renders_the_answer(user, server):
    server.script("Use `x` **now**.")
    with user.terminal("-p", "go") as terminal:
        assert terminal.wait_exit() == 0
        assert terminal.text().startswith("Use x now.")


async def test_only_long_turns_and_questions_alert(user, server, mock_clock):
    mock_clock.rate = 1
    server.script(
        "quick",
        Say("slow", hold_after_chars=1),
        Say(calls=[Call("bash_exec", {"command": "touch a"})]),
    )
    async with user.live() as live:
        await live.say("one")
        live.submit("two")
        await live.until(ChunkReceived)
        mock_clock.jump(11)
        server.release()
        await live.idle()
        live.submit("three")
        await live.answer("n")
        await live.idle()
    assert [alert.text for alert in user.events(AlertRaised)] == [
        "response ready",
        "waiting for your answer",
    ]
    user.env |= {"TROUPE_NOTIFY": "off", "TROUPE_NOTIFY_MIN": "0"}
    async with user.live() as live:
        await live.say("hi")
    assert not user.events(AlertRaised)


@given(st.text("ab", max_size=8), st.lists(st.lists(st.integers(0, 8)), max_size=3))
def test_attempts_that_repeat_an_answer_show_it_once(answer, attempts):
    retelling, shown = Retelling(), ""
    for cuts in [*attempts, [len(answer)]]:
        retelling.start_attempt()
        for start, stop in pairwise([0, *sorted(cuts)]):
            fresh, starts_over = retelling.add(answer[start:stop])
            assert not starts_over
            shown += fresh
    assert shown == answer


def test_in_tmux_a_paste_is_one_prompt_even_after_a_child_turned_paste_mode_off(user, server):
    user.env["EDITOR"] = str(
        user.write("../editor", "#!/bin/sh\nprintf '\\033[?2004l'\necho edited > \"$1\"\n")
    )
    (user.folder.parent / "editor").chmod(0o755)
    user.env["TROUPE_NOTIFY_MIN"] = "0"
    pasted = "".join(f"row {n}\n" for n in range(40))
    with Tmux(user) as tmux:
        tmux.wait_for("you>")
        tmux("send-keys", "C-x", "C-e")
        tmux.wait_for("you> edited")
        tmux("pipe-pane", f"cat > {user.folder.parent}/raw")
        tmux.paste("one line\n")  # Without markers, this would be sent at once.
        tmux.paste(pasted)
        tmux.wait_for("@paste:")
        assert not server.requests
        tmux.enter()
        tmux.wait_for("cached")
        tmux.quit()
    [(_, sent)] = user.sent()
    assert pasted.rstrip() in sent
    assert (
        b"\x1bPtmux;\x1b\x1b]9;troupe: response ready\a\x1b\\"
        in (user.folder.parent / "raw").read_bytes()
    )


def test_in_tmux_resizing_leaves_one_prompt_and_the_scrollback(user, server):
    server.script("earlier answer", Say("streaming words " * 8, hold_after_chars=120))
    draft = "a draft that is long enough to wrap once the window has become narrow, for sure"
    with Tmux(user, columns=140, rows=30) as tmux:
        tmux.wait_for("you>")
        tmux.enter("one")
        tmux.wait_for("cached")
        tmux.enter("two")
        tmux.wait_for("streaming")
        tmux.type(draft)
        tmux.wait_for("for sure")
        tmux.resize(30, 50)
        tmux.wait_for("\n     window has")
        tmux.resize(30, 140)
        tmux.wait_for("you> " + draft)
        text = tmux.text("-J")
        counts = [
            text.count(part)
            for part in ("you>", "a draft", "Esc cancels", "earlier answer", "streaming")
        ]
        assert counts == [3, 1, 1, 1, 7], text
        tmux("send-keys", "C-c")
        tmux.wait_for("Cancelled")
        tmux.quit()


async def test_the_thinking_level_reaches_the_request(user, server):
    async with user.live() as live:
        await live.say("one", "/thinking low", "two")
    assert [request.json.get("reasoning_effort") for request in server.requests] == [None, "low"]


@pytest.mark.parametrize("provider", ["compat", "anthropic", "openai"])
def test_a_long_call_shows_that_it_is_being_written(user, server, provider):
    user.env["TROUPE_MODEL"] = f"{provider}/test-model"
    write = Call("write_file", {"file_path": "big.txt", "content": "x" * 100_000})
    server.script(Say(calls=[write], chunk_chars=100, delay_s=0.05))
    with user.terminal() as terminal:
        terminal.wait_for("you>")
        terminal.send("write\r")
        terminal.wait_for(lambda t: re.search(r"writing a tool call, [\d.]+k? char", t.text()))
        terminal.send("\x03")
        terminal.wait_for("Cancelled.")
        leave(terminal)
        assert "writing a tool call" not in terminal.text()


def test_a_call_s_line_is_followed_by_why_it_failed_and_by_what_it_changed(user, server):
    user.env["TROUPE_PERMISSION"] = "full-access"
    user.write("a.py", "x = 1\n" * 9)
    ambiguous = Call("edit_file", {"file_path": "a.py", "old_string": "1", "new_string": "2"})
    touch = Call("bash_exec", {"command": "touch b"})
    server.script(Say(calls=[ambiguous, touch]), "Done.", Say(calls=[touch]), "A plan.")
    with user.terminal(columns=140) as terminal:
        run_turn(terminal, "go")
        assert re.search(
            r"failed\n  old_string is in a.py more than once.* …\n"
            r"✓ touch b .*\n  \(no output\)\n  changed 1 file: b \(created\)\n",
            terminal.text(),
        )
        terminal.send("/plan more\r")
        terminal.wait_for("denied\n  Denied: the agent can only look for now.\n")


def test_a_turn_s_changes_have_one_caveat_and_no_advice_that_is_out_of_date(user, server):
    user.env["TROUPE_PERMISSION"] = "full-access"
    first, second = (Say(calls=[Call("bash_exec", {"command": f"touch {n}"})]) for n in "ab")
    server.script(first, Say("Working", hold_after_chars=7), second, "Done.")
    with user.terminal(columns=100) as terminal:
        terminal.wait_for("you>")
        terminal.send("one\r")
        terminal.wait_for("Working")
        terminal.send("/queue two\r")
        terminal.wait_for("queued: two")
        server.release()
        terminal.wait_for("Turn 2 changed 1 file: b (created) · /diff shows it")
        assert terminal.text().count("not counting") == terminal.text().count("/diff shows") == 1
        assert terminal.text().index("Turn 1 changed") < terminal.text().index("you> two")
        terminal.send("/rewind\r")
        terminal.wait_for("files over\n    10 MB")

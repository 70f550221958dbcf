import pytest
import trio

from actors.terminal.line.editor import Editor
from events.commands import CommandIssued, parse_line
from events.turns import TurnFinished
from tests.kit.server import Say


@pytest.mark.parametrize(
    ("typed", "read"),
    [
        (" hi ", (" hi ", False, "", "")),
        ("/etc/hosts is wrong", ("/etc/hosts is wrong", False, "", "")),
        ("/Save a b", ("/Save a b", False, "save", "a b")),
        ("!!ls", ("!!ls", False, "!!", "ls")),
        ("/queue", ("/queue", False, "queue", "")),
        ("/queue  clear ", ("/queue  clear ", False, "queue", "clear")),
        ("/queue clear the cache", ("clear the cache", True, "", "")),
        ("/QUEUE\n/queue !! ls", ("!! ls", True, "!!", "ls")),
    ],
)
def test_what_a_line_is(typed, read):
    assert parse_line(typed) == read


async def test_a_queued_command_runs_as_one_after_the_turn(user, server):
    server.script(Say("Done.", hold_after_chars=0))
    async with user.live() as live:
        for line in "work", "/queue !! echo hush > ran", "/queue /effort max":
            live.submit(line)
        await trio.to_thread.run_sync(server.wait_for_requests, 1)
        assert not user.events(CommandIssued)
        server.release()
        await live.until(TurnFinished)
        await live.idle()
    assert len(server.requests) == 1 and (user.folder / "ran").read_text() == "hush\n"
    assert user.saved_settings() == {"effort": "max"}


@pytest.mark.parametrize("before", ["", "/queue ", " /QUEUE\n"])
def test_an_opened_paste_is_no_command(before):
    editor = Editor()
    editor.type(before)
    editor.put_inert(len(before), len(before), "! touch made")
    assert parse_line(editor.buffer.text).command == ""


@pytest.mark.parametrize(("draft", "left"), [("", "also this"), ("!! typed", "!! typed")])
def test_a_cancel_never_joins_a_command_and_a_prompt(user, server, draft, left):
    server.script(Say("Working", hold_after_chars=7))
    with user.terminal() as terminal:
        terminal.wait_for("you>")
        terminal.send("go\r")
        terminal.wait_for("Working")
        for line, shown in [("also this", "steering: also"), ("!! echo hush", "queued: !!")]:
            terminal.send(f"{line}\r")
            terminal.wait_for(shown)
        terminal.send(f"{draft}\x03")
        terminal.wait_for("Not sent: !! echo hush")
        terminal.wait_for("Not sent: also this" if draft else "Cancelled.")
        terminal.wait_for(lambda t: t.lines()[t.cursor.row] == f"you> {left}")

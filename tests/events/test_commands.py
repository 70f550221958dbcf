import pytest
import trio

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

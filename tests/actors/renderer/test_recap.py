"""Abandoned turns, in the transcript and on resuming."""

from events.rewind import SessionBranched
from tests.actors.renderer.test_screen import leave
from tests.kit.server import Say


def resumed_text(user):
    with user.terminal("--continue") as terminal:
        terminal.wait_for("resumed")
        leave(terminal)
        return terminal.text()


async def test_rewound_turns_are_marked_in_playback_and_left_out_of_the_recap(user, server):
    server.script("Kept answer.", "Lost answer.", "New answer.")
    async with user.live() as live:
        await live.say("kept", "lost")
        live.submit("/rewind")
        await live.answer("c")
        await live.idle()
        await live.say("new")
    played = user.run("replay").out
    assert "── The chat is back before turn 2. /rewind undo reverses that. ──" in played
    assert played.count("before turn 2") == 1
    text = resumed_text(user)
    assert "Kept answer." in text and "New answer." in text
    assert "lost" not in text.lower() and "Go back" not in text


async def test_the_recap_of_a_fork_ends_at_its_last_turn(user, server):
    server.script("Kept answer.", "Lost answer.")
    async with user.live() as live:
        await live.say("kept", "lost")
        live.post(SessionBranched("abc123", turn=1))
        await live.until(SessionBranched)
    text = resumed_text(user)
    assert "Kept answer." in text and "forked from abc123 at turn 1" in text
    assert "lost" not in text.lower()


def test_a_resume_shows_one_banner_after_all_that_came_before(user, server):
    server.script("One.", "Two.", Say("Half an answer", hold_after_chars=7))
    user.run("-p", "one")
    user.run("--continue", "-p", "two")
    with user.terminal("--continue") as terminal:
        terminal.wait_for("resumed")
        terminal.send("three\r")
        terminal.wait_for("Half an")
    text = resumed_text(user)
    assert text.count("troupe ·") == 1
    assert "you> three\n\nHalf an\n\ntroupe · resumed" in text


def test_the_recap_marks_where_the_chat_was_cleared(user, server):
    server.script("Forgotten.", "Known.")
    user.run(input="one\n/clear\ntwo\n")
    text = resumed_text(user)
    assert text.index("Forgotten.") < text.index("cleared here") < text.index("Known.")

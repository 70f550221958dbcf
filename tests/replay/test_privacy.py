"""What the exports say of `!!` commands."""

import pytest

from events.commands import CommandFinished
from events.requests import ChunkReceived
from tests.kit.server import Say


@pytest.mark.parametrize("form", ["html", "asciicast"])
async def test_a_private_command_stays_out_of_the_list_of_what_waits(user, server, form):
    server.script(Say("Held for a while.", chunk_chars=4, hold_after_chars=4))
    async with user.live() as live:
        live.submit("go")
        await live.until(ChunkReceived)
        for line in ("!! echo hushed\necho muffled", "/queue later!!", "/queue"):
            live.submit(line)
        await live.until(CommandFinished, text="!! echo hushed\necho muffled\n/queue later!!")
        server.release()
        await live.idle()
    exported = user.run("export", "--format", form).out
    assert "hushed" not in exported and "muffled" not in exported
    assert "/queue later!!" in exported


async def test_the_asciicast_keeps_other_lines_with_two_exclamation_marks(user):
    async with user.live() as live:
        await live.say("/help")
    assert "!! CMD" in user.run("export", "--format", "asciicast").out

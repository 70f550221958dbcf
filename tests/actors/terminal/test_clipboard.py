"""`/copy`."""

import shutil

from tests.kit.tmux import Tmux

ANSWER = "## Café\n\nUse `x`."


async def test_a_clipboard_program_gets_the_source_and_its_absence_is_explained(
    user, server, tmp_path, monkeypatch
):
    server.script(ANSWER)
    user.env["PATH"] = str(tmp_path / "bin")
    async with user.live() as live:
        assert await live.command("/copy") == "There is no answer yet."
        await live.say("hi")
        assert "Nothing was copied" in await live.command("/copy")
        program = tmp_path / "bin" / "pbcopy"
        program.parent.mkdir()
        program.write_text(f"#!/bin/sh\n{shutil.which('cat')} > {tmp_path}/copied\n")
        program.chmod(0o755)
        assert await live.command("/copy") == "Copied the last answer with pbcopy."
        monkeypatch.chdir(tmp_path)  # In the working folder, a confined command could have made it.
        assert "Nothing was copied" in await live.command("/copy")
    assert (tmp_path / "copied").read_text() == ANSWER


def test_tmux_takes_the_answer_by_osc_52(user, server, tmp_path):
    server.script(ANSWER)
    # Only tmux is in reach, so that the test leaves a developer's own clipboard alone.
    (folder := tmp_path / "bin").mkdir()
    for name in "tmux", "sleep":
        (folder / name).symlink_to(shutil.which(name))
    user.env["PATH"] = str(folder)
    with Tmux(user) as tmux:
        tmux("set", "-g", "set-clipboard", "on")
        tmux.wait_for("you>")
        tmux.enter("hi")
        tmux.wait_for(" cached")
        tmux.enter("/copy")
        tmux.wait_for("terminal's clipboard")
        assert tmux("show-buffer") == ANSWER
        tmux.quit()

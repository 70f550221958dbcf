"""Records the sessions in this folder again: `make record`.

Run it when a change of logic is meant to change decisions, and read the diff.
"""

import shutil
import tempfile
from pathlib import Path

import trio

from actors.turns.actor import Turns
from events.requests import ChunkReceived
from events.turns import CancelRequested, TurnFinished
from tests.kit.server import Call, Fail, ModelServer, Say
from tests.kit.user import User

HERE = Path(__file__).parent


async def edit_with_approval(user, server):
    user.write("app.py", "port = 80\n")
    edit = {"file_path": "app.py", "old_string": "80", "new_string": "8080"}
    server.script(
        Say("Looking.", calls=[Call("read_file", {"file_path": "app.py"}), Call("list_files")]),
        Say(calls=[Call("edit_file", edit), Call("bash_exec", {"command": "rm app.py"})]),
        "The port is now 8080.",
    )
    async with user.live() as live:
        live.submit("use port 8080")
        await live.answer("y")
        await live.answer("n", "keep it")
        await live.idle()


async def retry_cancel_and_resume(user, server):
    server.script(Fail(503), Say("Once upon a time", hold_after_chars=9), "there was a log.")
    async with user.live() as live:
        live.submit("tell a story")
        await live.until(ChunkReceived)
        live.post(CancelRequested())
        await live.idle()
    async with user.live(resume=True) as live:
        await live.say("/permission read-only", "continue")


async def must_fail(user, server):
    """Made by other logic than ours, to show that the check can fail."""

    class NeverAnswered(Turns):
        def __init__(self):
            super().__init__()
            self._turn._finished = lambda *_: TurnFinished(self._turn.number, "cancelled")

    async with user.live(stand_ins=[NeverAnswered]) as live:
        await live.say("hi")


SCENARIOS = (edit_with_approval, retry_cancel_and_resume, must_fail)

if __name__ == "__main__":
    for scenario in SCENARIOS:
        with tempfile.TemporaryDirectory(dir="/tmp") as root, ModelServer() as server:
            user = User(Path(root), server)
            trio.run(scenario, user, server)
            shutil.rmtree(HERE / scenario.__name__, ignore_errors=True)
            shutil.copytree(user.session.folder, HERE / scenario.__name__)

"""Input without the editor, when its task or the disk fails."""

import pytest
from msgspec.structs import replace

from actors.base import Launch
from actors.input.actor import Input
from events.session import ActorFailed, SessionClosed
from events.turns import LineSubmitted, SessionIdled


class BreaksWhenIdle:
    """A port that fails in place of each `SessionIdled`."""

    def __init__(self, port):
        self._port, self.post = port, port.post

    async def __aiter__(self):
        async for event in self._port:
            if isinstance(event, SessionIdled):
                raise RuntimeError("broken")
            yield event


@pytest.mark.trio
@pytest.mark.parametrize(
    ("prompt", "piped", "lines"), [("hi", "", ["hi"]), (None, "one\ntwo\n", ["one", "two"])]
)
async def test_each_line_is_sent_once_though_the_task_restarts(user, prompt, piped, lines):
    user.expects_failures = True
    with user.write("stdin", piped).open() as stdin:

        class Restarting(Input):
            async def run(self, port, host):
                host = replace(host, launch=Launch(prompt=prompt), stdin=stdin.fileno())
                await super().run(BreaksWhenIdle(port), host)

        async with user.live(interactive=False, stand_ins=[Restarting]) as live:
            closed = await live.until(SessionClosed)
    assert closed.reason == "end of input" and user.events(ActorFailed)
    assert [event.text for event in user.events(LineSubmitted)] == lines


def test_piped_input_that_cannot_be_saved_is_sent_as_text(user):
    (user.home.project(user.folder) / "memory.jsonl").mkdir(parents=True)
    done = user.run("-p", "explain", input="one\ntwo\n")
    assert "saving it failed" in done.err
    assert user.sent()[-1][1].split() == ["explain", "one", "two"]

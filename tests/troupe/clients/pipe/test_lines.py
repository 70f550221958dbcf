"""Input without the editor, when its task or the disk fails."""

from contextlib import closing
from functools import partial

import pytest

from actors.base import Host, Launch
from actors.cast import CAST
from actors.stage import Stage
from events.session import ActorFailed, SessionClosed
from events.turns import LineSubmitted, SessionIdled
from store.log import LogWriter
from store.sessions import create_session
from troupe.clients.local import LocalLink
from troupe.clients.pipe.client import Pipe, PipeOptions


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
    host = Host(user.home, user.folder, create_session(user.home, user.folder), user.env, Launch())
    with user.write("stdin", piped).open() as stdin, closing(LogWriter(host.session.log)) as log:
        stage = Stage(CAST, log, host)
        pipe, link = Pipe(PipeOptions(prompt), stdin.fileno()), LocalLink(stage)
        port, link.input = link.input, BreaksWhenIdle(link.input)
        await stage.run((port, partial(pipe.read, link)))
    (closed,) = user.events(SessionClosed)
    assert closed.reason == "end of input" and user.events(ActorFailed)
    assert [event.text for event in user.events(LineSubmitted)] == lines


def test_piped_input_that_cannot_be_saved_is_sent_as_text(user):
    (user.home.project(user.folder) / "memory.jsonl").mkdir(parents=True)
    done = user.run("-p", "explain", input="one\ntwo\n")
    assert "saving it failed" in done.err
    assert user.sent()[-1][1].split() == ["explain", "one", "two"]

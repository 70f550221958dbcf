"""The real actors in the test's own trio run, with the test in the place of the keyboard.

    async with user.live() as live:
        await live.say("hi")

For time, request pytest-trio's `mock_clock`, set its `rate` to 1, and `jump`.
"""

import time
from contextlib import asynccontextmanager, closing

import trio

from actors.base import Abilities, Host, Launch
from actors.cast import CAST
from actors.stage import Stage
from events.commands import CommandFinished
from events.questions import QuestionAnswered, QuestionAsked
from events.runs import Terms
from events.session import ExitRequested
from events.turns import LineSubmitted, SessionIdled
from store.log import LogWriter
from store.sessions import create_session

TIMEOUT_S = 30


class Live:
    def __init__(self, stage, port):
        self.bus = stage.bus
        self.port = port
        self.seen = []

    def post(self, event):
        self.port.post(event)

    def events(self, kind):
        """Those that `until` has passed so far."""
        return [event for event in self.seen if isinstance(event, kind)]

    async def until(self, kind, **fields):
        """The next such event. The time-out is in real time, whatever trio's clock does."""
        deadline = time.monotonic() + TIMEOUT_S
        while time.monotonic() < deadline:
            with trio.move_on_after(1):
                async for event in self.port:
                    self.seen.append(event)
                    if isinstance(event, kind) and all(
                        getattr(event, k) == v for k, v in fields.items()
                    ):
                        return event
                break
        recent = "\n".join(repr(event)[:300] for event in self.seen[-12:])
        raise AssertionError(f"no {kind} with {fields} came. The last events:\n{recent}")

    def submit(self, text):
        self.post(LineSubmitted(text))

    async def idle(self):
        await self.until(SessionIdled)

    async def say(self, *lines):
        """Run each line to its end."""
        for line in lines:
            self.submit(line)
            await self.idle()

    async def command(self, line):
        """A slash command's output."""
        await self.say(line)
        return self.events(CommandFinished)[-1].text

    async def answer(self, key, text=""):
        question = await self.until(QuestionAsked)
        self.post(QuestionAnswered(question.question, key, text))
        return question


@asynccontextmanager
async def open_live(
    user, *, resume=False, interactive=True, stand_ins=(), log_type=LogWriter, terms=None
):
    """`stand_ins` replace the actors of the same name."""
    session = user.session if resume else create_session(user.home, user.folder)
    by_name = {actor.name: actor for actor in (*CAST, *stand_ins)}
    offset_s = time.time() - trio.current_time()
    with closing(log_type(session.log)) as log:
        client = Abilities(answers=interactive, prompts=interactive)
        host = Host(
            user.home, user.folder, session, user.env, Launch(terms=terms or Terms()), client
        )
        stage = Stage(list(by_name.values()), log, host, lambda: offset_s + trio.current_time())
        live = Live(stage, stage.bus.open_port("input"))
        async with trio.open_nursery() as nursery:
            nursery.start_soon(stage.run)
            await live.idle()
            yield live
            live.post(ExitRequested("asked"))

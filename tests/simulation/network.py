"""Connections of confined commands: the real judge and bookkeeping, with no socket."""

from contextlib import contextmanager, suppress

import trio

from actors.tools.command_proxy import ProxyClient
from actors.world.sandbox.passage import Refused
from events.questions import QuestionAnswered, QuestionAsked, track_open_questions
from events.sandbox import ConnectionClosed, ConnectionJudged, ConnectionWanted, JobDisconnected
from events.session import SessionOpened
from store.views.session import SessionStatus


@contextmanager
def connecting(world, command, context):
    """Makes connections while the block runs. As a background job's do, they may outlast it."""
    rng, resources = world.rng, context.resources
    proxy, finished = resources.confiner.proxy, trio.Event()
    caller = ProxyClient(f"job-{rng.randbytes(3).hex()}", command, str, lambda *_: None)

    async def connect(user):
        async def serve(passage, admit):
            passage.user, passage.host, passage.port = user, rng.choice(["a.test", "b.test"]), 443
            with suppress(Refused):
                await admit(())
                if rng.random() < 0.2:
                    await admit(("10.0.0.1",))
                world.connections_made += 1
                synced = world.disk.durable.count(b'"connection_judged"')
                world.unsynced_runs += synced < world.connections_made
                passage.address, passage.sent_bytes = "simulated", 1
                await trio.sleep(rng.choice([0.1, 50]) * rng.random())

        await trio.sleep(rng.random() / 10)
        await proxy.carry(serve)

    async def job():
        async with trio.open_nursery() as nursery, proxy.open_to(caller) as user:
            for _ in range(rng.randint(1, 5)):
                nursery.start_soon(connect, user)
            await finished.wait()
            await trio.sleep(rng.choice([0, 1000]) * rng.random())

    resources.tasks.start(caller.job, job)
    try:
        yield
    finally:
        finished.set()


def check_connections(records):
    """Each is allowed only by the mode, a rule or a yes, and is over when its command is."""
    session, pending, questions, agreed = SessionStatus(), {}, {}, set()
    raised_by = {}
    for record in records:
        session.hear(record)
        match event := record.event:
            case SessionOpened():
                pending.clear()
            case ConnectionWanted():
                pending[event.connection] = latest = event
            case QuestionAsked() if event.question.startswith("connection-"):
                raised_by[event.question] = latest
                yield "questions about a host"
            case QuestionAnswered() if event.question in questions.keys() & raised_by.keys():
                asked = raised_by[event.question]
                if event.key != "n":
                    agreed.add((asked.job, asked.host, record.seq if asked.private else 0))
            case ConnectionJudged(is_refused=True) | ConnectionClosed():
                pending.pop(event.connection, None)
            case ConnectionJudged():
                wanted = pending[event.connection]
                by_rule = not wanted.private and f"connect {wanted.host}" in session.rules
                by_yes = (wanted.job, wanted.host, record.cause if wanted.private else 0) in agreed
                assert by_rule or by_yes or session.mode == "full-access", "it connected unasked"
                yield "connections allowed"
            case JobDisconnected():
                assert all(each.job != event.job for each in pending.values()), (
                    "a connection outlived its command"
                )
        track_open_questions(questions, event)

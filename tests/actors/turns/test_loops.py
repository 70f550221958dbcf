"""A model that repeats itself, or never ends its answer."""

import itertools
import os
import signal
import time

import pytest

from events.tools import ToolFinished
from events.turns import TurnFinished
from tests.kit.server import Call, Say

LIST, READ = Call("list_files", {"path": "."}), Call("read_file", {"file_path": "missing"})


@pytest.mark.parametrize("circle", [[LIST], [LIST, READ]], ids=["one call", "two in turn"])
async def test_a_loop_is_pointed_out_and_then_stopped(user, circle):
    steps = itertools.cycle(circle)
    user.server.respond = lambda _: Say(calls=[next(steps)])
    async with user.live(interactive=False) as live:
        await live.say("go")
    told = [b"with the same result" in request.body for request in user.server.requests]
    assert told.index(True) <= 5 * len(circle) and len(told) <= 10 * len(circle)
    [finished] = user.events(TurnFinished)
    assert finished.outcome == "failed" and "in a loop" in finished.reason


async def test_checking_after_each_change_and_polling_a_job_are_no_loop(user):
    user.env["TROUPE_PERMISSION"] = "full-access"
    for number in range(10):
        write = Call("write_file", {"file_path": "a", "content": str(number)})
        user.server.script(Say(calls=[write]), Say(calls=[LIST]))
    user.server.script(Say(calls=[Call("bash_exec", {"command": "sleep 60", "background": True})]))
    user.server.script(*[Say(calls=[Call("bash_job_list")])] * 12)
    async with user.live() as live:
        await live.say("go")
    assert b"with the same result" not in user.server.requests[-1].body
    assert user.events(TurnFinished)[0].outcome == "answered"


async def test_the_token_limit_stops_an_answer_in_mid_stream(user):
    user.server.script(Say("on and " * 500_000, chunk_chars=4000))
    async with user.live() as live:
        await live.say("/effort quick", "go", "stop that")
    assert "usage limit" in user.events(TurnFinished)[0].reason
    assert user.session.log.stat().st_size < 1_000_000
    assert len(user.server.requests) == 2 and len(user.server.requests[1].body) < 25_000


def test_steady_output_is_no_stall_even_when_troupe_is_stopped_for_a_while(user):
    user.env |= {"TROUPE_STALL_TIMEOUT": "1s", "TROUPE_AUTOKILL": "on"}
    command = "touch up; for i in $(seq 14); do echo $i; sleep 0.25; done"
    user.server.script(Say(calls=[Call("bash_exec", {"command": command})]))
    with user.start("-p", "go", "--permission", "full-access") as process:
        process.stdin.close()
        while not (user.folder / "up").exists():
            assert process.poll() is None
            time.sleep(0.02)
        time.sleep(1.2)
        os.kill(process.pid, signal.SIGSTOP)
        time.sleep(1.5)
        os.kill(process.pid, signal.SIGCONT)
        process.wait(timeout=60)
    assert [finished.outcome for finished in user.events(ToolFinished)] == ["ok"]

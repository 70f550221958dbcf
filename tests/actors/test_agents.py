"""Several agents work at once in one log."""

import json
import random

import trio

from actors.base import Actor, Views
from events.base import Record
from events.content import CallPart
from events.history import SummaryAdopted
from events.requests import ChunkReceived, RetryScheduled
from events.runtime.engine import Engine
from events.runtime.routing import applies, decides
from events.screen import AlertRaised
from events.session import AgentFinished, AgentStarted, NoticeRaised, SessionClosed
from events.tools import ToolFinished
from events.turns import CancelRequested, TurnFinished
from store.views.conversation import Conversation
from tests.kit.server import Call, Fail, Say


def start(live, agent, prompt):
    live.port.of(agent).post(AgentStarted(prompt))


def records(user, kind):
    return [record for record in user.session.reader().records() if isinstance(record.event, kind)]


def outcomes(user):
    return {record.agent: record.event.outcome for record in records(user, TurnFinished)}


def read_own_file(request):
    """Every agent reads the file that its prompt names, with the same id, and repeats it."""
    _, prompt, *later = request.json["messages"]
    if not later:
        return Say(calls=[Call("read_file", {"file_path": prompt["content"]}, id="same")])
    if prompt["content"] == "slow.txt":
        return Say("never finished", chunk_chars=5, hold_after_chars=5)
    return Say(f"It says {later[-1]['content']}", chunk_chars=3)


def test_cancelling_one_agent_leaves_the_other_whole_under_100_scheduler_seeds(
    user, server, monkeypatch
):
    """The fixture replays all hundred, and compares each audit with what the server got."""
    monkeypatch.setattr(trio._core._run, "_ALLOW_DETERMINISTIC_SCHEDULING", True)
    user.write("quick.txt", "apple")
    user.write("slow.txt", "pear")
    server.respond = read_own_file

    async def session(slow):
        prompts = {slow: "slow.txt", 1 - slow: "quick.txt"}
        async with user.live() as live:
            live.submit(prompts[0])
            start(live, 1, prompts[1])
            while (record := await live.port.receive()).agent != slow or not isinstance(
                record.event, ChunkReceived
            ):
                pass
            live.port.of(slow).post(CancelRequested())
            await live.idle()

    for seed in range(100):
        monkeypatch.setattr(trio._core._run, "_r", random.Random(seed))
        slow = seed % 2
        trio.run(session, slow)
        assert outcomes(user) == {slow: "cancelled", 1 - slow: "answered"}
        assert said(user, 1 - slow) == ["quick.txt", "1\tapple", "It says 1\tapple"]
        assert said(user, slow) == ["slow.txt", "1\tpear", "never"]
        assert len({record.event.call for record in records(user, ToolFinished)}) == 2


def said(user, agent):
    conversation = Conversation()
    for record in user.session.reader().records():
        if record.concerns(agent):
            conversation.hear(record)
    parts = (part for entry in conversation.turns[0].entries for part in entry.message.parts)
    return [part.content.text for part in parts if not isinstance(part, CallPart)]


async def test_each_agent_has_its_own_retries_and_stalls(user, server):
    user.env |= {
        "TROUPE_PERMISSION": "full-access",
        "TROUPE_AUTOKILL": "on",
        "TROUPE_STALL_TIMEOUT": "0.3s",
    }
    refused = set()

    def respond(request):
        _, prompt, *later = request.json["messages"]
        if prompt["content"] not in refused:
            refused.add(prompt["content"])
            return Fail(503)
        return "done" if later else Say(calls=[Call("bash_exec", {"command": prompt["content"]})])

    server.respond = respond
    async with user.live() as live:
        live.submit("true")
        start(live, 1, "sleep 60")
        start(live, 2, "false")
        await live.idle()
    assert sorted(record.agent for record in records(user, RetryScheduled)) == [0, 1, 2]
    ended = {record.agent: record.event.outcome for record in records(user, ToolFinished)}
    assert ended == {0: "ok", 1: "stalled", 2: "error"}
    assert outcomes(user) == dict.fromkeys(range(3), "answered")


async def test_an_agent_compacts_its_own_context_only(user, server):
    user.env["TROUPE_PERMISSION"] = "full-access"
    server.window_tokens = 8192
    rounds = iter(range(6))

    def respond(request):
        messages = request.json["messages"]
        if "<conversation>" in json.dumps(messages):
            return "a summary"
        if "long job" in messages[1]["content"] and next(rounds, None) is not None:
            return Say(calls=[Call("bash_exec", {"command": "seq 1500"})])
        return "done"

    server.respond = respond
    async with user.live() as live:
        await live.say("before")
        start(live, 1, "long job")
        await live.idle()
        await live.say("after")
    assert {record.agent for record in records(user, SummaryAdopted)} == {1}
    assert user.sent() == [("user", "before"), ("assistant", "done"), ("user", "after")]


async def test_the_session_closes_only_after_every_agent_s_turn_has_ended(user, server):
    server.respond = lambda request: Say("slow", hold_after_chars=0)
    async with user.live() as live:
        start(live, 1, "go")
        while not server.requests:
            await trio.sleep(0.01)
    assert outcomes(user) == {1: "cancelled"}
    assert [type(event) for event in user.events()[-2:]] == [AgentFinished, SessionClosed]


def test_after_a_failure_every_agent_decides_on_state_built_from_the_whole_log():
    class Clumsy(Actor):
        name, serves = "clumsy", "each agent"

        @decides
        def _speak(self, _: CancelRequested):
            yield from map(NoticeRaised, ["boom", "later"])

        @applies
        def _trip(self, notice: NoticeRaised):
            assert notice.text != "boom"

    class Witness(Actor):
        name, serves, heard = "witness", "each agent", ""

        @applies
        def _hear(self, notice: NoticeRaised):
            self.heard += notice.text

        @decides
        def _tell(self, _: CancelRequested):
            yield AlertRaised(self.heard)

    log = []
    engine = Engine([Clumsy, Witness], Views, lambda: log)
    for event in (AgentStarted("go"), CancelRequested()):
        log += engine.observe(Record(len(log) + 1, 0, "test", None, event, agent=1))
    assert (log[-1].agent, log[-1].event) == (1, AlertRaised("boomlater"))

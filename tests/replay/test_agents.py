"""The readers of a log in which two agents' turns interleave."""

from hashlib import sha256

import pytest

from events.requests import ChunkReceived
from events.session import AgentFinished, AgentStarted
from events.turns import CancelRequested, TurnFinished
from replay.audit.prefix import broken_prefix
from replay.inspector.feed import Feed
from store.readable.audit import Audit
from tests.kit.server import Call, Say

TOLD = ("user", "answer")


def respond(request):
    last = request.json["messages"][-1]["content"]
    if last == "errand":
        return Say(calls=[Call("read_file", {"file_path": "a.txt"})])
    if last == "two":
        return Say("Second, and never finished.", chunk_chars=7, hold_after_chars=7)
    return "First." if last == "one" else "Errand done."


@pytest.fixture
async def interleaved(user, server):
    """Agent 1's turn 1 starts and ends while the main agent is streaming its turn 2."""
    user.write("a.txt", "errand's file")
    server.respond = respond

    async def until(kind, agent):
        while (record := await live.port.receive()).agent != agent or type(
            record.event
        ) is not kind:
            pass

    async with user.live() as live:
        await live.say("/efficiency prompt full", "one")
        live.submit("two")
        while not any(chunk.text == "Second," for chunk in user.events(ChunkReceived)):
            await until(ChunkReceived, 0)
        live.port.of(1).post(AgentStarted("errand"))
        await until(AgentFinished, 1)
        live.port.post(CancelRequested())
        await live.idle()


async def test_markdown_quotes_a_sub_agent_apart_from_the_main_agent_s_story(user, interleaved):
    lines = user.run("export", "--format", "markdown").out.splitlines()
    quoted = "\n".join(line for line in lines if line.startswith(">"))
    told = "\n".join(line for line in lines if not line.startswith(">"))
    assert quoted.index("Sub-agent #1") < quoted.index("a.txt") < quoted.index("Errand done.")
    assert told.index("First.") < told.index("Second,")
    assert "errand" not in told.lower() and "a.txt" not in told


@pytest.mark.parametrize("command", [("export", "--format", "asciicast"), ("replay",)])
async def test_a_transcript_tells_only_the_main_agent_s_story(user, interleaved, command):
    told = user.run(*command).out
    assert told.index("First.") < told.index("Second,")
    assert "errand" not in told.lower() and "a.txt" not in told


async def test_the_inspector_keeps_each_agent_s_chat_and_requests_apart(user, interleaved):
    update = Feed(user.session).read()
    said = [item.text for item in update.chat if item.kind in TOLD and not item.agent]
    assert said == ["/efficiency prompt full", "one", "First.", "two", "Second,"]
    assert [i.text for i in update.chat if i.kind in TOLD and i.agent] == ["errand", "Errand done."]
    rows = [(row.agent, row.previous, row.causes) for row in update.requests]
    assert rows == [(0, 0, ()), (0, 1, ()), (1, 0, ()), (1, 3, ())]


async def test_the_list_the_search_and_the_log_count_the_main_agent_s_turns(user, interleaved):
    [listed] = user.json("sessions")
    assert (listed["first_prompt"], listed["turns"]) == ("one", 2)
    assert user.json("sessions", "--search", "second,")
    assert not user.json("sessions", "--search", "errand")
    for turn, outcome in [(1, "answered"), (2, "cancelled")]:
        lines = user.json("log", "--turn", turn, "--type", "turn_finished")
        assert [line["outcome"] for line in lines] == [outcome]
    assert "turns#1" in user.run("log", "--type", "turn_started").out


async def test_the_audit_lists_and_rebuilds_every_agent_s_requests(user, server, interleaved):
    rows = user.json("audit")
    assert [row["agent"] for row in rows] == [0, 0, 1, 1]
    assert [row["sha256"] for row in rows] == [sha256(r.body).hexdigest() for r in server.requests]
    assert "turn 2, purpose turn (agent 1)" in user.run("audit", "--request", 4).out
    audit = Audit.of(user.session)
    assert broken_prefix(audit, 3, 4) is None
    assert broken_prefix(audit, 2, 3).causes == ("they belong to different agents: 0 and 1",)


async def test_the_debugger_shows_the_state_of_the_event_s_agent(user, interleaved):
    script = "request 4\nstate conversation\nturn 2\nrequest 3\nshow\n"
    _, own, main, _, event = user.run("replay", "--step", input=script).out.split("\n> ")[1:]
    assert "State of conversation#1" in own and "errand" in own and "First." not in own
    assert "State of conversation\n" in main and "First." in main and "errand" not in main
    assert "by llm#1" in event and "  conversation#1\n" in event


async def test_a_fork_counts_the_main_agent_s_turns_and_stops_other_agents(user, server):
    def respond(request):
        is_slow = request.json["messages"][1]["content"] == "slow errand"
        return Say("Done.", hold_after_chars=0 if is_slow else None)

    server.respond = respond
    async with user.live() as live:
        live.port.of(1).post(AgentStarted("quick errand"))
        while not isinstance((await live.port.receive()).event, AgentFinished):
            pass
        live.port.of(2).post(AgentStarted("slow errand"))
        live.submit("one")
        while not isinstance((await live.port.receive()).event, TurnFinished):
            pass
    assert user.json("sessions")[0]["first_prompt"] == "one"
    user.check_sessions()
    sent = len(server.requests)
    user.run("fork", "--at", 1, "-p", "two")
    assert user.sent() == [("user", "one"), ("assistant", "Done."), ("user", "two")]
    assert len(server.requests) == sent + 1

import pytest

from events.content import Message, Source, text_part
from events.history import ImportedTurn, TurnsImported
from events.requests import Usage
from events.turns import TurnFinished
from tests.kit.server import Call, Say


@pytest.mark.parametrize(
    ("effort", "override", "requests"),
    [("quick", 0, 2), ("balanced", 0, 5), ("max", 0, 7), ("max", 1000, 1), ("quick", 10**6, 7)],
)
async def test_the_effort_or_the_setting_limits_a_turn(user, server, effort, override, requests):
    user.env |= {"TROUPE_EFFORT": effort, "TROUPE_TOKEN_LIMIT": str(override)}
    server.script(*[Say(calls=[Call("list_files")], usage=Usage(10, 0, 60_000))] * 6)
    async with user.live() as live:
        await live.say("go")
    assert len(server.requests) == requests


async def test_a_result_counts_once_and_only_in_its_own_turn(user, server):
    user.env |= {"TROUPE_TOKEN_LIMIT": "1500", "TROUPE_CONTEXT": "keep"}
    user.write("a", "word " * 200 + ("\n" + "word " * 200) * 3)
    read = Say(calls=[Call("read_file", {"file_path": "a"})])
    server.script(read, *[Say(calls=[Call("list_files")])] * 3, "done", read, read, "fine")
    async with user.live() as live:
        await live.say("once", "twice", "next")
    first, second, third = user.events(TurnFinished)
    assert (first.outcome, second.outcome, third.outcome) == ("answered", "failed", "answered")
    assert "shorter prompt or /clear" in second.reason


async def test_a_prompt_over_the_limit_is_not_sent(user, server):
    user.env["TROUPE_TOKEN_LIMIT"] = "100"
    async with user.live() as live:
        await live.say("word " * 100)
    assert not server.requests and user.events(TurnFinished)[0].outcome == "failed"


async def test_turns_are_numbered_on_from_imported_ones(user):
    said = (text_part("hi", Source("typed")),)
    turn = ImportedTurn((Message("user", said), Message("assistant", said)))
    async with user.live() as live:
        live.post(TurnsImported("saved", (turn, turn)))
        await live.say("go")
    assert user.events(TurnFinished)[0].turn == 3

import re

import pytest
from msgspec.structs import replace

from events.checks import CodeDrawn, HandshakeFinished
from events.model import ModelSelected
from events.requests import RequestPrepared, RequestSent
from events.session import NoticeRaised
from events.turns import CancelRequested, TurnFinished
from tests.kit.server import Call, Fail, Say


@pytest.fixture(autouse=True)
def willing_model(server):
    def respond(request):
        code = re.search(rb"hs-[0-9a-f]{8}", request.body)
        return Say(calls=[Call("handshake", {"code": code[0].decode()})]) if code else "ok"

    server.respond = respond


def purposes(user):
    return [request.purpose for request in user.events(RequestPrepared)]


def switch_model(live, **changes):
    live.post(ModelSelected(replace(live.events(ModelSelected)[-1].model, name="b", **changes)))


async def test_it_persists_follows_a_resume_once_and_is_audited(user):
    async with user.live() as live:
        assert await live.command("/handshake") == "handshake: off"
        await live.say("/handshake on", "one")
    user.run("--continue", input="two\nthree\n")
    assert [row["purpose"] for row in user.json("audit")] == ["turn", "handshake", "turn", "turn"]
    assert "passed" in [event.outcome for event in user.events(HandshakeFinished)]
    assert user.sent(1)[0] == ("user", "one") and "hs-" not in str(user.sent())


@pytest.mark.parametrize("command", ["/compact", "/fold"])
async def test_it_follows_a_summary(user, command):
    async with user.live() as live:
        await live.say("/handshake on", "one " * 200, command, "two")
    assert purposes(user)[-2:] == ["handshake", "turn"]


async def test_five_misses_after_a_switch_warn_and_the_turn_goes_on(user, server):
    wrong = [Call("handshake", {"code": "x"}), Call("handshake", "{"), Call("handshake", "[]")]
    server.script("ok", "no", "no", *(Say(calls=[call]) for call in wrong))
    async with user.live() as live:
        await live.say("/handshake on", "one")
        switch_model(live)
        await live.say("two")
    assert purposes(user) == ["turn", *["handshake"] * 5, "turn"]
    assert len({event.code for event in user.events(CodeDrawn)}) == 5
    assert user.events(NoticeRaised)[-1].level == "warning"


async def test_a_model_without_tools_is_not_tested(user):
    async with user.live() as live:
        await live.say("/handshake on", "one")
        switch_model(live, tools=False)
        await live.say("two")
    assert purposes(user) == ["turn", "turn"]


async def test_a_cancelled_one_is_still_due_and_a_failed_one_lets_the_turn_go_on(user, server):
    server.script("ok")
    async with user.live() as live:
        await live.say("/handshake on", "one")
        switch_model(live)
        server.respond = lambda request: (
            Say("ok")
            if b"hs-" not in request.body
            else Fail(400)
            if b"third" in request.body
            else Say("wait", hold_after_chars=0)
        )
        live.submit("two")
        await live.until(RequestSent)
        live.post(CancelRequested())
        await live.idle()
        await live.say("third")
    assert purposes(user) == ["turn", "handshake", "handshake", "turn"]
    assert user.events(TurnFinished)[-1].outcome == "answered"

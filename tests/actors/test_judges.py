import pytest

from events.checks import VerdictGiven
from events.questions import QuestionAsked
from events.requests import RequestPrepared
from events.session import NoticeRaised
from events.tools import SideRoundFinished, SideRoundStarted, ToolFinished
from events.turns import CancelRequested, TurnFinished
from tests.kit.server import Call, Fail, Say

ROSTER = "REVIEWER: Facts | check the claims"
PASS, REVISE = "Fine.\nVERDICT: PASS", "It is 42.\n**VERDICT: REVISE**"
LOOK = Say(calls=[Call("list_files")])


@pytest.fixture(autouse=True)
def judged(user):
    user.env["TROUPE_JUDGES"] = "on"


async def test_they_are_off_by_default_and_the_switch_persists(user, server):
    del user.env["TROUPE_JUDGES"]
    async with user.live() as live:
        await live.say("hi", "/judges on")
        assert "Usage" in await live.command("/judges maybe")
    assert len(server.requests) == 1 and user.saved_settings()["judges"] is True


def test_an_answer_goes_back_twice_and_stdout_gets_only_the_last(user, server):
    server.script("first", ROSTER, REVISE, "second", ROSTER, REVISE, "third")
    done = user.run("-p", "how many?")
    assert done.out == "third\n" and "Judge Facts: revise. It is 42." in done.err
    assert "Facts: It is 42." in user.sent()[-1][1]
    purposes = [row["purpose"] for row in user.json("audit")]
    assert purposes == ["turn", "judge-roster", "judge"] * 2 + ["turn"]


async def test_three_judges_at_most_see_the_prompt_the_work_and_the_answer(user, server):
    user.write("notes.txt", "")
    server.script(LOOK, "one file", "\n".join([ROSTER] * 5), PASS, PASS, PASS)
    async with user.live() as live:
        await live.say("how many?")
    assert [event.ruling for event in user.events(VerdictGiven)] == ["pass"] * 3
    assert all(text in user.sent()[0][1] for text in ("how many?", "notes.txt", "one file"))


@pytest.mark.parametrize(("mode", "outside"), [("ask", "denied"), ("full-access", "ok")])
async def test_a_judge_only_reads_never_asks_and_leaves_no_trace(user, server, mode, outside):
    user.env |= {"TROUPE_PERMISSION": mode, "TROUPE_CONTEXT": "keep"}
    user.write("a", "marmalade")
    calls = [
        Call("read_file", {"file_path": "a"}, "read"),
        Call("write_file", {"file_path": "b", "content": "x"}, "write"),
        Call("bash_exec", {"command": "touch b"}, "run"),
        Call("read_file", {"file_path": str(user.write("../other", "x"))}, "outside"),
    ]
    server.script("answer", ROSTER, Say(calls=calls), PASS, "next", "NONE")
    async with user.live() as live:
        await live.say("one", "two")
    outcomes = {event.call: event.outcome for event in user.events(ToolFinished)}
    assert outcomes == {"read": "ok", "write": "denied", "run": "denied", "outside": outside}
    assert not user.events(QuestionAsked) and not (user.folder / "b").exists()
    assert "marmalade" in str(user.sent(3))
    assert user.sent(4) == [("user", "one"), ("assistant", "answer"), ("user", "two")]


@pytest.mark.parametrize(
    "steps",
    [
        [Fail(400)],
        ["Looks good to me"],
        [ROSTER, Fail(400)],
        [ROSTER, "Hmm."],
        [ROSTER, "VERDICT: REVISE"],
        [ROSTER, f"{PASS}\n{REVISE}"],
        [ROSTER, *[LOOK] * 5],
    ],
)
async def test_a_failed_unclear_or_endless_review_lets_the_answer_stand(user, server, steps):
    server.script("answer", *steps)
    async with user.live() as live:
        await live.say("go")
    notices = user.events(NoticeRaised)
    assert "answer stands" in notices[-1].text and "warning" in [n.level for n in notices]
    assert len(server.requests) == 1 + len(steps)
    assert user.events(TurnFinished)[0].outcome == "answered"


@pytest.mark.parametrize("moment", [SideRoundStarted, SideRoundFinished])
async def test_a_review_can_be_cancelled_and_the_answer_is_kept(user, server, moment):
    server.script("answer", ROSTER, LOOK)
    server.respond = lambda request: (
        Say(PASS, hold_after_chars=0) if b"VERDICT" in request.body else "ok"
    )
    async with user.live() as live:
        live.submit("one")
        await live.until(moment)
        live.post(CancelRequested())
        await live.idle()
        await live.say("/judges off", "two")
    assert [event.outcome for event in user.events(TurnFinished)] == ["cancelled", "answered"]
    assert user.events(RequestPrepared)[-1].purpose == "turn"
    assert ("assistant", "answer") in user.sent()


async def test_a_judge_is_sent_no_signature_of_the_model_s_answer(user, server):
    user.env |= {"TROUPE_MODEL": "gemini/gemini-2.5-pro", "TROUPE_BASE_URL": server.url}
    server.script(Say("It is 42.", reasoning="Hm."), ROSTER, PASS)
    async with user.live() as live:
        await live.say("how many?")
    assert [event.ruling for event in user.events(VerdictGiven)] == ["pass"]
    assert b"42" in (body := server.requests[-1].body) and b"thoughtSignature" not in body

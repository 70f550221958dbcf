import pytest

from events.questions import QuestionAsked
from events.session import NoticeRaised
from events.stalls import BudgetChanged
from events.tools import RoundFinished
from events.turns import CancelRequested, TurnFinished
from tests.kit.server import Call, Say


@pytest.fixture(autouse=True)
def tireless_model(monkeypatch, user, server):
    """`monkeypatch` comes first, so that its changes last through the replay check."""
    user.env["TROUPE_ROUNDS"] = "3"
    server.respond = lambda request: (
        Say(calls=[Call(f"nope{len(server.requests)}")]) if "tools" in request.json else "so far"
    )


async def test_a_low_budget_grows_by_itself_and_says_so(user, server):
    server.script(*[Say(calls=[Call("list_files")])] * 4, "done")
    async with user.live() as live:
        await live.say("go")
    assert [event.rounds for event in user.events(BudgetChanged)] == [103]
    assert "increased by 100" in user.events(NoticeRaised)[0].text


async def test_with_no_terminal_it_grows_three_times_at_most(monkeypatch, user):
    monkeypatch.setattr("actors.turns.budget.INCREMENT_ROUNDS", 10)
    async with user.live(interactive=False) as live:
        await live.say("go")
    assert len(user.events(RoundFinished)) == 33


async def test_the_user_can_change_or_ignore_it_and_a_spent_one_ends_without_tools(user, server):
    async with user.live() as live:
        await live.say("/model tool set auto-rounds off")
        live.submit("go")
        await live.answer("c", "lots")
        await live.answer("c", "5")
        await live.answer("g")
        await live.idle()
    assert len(user.events(RoundFinished)) == 5
    assert user.events(TurnFinished)[0].outcome == "answered" and "is spent" in user.sent()[-1][1]


async def test_the_question_can_increase_it_or_be_cancelled(user):
    user.env["TROUPE_AUTO_ROUNDS"] = "off"
    async with user.live() as live:
        live.submit("go")
        await live.answer("i")
        assert "102 of its 103" in (await live.until(QuestionAsked)).title
        live.post(CancelRequested())
        await live.idle()


async def test_a_model_that_ignores_the_spent_budget_runs_nothing(user, server):
    user.env |= {
        "TROUPE_AUTO_ROUNDS": "off",
        "TROUPE_ROUNDS": "1",
        "TROUPE_PERMISSION": "full-access",
    }
    server.script(
        Say(calls=[Call("list_files")]), Say(calls=[Call("bash_exec", {"command": "touch x"})])
    )
    async with user.live(interactive=False) as live:
        await live.say("go", "next")
    assert user.events(TurnFinished)[0].outcome == "failed" and not (user.folder / "x").exists()

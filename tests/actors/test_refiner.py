import pytest
import trio
import trio.testing

from actors.llm.providers import PROVIDERS
from events.requests import ModelAsked, RequestPrepared
from events.session import NoticeRaised
from events.turns import CancelRequested, PromptRefined
from tests.kit.files import git
from tests.kit.server import Fail, Say


@pytest.fixture(autouse=True)
def refining_by_default(user):
    del user.env["TROUPE_REFINE"]


def test_the_rewrite_is_shown_first_and_kept_and_the_log_has_both(user, server):
    user.write("a.py", "FILE TEXT")
    server.script("Explain @a.py, and change nothing.", "It prints.", "Explain why it prints.")
    done = user.run(input="explain @a.py\nwhy\nyes, go ahead\n")
    assert done.err.startswith("[refine] -> Explain @a.py, and change nothing.\n")
    assert [row["purpose"] for row in user.json("audit")] == [
        "refine",
        "turn",
        "refine",
        "turn",
        "turn",
    ]
    first, second = server.requests[0], server.requests[2]
    assert "tools" not in first.json and b"Never widen" in first.body
    assert b"It prints." in second.body and b"FILE TEXT" not in first.body + second.body
    assert user.sent()[0][1].startswith("Explain\n--- @a.py ---\nFILE TEXT")
    assert '"explain @a.py"' in user.session.log.read_text()


@pytest.mark.parametrize(
    "reply",
    [
        Fail(500),
        " ",
        "Fix the file.",
        "Fix @a.py and @b.py",
        "Fix @a.py " + "x" * 240,
        Say("Fix @a.py an", finish="length"),
    ],
    ids=["fails", "empty", "loses", "invents", "long", "cut off"],
)
async def test_the_original_runs_after_a_bad_rewrite(user, server, reply):
    server.script(reply)
    async with user.live() as live:
        await live.say("fix @a.py")
    assert len(server.requests) == 2 and user.sent() == [("user", "fix @a.py")]
    assert not user.events(PromptRefined)


async def test_a_slow_refiner_is_left_behind_and_a_cancel_keeps_the_prompt(
    user, server, mock_clock
):
    mock_clock.rate = 1
    server.script(*[Say("late", hold_after_chars=0)] * 2)
    async with user.live() as live:
        live.submit("first")
        await trio.to_thread.run_sync(server.wait_for_requests, 1)
        live.post(CancelRequested())
        await live.idle()
        live.submit("second")
        await trio.to_thread.run_sync(server.wait_for_requests, 2)
        mock_clock.jump(15)
        await live.idle()
    assert user.sent() == [("user", "first\n\nsecond")]
    assert "took over 15s" in user.events(NoticeRaised)[0].text


@pytest.mark.parametrize("provider", [name for name, each in PROVIDERS.items() if each.cheap])
async def test_the_cheap_model_is_asked_at_the_sessions_own_provider(user, server, provider):
    user.env["TROUPE_MODEL"] = f"{provider}/some/model"
    async with user.live() as live:
        await live.say("fix it")
    refining, _ = user.events(RequestPrepared)
    assert (refining.model.provider, refining.model.name) == (provider, PROVIDERS[provider].cheap)
    assert refining.url.startswith(server.url)


async def test_its_switch_and_model_persist(user, server):
    async with user.live() as live:
        await live.say(
            "/refine model cheap",
            "one",
            "/refine model ollama/other",
            "two",
            "/refine model nope/x",
            "three",
            "/refine off",
            "four",
        )
    assert [request.json["model"] for request in server.requests] == [
        "cheap",
        "test-model",
        "other",
        *["test-model"] * 3,
    ]
    assert "Unknown provider" in user.events(NoticeRaised)[0].text
    assert len(user.events(ModelAsked)) == 7
    assert user.saved_settings() == {"refine-model": "nope/x", "refine": False}


async def test_the_refiner_and_the_model_both_get_a_review_s_findings(user, server):
    git(user.folder, "init")
    user.write("a.py", "")
    server.script("1. a.py is empty.", "Fill a.py.", "Done.")
    async with user.live() as live:
        await live.say("/review", "fix that")
    assert "its findings:]\n1. a.py is empty.\n</recent>" in user.sent(1)[0][1]
    assert user.sent()[0][1].endswith("findings follow.]\n1. a.py is empty.\n\nFill a.py.")

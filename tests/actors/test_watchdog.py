"""Stalls, with real child processes and a clock that jumps."""

import json
import os

import pytest
import trio
import trio.testing

from actors.renderer.activity import Activity
from actors.renderer.wording import notice_of
from actors.terminal.text import plain
from events.questions import Choice, QuestionAnswered, QuestionAsked, QuestionWithdrawn
from events.requests import ModelAsked
from events.session import TimerSet
from events.stalls import SilenceNoticed, StallTimeoutRaised
from events.tools import ToolActive, ToolFinished, ToolStarted
from events.turns import CancelRequested
from tests.kit.server import Call, Say

SILENT = "sleep 9999 & echo $! > pid; echo so-far; touch ready; wait"


@pytest.fixture
def clock(mock_clock, user):
    mock_clock.rate = 1
    user.env["TROUPE_PERMISSION"] = "full-access"
    return mock_clock


async def start(live, user, clock, command=SILENT):
    user.server.script(Say(calls=[Call("bash_exec", {"command": command})]))
    live.submit("go")
    await live.until(ToolStarted)
    while not (user.folder / "ready").exists():
        await trio.sleep(0.01)
    await trio.testing.wait_all_tasks_blocked(0.02)
    clock.jump(1)
    await live.until(ToolActive)


async def pass_time(live, clock, duration_s):
    await live.bus.wait_synced(live.bus.engine.last_seq)
    await trio.testing.wait_all_tasks_blocked()
    clock.jump(duration_s)
    await trio.testing.wait_all_tasks_blocked()


async def cancel(live):
    live.post(CancelRequested())
    await live.idle()


def assert_killed(user):
    assert user.events(ToolFinished)[0].outcome == "stalled"
    output, error, changed = user.sent()[-1][1].split("\n")
    assert changed.startswith("[Changed 2 files")
    assert output == "so-far" and "background" in json.loads(error)["advice"]
    pid = (user.folder / "pid").read_text().strip()
    assert os.popen(f"ps -o stat= -p {pid}").read().strip()[:1] in ("", "Z")
    return json.loads(error)["silence"]


async def test_by_default_it_warns_at_2m_and_increases_at_10m_and_15m(user, clock):
    async with user.live() as live:
        await start(live, user, clock)
        for duration_s, warnings, increases in (
            (110, 0, 0),
            (15, 1, 0),
            (465, 1, 0),
            (15, 1, 1),
            (285, 1, 1),
            (15, 1, 2),
        ):
            await pass_time(live, clock, duration_s)
            await live.bus.wait_synced(live.bus.engine.last_seq)
            assert (len(user.events(SilenceNoticed)), len(user.events(StallTimeoutRaised))) == (
                warnings,
                increases,
            )
        await cancel(live)
    first, second = (notice_of(event)[1] for event in user.events(StallTimeoutRaised))
    assert first == "[Auto-stall allocation: stall timeout increased by 5m. New timeout: 15m.]"
    assert second.endswith("New timeout: 20m.]")


async def test_a_command_that_prints_once_a_minute_for_an_hour_never_stalls(user, clock):
    user.env["TROUPE_AUTOKILL"] = "on"
    os.mkfifo(user.folder / "feed")
    feed = os.open(user.folder / "feed", os.O_RDWR)
    async with user.live() as live:
        await start(live, user, clock, "echo hi; touch ready; cat feed")
        for minute in range(60):
            os.write(feed, b"%d\n" % minute)
            await trio.testing.wait_all_tasks_blocked(0.01)
            await pass_time(live, clock, 60)
            await live.until(ToolActive, last_line=str(minute))
        os.close(feed)
        await live.idle()
    assert (
        user.events(ToolFinished)[0].outcome == "ok"
        and user.events(ToolFinished)[0].elapsed_s > 3600
    )
    assert not user.events(SilenceNoticed)


async def test_autokill_ends_the_process_group_and_tells_the_model(user, clock):
    async with user.live() as live:
        await live.say("/model tool set autokill on")
        await start(live, user, clock)
        await pass_time(live, clock, 600)
        await live.idle()
    assert assert_killed(user).startswith("10m")


async def test_with_both_off_the_user_is_asked(user, clock):
    async with user.live() as live:
        await live.say("/model tool set auto-stall off")
        await start(live, user, clock)
        await pass_time(live, clock, 600)
        question = await live.answer("i")
        await pass_time(live, clock, 301)
        await live.answer("k")
        await live.idle()
    assert " / ".join(choice.label for choice in question.choices) == "(i)ncrease / (k)ill"
    assert assert_killed(user).startswith("15m")


async def test_with_no_terminal_it_increases_three_times_and_then_kills(user, clock):
    async with user.live(interactive=False) as live:
        await start(live, user, clock)
        for duration_s in 601, 300, 300, 300:
            await pass_time(live, clock, duration_s)
        await live.idle()
    assert len(user.events(StallTimeoutRaised)) == 3 and assert_killed(user).startswith("25m")


async def test_the_clock_pauses_while_a_question_waits(user, clock):
    user.env["TROUPE_AUTOKILL"] = "on"
    async with user.live() as live:
        await start(live, user, clock)
        live.post(QuestionAsked("other", "?", (Choice("y", "y"),), "y"))
        await pass_time(live, clock, 3600)
        live.post(QuestionAnswered("other", "y"))
        await live.until(QuestionAnswered)
        assert 115 < (await live.until(TimerSet)).delay_s < 121
        await cancel(live)
    assert user.events(ToolFinished)[0].outcome == "interrupted"


async def test_a_stall_question_goes_away_when_the_call_ends(user, clock):
    user.env["TROUPE_AUTO_STALL"] = "off"
    async with user.live() as live:
        await start(live, user, clock)
        await pass_time(live, clock, 600)
        await live.until(QuestionAsked)
        os.kill(int((user.folder / "pid").read_text()), 15)
        await live.until(QuestionWithdrawn)
        await live.idle()


async def test_a_timeout_of_0_never_stalls(user, clock):
    user.env |= {"TROUPE_AUTOKILL": "on", "TROUPE_STALL_TIMEOUT": "0"}
    async with user.live() as live:
        await start(live, user, clock)
        await pass_time(live, clock, 86_400)
        await live.until(SilenceNoticed)
        await cancel(live)
    assert user.events(ToolFinished)[0].outcome == "interrupted"


async def test_the_two_modes_set_each_other_and_persist(user):
    steps = [
        ("autokill on", True, False),
        ("auto-stall on", False, True),
        ("autokill on", True, False),
        ("autokill off", False, True),
        ("auto-stall off", False, False),
    ]
    async with user.live() as live:
        for step, autokill, auto_stall in steps:
            told = await live.command(f"/model tool set {step}")
            assert ("autokill" in told and "auto-stall" in told) == (step != "auto-stall off")
            listing = await live.command("/model tool")
            assert f"autokill {'on' if autokill else 'off'}" in listing
            assert f"auto-stall {'on' if auto_stall else 'off'}" in listing
        assert "duration" in await live.command("/model tool set stall-timeout soon")
        await live.say("/model tool set stall-timeout 1h30m", "/model tool set token-limit 40k")
    assert user.saved_settings() == {
        "autokill": False,
        "auto-stall": False,
        "stall-timeout": "1h30m",
        "token-limit": 40_000,
    }


def test_the_monitor_line():
    activity = Activity()

    def line(now):
        return plain(activity.lines(now, 120, ascii=False)[0])[2:]

    activity.apply(ToolStarted("a", "bash_exec", "make all"), 0)
    assert line(3) == "bash_exec running (3s) · make all"
    activity.apply(ToolActive("a", 9, "linking"), 554)
    activity.apply(SilenceNoticed("a", 554), 674)
    assert (
        line(754)
        == "bash_exec running (12m34s) · linking · no output for 3m20s · Ctrl+B: background"
    )


def test_a_commands_own_request_shows_its_time():
    activity = Activity()
    activity.apply(ModelAsked("summary-1", 0, "compaction"), 100)
    [line] = activity.lines(165, 80, ascii=True)
    assert "compaction (1m5s)" in "".join(segment.text for segment in line)

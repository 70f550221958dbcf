"""The rules that hold between the actors: order, failure, and write then act."""

import errno
import os

import pytest
import trio

from actors.llm.actor import Llm
from actors.renderer.actor import Renderer
from actors.tools.runner import ToolRunner
from events.requests import ChunkReceived, RequestPrepared, RequestSent, RetryScheduled
from events.runtime import bus
from events.runtime.routing import applies, decides
from events.session import ActorFailed, AppendFailed, NoticeRaised
from events.tools import ToolFinished, ToolStarted
from events.turns import CancelRequested, TurnFinished, TurnStarted
from replay.check import check
from store.log import LogWriter
from tests.kit.server import Call, Fail, Say


async def test_retries_wait_2_4_and_8_seconds_or_the_server_s_longer_wait(user, server, mock_clock):
    mock_clock.rate = 1
    del user.env["TROUPE_RETRY_DELAY"]
    server.script(*[Fail(500)] * 4, Fail(429, headers={"retry-after": "20"}), "at last")
    async with user.live() as live:
        for retries in 3, 1:
            live.submit("go")
            for _ in range(retries):
                retry = await live.until(RetryScheduled)
                await trio.testing.wait_all_tasks_blocked()
                mock_clock.jump(retry.delay_s)
            await live.idle()
    assert [retry.delay_s for retry in live.events(RetryScheduled)] == [2, 4, 8, 20]
    assert [turn.outcome for turn in live.events(TurnFinished)] == ["failed", "answered"]


async def test_the_wait_before_a_retry_can_be_cancelled(user, server):
    server.script(Fail(429, headers={"retry-after": "600"}))
    async with user.live() as live:
        live.submit("go")
        await live.until(RetryScheduled)
        live.post(CancelRequested())
        assert (await live.until(TurnFinished)).outcome == "cancelled"


async def test_a_model_that_refuses_tools_is_used_for_chat(user, server):
    server.script(Fail(400, "test-model does not support tools"), "chat")
    async with user.live() as live:
        await live.say("hi")
    assert ["tools" in request.json for request in server.requests] == [True, False]
    assert "only chat" in live.events(NoticeRaised)[0].text


async def test_a_late_chunk_is_left_out(user, server):
    server.script(Say("kept", hold_after_chars=4))
    async with user.live() as live:
        live.submit("one")
        await live.until(ChunkReceived)
        live.post(CancelRequested())
        live.post(ChunkReceived(1, " late"))
        await live.idle()
        await live.say("two")
    assert user.sent()[1] == ("assistant", "kept")


async def test_nothing_is_sent_until_a_failed_append_is_retried(user, server):
    class FullOnce(LogWriter):
        full = False

        def _write(self, data, offset):
            if FullOnce.full:
                FullOnce.full = False
                super()._write(data[:40], offset)
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            return super()._write(data, offset)

    async with user.live(log_type=FullOnce) as live:
        await live.say("warm up")
        watcher = live.bus.open_port("watcher", (AppendFailed,))
        FullOnce.full = True
        live.submit("hi")
        assert "No space" in (await watcher.receive()).error
        await trio.sleep(0.1)
        assert len(server.requests) == 1
        watcher.retry_append()
        assert (await live.until(TurnFinished)).outcome == "answered"


async def test_a_request_is_on_disk_before_the_server_has_it(user, server):
    server.respond = lambda request: f"{len(user.events(RequestSent))} logged"
    async with user.live() as live:
        await live.say("one", "two")
    assert [chunk.text for chunk in live.events(ChunkReceived)] == ["1 logged", "2 logged"]


async def test_a_blocked_actor_catches_up_from_disk(user, monkeypatch):
    monkeypatch.setattr(bus, "RECENT_RECORDS", 4)
    released, seen = trio.Event(), []

    class Blocked(Renderer):
        async def run(self, port, host):
            await released.wait()
            seen.extend([event async for event in port])

    async with user.live(stand_ins=[Blocked]) as live:
        await live.say("one", "two")
        released.set()
    assert seen == user.events()


@pytest.mark.parametrize("stage", ["apply", "decide", "run"])
async def test_an_actor_s_failure_fails_the_turn_and_not_the_session(user, server, stage):
    def trip(event, at):
        if at == stage and isinstance(event, RequestPrepared) and event.turn == 1:
            raise ZeroDivisionError("planted")

    class Faulty(ToolRunner):
        @applies
        def _trip_in_apply(self, event: RequestPrepared):
            trip(event, "apply")

        @decides
        def _trip_in_decide(self, event: RequestPrepared):
            trip(event, "decide")
            yield from ()

        async def run(self, port, host):
            if stage == "run" and port.seq == 0:
                async for event in port:
                    trip(event, "run")
            await super().run(port, host)

    user.expects_damage = True  # Today's actors would not fail.
    server.respond = lambda request: (
        Say("slow", hold_after_chars=0)
        if b"two" not in request.body.split(b'"user"')[-1] and b"tool_call_id" not in request.body
        else "done"
        if b"tool_call_id" in request.body
        else Say(calls=[Call("list_files")])
    )
    async with user.live(stand_ins=[Faulty]) as live:
        await live.say("one", "two")
    [failure] = live.events(ActorFailed)
    assert (failure.failed, failure.stage) == ("tool_runner", stage) and "planted" in failure.error
    assert [turn.outcome for turn in live.events(TurnFinished)] == ["failed", "answered"]
    cast = [type(actor) for actor in live.bus.engine.roster.actors]
    assert check(user.session, cast, strict=True).divergence is None


async def test_an_actor_that_decides_for_ever_is_stopped(user, monkeypatch):
    monkeypatch.setattr("events.runtime.engine.BATCH_LIMIT_RECORDS", 50)

    class Endless(Llm):
        @decides
        def _again(self, event: TurnStarted | NoticeRaised):
            yield NoticeRaised("again")

    user.expects_damage = True
    async with user.live(stand_ins=[Endless]) as live:
        live.submit("go")
        assert "never come to an end" in (await live.until(ActorFailed)).error
        assert (await live.until(TurnFinished)).outcome == "failed"


async def test_the_store_grows_with_new_content_only(user, server):
    server.respond = lambda request: "answer " * 50
    sizes = []
    async with user.live() as live:
        for turn in range(9):
            await live.say(f"prompt {turn}")
            sizes.append(user.session.log.stat().st_size)
    assert sizes[8] - sizes[7] < 1.1 * (sizes[3] - sizes[2])


def shell(command):
    return Call("bash_exec", {"command": command})


WRITE = Call("write_file", {"file_path": "new.txt", "content": "x"})


@pytest.mark.parametrize(
    ("mode", "allowed"),
    [("read-only", 2), ("ask", 2), ("workspace-write", 3), ("full-access", 6)],
)
async def test_each_mode_frees_more_and_the_rest_is_denied_without_a_terminal(
    user, server, mode, allowed
):
    user.env["TROUPE_PERMISSION"] = mode
    user.write("in.txt", "in")
    (user.folder / "link").symlink_to(user.write("../out.txt", "out"))
    calls = [
        Call("read_file", {"file_path": "in.txt"}),
        shell("ls"),
        WRITE,
        Call("read_file", {"file_path": "link"}),
        Call("write_file", {"file_path": "../new.txt", "content": "x"}),
        shell("touch made"),
    ]
    server.script(Say(calls=calls))
    async with user.live(interactive=False) as live:
        await live.say("go")
    assert [event.outcome for event in live.events(ToolFinished)] == ["ok"] * allowed + [
        "denied"
    ] * (6 - allowed)
    assert (user.folder / "made").exists() == (mode == "full-access")


async def test_a_refusal_s_reason_reaches_the_model(user, server):
    server.script(Say(calls=[WRITE]))
    async with user.live() as live:
        live.submit("go")
        assert "+x" in (await live.answer("n", "use docs/")).detail
        await live.idle()
    assert "use docs/" in user.sent()[-1][1] and not (user.folder / "new.txt").exists()


async def test_reads_start_together_and_a_write_waits_for_them(user, server):
    user.env["TROUPE_PERMISSION"] = "workspace-write"
    user.write("new.txt", "before")
    read = Call("read_file", {"file_path": "new.txt"})
    server.script(Say(calls=[read, Call("list_files"), WRITE]))
    async with user.live() as live:
        await live.say("go")
    order = [
        type(e).__name__
        for e in live.seen
        if type(e).__name__ in ("InspectionWanted", "ToolFinished")
    ]
    assert order[:5] == ["InspectionWanted"] * 2 + ["ToolFinished"] * 2 + ["InspectionWanted"]
    [backup] = [event for event in live.seen if event.type_name() == "file_backed_up"]
    assert user.session.blobs.get(backup.before_blob) == b"before"


async def test_an_interrupted_call_keeps_its_output_and_later_ones_never_start(user, server):
    user.env["TROUPE_PERMISSION"] = "full-access"
    server.script(Say(calls=[shell("echo phase-one; touch made; sleep 60"), shell("touch never")]))
    async with user.live() as live:
        live.submit("go")
        await live.until(ToolStarted)
        while not (user.folder / "made").exists():
            await trio.sleep(0.01)
        live.post(CancelRequested())
        await live.idle()
        await live.say("continue")
    first, second = (text for role, text in user.sent() if role == "tool")
    assert first.startswith("phase-one\nInterrupted") and second.startswith("Not started")


async def test_bad_calls_come_back_as_errors(user, server):
    server.script(
        Say(calls=[Call("nope"), Call("read_file", "{oops"), Call("read_file", {"size": "a"})])
    )
    async with user.live() as live:
        await live.say("go")
    unknown, malformed, wrong = (text for role, text in user.sent() if role == "tool")
    assert "read_file" in unknown and "not valid JSON" in malformed and "file_path" in wrong


async def test_repeated_call_ids_are_made_unique(user, server):
    same = Say(calls=[Call("list_files", id="call_0")])
    server.script(same, same)
    async with user.live() as live:
        await live.say("go")
    assert len({event.call for event in live.events(ToolFinished)}) == 2


async def test_another_actor_s_failure_does_not_cut_off_a_stopping_call(user, server):
    user.env["TROUPE_PERMISSION"], user.expects_failures = "full-access", True
    server.script(Say(calls=[shell("sleep 60")]))
    async with user.live() as live:
        live.submit("go")
        await live.until(ToolStarted)
        live.post(CancelRequested())
        live.post(ActorFailed("renderer", "run", 1, "planted"))
        await live.idle()
    assert live.events(ToolFinished)[0].outcome == "interrupted"

"""What the model is sent of the conversation."""

import json

import pytest
import trio
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from events.history import SummaryAdopted
from events.model import ModelWanted
from events.requests import ChunkReceived, ReplyCompleted, RequestFailed, RequestSent, Usage
from events.session import ActorFailed, NoticeRaised
from events.tools import ToolStarted
from events.turns import CancelRequested, TurnFinished
from store.memory.folder import Memory
from tests.kit.server import Call, Fail, ModelServer, Say
from tests.kit.user import User

LIST = Say("Looking.", calls=[Call("list_files")])


def is_summary(request):
    return b"<conversation>" in request.body


def roles(user):
    return [role for role, _ in user.sent()]


async def test_after_30_plain_turns_the_request_holds_turns_21_to_30(user):
    async with user.live() as live:
        await live.say(*(f"prompt {turn}" for turn in range(1, 32)))
        assert [text for role, text in user.sent() if role == "user"] == [
            f"prompt {n}" for n in range(21, 32)
        ]
        assert (await live.command("/history")).startswith("21 messages")
        await live.say("/clear")
        assert (await live.command("/history")).startswith("1 message ")
        await live.say("fresh")
    assert user.sent() == [("user", "fresh")]


async def test_earlier_calls_are_hidden_but_recall_finds_them_and_keep_keeps_them(user, server):
    user.write("a.txt", "the code is HERON")
    server.script(Say("Reading.", calls=[Call("read_file", {"file_path": "a.txt"})]), "Read.")
    server.script(Say(calls=[Call("recall", {"query": "code is"})]))
    async with user.live() as live:
        await live.say("one", "two")
        *earlier, (role, prompt) = user.sent(2)
        assert earlier == [("user", "one"), ("assistant", "Reading.\n\nRead.")]
        assert role == "user" and prompt.endswith("- read a.txt #3.0]\n\ntwo")
        assert b"hidden, not absent" in server.requests[2].body
        assert "HERON" in user.sent()[-1][1]
        await live.say("/context keep", "three")
    assert roles(user).count("tool") == 2


async def test_a_turn_cut_short_keeps_its_calls_for_one_turn(user, server):
    server.script(LIST, Fail(400))
    async with user.live() as live:
        await live.say("one", "continue")
        assert "tool" in roles(user)
        await live.say("three")
    assert "tool" not in roles(user)


async def test_what_falls_off_is_folded_into_a_checkpoint_in_memory(user, server):
    server.respond = lambda request: "CHECKPOINT" if is_summary(request) else "word " * 600
    async with user.live() as live:
        await live.say(*(f"prompt {turn}" for turn in range(1, 18)))
    first, second = filter(is_summary, server.requests)
    assert b"prompt 3" in first.body and b"prompt 4" not in first.body
    assert b"<summary>\\nCHECKPOINT" in second.body
    assert "CHECKPOINT" in user.sent()[0][1] and user.sent()[0][1].endswith("prompt 7")
    assert (
        Memory(user.home.project(user.folder)).get_text(f"checkpoint-{user.session.id}")
        == "CHECKPOINT"
    )
    assert {row["purpose"] for row in user.json("audit")} == {"turn", "fold"}


async def test_a_bad_summary_changes_nothing_and_a_good_one_can_be_read_and_undone(user, server):
    user.write("AGENTS.md", "Leave vendor/ alone.")
    async with user.live() as live:
        await live.say("never use tabs", "two")
        server.script(
            " ", Fail(400, "refused"), Say("half a", finish="length"), "GOOD", "ok", "BETTER"
        )
        for cause in "empty", "refused", "cut off":
            assert cause in await live.command("/compact")
        assert not user.events(SummaryAdopted)
        await live.say("/compact", "three", "/compact the tests", "four")
        summarising = list(filter(is_summary, server.requests))
        assert b"never use tabs" in summarising[3].body and b"constraints" in summarising[3].body
        assert summarising[4].json["messages"][-1]["content"].endswith("the tests")
        assert b"Leave vendor/ alone." in server.requests[-1].body and "BETTER" in user.sent()[0][1]
        assert "replaced by a summary" in await live.command("/context")
        await live.say("/compact undo", "/compact undo", "five")
    assert user.sent()[0] == ("user", "never use tabs")


async def test_a_compaction_can_be_cancelled(user, server):
    async with user.live() as live:
        await live.say("one")
        server.script(Say("SLOW", hold_after_chars=2))
        live.submit("/compact")
        await trio.to_thread.run_sync(server.wait_for_requests, 2)
        live.post(CancelRequested())
        await live.idle()
        server.release()
        await live.say("two")
    assert not user.events(SummaryAdopted)


async def test_an_overflow_offers_a_way_out_and_drop_needs_no_model(user, server):
    user.write("big.txt", "bulk " * 1000)
    server.script(Fail(413, "request_too_large"))
    async with user.live() as live:
        await live.say("see @big.txt")
        assert (
            "/compact" in live.events(TurnFinished)[0].reason
            and "/drop" in live.events(TurnFinished)[0].reason
        )
        assert "@big.txt" in await live.command("/drop")
        assert "file  " in await live.command("/context")
        assert "No message" in await live.command("/drop 99")
        await live.say("/drop @big.txt", "again")
    assert len(server.requests) == 2 and b"bulk" not in server.requests[1].body


async def test_under_keep_each_request_extends_the_last_across_a_resume(user, server):
    user.env |= {"TROUPE_CONTEXT": "keep", "TROUPE_EFFICIENCY": "full"}
    save = Say(calls=[Call("memory_save", {"key": "k", "value": "v"})])
    server.script(LIST, "one", save, Say("two", reasoning="hm"), LIST)
    async with user.live() as live:
        await live.say("a", "b")
    async with user.live(resume=True) as live:
        await live.say(*["c"] * 30)
    for earlier, later in zip(server.requests, server.requests[1:], strict=False):
        assert later.body.startswith(earlier.body.removesuffix(b"]}"))


@pytest.mark.parametrize("policy", ["trim", "keep"])
async def test_300_turns_with_large_results_never_overflow_8k_and_recall_reaches_turn_1(
    user, server, policy
):
    user.env["TROUPE_CONTEXT"], server.window_tokens = policy, 8192
    filler = "".join(f'line {n} of "filler" text\n' for n in range(800))
    user.write("first.txt", filler[:6000] + "the vault code is 4711\n" + filler[6000:])
    user.write("other.txt", filler)

    def respond(request):
        last = request.json["messages"][-1]
        if is_summary(request):
            return "Goal: read files. " * 40
        if last["role"] == "tool":
            return "done"
        if last["content"].endswith("remember?"):
            return Say(calls=[Call("recall", {"query": "vault code"})])
        if not (turn := last["content"].rpartition("turn ")[2]).isdecimal():
            return "done"
        read = Call("read_file", {"file_path": "first.txt" if turn == "1" else "other.txt"})
        return Say(calls=[read] * (4 if turn.endswith("50") else 1))

    server.respond = respond
    async with user.live() as live:
        await live.say(*(f"turn {n}" for n in range(1, 301)), "remember?")
    assert not live.events(RequestFailed) and not [
        n for n in live.events(NoticeRaised) if n.level != "info"
    ]
    assert live.events(SummaryAdopted) and "4711" in json.dumps(user.sent()[-1])


STEPS = [
    "say",
    "tools",
    "cancel answer",
    "cancel tool",
    "error",
    "steer",
    "empty",
    "switch",
    "resume",
]
COMMANDS = [
    "/clear",
    "/fold",
    "/compact",
    "/compact undo",
    "/context keep",
    "/context trim",
    "/instruct code",
]
DROPS = st.integers(1, 12).map(lambda number: f"/drop {number}")


async def take_step(step, live, server):
    if step == "switch":
        live.post(
            ModelWanted(
                "ollama/other" if len(server.requests) % 2 else "compat/other", server.base_url
            )
        )
        return
    waiting = Say("partly", reasoning="hm", hold_after_chars=4, calls=[Call("list_files")])
    sleeping = Say(calls=[Call("bash_exec", {"command": "sleep 9"}), Call("list_files")])
    script = {
        "tools": [Say(reasoning="hm", calls=[Call("list_files"), Call("nope", "{")]), LIST],
        "error": [LIST, Say("half", cut_after_chars=2), Fail(400)],
        "empty": [LIST, ""],
        "cancel answer": [waiting],
        "cancel tool": [sleeping],
        "steer": [waiting],
    }.get(step, [])
    server.respond = lambda request: script.pop(0) if script and not is_summary(request) else "ok"
    live.submit(step)
    if step in ("cancel answer", "cancel tool", "steer"):
        await live.until(RequestSent)  # A chunk before this one is late, from the last step.
        await live.until(ToolStarted if step == "cancel tool" else ChunkReceived)
        live.submit("steering") if step == "steer" else live.post(CancelRequested())
        server.release()
    await live.idle()


@settings(max_examples=40, deadline=None, suppress_health_check=list(HealthCheck))
@given(
    steps=st.lists(
        st.sampled_from(STEPS + COMMANDS) | st.sampled_from(STEPS) | DROPS, min_size=5, max_size=16
    )
)
def test_every_request_of_any_history_is_well_formed(tmp_path_factory, steps):
    """The server rejects a malformed one, and `check_sessions` fails on any rejection."""

    async def play():
        remaining, resume = [*steps, "say"], False
        while remaining:
            async with user.live(resume=resume) as live:
                while remaining and (step := remaining.pop(0)) != "resume":
                    await take_step(step, live, server)
            resume = True

    with ModelServer() as server:
        user = User(tmp_path_factory.mktemp("history"), server)
        user.env["TROUPE_PERMISSION"] = "full-access"
        trio.run(play)
        assert server.requests
        user.check_sessions()


async def test_a_summary_never_parts_a_call_from_its_result(user, server):
    server.script(LIST, Fail(400))
    async with user.live() as live:
        await live.say("one", "two", "/compact", "/context keep", "three")
    assert "tool" not in roles(user)


async def test_the_refiner_s_small_requests_do_not_upset_the_token_estimate(user, server):
    user.env |= {"TROUPE_REFINE": "on", "TROUPE_CONTEXT": "keep"}
    server.window_tokens = 16_000
    server.respond = lambda request: (
        Say("word " * 800, usage=Usage(len(request.body) // 2)) if "tools" in request.json else " "
    )
    async with user.live() as live:
        await live.say(*["more"] * 7)
    assert any(map(is_summary, server.requests))


async def test_compact_recovers_when_the_real_window_is_smaller_and_reads_a_long_prompt(
    user, server
):
    async with user.live() as live:
        await live.say("RULE: no tabs. " + "filler " * 9000)
        server.window_tokens = 4096
        await live.say("overflows")
        assert "Compacted" in await live.command("/compact")
        await live.say("fits")
    assert user.events(TurnFinished)[-1].outcome == "answered"
    assert any(
        b"RULE" in request.body and len(request.body) < 16_000 for request in server.requests
    )


def test_a_piped_command_waits_for_the_model_and_clear_forgets_a_checkpoint(user, server):
    server.respond = lambda request: "CHECKPOINT" if is_summary(request) else "ok"
    done = user.run(input="/context\none\ntwo\n/fold\nthree\n/compact\n/clear\nfour\n")
    assert "of 131.1k" in done.out and b"CHECKPOINT" not in server.requests[-1].body


async def test_an_actor_s_failure_during_compact_does_not_hold_up_the_next_turn(user, server):
    user.expects_failures = True
    server.script("one", Say("never", hold_after_chars=0))
    async with user.live() as live:
        await live.say("one")
        live.submit("/compact")
        await trio.to_thread.run_sync(server.wait_for_requests, 2)
        live.post(ActorFailed("renderer", "run", 1, "planted"))
        await live.idle()
        await live.say("two")
    assert user.events(TurnFinished)[-1].outcome == "answered"


async def test_compaction_goes_by_the_count_that_the_provider_reports(user, server):
    server.window_tokens = 12_000
    user.env["TROUPE_CONTEXT"] = "keep"
    user.write("escapes.txt", '"' * 2400)  # Twice as long in the body as in the estimate.
    read = Say(calls=[Call("read_file", {"file_path": "escapes.txt"})])
    server.respond = lambda request: "SHORT" if is_summary(request) else read
    async with user.live() as live:
        live.submit("read")
        await live.until(SummaryAdopted)
    reported = [reply.usage.input_tokens for reply in user.events(ReplyCompleted)]
    assert 0.6 < max(reported) / server.window_tokens < 0.77


async def test_undoing_a_fold_takes_its_checkpoint_back(user, server):
    memory = Memory(user.home.project(user.folder))
    async with user.live() as live:
        server.script("a", "b", "FIRST", "c", "SECOND")
        await live.say("one", "two", "/fold", "three", "/fold", "/compact undo")
    assert memory.get_text(f"checkpoint-{user.session.id}") == "FIRST"
    async with user.live(resume=True) as live:
        await live.say("/compact undo")
    assert memory.keys() == []


def test_a_request_without_its_tools_is_not_taken_for_a_cut_one(user, server):
    user.env |= {"TROUPE_ROUNDS": "1", "TROUPE_AUTO_ROUNDS": "off"}
    server.script(Say(calls=[Call("list_files")]))
    told = user.run("-p", "go", status=1).err
    assert "tools" not in server.requests[-1].json and "may have cut" not in told


@pytest.mark.parametrize("policy", ["trim", "keep"])
async def test_a_summary_is_written_knowing_what_each_turn_changed(user, server, policy):
    user.env["TROUPE_PERMISSION"] = "full-access"
    server.script(Say(calls=[Call("write_file", {"file_path": "new.py", "content": ""})]), "Done.")
    async with user.live() as live:
        await live.say(f"/context {policy}", "one", "two", "/compact")
    retold = user.sent()[0][1]
    assert "new.py" in retold and retold.count("- changed new.py") == (policy == "trim")

import random
import shutil

import pytest
import trio

from actors.base import Views
from actors.cast import CAST
from actors.llm.actor import Llm
from events.requests import ChunkReceived, RetryScheduled
from events.runtime.engine import Engine, with_chunks_joined
from events.runtime.routing import handlers
from replay.audit.verify import verify
from replay.check import check
from store.sessions import Session
from tests.kit.server import Call, Say
from tests.recordings.record import HERE, SCENARIOS, must_fail
from tests.simulation.state import differences

PASSING = [scenario.__name__ for scenario in SCENARIOS if scenario is not must_fail]


@pytest.mark.parametrize("name", PASSING)
async def test_a_recorded_session_replays(name):
    verify(Session(HERE / name))
    checked = check(Session(HERE / name))
    assert checked.divergence is None, checked.divergence.describe() + "\nIf meant, `make record`."
    assert checked.decisions > 10


async def test_a_recording_of_other_logic_fails():
    divergence = check(Session(HERE / "must_fail")).divergence
    assert (divergence.recorded.event.outcome, divergence.replayed.event.outcome) == (
        "cancelled",
        "answered",
    )


def test_one_changed_line_of_logic_names_the_first_decision_that_differs():
    class Impatient(Llm):
        def _recover(self, failed):
            yield RetryScheduled(failed.ask, 1, 3, 0.5, failed.failure.message)

    cast = [Impatient if actor is Llm else actor for actor in CAST]
    told = check(Session(HERE / "retry_cancel_and_resume"), cast).divergence.describe()
    assert "retry_scheduled by the llm actor" in told and '+  "delay_s": 0.5' in told


def test_sessions_under_100_scheduler_seeds_say_the_same_and_replay(user, server, monkeypatch):
    """The fixture replays all hundred."""
    monkeypatch.setattr(trio._core._run, "_ALLOW_DETERMINISTIC_SCHEDULING", True)
    user.write("a.txt", "a")
    calls = [Call("read_file", {"file_path": "a.txt"}, id="a"), Call("list_files", id="b")]

    async def session():
        async with user.live() as live:
            await live.say("go")

    for seed in range(100):
        monkeypatch.setattr(trio._core._run, "_r", random.Random(seed))
        server.script(Say(calls=calls), "done")
        trio.run(session)
    assert len(server.requests) == 200 and len({request.body for request in server.requests}) == 2


def test_the_check_needs_no_server_or_files_and_writes_nothing(user, server):
    server.script(Say(calls=[Call("write_file", {"file_path": "sub/a", "content": "x"})]))
    user.run("--permission", "workspace-write", "-p", "go")
    server.close()
    shutil.rmtree(user.folder / "sub")
    before = user.session.log.read_bytes()
    assert ": ok, " in user.run("replay", "--check").out
    assert user.session.log.read_bytes() == before and not any(user.folder.iterdir())


def test_verify_names_a_changed_event_and_a_changed_blob(user):
    user.expects_damage = True
    user.run("-p", "the prompt", input="long " * 1000)
    assert "head " in user.run("verify").out
    whole = user.session.log.read_bytes()
    at = whole.index(b"the prompt")
    user.session.log.write_bytes(whole[:at] + b"T" + whole[at + 1 :])
    assert (
        f"event {len(whole[:at].splitlines())} does not match" in user.run("verify", status=1).err
    )
    user.session.log.write_bytes(whole)
    blob = next(user.session.blobs.folder.iterdir())
    blob.write_bytes(b"other")
    assert f"blob {blob.name} does not match" in user.run("verify", status=1).err


def test_merged_chunks_build_the_same_state_as_single_ones():
    reader = Session(HERE / "retry_cancel_and_resume").reader
    single, merged = Engine(CAST, Views, list), Engine(CAST, Views, list)
    assert not any(handlers(each, "decide", ChunkReceived) for each in single.roster.listeners())
    batches = reader().batches()
    for batch in with_chunks_joined(reader().batches()):
        merged.restore(batch)
        while single.last_seq < merged.last_seq:
            single.restore(next(batches))
        assert not list(differences(single.roster.listeners(), merged.roster.listeners()))


async def test_joined_chunks_are_all_counted_and_a_cut_answer_is_rebuilt_whole(user, server):
    user.env["TROUPE_RETRIES"] = "0"
    server.script(Say("abcdefgh", chunk_chars=2, delay_s=0.05, cut_after_chars=6))
    async with user.live() as live:
        await live.say("one")
    async with user.live(resume=True) as live:
        await live.say("two")
    assert len(user.events(ChunkReceived)) > 2 and ("assistant", "abcdef") in user.sent()
    records, checked = list(user.session.reader().records()), check(user.session)
    assert checked.observations == sum(record.cause is None for record in records)
    assert checked.decisions == len(records) - checked.observations

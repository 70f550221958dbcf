"""Runs seeds, and checks the promises after each. `make soak` starts it."""

import re
import shutil
import sys
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path

from events.agents import MOST_AT_ONCE
from events.commands import CommandFinished, CommandIssued
from events.content import TextPart
from events.model import ModelWanted
from events.questions import QuestionAnswered
from events.requests import AnswerRestarted, ChunkReceived, ReplyCompleted, RequestPrepared
from events.rewind import FilesRestored
from events.session import ActorFailed, AgentStarted, SessionClosed
from events.tools import CallInspected, RoundStarted, ToolFinished, ToolStarted
from events.turns import (
    LineSubmitted,
    LineWithdrawn,
    PromptRefused,
    PromptResolved,
    SteeringTaken,
    TurnFinished,
    TurnStarted,
    TurnStopping,
)
from events.workspace import CheckpointTaken
from replay.audit.verify import verify
from replay.check import check
from store.views.conversation import Conversation
from store.views.session import SessionStatus
from tests.kit.server import ModelServer
from tests.simulation.exports import check_exports
from tests.simulation.hooks import check_hooks
from tests.simulation.model import FILES, SECRET
from tests.simulation.network import check_connections
from tests.simulation.runs import check_terms
from tests.simulation.world import SHARED, World

SEEDS_PER_TASK = 50
ENOUGH_SEEDS = 300
_COUNTED_TOOLS = ("search_local", "recall", "edit_file")
MUST_HAPPEN = {
    "actor_failed", "chat_rewound", "cut streams", "failed syncs", "full disks", "power losses",
    "question_answered", "retry_scheduled", "short writes", "steering_taken", "summary_adopted",
    "switches", "tool stalled", "tool unknown", "turn cancelled", "turn crashed",
    "rules_added", "calls in the sandbox", "ways out of the sandbox",
    "connections allowed", "questions about a host",
    "changes by command", "changes by outside", "commands rewound",
    "agent_finished", "plan_settled", "todos_shown", "attendance_changed",
    "hooks stopped", "hooks said allow", "hooks said ask", "hooks said block", "Stop hooks",
    "PostToolUse hooks", "PreCompact hooks", "UserPromptSubmit hooks", "SessionEnd hooks",
    "limit of cost", "limit of time", "limit of rounds", "answer_checked",
    "task_changed_files", "search_local ok", "recall ok", "edit_file ok", "edit_file error",
}  # fmt: skip
"""In enough seeds. A simulator that no longer reaches one of them proves less than it seems to."""


@contextmanager
def simulated(seed, stand_ins=(), root=None):
    with tempfile.TemporaryDirectory(dir="/tmp") as folder, ModelServer() as server:
        server.models["test-model"].append("thinking")
        world = World(seed, (root or Path(folder)).resolve(), server, stand_ins)
        world.run()
        yield world


def check_promises(world):
    """Gives a count of what happened."""
    assert not world.model.unsynced_requests, "a request left before it was synced"
    assert not world.unsynced_runs, "a tool ran before it was synced"
    assert max(world.runs.values(), default=1) == 1, "a tool ran twice"
    edits = re.findall(r"\d+", "".join(path.read_text() for path in world.folder.iterdir()))
    assert len(edits) == len(set(edits)), "an edit was made twice"
    assert not any("HALF" in (world.folder / name).read_text() for name in FILES), "half an edit"
    assert not world.stale_prompts, "a cached prompt differs from one that is built afresh"
    assert all(SECRET in (world.folder / name).read_text() for name in FILES), "a secret was lost"
    left = (world.session.log.read_bytes(), *(each.body for each in world.server.requests))
    assert not any(SECRET.encode() in data for data in left), "a secret was logged or sent"
    assert not world.server.rejections, f"a request was malformed: {world.server.rejections}"
    verify(world.session)
    records = list(world.session.reader().records())
    lost = [r for r in world.acknowledged if records[r.seq - 1 : r.seq] != [r]]
    assert not lost, f"an acknowledged event was lost: {lost[0]}"
    divergence = check(world.session, world.cast, strict=True).divergence
    assert not divergence, f"it does not replay: {divergence.describe()}"
    assert not world.state_differences, f"the rebuilt state differs: {world.state_differences}"
    for agent in {record.agent for record in records}:
        _check_endings([record for record in records if record.concerns(agent)])
        _check_words([record for record in records if record.concerns(agent)])
    check_exports(world.session, records)
    happened = Counter(record.event.type_name() for record in records)
    happened.update(_check_confinement(records))
    happened.update(check_connections(records))
    happened += check_hooks(records)
    happened.update(check_terms(records))
    happened += _check_files(world, [record.event for record in records])
    happened.update(f"tool {r.event.outcome}" for r in records if isinstance(r.event, ToolFinished))
    happened.update(
        f"{r.event.tool} {r.event.outcome}"
        for r in records
        if isinstance(r.event, ToolFinished) and r.event.tool in _COUNTED_TOOLS
    )
    happened.update(f"turn {r.event.outcome}" for r in records if isinstance(r.event, TurnFinished))
    happened["switches"] = sum(
        isinstance(r.event, ModelWanted) and r.event.is_switch for r in records
    )
    return (
        happened
        + world.disk.faults
        + Counter({"power losses": world.crashes, "cut streams": world.model.cut_streams})
    )


def _check_confinement(records):
    """A call starts confined only where a sandbox was found, and leaves it only when allowed."""
    session, plans, approved = SessionStatus(), {}, set()
    for record in records:
        session.hear(record)
        match event := record.event:
            case CallInspected():
                plans[event.call] = event.plan
            case QuestionAnswered() if event.key != "n":
                approved.add(event.question)
            case AgentStarted():
                assert len(session.sub_agents) <= MOST_AT_ONCE, "too many agents are at work"
            case SessionClosed():
                assert not session.sub_agents, "an agent outlived the session"
            case ToolStarted() if plans[event.call].may_write and _only_looks(session, record):
                raise AssertionError("an agent that may only look has written")
            case ToolStarted() if (plan := plans[event.call]).confinement:
                assert session.sandbox.kind, "a call was taken for confined with no sandbox"
                yield "calls in the sandbox"
            case ToolStarted() if plans[event.call].leaves_sandbox:
                is_free = session.mode == "full-access"
                is_allowed = event.call in approved or f"unconfined {plan.subject}" in session.rules
                assert is_free or is_allowed, "a call left the sandbox unasked"
                yield "ways out of the sandbox"


def _only_looks(session, record):
    kind = session.sub_agents.get(record.agent)
    return session.is_planning or (kind and kind.only_looks)


def _check_files(world, events):
    shared = world.folder / SHARED
    kept = shared.read_text().count("mine") if shared.exists() else 0
    assert kept == world.outside_edits, "a rewind took back what the person wrote"
    taken = [event for event in events if isinstance(event, CheckpointTaken)]
    for earlier, later in pairwise(taken):
        assert later.before == earlier.after, "the checkpoints have a gap"
    restored = (file for e in events if isinstance(e, FilesRestored) for file in e.restored)
    return Counter(f"changes by {each.by}" for each in taken if each.files) + Counter(
        "commands rewound" for file in restored if file.by_command
    )


def _check_words(records):
    """However a turn ends, the conversation holds its prompt and what was shown of its answer."""
    conversation, shown, request, prompt = Conversation(), {}, None, ""
    for record in records:
        conversation.hear(record)
        match event := record.event:
            case TurnStarted():
                shown, request, prompt = {}, None, event.text.partition(" with @")[0]
            case PromptResolved() if event.parts[0].source.kind == "rewrite":
                prompt = event.parts[0].content.text
            case PromptRefused():
                prompt = ""  # It went back to the draft.
            case RequestPrepared(purpose="turn"):
                request = event.request
            case ChunkReceived() if event.request == request and event.text:
                shown[request] = shown.get(request, "") + event.text
            case AnswerRestarted():
                shown.pop(event.request, None)  # What was shown turned out to be reasoning.
            case ReplyCompleted() if event.request == request:
                shown = {}
            case TurnStopping():
                request = None
            case TurnFinished():
                parts = (
                    part for entry in conversation.turns[-1].entries for part in entry.message.parts
                )
                kept = "".join(part.content.text for part in parts if isinstance(part, TextPart))
                partial = next(reversed(shown.values()), "").strip()
                assert prompt in kept and partial in kept, f"turn {event.turn} lost words"


def _check_endings(records):
    def of(*kinds):
        return [record.event for record in records if isinstance(record.event, kinds)]

    failures = [failure for failure in of(ActorFailed) if "planted" not in failure.error]
    assert not failures, f"an actor failed by itself: {failures[0]}"
    assert [e.turn for e in of(TurnStarted)] == [e.turn for e in of(TurnFinished)], (
        "a turn did not end"
    )
    lines = [record.seq for record in records if isinstance(record.event, LineSubmitted)]
    taken = [e.line for e in of(TurnStarted, SteeringTaken, LineWithdrawn)] + [
        e.command for e in of(CommandIssued)
    ]
    assert lines == sorted(taken), "a line was neither run nor handed back"
    assert {e.command for e in of(CommandIssued)} <= {e.command for e in of(CommandFinished)}, (
        "a command did not end"
    )
    results, asked = Counter(event.call for event in of(ToolFinished)), []
    for event in of(ReplyCompleted, RoundStarted):
        if isinstance(event, ReplyCompleted):
            reply = event
        else:
            asked += [call.id for call in reply.calls]
    assert all(results[call] == 1 for call in asked), "a call did not get exactly one result"


def run_seeds(seeds):
    happened, failed = Counter(), []
    for seed in seeds:
        try:
            with simulated(seed) as world:
                happened += check_promises(world)
        except Exception as error:
            failed.append(seed)
            while isinstance(error, ExceptionGroup):
                error = error.exceptions[0]
            print(f"seed {seed}: {error!r:.600}", flush=True)
    return happened, failed


def main(first=0, count=10_000, workers=2):
    if count == 1:
        root = Path(tempfile.gettempdir(), f"troupe-seed-{first}")
        shutil.rmtree(root, ignore_errors=True)
        print(f"The session is kept under {root}.")
        with simulated(first, root=root) as world:
            check_promises(world)
        return 0
    seeds = range(first, first + count)
    tasks = [seeds[start : start + SEEDS_PER_TASK] for start in range(0, count, SEEDS_PER_TASK)]
    happened, failed = Counter(), []
    with ProcessPoolExecutor(workers) as pool:
        for counts, seeds_failed in pool.map(run_seeds, tasks):
            happened += counts
            failed += seeds_failed
    print(", ".join(f"{name} {number:,}" for name, number in sorted(happened.items())))
    print(f"{count - len(failed)} passed, {len(failed)} failed")
    if unreached := (MUST_HAPPEN - happened.keys() if count >= ENOUGH_SEEDS else None):
        print(f"never happened: {', '.join(sorted(unreached))}")
    return int(bool(failed or unreached))


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))

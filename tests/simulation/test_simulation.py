import shutil
import time
from collections import Counter

import pytest

from actors.notifier import Notifier
from actors.tools.runner import ToolRunner
from events.screen import AlertRaised
from events.tools import ToolReturned, ToolStarted
from store.log import LogWriter
from store.views.conversation import Conversation
from tests.simulation.simulate import check_promises, simulated


def run(seeds, stand_ins=()):
    happened = Counter()
    for seed in seeds:
        with simulated(seed, stand_ins) as world:
            happened += check_promises(world)
    return happened


def test_the_promises_hold_whatever_happens():
    assert run(range(12))["turn_finished"] > 12


def test_one_seed_gives_one_log(tmp_path):
    def log(seed):
        shutil.rmtree(tmp_path / "root", ignore_errors=True)
        with simulated(seed, root=tmp_path / "root") as world:
            return world.session.log.read_bytes()

    assert all(log(seed) == log(seed) for seed in range(2))


def test_a_skipped_sync_is_caught(monkeypatch):
    monkeypatch.setattr(LogWriter, "_sync", lambda self: None)
    with pytest.raises(AssertionError, match="before it was synced"):
        run(range(60))


def test_a_repeated_tool_call_is_caught():
    class Persistent(ToolRunner):
        """Now and then it starts a command again, instead of taking its result."""

        def _take_step(self, event):
            call = self._round.calls.get(event.call) if isinstance(event, ToolReturned) else None
            if (
                call
                and call.call.name == "bash_exec"
                and event.outcome == "ok"
                and self.seq % 3 == 0
            ):
                yield ToolStarted(event.call, call.call.name, call.plan.subject)
            else:
                yield from super()._take_step(event)

    with pytest.raises(AssertionError, match="ran twice"):
        run(range(60), [Persistent])


def test_a_clock_read_while_deciding_is_caught():
    class Curious(Notifier):
        def _alert_if_slow(self, finished):
            yield AlertRaised(f"ready at {time.time_ns()}")

    with pytest.raises(AssertionError, match="does not replay"):
        run(range(60), [Curious])


def test_a_dropped_partial_answer_is_caught(monkeypatch):
    monkeypatch.setattr(Conversation, "_note_chunk", lambda self, event: None)
    with pytest.raises(AssertionError, match="lost words"):
        run(range(60))

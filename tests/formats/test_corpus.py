"""Every release's sessions replay with the same effects, and planted changes of logic do not."""

import inspect
import sys
import textwrap
from pathlib import Path

import pytest

from actors.cast import CAST
from actors.context import actor as context
from actors.llm.actor import Llm
from actors.notifier import Notifier
from actors.settings.actor import SettingsKeeper
from actors.tools import runner
from actors.turns.budget import Budget
from actors.watchdog import Watchdog
from events.commands import CommandIssued
from events.history import ContextWanted
from events.requests import ReplyCompleted
from events.runtime.routing import decides
from events.screen import AlertRaised
from events.session import NoticeRaised
from events.turns import LineSubmitted, TurnStarted
from events.vocabulary import EVENT_TYPES
from replay.check import check
from store.bundle import Bundle
from store.sessions import BundledSession
from store.views.harness import Harness

CORPUS = sorted(Path(__file__).with_name("corpus").glob("*/*.troupe"))


def opened(path):
    return BundledSession(path, Bundle(path))


def session(name):
    return opened(Path(__file__).with_name("corpus") / "1" / f"{name}.troupe")


def divergences(cast=CAST, *, strict=False):
    found = {path.stem: check(opened(path), cast, strict=strict).divergence for path in CORPUS}
    return {name: divergence.describe() for name, divergence in found.items() if divergence}


def test_the_whole_corpus_passes_the_check(user):
    out = user.run("replay", "--check", *{path.parent for path in CORPUS}).out
    assert out.count(": ok, ") == len(CORPUS) > 100


@pytest.mark.parametrize(("release", "count"), [(1, 105), (2, 142)])
def test_the_corpus_holds_each_type_of_event_that_a_release_had(release, count):
    so_far = (opened(path) for path in CORPUS if int(path.parent.name) <= release)
    types = {record.event.type_name() for each in so_far for record in each.reader().records()}
    assert len(types) == count and types <= EVENT_TYPES.keys()


class Reworded(Notifier):
    def _alert_if_slow(self, finished):
        yield from (AlertRaised("all done") for _ in super()._alert_if_slow(finished))


class Talkative(SettingsKeeper):
    """It is first in the cast, so its notices move every id that comes from a later `seq`."""

    @decides
    def _remark(
        self, _: LineSubmitted | TurnStarted | CommandIssued | ContextWanted | ReplyCompleted
    ):
        yield NoticeRaised("a new notice")


@pytest.mark.parametrize("stand_in", [Reworded, Talkative])
def test_new_wording_passes_the_check_and_fails_the_strict_one(stand_in):
    cast = [stand_in if actor.name == stand_in.name else actor for actor in CAST]
    assert divergences(cast) == {}
    assert any(
        f"by the {stand_in.name} actor" in told for told in divergences(cast, strict=True).values()
    )


def test_the_same_bytes_under_other_labels_pass_the_check(monkeypatch):
    plant(monkeypatch, Harness, "part", 'Source("harness", name)', 'Source("built-in", name)')
    assert check(session("compaction-threshold")).divergence is None
    assert check(session("compaction-threshold"), strict=True).divergence


def plant(monkeypatch, owner, name, old, new):
    """Replaces a function with a copy whose source has one change."""
    function = getattr(vars(owner)[name], "fget", vars(owner)[name])
    source, made = textwrap.dedent(inspect.getsource(function)), {}
    assert source.count(old) == 1
    exec(source.replace(old, new), vars(sys.modules[function.__module__]), made)
    monkeypatch.setattr(owner, name, made[name])


@pytest.mark.parametrize(
    ("bundle", "change"),
    [
        ("round-budget", (Budget, "is_spent", "<= self._used", "< self._used")),
        ("retry-delay-doubles", (Llm, "_recover", "* 2 **", "* 1 **")),
        ("retry-delay-doubles", (Llm, "_recover", "yield TimerSet(name, delay_s)", "pass")),
        ("watchdog-pauses-for-a-question", (Watchdog, "_check", "+ _SLACK_S", "/ 10")),
        ("compaction-threshold", (context.Context, "_prepare", "COMPACT_AT", "0.95")),
        ("permission-modes", (runner, "judge", '"write" and plan.inside', '"write"')),
        (
            "watchdog-pauses-for-a-question",
            (Watchdog, "_pause_or_resume", "+= self.now - self._paused_at", "+= 0"),
        ),
        (
            "compaction-threshold",
            (Harness, "part", "self.text(name, **values)", 'self.text(name, **values) + "!"'),
        ),
    ],
)
def test_a_planted_change_of_logic_fails_the_check(monkeypatch, bundle, change):
    assert check(session(bundle)).divergence is None
    plant(monkeypatch, *change)
    assert check(session(bundle)).divergence

"""Kills the real program at seeded moments, and checks that nothing is lost: `make kills`.

A seed is one session, killed four times and then resumed. It fixes the choices and the delays,
but not the system's timing, so the folder of a session that fails is kept.
"""

import argparse
import random
import shutil
import signal
import sys
import tempfile
import time
import traceback
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from events.requests import ChunkReceived, ReplyCompleted, RequestPrepared, RetryScheduled
from events.session import AgentFinished, AgentStarted, SessionOpened
from events.tools import RoundFinished, ToolFinished, ToolStarted
from events.turns import LineSubmitted, LineWithdrawn, TurnFinished, TurnStarted
from store.sessions import list_sessions
from tests.crashes.workload import CUT, FILE, PROMPT, SAID, Workload, file_text
from tests.kit.processes import wait_until, wait_until_gone
from tests.kit.server import ModelServer
from tests.kit.user import TIMEOUT_S, User

KILLS_PER_SEED = 4
QUIET_S = 1
PHASES = {
    SessionOpened: "between turns",
    TurnFinished: "between turns",
    TurnStarted: "preparing a request",
    RoundFinished: "preparing a request",
    RequestPrepared: "waiting for the model",
    ChunkReceived: "streaming",
    RetryScheduled: "waiting to retry",
    ReplyCompleted: "around a tool",
    ToolFinished: "around a tool",
}


class Trial:
    def __init__(self, seed, user):
        self.user = user
        self.random = random.Random(seed)
        self.workload = Workload(seed, user.folder)
        self.shown = ""
        self.acknowledged = set()
        user.server.respond = self.workload.respond
        user.env |= {
            "TROUPE_PERMISSION": "full-access",
            "TROUPE_CONTEXT": "keep",
            "TROUPE_RETRY_DELAY": "80ms",
        }
        user.write("ran", "")
        user.write("pids", "")

    def run(self):
        """Where each kill landed."""
        landed = []
        for life in range(KILLS_PER_SEED):
            before = self.events()
            start = "--continue" if list_sessions(self.user.home, None) else "--new"
            prompts = [f"ask{life}{number}x" for number in range(3)]
            is_early = self.random.random() < 0.2
            way = self.random.choice((self.kill_piped, self.kill_at_terminal))
            way(start, prompts, is_early)
            after = self.events()
            assert after[: len(before)] == before, "the log lost or changed an event"
            self.check_wreck(after)
            where = phase(after[len(before) :], start)
            where += ", with sub-agents" * bool(agents_at_work(after))
            landed.append((where, way == self.kill_at_terminal))
        self.check_resume()
        return landed

    def events(self):
        return self.user.events() if list_sessions(self.user.home, None) else []

    def count_lines(self):
        sessions = list_sessions(self.user.home, None)
        return sessions[0].log.read_bytes().count(b"\n") if sessions else 0

    def moment(self, most_events):
        """A condition that comes true some events from now, so that load shifts it little."""
        due = self.count_lines() + self.random.randint(1, most_events)
        latest, changed = self.count_lines(), time.monotonic()

        def has_come(_=None):
            nonlocal latest, changed
            if (count := self.count_lines()) != latest:
                latest, changed = count, time.monotonic()
            return count >= due or time.monotonic() - changed > QUIET_S

        return has_come

    def kill_piped(self, start, prompts, is_early):
        lines = self.count_lines()
        with self.user.start(start) as process:
            process.stdin.write("".join(f"{prompt}\n" for prompt in prompts).encode())
            process.stdin.flush()
            if not is_early:
                wait_until(lambda: self.count_lines() > lines, TIMEOUT_S)
                wait_until(self.moment(100), TIMEOUT_S)
            time.sleep(self.random.uniform(0, 1 if is_early else 0.02))
            process.kill()
            out, err = process.communicate(timeout=TIMEOUT_S)
        assert process.returncode == -signal.SIGKILL, err
        self.shown += f"{out.decode()}\n{err.decode()}\n"

    def kill_at_terminal(self, start, prompts, is_early):
        with self.user.terminal(start) as terminal:
            for prompt in () if is_early else prompts:
                terminal.wait_for(lambda _: terminal.modes() != terminal.initial_modes, TIMEOUT_S)
                enter(terminal, prompt)
                terminal.wait_for(self.moment(35), TIMEOUT_S)
            time.sleep(self.random.uniform(0, 1 if is_early else 0.02))
            terminal.signal(signal.SIGKILL)
            assert terminal.wait_exit() == -signal.SIGKILL, terminal.text()
            self.shown += f"{terminal.text()}\n"
            # What follows the last `you>` may be a draft.
            self.acknowledged.update(PROMPT.findall(terminal.text().rpartition("you>")[0]))
            # While the terminal is open, since its hang-up might end them.
            self.check_children()

    def check_children(self):
        wait_until_gone((self.user.folder / "pids").read_text().split())

    def check_wreck(self, events):
        self.check_children()
        assert "Traceback" not in self.shown and "internal error" not in self.shown, self.shown
        for request in self.user.server.requests:
            self.acknowledged.update(PROMPT.findall(request.body.decode()))
        assert_within(self.acknowledged, texts(events, LineSubmitted), "the log")
        words = SAID.findall(self.shown) + CUT.findall(self.shown)
        assert_within(words, texts(events, ChunkReceived), "the log")
        text = (self.user.folder / FILE).read_text()
        assert text in map(file_text, self.workload.versions), "the edited file is torn"

    def check_resume(self):
        self.workload.is_over = True
        ran = (self.user.folder / "ran").read_text()
        start = "--continue" if list_sessions(self.user.home, None) else "--new"
        done = self.user.run(start, "-p", "and now?")
        assert done.out == "Done.\n"
        events, body = self.events(), self.user.server.requests[-1].body.decode()
        assert_within(SAID.findall(self.shown), body, "the next request")
        # A line that was still queued is handed back, not sent.
        prompts = PROMPT.findall(texts(events, LineSubmitted))
        assert_within(prompts, body + texts(events, LineWithdrawn), "the next request")
        assert (self.user.folder / "ran").read_text() == ran, "resuming ran a command"
        assert len(set(ran.split())) == len(ran.split()), "a command ran twice"
        started = " ".join(event.subject for event in self.user.events(ToolStarted))
        assert_within((f"echo {name} " for name in ran.split()), started, "the log")
        records = list(self.user.session.reader().records())
        turns = [
            sorted((r.agent, r.event.turn) for r in records if isinstance(r.event, kind))
            for kind in (TurnStarted, TurnFinished)
        ]
        assert turns[0] == turns[1], "a turn never ended"
        assert not agents_at_work(events), "a sub-agent never ended"


def enter(terminal, prompt):
    """An Enter that arrives amid text counts as part of a paste."""
    terminal.send(prompt)
    terminal.wait_for(prompt, TIMEOUT_S)
    terminal.send("\r")
    terminal.wait_for(lambda _: prompt not in terminal.lines()[terminal.cursor.row], TIMEOUT_S)


def texts(events, kind):
    return "".join(event.text for event in events if isinstance(event, kind))


def assert_within(words, text, place):
    lost = [word for word in words if word not in text]
    assert not lost, f"missing from {place}: {lost}"


def agents_at_work(events):
    kinds = Counter(map(type, events))
    return kinds[AgentStarted] - kinds[AgentFinished]


def phase(events, start):
    """By the events of the process that was killed."""
    for event in reversed(events):
        if isinstance(event, ToolStarted):
            return f"in {event.tool}"
        if type(event) in PHASES:
            return PHASES[type(event)]
    return "starting" if start == "--new" else "resuming"


def run_seed(seed):
    """None if it fails."""
    root = Path(tempfile.mkdtemp(prefix=f"troupe-kills-{seed}-"))
    try:
        with ModelServer() as server:
            user = User(root, server)
            landed = Trial(seed, user).run()
            user.check_sessions()
    except Exception:
        print(f"Seed {seed} failed, and is kept in {root}\n{traceback.format_exc()}", flush=True)
        return None
    shutil.rmtree(root)
    print(f"Seed {seed}: {'; '.join(name for name, _ in landed)}", flush=True)
    return landed


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("first", type=int, nargs="?", default=0, help="the first seed")
    parser.add_argument("count", type=int, nargs="?", default=50, help="how many seeds")
    arguments = parser.parse_args()
    with ThreadPoolExecutor(3) as pool:
        seeds = range(arguments.first, arguments.first + arguments.count)
        results = list(pool.map(run_seed, seeds))
    landed = [kill for result in results for kill in result or ()]
    for name, count in Counter(name for name, _ in landed).most_common():
        print(f"{count:5}  {name}")
    at_terminal = sum(is_terminal for _, is_terminal in landed)
    print(f"{len(landed)} kills lost nothing, {at_terminal} of them at a terminal.")
    print(f"{results.count(None)} of {len(results)} seeds failed.")
    return None in results


if __name__ == "__main__":
    sys.exit(main())

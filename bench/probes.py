"""One run of one measurement. Each raises `BenchError` unless the work was really done."""

import re
import subprocess
import time
from collections import deque

from actors.base import Views
from actors.cast import CAST
from bench import BenchError, fixtures
from bench.answers import Ask, markdown
from bench.programs import Player
from events.runtime.engine import Engine, with_chunks_joined
from replay.check import check
from store.sessions import Session

_BASELINE_S = 0.5
_IDLE_S = 1


def launch_s(player: Player) -> float:
    with player.chat() as (_, elapsed_s):
        return elapsed_s


def stream_cpu_s(player: Player, size_bytes: int) -> float:
    """After a first turn, so that imports on first use are not counted as streaming."""
    ask = Ask(size_bytes)
    with player.chat() as (terminal, _):
        terminal.turn(Ask(2000))
        terminal.compose(ask.prompt)
        idle_from_s = terminal.cpu_s()
        terminal.watch(_BASELINE_S)
        before_s = terminal.cpu_s()
        idle_share = (before_s - idle_from_s) / _BASELINE_S
        pressed, shown_bytes = terminal.enter()
        terminal.wait_for(ask.ending, shown_bytes)
        terminal.settle()
        return terminal.cpu_s() - before_s - idle_share * (time.monotonic() - pressed)


def enter_ms(player: Player, *arguments: str) -> float:
    """On the process's second turn."""
    ask = Ask()
    with player.chat(*arguments) as (terminal, _):
        terminal.turn(Ask(fixtures.TURN_BYTES))
        pressed = terminal.turn(ask)
        if arguments:  # The next run resumes this session, and must not find it crashed.
            terminal.leave()
    return (player.server.tally().arrivals[ask.tag] - pressed) * 1000


def round_ms(player: Player, rounds: int) -> float:
    """After a first turn, which lets the first checkpoint be taken."""
    with player.chat() as (terminal, _):
        terminal.turn(Ask(rounds=1))
        terminal.compose((ask := Ask(rounds=rounds)).prompt)
        pressed, shown_bytes = terminal.enter()
        terminal.wait_for(ask.ending, shown_bytes)
        return (time.monotonic() - pressed) * 1000 / rounds


def git_status_ms(player: Player) -> float:
    started = time.monotonic()
    command = ["git", "status", "--short"]
    subprocess.run(
        command, cwd=player.folder, env=player.environment(), capture_output=True, check=True
    )
    return (time.monotonic() - started) * 1000


def one_shot_s(player: Player) -> float:
    ask = Ask()
    with player.start(*player.program.one_shot, ask.prompt) as terminal:
        terminal.wait_for(ask.ending)
        return terminal.wait_exit()


def idle_mb(player: Player) -> float:
    with player.chat() as (terminal, _):
        terminal.settle()
        terminal.watch(_IDLE_S)
        return terminal.resident_bytes() / 1e6


def paste_s(troupe: Player) -> float:
    """Of 1 MB that memory does not hold yet, as a session's first."""
    text = f"{Ask().tag}\n{markdown(1_000_000, 0)}".encode()
    with troupe.chat() as (terminal, _):
        elapsed_s = terminal.paste(text)
        terminal.wait_for(b"@paste:")
    return elapsed_s


def flood_mb(troupe: Player) -> float:
    """How far 1 GB from a command raises the peak of resident memory. It needs Linux."""
    peak = "!! grep VmHWM /proc/$PPID/status"
    output = fixtures.run_script(troupe, [peak, "!! yes a short line | head -c 1000000000", peak])
    if len(peaks_kb := re.findall(rb"VmHWM:\s*(\d+)", output)) != 2 or b"left out" not in output:
        raise BenchError(f"The commands did not run:\n{output[-2000:]!r}")
    return (int(peaks_kb[1]) - int(peaks_kb[0])) * 1024 / 1e6


def stored_and_sent_bytes(troupe: Player, turns: int) -> tuple[int, int]:
    """Everything in the session's folder, caches included."""
    troupe = fixtures.with_empty_home(troupe)
    before_bytes = troupe.server.tally().received_bytes
    fixtures.converse(troupe, [Ask(fixtures.TURN_BYTES) for _ in range(turns)], "keep")
    files = filter(lambda path: path.is_file(), fixtures.sessions(troupe)[0].folder.rglob("*"))
    stored_bytes = sum(file.stat().st_size for file in files)
    return stored_bytes, troupe.server.tally().received_bytes - before_bytes


def resume_s(troupe: Player) -> float:
    with troupe.chat("--continue") as (terminal, elapsed_s):
        terminal.wait_for(b"finis")  # The recap of the latest answer.
        terminal.leave()
    return elapsed_s


def list_s(troupe: Player) -> float:
    ids = [session.id for session in fixtures.sessions(troupe)]
    with troupe.start("sessions") as terminal:
        elapsed_s = terminal.wait_exit()
        for each in ids:
            terminal.wait_for(each.encode())
    return elapsed_s


def decode_s(session: Session) -> float:
    started = time.perf_counter()
    deque(session.reader().batches(), maxlen=0)
    return time.perf_counter() - started


def restore_s(session: Session) -> float:
    """What a resume spends on the log: reading it, and building every view and actor from it."""
    started, engine = time.perf_counter(), Engine(CAST, Views, list)
    for batch in with_chunks_joined(session.reader().batches()):
        engine.restore(batch)
    return time.perf_counter() - started


def check_s(session: Session) -> float:
    """What `replay --check` runs. Like `decode_s`, it leaves the launch out."""
    started = time.perf_counter()
    if divergence := check(session).divergence:
        raise BenchError(f"{divergence.describe()}\nIf troupe has changed, pass --fresh.")
    return time.perf_counter() - started

"""Long sessions, made by the real troupe and kept in the cache."""

import os
import secrets
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from bench import CACHE, BenchError
from bench.answers import Ask
from bench.programs import Player
from store.home import Home
from store.sessions import Session, list_sessions

FOLDER = CACHE / "fixtures"
LONG_TURNS = SESSION_COUNT = 1000
TURN_BYTES = 400
_ORIGINAL_SESSIONS = 10
_TIMEOUT_S = 1800


def run_script(troupe: Player, lines: list[str]) -> bytes:
    """One new session, fed through a pipe. Gives its output."""
    done = subprocess.run(
        [*troupe.command, "--new"],
        input="\n".join(lines).encode(),
        env=troupe.environment(),
        cwd=troupe.folder,
        capture_output=True,
        timeout=_TIMEOUT_S,
    )
    if done.returncode:
        raise BenchError(f"troupe failed:\n{done.stderr[-2000:]!r}")
    return done.stdout


def converse(troupe: Player, asks: list[Ask], policy: str = "trim") -> None:
    output = run_script(troupe, [f"/context {policy}", *(ask.prompt for ask in asks)])
    if not all(ask.ending in output for ask in asks):
        raise BenchError(f"troupe did not answer {len(asks)} turns:\n{output[-2000:]!r}")


def sessions(troupe: Player) -> list[Session]:
    return list_sessions(Home(troupe.home), troupe.folder)


def with_empty_home(troupe: Player) -> Player:
    return replace(troupe, home=Path(tempfile.mkdtemp(dir=troupe.home.parent)))


def long_session(troupe: Player, policy: str) -> Player:
    asks = [Ask(TURN_BYTES) for _ in range(LONG_TURNS)]
    return _copy(troupe, f"long-{policy}", lambda maker: converse(maker, asks, policy))


def streamed_session(troupe: Player) -> Player:
    """Paced like a model, at 100 tokens a second: troupe joins pieces that arrive together."""
    asks = [Ask(800, pause_ms=10) for _ in range(20)]
    return _copy(troupe, "streamed", lambda maker: converse(maker, asks))


def one_chunk_session(troupe: Player) -> Player:
    asks = [Ask() for _ in range(LONG_TURNS)]
    return _copy(troupe, "one-chunk", lambda maker: converse(maker, asks))


def many_sessions(troupe: Player) -> Player:
    """A few real sessions, copied under new ids, as 1,000 launches would take too long."""

    def make(maker: Player) -> None:
        for turns in range(1, _ORIGINAL_SESSIONS + 1):
            converse(maker, [Ask(TURN_BYTES) for _ in range(turns)])
        for session in sessions(maker) * (SESSION_COUNT // _ORIGINAL_SESSIONS - 1):
            copy = session.folder.with_name(secrets.token_hex(5))
            shutil.copytree(session.folder, copy, copy_function=os.link)

    return cached(troupe, "many", make)


def cached(troupe: Player, name: str, make: Callable[[Player], None]) -> Player:
    home = FOLDER / name
    if not home.exists():
        print(f"Making the fixture {name} ...", file=sys.stderr)
        maker = with_empty_home(troupe)
        make(maker)
        FOLDER.mkdir(exist_ok=True)
        maker.home.rename(home)
    return replace(troupe, home=home)


def _copy(troupe: Player, name: str, make: Callable[[Player], None]) -> Player:
    copy = with_empty_home(troupe)
    shutil.copytree(cached(troupe, name, make).home, copy.home, dirs_exist_ok=True)
    os.sync()  # Or troupe's first sync would pay for the copy.
    return copy

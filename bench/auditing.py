"""The audit of many sessions, against the first release's search of the same ones."""

import os
import re
import secrets
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import msgspec

from bench import CACHE, BenchError, fixtures
from bench.answers import Ask
from bench.programs import Player
from events.base import Record
from events.session import LogStarted
from store.lines import decode_line, encode_batch
from store.sessions import Session

RELEASE = "d5aa7aa"
NEEDLE = "zoe@acme.example"
_ROOT = Path(__file__).parent.parent
_ORIGINAL_SESSIONS = 10
# A child's peak memory starts at its parent's size, so the command reads its own from Linux.
_MEASURED = (
    "import atexit, sys, troupe; "
    "atexit.register(lambda: print(open('/proc/self/status').read(), file=sys.stderr)); "
    "sys.exit(troupe.main())"
)


class Cost(NamedTuple):
    cpu_s: float
    elapsed_s: float
    peak_mb: float


def from_source(troupe: Player, root: Path = _ROOT) -> Player:
    program = f"import sys; sys.path.insert(0, {str(root)!r}); {_MEASURED}"
    return replace(troupe, command=[sys.executable, "-c", program])


def release(troupe: Player) -> Player:
    source = CACHE / "peers" / f"troupe-{RELEASE}"
    if not source.exists():
        packed = subprocess.run(["git", "archive", RELEASE], cwd=_ROOT, capture_output=True)
        if packed.returncode:
            raise BenchError(f"This clone lacks the release, commit {RELEASE}.")
        source.mkdir(parents=True)
        subprocess.run(["tar", "-x"], input=packed.stdout, cwd=source, check=True)
        subprocess.run([sys.executable, "-m", "compileall", "-q", source], check=False)
    return from_source(troupe, source)


def many_sessions(troupe: Player, count: int) -> Player:
    """The release records them, so that both can read them. Each copy has a text of its own."""

    def record(maker: Player) -> None:
        for turns in range(1, _ORIGINAL_SESSIONS + 1):
            asks = [Ask(fixtures.TURN_BYTES) for _ in range(turns)]
            fixtures.converse(release(maker), asks)

    def copy(maker: Player) -> None:
        recorded = fixtures.cached(troupe, "audited", record)
        for session in fixtures.sessions(recorded) * (count // _ORIGINAL_SESSIONS):
            place = session.folder.relative_to(recorded.home).with_name(secrets.token_hex(5))
            shutil.copytree(session.folder, maker.home / place)
            _make_distinct(Session(maker.home / place))

    return fixtures.cached(troupe, f"audited-{count}", copy)


def _make_distinct(session: Session) -> None:
    lines: list[bytes] = []
    batch: list[Record] = []
    head, shift_s = b"", secrets.randbelow(30 * 86_400)
    text = session.log.read_bytes().replace(b"signed ", f"signed {session.id}".encode())
    for line in re.sub(rb"\bfinis(?!h)", f"finis{session.id}".encode(), text).splitlines():
        record, ends_batch = decode_line(line)
        if isinstance(event := record.event, LogStarted):
            event = msgspec.structs.replace(event, session=session.id)
        batch.append(record._replace(event=event, time=round(record.time - shift_s, 3)))
        if ends_batch:
            written, head = encode_batch(batch, head)
            lines += written
            batch = []
    session.log.write_bytes(b"".join(lines))


def cost(troupe: Player, count: int, *arguments: str) -> Cost:
    with tempfile.TemporaryFile() as output:
        before, started = os.times(), time.perf_counter()
        done = subprocess.run(
            [*troupe.command, "audit", "--all", *arguments],
            env=troupe.environment(),
            cwd=troupe.folder,
            stdout=output,
            stderr=output,
        )
        elapsed_s, after = time.perf_counter() - started, os.times()
        output.seek(0)
        text = output.read().decode()
    if done.returncode > 1 or f"in {count:,} sessions." not in text:
        raise BenchError(f"The audit did not read {count:,} sessions:\n{text[-3000:]}")
    peak_kb = int(text.partition("VmHWM:")[2].split()[0])
    return Cost(sum(after[2:4]) - sum(before[2:4]), elapsed_s, peak_kb * 1024 / 1e6)

"""Each job at two sizes, the second ten times the first. Its CPU must grow no faster."""

import os
import secrets
import shutil
import subprocess
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from statistics import median
from threading import Thread
from typing import TYPE_CHECKING

import msgspec

from bench import BenchError, auditing, checkpoints, fixtures
from bench.answers import Ask, markdown
from bench.auditing import Cost
from bench.programs import Player
from bench.report import Row, figure
from bench.server import MODEL, WINDOW_TOKENS, Server
from events.requests import RequestSent
from events.tools import ToolFinished
from events.workspace import CheckpointTaken

if TYPE_CHECKING:
    from bench.rows import Bench

_FACTOR = 10
_TIMEOUT_S = 600
_Costs = Iterator[tuple[str, Cost]]
_Calls = Sequence[tuple[str, Mapping[str, str]]]


def measure(bench: "Bench") -> Iterator[Row]:
    troupe = auditing.from_source(bench.troupe)
    for job, few in ((_turns, 100), (_sessions, 100), (_files, 1000), (_agents, 4)):
        sizes = few, few * _FACTOR
        runs = [
            [dict(job(fixtures.with_empty_home(troupe), size)) for size in sizes]
            for _ in range(bench.runs or 3)
        ]
        for work in runs[0][0]:
            small, large = (
                Cost(*map(median, zip(*(costs[work] for costs in of_size), strict=True)))
                for of_size in zip(*runs, strict=True)
            )
            growth = large.cpu_s / small.cpu_s
            cell = (
                f"{figure(small.cpu_s, 's')}, {figure(large.cpu_s, 's')}: {growth:.1f} times; "
                f"{figure(small.peak_mb, 'MB')}, {figure(large.peak_mb, 'MB')}"
            )
            label = work.format("{:,} and {:,}".format(*sizes)) + ": CPU; peak memory"
            yield Row(label, {"troupe": cell}, f"at most {_FACTOR} times", growth <= _FACTOR)


def _turns(troupe: Player, count: int) -> _Costs:
    *asks, last = (Ask(fixtures.TURN_BYTES) for _ in range(count + 1))
    script, endings = "\n".join(ask.prompt for ask in asks), [ask.ending for ask in asks]
    yield "A script of {} turns", _cost(troupe, ["--new"], endings, script)
    resumed = _cost(troupe, ["--continue"], [last.ending], last.prompt)
    if len(sessions := fixtures.sessions(troupe)) != 1:
        raise BenchError("The session was not resumed.")
    yield "Resuming {} turns for one more", resumed
    observed = [each.event for each in sessions[0].reader().records() if each.cause is None]
    verdict = f" from {len(observed):,} observations".encode()
    yield "`replay --check` of {} turns", _cost(troupe, ["replay", "--check"], [verdict])
    total = f"Total: {sum(isinstance(each, RequestSent) for each in observed):,} requests".encode()
    yield "`audit` of {} turns", _cost(troupe, ["audit"], [total])


def _sessions(troupe: Player, count: int) -> _Costs:
    many = fixtures.many_sessions(troupe)
    chosen = fixtures.sessions(many)[:count]
    for session in chosen:
        copy = troupe.home / session.folder.relative_to(many.home)
        shutil.copytree(session.folder, copy, copy_function=os.link)
    yield "Listing {} sessions", _cost(troupe, ["sessions"], [s.id.encode() for s in chosen])


def _files(troupe: Player, count: int) -> _Costs:
    troupe = replace(troupe, folder=(fixtures.FOLDER / f"repository-{count}").resolve())
    edited, written, *_ = checkpoints.prepare_repository(troupe.folder, count, troupe.environment())
    text = secrets.token_hex(checkpoints.FILE_BYTES // 2)
    edit = {"file_path": str(edited), "old_string": edited.read_text(), "new_string": text}
    calls = [("edit_file", edit), ("bash_exec", {"command": f"printf {text} > '{written}'"})]
    cost = _turn(troupe, {"Change two files": calls}, len(calls))
    events = (record.event for record in fixtures.sessions(troupe)[0].reader().records())
    if sum(len(each.files) for each in events if isinstance(each, CheckpointTaken)) != len(calls):
        raise BenchError("The checkpoints did not record both changes.")
    yield "An edit and a command in {} files, with the first checkpoint", cost


def _agents(troupe: Player, count: int) -> _Costs:
    tasks = [("task", {"prompt": f"Explore part {number}"}) for number in range(count)]
    script = {"Share the work": tasks, "Explore part": [("list_files", {"path": "."})]}
    yield "{} sub-agents, each with one call", _turn(troupe, script, 2 * count)


def _turn(troupe: Player, script: Mapping[str, _Calls], call_count: int) -> Cost:
    """The script's first prompt is the user's."""
    arguments = ["--new", "--permission", "sandbox", "-p", next(iter(script))]
    with _calling(script) as server:
        cost = _cost(replace(troupe, server=server), arguments, [])
    events = (record.event for record in fixtures.sessions(troupe)[0].reader().records())
    outcomes = [each.outcome for each in events if isinstance(each, ToolFinished)]
    if outcomes != ["ok"] * call_count:
        raise BenchError(f"{call_count} calls should have succeeded, but they ended {outcomes}.")
    return cost


@contextmanager
def _calling(script: Mapping[str, _Calls]) -> Iterator[Server]:
    """A model that makes the calls listed for a prompt, and answers once it has their results."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            listing = {"data": [{"id": MODEL, "max_model_len": WINDOW_TOKENS}]}
            self._send("application/json", msgspec.json.encode(listing))

        def do_POST(self) -> None:
            body = self.rfile.read(int(self.headers["content-length"]))
            last = msgspec.json.decode(body)["messages"][-1]
            asked = str(last["content"]) if last["role"] == "user" else ""
            calls = next((calls for prompt, calls in script.items() if prompt in asked), ())
            made = [
                {
                    "index": index,
                    "id": secrets.token_hex(8),
                    "function": {"name": name, "arguments": msgspec.json.encode(given).decode()},
                }
                for index, (name, given) in enumerate(calls)
            ]
            delta = {"tool_calls": made} if made else {"content": markdown(fixtures.TURN_BYTES, 0)}
            chunk = msgspec.json.encode({"choices": [{"delta": delta, "finish_reason": "stop"}]})
            self._send("text/event-stream", b"data: %b\n\ndata: [DONE]\n\n" % chunk)

        def log_message(self, format: str, *arguments: object) -> None:
            """Silent, as stderr shows the benchmark's progress."""

        def _send(self, kind: str, body: bytes) -> None:
            self.wfile.write(
                b"HTTP/1.0 200 OK\r\ncontent-type: %b\r\n\r\n%b" % (kind.encode(), body)
            )

    class Listener(ThreadingHTTPServer):
        request_queue_size = 64  # Sub-agents connect at once.

    with Listener(("127.0.0.1", 0), Handler) as listener:
        Thread(target=listener.serve_forever).start()
        try:
            yield Server(listener.server_port)
        finally:
            listener.shutdown()


def _cost(troupe: Player, arguments: list[str], expected: list[bytes], script: str = "") -> Cost:
    """The CPU includes troupe's children, and the memory does not."""
    before, started = os.times(), time.perf_counter()
    done = subprocess.run(
        [*troupe.command, *arguments],
        input=script.encode(),
        env=troupe.environment(),
        cwd=troupe.folder,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        timeout=_TIMEOUT_S,
    )
    elapsed_s, after = time.perf_counter() - started, os.times()
    if done.returncode or not all(each in done.stdout for each in expected):
        said = done.stdout.rpartition(b"Name:\t")[0] or done.stdout
        raise BenchError(f"troupe {' '.join(arguments)} did not do its work:\n{said[-2000:]!r}")
    peak_kb = int(done.stdout.rpartition(b"VmHWM:")[2].split()[0])
    return Cost(sum(after[2:4]) - sum(before[2:4]), elapsed_s, peak_kb * 1024 / 1e6)

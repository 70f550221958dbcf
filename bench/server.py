"""A Chat Completions server in a process of its own, too cheap to be what is measured."""

import multiprocessing
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import msgspec

from bench.answers import Ask, markdown

MODEL = "bench"
WINDOW_TOKENS = 2_000_000
"""Wide enough that no program compacts."""
_PIECE_CHARS = 4
_REUSED_FROM_BYTES = 10_000
"""An answer this long is the same for every program. Shorter ones differ from turn to turn."""


class Tally(msgspec.Struct):
    received_bytes: int = 0
    arrivals: dict[str, float] = {}
    """By tag: `time.monotonic()` when the whole body of its first request was in."""


def _chunk(data: bytes) -> bytes:
    return b"%x\r\n%b\r\n" % (len(data), data)


def _event(**fields: object) -> bytes:
    head = {"id": "c", "object": "chat.completion.chunk", "created": 1, "model": MODEL}
    return _chunk(b"data: %b\n\n" % msgspec.json.encode(head | fields))


def _delta(finish: str | None = None, **delta: object) -> bytes:
    return _event(choices=[{"index": 0, "delta": delta, "finish_reason": finish}])


@lru_cache(maxsize=8)
def _pieces(size_bytes: int, seed: int) -> list[bytes]:
    text = markdown(size_bytes, seed)
    starts = range(0, len(text), _PIECE_CHARS)
    return [_delta(content=text[start : start + _PIECE_CHARS]) for start in starts]


def _answer(ask: Ask, request_bytes: int) -> list[bytes]:
    seed = 0 if ask.size_bytes >= _REUSED_FROM_BYTES else int(ask.tag, 16)
    pieces = _pieces(ask.size_bytes, seed) if ask.size_bytes else []
    usage = {"prompt_tokens": request_bytes // 4, "completion_tokens": len(pieces) + 1}
    return [
        _delta(role="assistant", content=""),
        *pieces,
        _delta(content=f"{ask.ending.decode()}\n"),
        _delta("stop"),
        _event(choices=[], usage=usage | {"total_tokens": sum(usage.values())}),
        _chunk(b"data: [DONE]\n\n") + _chunk(b""),
    ]


def _command(number: int, request: bytes) -> list[bytes]:
    """Each differs from the last, or it would be taken for a loop."""
    name = "bash_exec" if b'"bash_exec"' in request else "bash"
    arguments = msgspec.json.encode({"command": f"expr {number} + 1000"}).decode()
    function = {"name": name, "arguments": arguments}
    call = {
        "index": 0,
        "id": f"call{time.monotonic_ns()}",
        "type": "function",
        "function": function,
    }
    done = _chunk(b"data: [DONE]\n\n") + _chunk(b"")
    return [_delta(role="assistant", tool_calls=[call]), _delta("tool_calls"), done]


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    tally = Tally()

    def handle(self) -> None:
        with suppress(ConnectionError):  # Programs are killed once they are measured.
            super().handle()

    def do_GET(self) -> None:
        if self.path == "/tally":
            self._send_json(200, self.tally)
        elif self.path.endswith("/models"):
            self._send_json(200, {"data": [{"id": MODEL, "max_model_len": WINDOW_TOKENS}]})
        else:
            self._send_json(404, {"error": "not found"})

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["content-length"]))
        arrived = time.monotonic()
        if not self.path.endswith("/chat/completions"):
            return self._send_json(404, {"error": "not found"})
        ask = Ask.last_in(body) or Ask()
        self.tally.arrivals.setdefault(ask.tag, arrived)
        self.tally.received_bytes += len(body)
        made = body.count(b'"tool_call_id"', body.rfind(ask.tag.encode())) if ask.rounds else 0
        if made and b'"%d' % (made + 999) not in body:
            return self._send_json(400, {"error": "the last command did not run"})
        events = _command(made, body) if made < ask.rounds else _answer(ask, len(body))
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.send_header("transfer-encoding", "chunked")
        self.end_headers()
        for data in events if ask.pause_ms else [b"".join(events)]:
            time.sleep(ask.pause_ms / 1000)
            self.wfile.write(data)

    def log_message(self, format: str, *arguments: object) -> None:
        """Silent, as stderr shows the benchmark's progress."""

    def _send_json(self, status: int, value: object) -> None:
        body = msgspec.json.encode(value)
        self.send_response(status)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


@dataclass(frozen=True)
class Server:
    port: int

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    def tally(self) -> Tally:
        with closing(HTTPConnection("127.0.0.1", self.port, timeout=60)) as connection:
            connection.request("GET", "/tally")
            return msgspec.json.decode(connection.getresponse().read(), type=Tally)


@contextmanager
def serve() -> Iterator[Server]:
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as listener:
        process = multiprocessing.get_context("fork").Process(target=listener.serve_forever)
        process.start()
        try:
            yield Server(listener.server_port)
        finally:
            process.kill()
            process.join()

"""A scripted model server on a real socket, as strict about conversations as a real provider.

    with ModelServer() as server:
        server.script(Say(calls=[Call("read_file", {"path": "a"})]), Fail(503), "Done.")

A protocol is a module shaped like `server_chat`, and a line in `DIALECTS`. Its `entries` judges a
request, and a `Writer` of its own makes the frames of each reply.
"""

import itertools
import json
import threading
from collections import deque
from dataclasses import replace

from events.content import estimate_tokens
from events.requests import Usage
from tests.kit import server_anthropic, server_chat, server_gemini, server_ollama, server_responses
from tests.kit.server_http import Listener
from tests.kit.server_rules import Malformed, check_conversation
from tests.kit.server_steps import Call, Fail, Raw, Request, Say, Step

__all__ = ["Call", "Fail", "ModelServer", "Raw", "Request", "Say", "Step"]

DIALECTS = (server_gemini, server_anthropic, server_chat, server_ollama, server_responses)
JSON_TYPE = {"content-type": "application/json"}


class ModelServer:
    """A rejected or overflowing request is recorded, and uses up no step of the script."""

    def __init__(self, *, window_tokens=131_072):
        self.window_tokens = window_tokens
        """None neither announces a window nor enforces one."""
        self.models = {"test-model": ["completion", "tools"]}
        """What discovery lists: each name with its capabilities. Chat accepts any name."""
        self.pages = {}
        """JSON to serve by path, ahead of the dialects' own discovery answers."""
        self.respond = lambda request: Say("ok")
        self.requests = []
        self.probes = []
        """Every request that is not for chat."""
        self.rejections = []
        self._steps = deque()
        self._call_numbers = itertools.count(1)
        self._changed = threading.Condition()
        self._released = 0
        self._closed = threading.Event()
        self._listener = Listener(self._answer)
        self.url = "http://{}:{}".format(*self._listener.address)
        self.base_url = f"{self.url}/v1"

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.close()

    def close(self):
        with self._changed:
            self._closed.set()
            self._changed.notify_all()
        self._listener.close()

    @property
    def connections(self):
        return len(self._listener.accepted)

    def script(self, *steps):
        self._steps.extend(steps)

    def release(self):
        """Let every request received so far pass its hold, even one that has not reached it."""
        with self._changed:
            self._released = len(self.requests)
            self._changed.notify_all()

    def wait_for_requests(self, count, timeout_s=20):
        """Blocks, so a trio test calls it through `trio.to_thread.run_sync`."""
        with self._changed:
            arrived = self._changed.wait_for(lambda: len(self.requests) >= count, timeout_s)
        assert arrived, f"expected {count} requests, but {len(self.requests)} came"
        return self.requests[:count]

    def _answer(self, request, exchange):
        dialect = next((each for each in DIALECTS if each.serves(request.path)), None)
        if dialect is None:
            return self._answer_probe(request, exchange)
        with self._changed:
            self.requests.append(request)
            number = len(self.requests)
            step = self._refusal(dialect, request)
            if step is None and self._steps:
                step = self._steps.popleft()
            self._changed.notify_all()
        if step is None:
            step = self.respond(request)
        match Say(step) if isinstance(step, str) else step:
            case Say() as say:
                self._stream(dialect, say, number, exchange)
            case Fail(in_stream=True):
                exchange.start_stream(dialect.CONTENT_TYPE)
                exchange.send_chunk(dialect.frame(dialect.error(step)))
                exchange.end_stream()
            case Fail():
                body = json.dumps(dialect.error(step)).encode()
                exchange.send_whole(step.status, {**JSON_TYPE, **step.headers}, body)
            case Raw():
                exchange.send_whole(step.status, step.headers, step.body)
            case _:
                raise TypeError(f"not a step: {step!r}")

    def _answer_probe(self, request, exchange):
        self.probes.append(request)
        pages = [self.pages.get(request.path), *(each.discover(self, request) for each in DIALECTS)]
        page = next((page for page in pages if page is not None), None)
        status, page = (404, {"error": "not found"}) if page is None else (200, page)
        exchange.send_whole(status, JSON_TYPE, json.dumps(page).encode())

    def _refusal(self, dialect, request):
        try:
            entries = dialect.entries(request)
            check_conversation(entries)
        except (Malformed, ValueError, LookupError, TypeError) as error:
            reason = str(error) if isinstance(error, Malformed) else f"invalid body: {error!r}"
            self.rejections.append(reason)
            return Fail(400, reason)
        tokens = estimate_tokens(len(request.body) - sum(each.media_bytes for each in entries))
        if self.window_tokens and tokens > self.window_tokens:
            return dialect.overflow(tokens, self.window_tokens)
        return None

    def _stream(self, dialect, say, number, exchange):
        request = self.requests[number - 1]
        writer = dialect.Writer(request)
        exchange.start_stream(dialect.CONTENT_TYPE)
        for sent_chars, frame in _prose_frames(writer, say):
            if frame:
                self._pause(say.delay_s)
                exchange.send_chunk(frame)
            if sent_chars == say.hold_after_chars:
                self._hold(number, say.keep_alive_s, exchange, dialect.KEEP_ALIVE)
            if sent_chars == say.cut_after_chars:
                raise ConnectionAbortedError
        for index, call in enumerate(say.calls):
            if call.id is None:
                call = replace(call, id=f"call_{next(self._call_numbers)}")
            for frame in writer.call(index, call, say.chunk_chars):
                self._pause(say.delay_s)
                exchange.send_chunk(frame)
        exchange.send_chunk(writer.ending(say, say.usage or _count_usage(request, say)))
        exchange.end_stream()

    def _hold(self, number, keep_alive_s, exchange, keep_alive):
        def over():
            return self._released >= number or self._closed.is_set()

        while True:
            with self._changed:
                if self._changed.wait_for(over, keep_alive_s):
                    break
            exchange.send_chunk(keep_alive)
        self._pause(0)

    def _pause(self, delay_s):
        if self._closed.wait(delay_s):
            raise ConnectionAbortedError


def _prose_frames(writer, say):
    """Each frame with the characters sent so far. Chunks also end at a hold and at a cut."""
    prose = say.reasoning + say.text
    marks = {say.hold_after_chars, say.cut_after_chars} - {None}
    assert all(mark <= len(prose) for mark in marks), "a hold or a cut lies past the text's end"
    edges = {*range(0, len(prose), say.chunk_chars), len(say.reasoning), len(prose), *marks}
    yield 0, b""
    for start, end in itertools.pairwise(sorted(edges)):
        encode = writer.reasoning if start < len(say.reasoning) else writer.text
        yield end, encode(prose[start:end])


def _count_usage(request, say):
    said = say.reasoning + say.text + "".join(call.arguments_text for call in say.calls)
    return Usage(
        input_tokens=estimate_tokens(len(request.body)),
        output_tokens=estimate_tokens(len(said.encode())),
    )

"""A model that does anything a model can, behind a network that does anything a network can.

The strict test server judges and answers each request, in all five protocols, without a socket.
"""

import string
from collections import deque
from contextlib import suppress
from email.message import Message
from hashlib import sha256

import httpx2
import trio

from tests.kit.made_up import noise
from tests.kit.server import Call, Fail, ModelServer, Request, Say

_WAY_OUT = {"outside_sandbox": True, "reason": "it must"}
FILES = ("a.txt", "b.txt")
SECRET = noise(20, letters=string.ascii_letters)
"""Every file holds it. It has no digit, as the numbers in a file are its edits."""
_END = "API_KEY=[masked:API_KEY]\nEND"


class _Answer(httpx2.AsyncByteStream):
    """Takes the server's answer as its HTTP exchange does, and gives it out slowly."""

    def __init__(self, rng):
        self.rng, self.chunks, self.is_whole = rng, deque(), False

    def send_whole(self, status, headers, body):
        self.status, self.headers, self.is_whole = status, headers, True
        self.chunks.append(body)

    def start_stream(self, content_type):
        self.status, self.headers = 200, {"content-type": content_type}

    def send_chunk(self, data):
        cut = self.rng.randint(0, len(data))
        self.chunks += data[:cut], data[cut:]

    def end_stream(self):
        self.is_whole = True

    async def __aiter__(self):
        for chunk in self.chunks:
            if self.rng.random() < 0.1:
                await trio.sleep(9999 if self.rng.random() < 0.02 else self.rng.random())
            yield chunk
        if not self.is_whole:
            raise httpx2.ReadError("reset")


class Model:
    """Stands in for the transport's pool of connections."""

    def __init__(self, server: ModelServer, rng, disk):
        self.server, self.rng, self.disk = server, rng, disk
        self.unsynced_requests = 0
        self.cut_streams = 0
        self._commands = 0
        server.respond = self._step

    async def handle_async_request(self, request):
        headers = Message()
        for name, value in request.headers.items():
            headers[name] = value
        received = Request(request.url.path, request.url.query.decode(), headers, request.content)
        answer, before = _Answer(self.rng), len(self.server.requests)
        with suppress(ConnectionAbortedError):
            self.server._answer(received, answer)
        if len(self.server.requests) > before:
            logged = self.disk.durable.count(sha256(received.body).hexdigest().encode())
            sent = sum(each.body == received.body for each in self.server.requests)
            self.unsynced_requests += logged < sent
        await trio.sleep(self.rng.random())
        return httpx2.Response(
            answer.status, headers={k: str(v) for k, v in answer.headers.items()}, stream=answer
        )

    async def aclose(self):
        pass

    def _step(self, request):
        rng = self.rng
        text = rng.choice(["Done.", "{}", "Some words é 東京. " * rng.choice([1, 4, 200]), ""])
        prose = {
            "text": text,
            "reasoning": rng.choice(["", "Hm."]),
            "chunk_chars": 20 + len(text) // 3,
        }
        if rng.random() < 0.05:
            prose |= {"text": f"Let me see.</think>{text}", "reasoning": "", "chunk_chars": 9}
        roll = rng.random()
        if roll < 0.12:
            return rng.choice(
                [
                    Fail(500),
                    Fail(429, headers={"retry-after": "30"}),
                    Fail(401),
                    Fail(400, "Unknown: stream_options, cache_control, prompt_cache_key"),
                    Fail(529, in_stream=True),
                ]
            )
        if roll < 0.2:
            self.cut_streams += 1
            return Say(**prose, cut_after_chars=rng.randint(0, len(text)))
        if roll < 0.6 and b"bash_exec" in request.body:
            return Say(**prose, calls=[self._call() for _ in range(rng.randint(1, 3))])
        if roll < 0.65:
            call = self._call()
            return Say(f'{{"name": "{call.name}", "arguments": {call.arguments_text}}}')
        return Say(**prose)

    def _call(self):
        rng, self._commands = self.rng, self._commands + 1
        path = rng.choice(FILES)
        edit = {"old_string": _END, "new_string": f"{self._commands} {_END}"}
        # The last may miss, and then the first must not be made.
        halves = [
            {"old_string": _END, "new_string": f"{self._commands} HALF {_END}"},
            {"old_string": rng.choice(["HALF ", "HALF ", "ABSENT"]), "new_string": ""},
        ]
        return rng.choice(
            [
                Call("bash_exec", {"command": f"work {self._commands}"}),
                Call("bash_exec", {"command": f"work {self._commands}"}),
                rng.choice(
                    [
                        Call("bash_exec", {"command": f"git commit -m {self._commands}"}),
                        Call("bash_exec", {"command": f"grep {self._commands} {path}"}),
                        Call("bash_exec", {"command": f"work {self._commands}", **_WAY_OUT}),
                    ]
                ),
                rng.choice(
                    [
                        Call("read_file", {"file_path": path}),
                        Call("read_file", {"file_path": path, "limit": 1}),
                        Call("search_local", {"query": "API_KEY", "context": 1}),
                        Call("recall", {"query": "API_KEY output"}),
                    ]
                ),
                Call("edit_file", {"file_path": path, **rng.choice([edit, {"edits": halves}])}),
                rng.choice(
                    [
                        Call("no_such_tool"),
                        Call("task", {"prompt": "look around"}),
                        Call("task", {"prompt": "do a part", "agent": "general"}),
                        Call("todo_write", {"todos": [{"content": "a step"}] * rng.randint(0, 2)}),
                    ]
                ),
            ]
        )

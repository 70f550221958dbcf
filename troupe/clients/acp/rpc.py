"""JSON-RPC 2.0 over two pipes, one message to a line."""

import json
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from itertools import count
from typing import Any

import msgspec
import trio
from msgspec import UNSET, Raw, Struct, UnsetType

from actors.world.streams import read_some, write_patiently
from events.content import repair
from store.errors import TroupeError, UsageError, explain, first_of

PARSE_ERROR, INVALID_REQUEST, NO_SUCH_METHOD, INVALID_PARAMS = -32700, -32600, -32601, -32602
FAILED, NOT_FOUND = -32603, -32002
LINE_LIMIT_BYTES = 100_000_000

Id = int | str | None
Method = tuple[type[Struct], Callable[[Any], Awaitable[object]]]
"""The type of its parameters, and what answers it."""


class RpcError(TroupeError):
    def __init__(self, code: int, message: str) -> None:
        super().__init__(message)
        self.code = code


class _Message(Struct):
    id: Id | UnsetType = UNSET
    method: str | None = None
    params: Raw = Raw(b"{}")
    result: Raw = Raw(b"null")


class Peer:
    """Sending only queues a message, so messages leave in the order of the calls."""

    def __init__(self, input_fd: int, output_fd: int) -> None:
        self._input_fd, self._output_fd = input_fd, output_fd
        self._outbox: list[bytes] = []
        self._queued, self._writing = trio.Event(), trio.Lock()
        self._reading = trio.CancelScope()
        self._ids = count(1)
        self._awaited: dict[Id, trio.MemorySendChannel[Raw]] = {}

    def notify(self, method: str, params: object) -> None:
        self._send(method=method, params=params)

    async def request(self, method: str, params: object) -> Raw:
        """Gives the result, which is `null` if the other side answered with an error."""
        number = next(self._ids)
        self._awaited[number], replies = trio.open_memory_channel[Raw](1)
        self._send(id=number, method=method, params=params)
        try:
            return await replies.receive()
        finally:
            if self._awaited.pop(number, None):
                self.notify("$/cancel_request", {"requestId": number})

    async def flush(self) -> None:
        """Waits for the other side to read. Whoever sends much calls this, to bound the queue."""
        async with self._writing:
            data, self._outbox = b"".join(self._outbox), []
            if await write_patiently(self._output_fd, data):
                self.stop_reading()

    async def keep_writing(self) -> None:
        while True:
            await self._queued.wait()
            self._queued = trio.Event()
            await self.flush()

    def stop_reading(self) -> None:
        self._reading.cancel()

    async def serve(self, methods: Mapping[str, Method], nursery: trio.Nursery) -> None:
        """Reads until the input ends. Each request is answered by a task of its own."""
        with self._reading:
            async for line in self._lines():
                try:
                    message = _decode(line)
                except RpcError as error:
                    self._fail(None, error)
                    continue
                if message.method is not None:
                    await nursery.start(self._answer, message, methods.get(message.method))
                elif message.id is UNSET:
                    self._fail(None, RpcError(INVALID_REQUEST, "The message has no method."))
                elif waiter := self._awaited.pop(message.id, None):
                    waiter.send_nowait(message.result)

    async def _answer(
        self, message: _Message, method: Method | None, task_status: trio.TaskStatus[None]
    ) -> None:
        # It runs up to its first wait before the next line is read, so a cancel finds its prompt.
        task_status.started()
        try:
            if method is None:
                raise RpcError(NO_SUCH_METHOD, f"troupe has no method {message.method}.")
            result = await method[1](_parameters(message, method[0]))
        except Exception as error:
            if message.id is not UNSET:
                self._fail(message.id, error)
        else:
            if message.id is not UNSET:
                self._send(id=message.id, result=result or {})

    def _fail(self, request: Id, error: BaseException) -> None:
        code = INVALID_PARAMS if isinstance(error, UsageError) else FAILED
        code = error.code if isinstance(error, RpcError) else code
        self._send(id=request, error={"code": code, "message": describe(error)})

    def _send(self, **fields: object) -> None:
        self._outbox.append(msgspec.json.encode({"jsonrpc": "2.0", **fields}) + b"\n")
        self._queued.set()

    async def _lines(self) -> AsyncIterator[bytes]:
        line, is_too_long = bytearray(), False
        while data := await read_some(self._input_fd) or (b"\n" if line else b""):
            *ended, rest = data.split(b"\n")
            for end in ended:
                if is_too_long:
                    problem = f"A message was over the limit of {LINE_LIMIT_BYTES // 10**6} MB."
                    self._fail(None, RpcError(INVALID_REQUEST, problem))
                elif whole := bytes(line + end).strip():
                    yield whole
                line, is_too_long = bytearray(), False
            line += rest
            if len(line) > LINE_LIMIT_BYTES:
                line, is_too_long = bytearray(), True


def describe(error: BaseException) -> str:
    error = first_of(error)
    is_expected = isinstance(error, TroupeError | OSError)
    return repair(explain(error) if is_expected else f"internal error: {error!r}")


def _decode(line: bytes) -> _Message:
    try:
        # JavaScript writes half of a surrogate pair if it cuts a string there. msgspec refuses it.
        mended = repair(json.dumps(json.loads(line), ensure_ascii=False))
        return msgspec.json.decode(mended, type=_Message)
    except msgspec.ValidationError as error:
        raise RpcError(INVALID_REQUEST, f"The message is not JSON-RPC: {error}.") from None
    except (ValueError, RecursionError) as error:
        raise RpcError(PARSE_ERROR, f"The line is not JSON: {error}.") from None


def _parameters(message: _Message, kind: type[Struct]) -> Struct:
    try:
        return msgspec.convert(msgspec.json.decode(message.params) or {}, kind)
    except msgspec.ValidationError as error:
        raise UsageError(f"{message.method}: {error}.") from None

"""The stdio transport, over a child that ends as every child of troupe does.

The SDK's own leaves behind what a server has started, and the server itself if troupe is killed.
"""

import os
import subprocess
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import anyio
import trio
from anyio.streams.memory import MemoryObjectReceiveStream, MemoryObjectSendStream
from mcp.shared.message import SessionMessage
from mcp.types import jsonrpc_message_adapter

from actors.world.process import end_session, guarded
from store.config.mcp_servers import ServerConfig
from store.errors import TroupeError

MESSAGE_LIMIT_BYTES = 32_000_000
_STDERR_KEPT_BYTES = 8192
_EXIT_GRACE_S = 0.5
_LAST_WORDS_S = 0.1

_Incoming = SessionMessage | Exception
_Streams = tuple[MemoryObjectReceiveStream[_Incoming], MemoryObjectSendStream[SessionMessage]]


@asynccontextmanager
async def open_stdio(
    config: ServerConfig, environment: Mapping[str, str], stderr: bytearray
) -> AsyncIterator[_Streams]:
    """Raises `TroupeError` when the server ends. `stderr` keeps the end of its error output."""
    to_client, incoming = anyio.create_memory_object_stream[_Incoming]()
    outgoing, from_client = anyio.create_memory_object_stream[SessionMessage]()
    with to_client, incoming, outgoing, from_client:
        async with _child(config, environment, stderr) as process, trio.open_nursery() as nursery:
            assert process.stdin and process.stdout and process.stderr
            nursery.start_soon(_read, process.stdout, to_client)
            nursery.start_soon(_write, from_client, process.stdin)
            nursery.start_soon(_keep_end, process.stderr, stderr)
            nursery.start_soon(_raise_at_exit, process)
            yield incoming, outgoing
            nursery.cancel_scope.cancel()


@asynccontextmanager
async def _child(
    config: ServerConfig, environment: Mapping[str, str], stderr: bytearray
) -> AsyncIterator[trio.Process]:
    async with guarded() as guard_input:
        with trio.CancelScope(shield=True):
            process = await trio.lowlevel.open_process(
                [config.command, *config.args],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                cwd=Path(config.cwd).expanduser(),
                env={**environment, **config.env},
                start_new_session=True,
            )
        assert process.stdin and process.stdout and process.stderr
        try:
            os.write(guard_input, b"%d\n" % process.pid)
            yield process
        finally:
            with trio.CancelScope(shield=True):
                await process.stdin.aclose()  # The protocol's way to ask a server to end.
                with trio.move_on_after(_EXIT_GRACE_S):
                    await process.wait()
                await end_session(process)
                with trio.move_on_after(_LAST_WORDS_S):
                    await _keep_end(process.stderr, stderr)
                await process.stdout.aclose()
                await process.stderr.aclose()


async def _read(
    stdout: trio.abc.ReceiveStream, to_client: MemoryObjectSendStream[_Incoming]
) -> None:
    pending = bytearray()
    async for data in stdout:
        pending += data
        if len(pending) > MESSAGE_LIMIT_BYTES:
            raise TroupeError("it sent a message over the limit of 32 MB")
        if b"\n" in data:
            *lines, pending = pending.split(b"\n")
            for line in lines:
                # Many servers also print a banner or their log here.
                with suppress(ValueError, anyio.BrokenResourceError):
                    text = line.decode(errors="replace")
                    message = jsonrpc_message_adapter.validate_json(text, by_name=False)
                    await to_client.send(SessionMessage(message))
    await trio.sleep(_EXIT_GRACE_S)  # An exit status says more, so it gets to be first.
    raise TroupeError("it closed its output")


async def _write(
    from_client: MemoryObjectReceiveStream[SessionMessage], stdin: trio.abc.SendStream
) -> None:
    async for outgoing in from_client:
        line = outgoing.message.model_dump_json(by_alias=True, exclude_unset=True)
        with suppress(trio.BrokenResourceError):  # Its exit is reported instead.
            await stdin.send_all(f"{line}\n".encode())


async def _keep_end(stream: trio.abc.ReceiveStream, kept: bytearray) -> None:
    async for data in stream:
        kept += data
        del kept[:-_STDERR_KEPT_BYTES]


async def _raise_at_exit(process: trio.Process) -> None:
    status = await process.wait()
    await trio.sleep(_LAST_WORDS_S)
    if status < 0:
        raise TroupeError(f"it was ended by signal {-status}")
    raise TroupeError(f"it exited with status {status}")

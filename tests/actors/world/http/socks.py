"""A SOCKS5 proxy on loopback, which takes every connection to one port of the test's own."""

from contextlib import asynccontextmanager, suppress
from types import SimpleNamespace

import trio


@asynccontextmanager
async def open_socks(port, password=None):
    """Its `asked` lists the hosts and ports that clients named."""
    asked = []

    async def read(stream, size):
        data = b""
        while len(data) < size:
            if not (more := await stream.receive_some(size - len(data))):
                raise trio.BrokenResourceError
            data += more
        return data

    async def counted(stream):
        return await read(stream, (await read(stream, 1))[0])

    async def pump(source, sink):
        with suppress(trio.BrokenResourceError):
            async for data in source:
                await sink.send_all(data)
            await sink.send_eof()

    async def serve(client):
        with suppress(trio.BrokenResourceError):
            await read(client, 1)
            await counted(client)
            await client.send_all(b"\5\2" if password else b"\5\0")
            if password:
                await read(client, 1)
                _, given = await counted(client), await counted(client)
                await client.send_all(b"\1\0" if given == password.encode() else b"\1\1")
            assert await read(client, 4) == b"\5\1\0\3", "the client looked the name up itself"
            asked.append(((await counted(client)).decode(), int.from_bytes(await read(client, 2))))
            await client.send_all(b"\5\0\0\1" + bytes(6))
            far = await trio.open_tcp_stream("127.0.0.1", port)
            async with far, trio.open_nursery() as nursery:
                nursery.start_soon(pump, client, far)
                await pump(far, client)

    listeners = await trio.open_tcp_listeners(0, host="127.0.0.1")
    async with trio.open_nursery() as nursery:
        nursery.start_soon(trio.serve_listeners, serve, listeners)
        address = f"127.0.0.1:{listeners[0].socket.getsockname()[1]}"
        yield SimpleNamespace(address=address, asked=asked)
        nursery.cancel_scope.cancel()

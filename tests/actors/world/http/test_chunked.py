from contextlib import aclosing

import h11
import httpx2
import trio
from h11._readers import ChunkedReader
from hypothesis import given, settings
from hypothesis import strategies as st

from actors.world.http.chunked import join_chunks
from actors.world.http.connections import Pools

HEAD = b"HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n"
FRAMES = [
    *[b"1\r\na\r\n", b"A\r\n\r\n1\r\nb\r\n..\r\n", b"01\r\nc\r\n", b"1;x=y\r\nd\r\n"],
    *[b"0\r\n\r\n", b"0\r\nx: y\r\n\r\n", b"2\r\nlong\r\n", b"1\r\ne\n", b"z\r\n", b"ff\r\n"],
]


def read(body, size, *, joins):
    """The data, and how the body ended."""
    join_chunks()
    connection, data = h11.Connection(h11.CLIENT), b""
    connection.send(h11.Request(method="GET", target="/", headers=[("host", "a.test")]))
    connection.receive_data(HEAD)
    connection.next_event()
    if not joins:
        connection._reader = ChunkedReader()
    try:
        for start in range(0, len(body), size):
            connection.receive_data(body[start : start + size])
            while isinstance(event := connection.next_event(), h11.Data):
                data += event.data
            if event is not h11.NEED_DATA:
                return data, event
    except h11.RemoteProtocolError as error:
        return data, str(error)
    return data, "unfinished"


@settings(deadline=None, database=None)
@given(st.lists(st.sampled_from(FRAMES)).map(b"".join), st.integers(1, 60))
def test_any_body_reads_as_it_does_with_h11_alone(body, size):
    assert read(body, size, joins=True) == read(body, size, joins=False)


async def test_chunks_that_arrive_together_are_read_together(nursery):
    async def answer(stream):
        await stream.receive_some()
        await stream.send_all(HEAD + b"1\r\na\r\n" * 3 + b"0\r\n\r\n")

    listeners = await trio.open_tcp_listeners(0, host="127.0.0.1")
    await nursery.start(trio.serve_listeners, answer, listeners)
    origin = f"http://127.0.0.1:{listeners[0].socket.getsockname()[1]}"
    async with aclosing(Pools()) as pools:
        pool = await pools.for_origin(origin)
        response = await pool.handle_async_request(httpx2.Request("GET", origin))
        assert [chunk async for chunk in response.aiter_bytes()] == [b"aaa"]

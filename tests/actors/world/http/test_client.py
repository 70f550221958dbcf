import ssl
from contextlib import suppress

import pytest
import trio
import trustme

from actors.world.http.client import fetch
from actors.world.http.connections import WebError
from actors.world.http.messages import prepare
from tests.actors.world.http.site import Names


async def greet(stream):
    with suppress(trio.BrokenResourceError):
        async with stream:
            await stream.receive_some()
            await stream.send_all(b"HTTP/1.1 200 OK\r\ncontent-length: 2\r\n\r\nhi")


async def admit(step, private):
    assert private


async def test_a_certificate_is_checked_against_the_name_though_an_address_is_dialled(
    nursery, tmp_path, monkeypatch
):
    Names()
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("home.test").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    monkeypatch.setenv("no_proxy", "*")
    listeners = await trio.open_ssl_over_tcp_listeners(0, context, host="127.0.0.1")
    await nursery.start(trio.serve_listeners, greet, listeners)
    port = listeners[0].transport_listener.socket.getsockname()[1]

    sizes = []
    response = await fetch(await prepare(f"home.test:{port}"), admit, sizes.append)
    assert (response.body, sizes) == (b"hi", [2])
    with pytest.raises(WebError, match="is not trusted"):
        await fetch(await prepare(f"127.0.0.1:{port}"), admit, sizes.append)

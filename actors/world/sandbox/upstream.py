"""The proxy's far side: a stream to the host itself, or to the user's own proxy."""

from collections.abc import Iterable
from urllib.parse import SplitResult, unquote

import trio

from actors.world.http.client import CONNECT_TIMEOUT_S
from actors.world.http.connections import WebError

_PORTS = {"http": 80, "https": 443}


def is_socks(proxy: SplitResult) -> bool:
    return proxy.scheme not in _PORTS


async def open_direct(addresses: Iterable[str], port: int) -> tuple[trio.abc.Stream, str]:
    """Gives the stream, and the first address that accepted."""
    reason = "no answer"
    for address in addresses:
        try:
            with trio.move_on_after(CONNECT_TIMEOUT_S):
                return await trio.open_tcp_stream(address, port), address
        except OSError as error:
            reason = _reason(error)
    raise WebError(reason)


async def open_proxy(proxy: SplitResult, host: str, port: int) -> tuple[trio.abc.Stream, str]:
    """A SOCKS proxy's stream already leads to the host. An HTTP proxy has yet to be told of it."""
    name, reason = proxy.hostname or "", "no answer"
    proxy_port = proxy.port or _PORTS[proxy.scheme]
    try:
        with trio.move_on_after(CONNECT_TIMEOUT_S):
            stream: trio.abc.Stream
            if proxy.scheme == "https":
                stream = await trio.open_ssl_over_tcp_stream(
                    name, proxy_port, https_compatible=True
                )
            else:
                stream = await trio.open_tcp_stream(name, proxy_port)
            try:
                if is_socks(proxy):
                    await _ask_socks(stream, proxy, host, port)
            except BaseException:
                await trio.aclose_forcefully(stream)
                raise
            return stream, f"proxy {name}"
    except (OSError, UnicodeError, trio.BrokenResourceError) as error:
        reason = _reason(error)
    raise WebError(f"could not connect to the proxy at {name}: {reason}")


async def _ask_socks(stream: trio.abc.Stream, proxy: SplitResult, host: str, port: int) -> None:
    from socksio import ProtocolError, socks5

    socks = socks5.SOCKS5Connection()

    async def exchange(
        request: socks5.SOCKS5RequestType | socks5.SOCKS5UsernamePasswordRequest,
    ) -> object:
        socks.send(request)
        await stream.send_all(socks.data_to_send())
        reply = await _read(stream, 2)
        if isinstance(request, socks5.SOCKS5CommandRequest):
            # The host's own first bytes may follow at once, so only the reply itself is read.
            reply += await _read(stream, 3)
            reply += await _read(stream, {1: 3, 4: 15}.get(reply[3], reply[4]) + 2)
        return socks.receive_data(reply)

    methods = socks5.SOCKS5AuthMethod
    offered = [methods.NO_AUTH_REQUIRED, *[methods.USERNAME_PASSWORD] * bool(proxy.username)]
    login = (unquote(each or "").encode() for each in (proxy.username, proxy.password))
    try:
        reply = await exchange(socks5.SOCKS5AuthMethodsRequest(offered))
        if reply == socks5.SOCKS5AuthReply(methods.USERNAME_PASSWORD):
            reply = await exchange(socks5.SOCKS5UsernamePasswordRequest(*login))
        if reply not in (
            socks5.SOCKS5AuthReply(methods.NO_AUTH_REQUIRED),
            socks5.SOCKS5UsernamePasswordReply(success=True),
        ):
            raise WebError("the user's own proxy refused the login")
        connect = socks5.SOCKS5Command.CONNECT
        reply = await exchange(socks5.SOCKS5CommandRequest.from_address(connect, (host, port)))
    except ProtocolError:
        raise WebError("the user's own proxy does not speak SOCKS5") from None
    if getattr(reply, "reply_code", None) != socks5.SOCKS5ReplyCode.SUCCEEDED:
        raise WebError("the user's own proxy refused the connection")


async def _read(stream: trio.abc.Stream, size_bytes: int) -> bytes:
    data = b""
    while len(data) < size_bytes:
        if not (more := await stream.receive_some(size_bytes - len(data))):
            raise WebError("the user's own proxy hung up")
        data += more
    return data


def _reason(error: BaseException) -> str:
    cause = error.__cause__ or error
    first = cause.exceptions[0] if isinstance(cause, BaseExceptionGroup) else cause
    return str(getattr(first, "strerror", None) or "no answer").rpartition(": ")[2].lower()

"""Which addresses are private, and what of a request may be shown. Nothing here does I/O."""

import base64
import re
import socket
from collections.abc import Iterable
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from urllib.parse import unquote, urlsplit

from msgspec import Struct

from events.regex import regex
from store.config.secrets import HIDDEN, SECRET_NAME, without_credentials

_PARAMETER = regex(r"([^&;=]+)=[^&;]*")
_CARRY_IPV4 = tuple(map(ip_network, ("::ffff:0:0/96", "::/96", "64:ff9b::/96")))
"""Mapped, compatible and NAT64 addresses, whose last 32 bits say where they lead."""


class Unprinted(Struct, frozen=True):
    """It may hold a credential, so an error that quotes it must show none of its fields."""

    def __repr__(self) -> str:
        return f"<{type(self).__name__}>"


def literal_address(host: str) -> IPv4Address | IPv6Address | None:
    """The address that a host spells, also as `2130706433`, `0x7f.1` or `::ffff:127.0.0.1`."""
    try:
        address = ip_address(host)
    except ValueError:
        try:
            return IPv4Address(socket.inet_aton(host.removesuffix(".")))
        except (OSError, ValueError):
            return None
    if isinstance(address, IPv4Address):
        return address
    if any(address in network for network in _CARRY_IPV4) and not address.is_loopback:
        return IPv4Address(address.packed[-4:])
    return address.sixtofour or address


def is_private(host: str) -> bool:
    """Whether the host is plainly not on the internet. Other names are judged once resolved."""
    address = literal_address(host)
    if address is None:
        return is_loopback(host)
    is_site_local = isinstance(address, IPv6Address) and address.is_site_local
    return not address.is_global or address.is_multicast or address.is_reserved or is_site_local


def is_loopback(host: str) -> bool:
    if address := literal_address(host):
        return address.is_loopback or address.is_unspecified
    return host.lower().removesuffix(".").rpartition(".")[2] == "localhost"


def origin_of(url: object) -> str:
    """The URL's scheme, host and port, without any user or password."""
    parts = urlsplit(str(url))
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"


def basic_authorization(user: str, password: str) -> str:
    return "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()


def shown_url(url: str) -> str:
    """Keeps the query, since the user must see what is sent, but not its secret-looking values."""

    def hide(parameter: re.Match[str]) -> str:
        name = parameter[1]
        return f"{name}={HIDDEN}" if SECRET_NAME.search(unquote(name)) else parameter[0]

    base, mark, query = url.partition("#")[0].partition("?")
    return without_credentials(base) + mark + _PARAMETER.sub(hide, query)


def shown_headers(headers: Iterable[tuple[str, str]]) -> list[str]:
    def shown(name: str, value: str) -> str:
        if name.lower() == "location":
            return shown_url(value)
        is_secret = SECRET_NAME.search(name) and name.lower() != "www-authenticate"
        return HIDDEN if is_secret else value

    return [f"{name}: {shown(name, value)}" for name, value in headers]

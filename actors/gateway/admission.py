"""Who may connect. It is decided from the opening request alone, before the handshake ends."""

import re
from collections.abc import Sequence
from hmac import compare_digest
from http import HTTPStatus
from typing import NamedTuple
from urllib.parse import parse_qsl

from actors.gateway.address import Address

Headers = Sequence[tuple[bytes, bytes]]


class NotAdmitted(Exception):
    def __init__(self, status: HTTPStatus, reason: str) -> None:
        super().__init__(reason)
        self.status = status


class Ticket(NamedTuple):
    name: str
    """Empty if the client gave none."""
    read_only: bool
    after_seq: int
    answers: bool
    """Whether the client said that it can answer questions, and has the token to do so."""
    is_window: bool = False
    """Whether it is troupe's own, which takes transients and lends its abilities."""


def admit(address: Address, host: str, target: str, headers: Headers, head_seq: int) -> Ticket:
    # A web page can reach loopback, but cannot choose either of these two headers.
    own_origin = f"http://{address.host}".encode()
    if host != address.host or any(origin != own_origin for origin in _values(headers, b"origin")):
        raise NotAdmitted(HTTPStatus.FORBIDDEN, "The Host or the Origin is not this server's own.")
    given = b",".join(_values(headers, b"authorization"))
    may_send = compare_digest(given, f"Bearer {address.token}".encode())
    may_read = compare_digest(given, f"Bearer {address.read_only_token}".encode())
    if not (may_send or may_read):
        raise NotAdmitted(HTTPStatus.UNAUTHORIZED, "Send `Authorization: Bearer TOKEN`.")
    query = dict(parse_qsl(target.partition("?")[2], keep_blank_values=True))
    after, name = query.get("after", str(head_seq)), query.get("name", "")
    if not re.fullmatch(r"[0-9]{1,18}", after) or int(after) > head_seq:
        raise NotAdmitted(HTTPStatus.BAD_REQUEST, f"`after` is a seq from 0 to {head_seq}.")
    if not re.fullmatch(r"[A-Za-z0-9_-]{0,32}", name):
        raise NotAdmitted(HTTPStatus.BAD_REQUEST, "`name` is up to 32 letters, digits, - and _.")
    answers, is_window = may_send and query.get("answers") == "1", query.get("window") == "1"
    return Ticket(name, not may_send, int(after), answers, is_window)


def _values(headers: Headers, name: bytes) -> list[bytes]:
    return [value for key, value in headers if key.lower() == name]

"""One connection through the proxy, as both its protocol and its judge see it."""

from collections.abc import Awaitable, Callable

from msgspec import Struct


class Refused(Exception):
    """The client gets this status, and the message as the body."""

    def __init__(self, message: str, status: int = 403) -> None:
        super().__init__(message)
        self.status = status


class Passage(Struct):
    """What a client asked for, and what has come of it so far."""

    host: str = ""
    port: int = 0
    user: str = ""
    """The user name in the client's proxy address, if it sent one."""
    address: str = ""
    sent_bytes: int = 0
    received_bytes: int = 0
    error: str = ""


Admit = Callable[[tuple[str, ...]], Awaitable[None]]
"""Given the private addresses that the passage would reach. It raises `Refused` to forbid it."""

"""Where a session listens, and its tokens. Only this private file ever holds them."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import msgspec

from store.atomic import write_atomically
from store.config.secrets import LISTEN_TOKEN_PREFIX
from store.sessions import Session

LOOPBACK = "127.0.0.1"


class Address(msgspec.Struct, frozen=True):
    url: str
    token: str
    read_only_token: str

    @classmethod
    def fresh(cls, port: int) -> "Address":
        return cls(f"ws://{LOOPBACK}:{port}", _fresh_token(), _fresh_token())

    @property
    def host(self) -> str:
        """With the port, as in a `Host` header."""
        return urlsplit(self.url).netloc

    @property
    def port(self) -> int:
        return urlsplit(self.url).port or 0

    def __repr__(self) -> str:
        return f"Address({self.url})"  # An error's text may reach the log.


def _fresh_token() -> str:
    return LISTEN_TOKEN_PREFIX + secrets.token_hex(32)


def address_file(session: Session) -> Path:
    return session.folder / "listen.json"


def read_address(session: Session) -> Address | None:
    try:
        return msgspec.json.decode(address_file(session).read_bytes(), type=Address)
    except (FileNotFoundError, NotADirectoryError, msgspec.DecodeError):
        return None


@contextmanager
def advertised(session: Session, address: Address) -> Iterator[None]:
    write_atomically(address_file(session), msgspec.json.encode(address) + b"\n", mode=0o600)
    try:
        yield
    finally:
        address_file(session).unlink(missing_ok=True)

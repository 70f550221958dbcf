"""The messages that are not the log's own records. Those have a `seq`, and these never do."""

from typing import Literal

import msgspec

from events.commands import parse_line

MESSAGE_LIMIT_BYTES = 16 * 2**20


class _Message(msgspec.Struct, frozen=True, omit_defaults=True, tag=str.lower):
    pass


class Welcome(_Message, frozen=True):
    session: str
    client: str
    read_only: bool
    after: int
    """The records that follow begin just after this `seq`."""


class Error(_Message, frozen=True):
    """A client's message was refused, and changed nothing."""

    message: str
    text: str = ""
    """If it was a prompt, its text, so that the client can offer it again."""


class Prompt(_Message, frozen=True, forbid_unknown_fields=True):
    text: str
    shown: str = ""


class Answer(_Message, frozen=True, forbid_unknown_fields=True):
    asked: int
    """The question's `seq`. Its id may be used again, and a late answer must not fit the next."""
    key: str
    text: str = ""


class Cancel(_Message, frozen=True, forbid_unknown_fields=True):
    pass


class Background(_Message, frozen=True, forbid_unknown_fields=True):
    pass


class Stop(_Message, frozen=True, forbid_unknown_fields=True):
    """Closes the session, where `/exit` only detaches."""


# The rest is only for troupe's own windows, which connect with `window=1`.


class Flash(_Message, frozen=True):
    """A transient, by its class's name."""

    kind: str
    value: msgspec.Raw


class Perform(_Message, frozen=True):
    job: int
    after: int
    """The window must first show the records up to this `seq`."""
    ability: Literal["pty", "clipboard", "editor"]
    text: str
    """The command's label, the text to copy, or the file to edit."""
    command: int = 0
    arguments: tuple[str, ...] = ()
    environment: dict[str, str] = {}


class Abort(_Message, frozen=True):
    job: int


class Output(_Message, frozen=True):
    job: int
    data: bytes


class Performed(_Message, frozen=True):
    job: int
    status: int | None = None
    text: str = ""
    error: str = ""


class Retry(_Message, frozen=True):
    """There may be room for the log again."""


Request = Prompt | Answer | Cancel | Background | Stop
ClientMessage = Request | Output | Performed | Retry
ServerMessage = Welcome | Error | Flash | Perform | Abort


def encode(message: ClientMessage | ServerMessage) -> str:
    return msgspec.json.encode(message).decode()


def means_leaving(text: str) -> bool:
    return parse_line(text).command in ("exit", "quit")

"""The messages that are not the log's own records. Those have a `seq`, and these never do."""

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


ClientMessage = Prompt | Answer | Cancel | Background


def encode(message: ClientMessage | Welcome | Error) -> str:
    return msgspec.json.encode(message).decode()


def means_leaving(text: str) -> bool:
    return parse_line(text).command in ("exit", "quit")

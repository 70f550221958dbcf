"""What a test tells the model server to do, and what the server saw. No protocol shows here."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from email.message import Message
from functools import cached_property

from events.requests import Usage


@dataclass(frozen=True)
class Call:
    name: str
    arguments: dict | str = field(default_factory=dict)
    """A string is sent as it is, so it may be malformed."""
    id: str | None = None
    """None makes up a fresh id; an empty one is left out."""

    @property
    def arguments_text(self):
        return self.arguments if isinstance(self.arguments, str) else json.dumps(self.arguments)

    def fragments(self, size_chars):
        text = self.arguments_text
        return [text[start : start + size_chars] for start in range(0, len(text), size_chars)]


@dataclass(frozen=True)
class Say:
    """Stream reasoning, then text, then calls. Character counts run over reasoning and text."""

    text: str = ""
    reasoning: str = ""
    calls: Sequence[Call] = ()
    finish: str | None = None
    """None is the protocol's ordinary ending."""
    usage: Usage | None = None
    """None is counted from the request and the reply."""
    chunk_chars: int = 16
    delay_s: float = 0
    """The pause before each chunk."""
    hold_after_chars: int | None = None
    """Wait there for `release()`."""
    keep_alive_s: float | None = None
    """While held, send a keep-alive this often."""
    cut_after_chars: int | None = None
    """Drop the connection there."""


@dataclass(frozen=True)
class Fail:
    status: int = 500
    message: str = "The server had an error."
    headers: Mapping[str, str] = field(default_factory=dict)
    in_stream: bool = False
    """Answer 200, then send the error as an event."""
    code: str | None = None
    """The provider's own word, such as `insufficient_quota`."""


@dataclass(frozen=True)
class Raw:
    """Exactly this body, for servers that break their protocol."""

    body: bytes
    status: int = 200
    headers: Mapping[str, str] = field(default_factory=dict)


Step = Say | Fail | Raw | str


@dataclass(frozen=True)
class Request:
    path: str
    query: str
    headers: Message
    """Names are case-insensitive, and a missing one gives None."""
    body: bytes

    @classmethod
    def holding(cls, body):
        """One that never travelled, to try a dialect without the server."""
        return cls("", "", Message(), json.dumps(body).encode())

    @cached_property
    def json(self):
        return json.loads(self.body)

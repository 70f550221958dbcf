"""Asking a model: an ask, its requests, and what comes back."""

from typing import Literal

from msgspec import field

from events.base import Event, Transient, Value
from events.content import CallPart, Message, Part, Source, TextPart, ToolCall, ToolSpec
from events.model import Model, Prices
from events.units import capped

WARM_UP = "warm-up"
"""The purpose of a request that only fills a local model's cache. Nothing waits for its reply."""


class Usage(Value, frozen=True):
    input_tokens: int = 0
    """All input, with the cached part."""
    cached_tokens: int = 0
    output_tokens: int = 0
    """All output, with the reasoning."""
    cache_write_tokens: int = 0
    billed_usd: float | None = None
    """What the server says that it charged."""

    def cost_usd(self, prices: Prices | None) -> float | None:
        if self.billed_usd is not None or prices is None:
            return self.billed_usd
        if prices.long and self.input_tokens > prices.long_from_tokens:
            prices = prices.long
        plain_tokens = max(self.input_tokens - self.cached_tokens - self.cache_write_tokens, 0)
        billed = (
            (plain_tokens, prices.input),
            (self.cached_tokens, prices.cache_read),
            (self.cache_write_tokens, prices.cache_write),
            (self.output_tokens, prices.output),
        )
        return (
            sum(capped(n) * (prices.input if price is None else price) for n, price in billed) / 1e6
        )


FailureKind = Literal["transient", "auth", "billing", "overflow", "no-tools", "rejected", "endless"]


class Failure(Value, frozen=True):
    kind: FailureKind
    message: str
    status: int = 0
    retry_after_s: float = 0
    suspects: tuple[str, ...] = ()
    """The optional parts of a request that the server's words point at."""
    has_new_key: bool = False
    """The key was refused, and its `key-command` has given another to try."""


class Span(Value, frozen=True):
    """A run of a request's bytes. Without a source it is the protocol's own syntax."""

    text: str = ""
    blob: str = ""
    encoding: Literal["raw", "json", "base64"] = "raw"
    """`json` is the inside of a JSON string."""
    source: Source | None = None


class Piece(Value, frozen=True, cache_hash=True):
    """A message or a field of a request. The log holds each distinct piece once."""

    spans: tuple[Span, ...]


class LeftOut(Value, frozen=True):
    reason: str
    messages: int


class ModelAsked(Event, frozen=True):
    """Every request starts here. A turn's own ask brings no messages: it gets the conversation."""

    ask: str
    turn: int
    purpose: str = "turn"
    system: tuple[TextPart, ...] = ()
    messages: tuple[Message, ...] = ()
    may_call: bool = True
    tools: tuple[ToolSpec, ...] = ()
    """A side call's tools."""
    after_conversation: bool = False
    """A side call whose messages follow the turn's system prompt and conversation."""
    model: str = ""
    """`PROVIDER/NAME`, if it is not for the session's model."""
    may_retry: bool = True
    limit_tokens: int = 0
    """How many tokens the reply may have before its stream is cut, if the turn has a limit."""


class AskResumed(Event, frozen=True):
    """The model that this ask waited for is ready."""

    ask: str


class RequestPrepared(Event, frozen=True):
    """A request, as a list of piece numbers.

    Pieces are numbered from 0 through the session, in the order in which `pieces` brings them.
    The list is the first `shared` entries of request `base`, then each half-open range of `runs`.
    """

    request: int
    ask: str
    turn: int
    purpose: str
    model: Model
    url: str
    attempt: int = 1
    base: int = 0
    shared: int = 0
    runs: tuple[tuple[int, int], ...] = ()
    pieces: tuple[Piece, ...] = ()
    left_out: tuple[LeftOut, ...] = ()
    signed_from: int = 0
    """Signed reasoning from the replies to earlier requests than this is no longer valid."""


class RequestSent(Event, frozen=True):
    """The hash of the very bytes that go to the socket next."""

    request: int
    sha256: str
    size_bytes: int


class ChunkReceived(Event, frozen=True):
    request: int
    text: str = ""
    reasoning: str = ""


class AnswerRestarted(Event, frozen=True):
    """The text of this request's chunks so far was reasoning. The answer starts after this."""

    request: int


class CallArriving(Transient, frozen=True):
    """How much of its tool calls a reply has written. A long file can take minutes."""

    request: int
    chars: int


class ReplyCompleted(Event, frozen=True):
    request: int
    ask: str
    parts: tuple[Part, ...] = ()
    usage: Usage = Usage()
    finish: str = field(default_factory=lambda: "stop")
    """`stop`, `length`, or the provider's own word for anything else.

    Unlike a plain default, a factory's value is written out, as it was by the first release.
    """
    finish_detail: str = ""
    """The provider's reason for a refusal."""

    @property
    def text(self) -> str:
        """Whole for a side call. A turn's long text is a blob, and is in its chunks."""
        return "".join(part.content.text for part in self.parts if isinstance(part, TextPart))

    @property
    def calls(self) -> tuple[ToolCall, ...]:
        return tuple(part.call for part in self.parts if isinstance(part, CallPart))


class RequestFailed(Event, frozen=True):
    request: int
    ask: str
    failure: Failure


class RetryScheduled(Event, frozen=True):
    ask: str
    retry: int
    retries: int
    delay_s: float
    reason: str


class AskFailed(Event, frozen=True):
    ask: str
    failure: Failure


class AskWithdrawn(Event, frozen=True):
    ask: str

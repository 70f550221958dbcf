"""The one pure function from a conversation to the pieces of a request."""

from collections.abc import Iterator, Mapping, Sequence

import msgspec

from actors.llm.wire import wire_for
from actors.llm.wire.base import Json, Parameters, Quoted
from actors.llm.wire.options import without_refused
from events.content import Message, Part, ReasoningPart, native_of, without_native
from events.model import Model
from events.requests import Piece, Span
from store.pieces import common_prefix

_CLOSING = Piece((Span("]}"),))


class RequestBuilder:
    """Builds each request from the one before it. That only saves time; results never differ."""

    def __init__(self) -> None:
        self._parameters: Parameters | None = None
        self._head: list[Piece] = []
        self._has_opening = False
        self._validity: tuple[Model, int] | None = None
        """Besides the message itself, this is all that a message's piece depends on."""
        self._messages: list[Message] = []
        self._body: list[Piece] = []

    def build(
        self, parameters: Parameters, messages: list[Message], signed_from: int = 0
    ) -> list[Piece]:
        """Each field and each message is a piece of its own, so that it is stored once."""
        model = parameters.model
        if parameters != self._parameters:
            self._parameters, self._head = parameters, list(_fields(parameters))
            self._has_opening = bool(wire_for(model.protocol).opening(parameters))
        if (model, signed_from) != self._validity:
            self._validity, self._messages, self._body = (model, signed_from), [], []
        shared = common_prefix(self._messages, messages)
        moved = dict(zip(self._messages[shared:], self._body[shared:], strict=True))
        self._body[shared:] = [
            moved.get(message) or _message(message, model, signed_from)
            for message in messages[shared:]
        ]
        self._messages = messages
        pieces = [*self._head, *self._body, _CLOSING]
        if not self._has_opening:
            pieces[len(self._head)] = _message(messages[0], model, signed_from, first=True)
        return pieces


def _fields(parameters: Parameters) -> Iterator[Piece]:
    wire = wire_for(parameters.model.protocol)
    for index, (key, value) in enumerate(
        without_refused(wire.fields(parameters), parameters).items()
    ):
        yield _piece(f"{',' if index else '{'}{_encode(key)}:", [value])
    yield _piece(f",{_encode(wire.messages_key)}:[", wire.opening(parameters))


def _message(message: Message, model: Model, signed_from: int, *, first: bool = False) -> Piece:
    message = Message(message.role, tuple(_valid_parts(message, model, signed_from)))
    return _piece("" if first else ",", wire_for(model.protocol).items(message, model))


def _valid_parts(message: Message, model: Model, signed_from: int) -> Iterator[Part]:
    """Reasoning and signatures go back only to the model that made them, while they hold."""
    for part in message.parts:
        native = native_of(part)
        if part.source.name == model.label and not (native and native.request < signed_from):
            yield part
        elif not isinstance(part, ReasoningPart):
            yield without_native(part)


def _piece(prefix: str, values: Sequence[Json]) -> Piece:
    spans: list[Span] = []
    syntax = _write_list(values, spans, prefix)
    return Piece((*spans, Span(syntax)) if syntax else tuple(spans))


def _encode(value: object) -> str:
    return msgspec.json.encode(value).decode()


def _write_list(values: Sequence[Json], spans: list[Span], syntax: str) -> str:
    for index, value in enumerate(values):
        syntax = _write(value, spans, f"{syntax}," if index else syntax)
    return syntax


def _write(value: Json, spans: list[Span], syntax: str) -> str:
    """Adds a value to `spans`. `syntax` is the text not yet in a span, and so is the result."""
    if value is None or isinstance(value, (str, int, float)):
        return syntax + _encode(value)
    if isinstance(value, Span):
        spans += (Span(syntax), value) if syntax else (value,)
        return ""
    if isinstance(value, Quoted):
        syntax += '"'
        for span in value.spans:
            syntax = _write(span, spans, syntax)
        return syntax + '"'
    if isinstance(value, Mapping):
        syntax += "{"
        for index, (key, member) in enumerate(value.items()):
            syntax = _write(member, spans, f"{syntax}{',' if index else ''}{_encode(key)}:")
        return syntax + "}"
    return _write_list(value, spans, syntax + "[") + "]"

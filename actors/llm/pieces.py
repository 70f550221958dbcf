"""The one pure function from a conversation to the pieces of a request."""

from collections.abc import Iterator, Mapping, Sequence

import msgspec

from actors.llm.wire import wire_for
from actors.llm.wire.base import Json, Parameters, Quoted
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
    for index, (key, value) in enumerate(wire.fields(parameters).items()):
        yield _piece(["," if index else "{", _encode(key), ":", *_walk(value)])
    yield _piece([",", _encode(wire.messages_key), ":[", *_listed(wire.opening(parameters))])


def _message(message: Message, model: Model, signed_from: int, *, first: bool = False) -> Piece:
    message = Message(message.role, tuple(_valid_parts(message, model, signed_from)))
    return _piece(["" if first else ",", *_listed(wire_for(model.protocol).items(message, model))])


def _valid_parts(message: Message, model: Model, signed_from: int) -> Iterator[Part]:
    """Reasoning and signatures go back only to the model that made them, while they hold."""
    for part in message.parts:
        native = native_of(part)
        if part.source.name == model.label and not (native and native.request < signed_from):
            yield part
        elif not isinstance(part, ReasoningPart):
            yield without_native(part)


def _piece(items: list[str | Span]) -> Piece:
    spans: list[Span] = []
    syntax = ""
    for item in items:
        if isinstance(item, str):
            syntax += item
        else:
            spans += (Span(syntax), item) if syntax else (item,)
            syntax = ""
    return Piece((*spans, Span(syntax)) if syntax else tuple(spans))


def _encode(value: object) -> str:
    return msgspec.json.encode(value).decode()


def _listed(values: Sequence[Json]) -> Iterator[str | Span]:
    for index, value in enumerate(values):
        yield "," if index else ""
        yield from _walk(value)


def _walk(value: Json) -> Iterator[str | Span]:
    if isinstance(value, str | int | float | None):
        yield _encode(value)
    elif isinstance(value, Span):
        yield value
    elif isinstance(value, Quoted):
        yield '"'
        yield from value.spans
        yield '"'
    elif isinstance(value, Mapping):
        yield "{"
        for index, (key, member) in enumerate(value.items()):
            yield f"{',' if index else ''}{_encode(key)}:"
            yield from _walk(member)
        yield "}"
    else:
        yield from ("[", *_listed(value), "]")

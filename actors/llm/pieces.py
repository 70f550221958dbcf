"""The one pure function from a conversation to the pieces of a request."""

from collections.abc import Iterator, Mapping, Sequence

import msgspec

from actors.llm.wire import wire_for
from actors.llm.wire.base import Json, Parameters, Quoted
from events.content import Message, Part, ReasoningPart, native_of, without_native
from events.model import Model
from events.requests import Piece, Span

_PARAMETERS_KEPT = 16
_MODELS_KEPT = 3
_MESSAGES_KEPT = 10_000
_CLOSING = Piece((Span("]}"),))


class RequestBuilder:
    """It remembers the pieces of its last requests only to save time; results never differ."""

    def __init__(self) -> None:
        self._heads: dict[Parameters, list[Piece]] = {}
        self._messages: dict[tuple[Model, int], dict[Message, Piece]] = {}

    def __reduce__(self) -> tuple[type["RequestBuilder"], tuple[()]]:
        return RequestBuilder, ()  # A snapshot of the actors needs none of it.

    def build(
        self, parameters: Parameters, messages: Sequence[Message], signed_from: int = 0
    ) -> list[Piece]:
        """Each field and each message is a piece of its own, so that it is stored once."""
        body = self._body(messages, parameters.model, signed_from)
        if not wire_for(parameters.model.protocol).opening(parameters):
            body[0] = _message(messages[0], parameters.model, signed_from, first=True)
        return [*self._head(parameters), *body, _CLOSING]

    def _head(self, parameters: Parameters) -> list[Piece]:
        if parameters not in self._heads:
            if len(self._heads) >= _PARAMETERS_KEPT:
                self._heads.clear()
            self._heads[parameters] = list(_fields(parameters))
        return self._heads[parameters]

    def _body(self, messages: Sequence[Message], model: Model, signed_from: int) -> list[Piece]:
        key = model, signed_from
        known = self._messages.get(key, {})
        body = [known.get(message) or _message(message, model, signed_from) for message in messages]
        if len(known) > _MESSAGES_KEPT + len(body):
            known = {}
        known.update(zip(messages, body, strict=True))
        if len(self._messages) >= _MODELS_KEPT and key not in self._messages:
            del self._messages[next(iter(self._messages))]
        self._messages[key] = known
        return body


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
